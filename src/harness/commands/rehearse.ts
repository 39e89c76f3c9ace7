import type { BuildSpec } from '../../core/build.js';
import { appliesToBuild, type Scenario } from '../../core/config/scenario.js';
import { ReplayCheckError } from '../../core/error.js';
import { type BuildPatches, findNewPatches } from '../../core/rehearsal/new-patches.js';
import type { RehearsalReport } from '../../core/rehearsal/report.js';
import type { Trial } from '../../core/rehearsal/trial.js';
import { computeRehearsalVerdict, type RehearsalObservations } from '../../core/rehearsal/verdict.js';
import { createBuildMetadata, type GoldenBuildMetadata } from '../golden/recorded-history.js';
import { openPlainChecker } from '../golden/recording-verifier.js';
import { loadProject, type Project, type ProjectOptions } from '../project/project.js';
import { createKeepPlan, type KeepOptions, keepHistories } from '../rehearsal/keep.js';
import {
  createDecliningSpec,
  type RehearsalBuildOptions,
  type RehearsalBuilds,
  resolveRehearsalBuilds,
} from '../rehearsal/rehearsal-builds.js';
import { RehearsalRunner } from '../rehearsal/rehearsal-runner.js';
import { replayTrials } from '../rehearsal/replay-trials.js';
import { createWorkerVariant, type WorkerVariant } from '../scenario/live-build.js';
import { ScenarioEnvironment, type ScenarioEnvironmentOptions } from '../scenario/scenario-environment.js';
import { selectScenarios } from '../scenario/select-scenarios.js';

export interface RehearseOptions
  extends Omit<ProjectOptions, 'builds' | 'against'>,
    RehearsalBuildOptions,
    KeepOptions,
    ScenarioEnvironmentOptions {
  /** By default all. */
  readonly scenarios?: readonly string[] | undefined;
  /** Fail unless a plain rollback works. */
  readonly requirePlainRollback?: boolean | undefined;
  /** Fail also if a run executes a mix of old and new behaviour. */
  readonly strict?: boolean | undefined;
}

/** The input of the replay and the verdict. */
interface LiveRehearsalResult
  extends Pick<
    RehearsalObservations,
    'declining' | 'problems' | 'repeats' | 'canDecline' | 'unreachedPatches' | 'showValues'
  > {
  readonly trials: readonly Trial[];
  readonly specs: readonly BuildSpec[];
  readonly buildMetadata: readonly GoldenBuildMetadata[];
}

/** Upgrades and rolls back live runs on a private dev server, at every point where they can wait. It prints nothing. */
export async function rehearse(options: RehearseOptions = {}): Promise<RehearsalReport> {
  const startedAt = performance.now();
  const project = await loadProject(options);
  const selectedScenarios = selectScenarios(project, options.scenarios);
  const builds = resolveRehearsalBuilds(project, options);
  const [from, to] = [builds.from.name, builds.to.name];
  const scenarios = selectedScenarios.filter(
    (scenario) => appliesToBuild(scenario, from) && appliesToBuild(scenario, to),
  );
  if (scenarios.length === 0) {
    throw new ReplayCheckError('no-scenarios', `No scenario applies to both ${from} and ${to}.`, {
      next: 'Add them to the "builds" of a scenario, or remove that key.',
    });
  }
  const keepPlan = createKeepPlan(project, scenarios, options);

  const { specs, buildMetadata, ...observations } = await runLiveRehearsal(project, builds, scenarios, options);
  options.signal?.throwIfAborted();

  options.events?.emit({ type: 'activity', message: 'replaying the histories on each build' });
  const { signal, showPayloads } = options;
  await using checker = await openPlainChecker(project, specs, { signal, showPayloads, baseline: from });
  const { trials, replay } = await replayTrials(checker, observations.trials, buildMetadata);
  const demands = { plainRollback: Boolean(options.requirePlainRollback), strict: Boolean(options.strict) };
  const { exit, ...verdict } = computeRehearsalVerdict({ ...observations, from, to, demands, trials, replay });
  return {
    version: 1,
    exit,
    from,
    to,
    ...(observations.declining && { declining: observations.declining }),
    demands,
    ...verdict,
    skipped: selectedScenarios.filter((scenario) => !scenarios.includes(scenario)).map(({ name }) => name),
    replay,
    kept: keepPlan ? await keepHistories(project, keepPlan, trials, { checker, replay }) : [],
    durationMs: Math.round(performance.now() - startedAt),
  };
}

async function runLiveRehearsal(
  project: Project,
  builds: RehearsalBuilds,
  scenarios: readonly Scenario[],
  options: RehearseOptions,
): Promise<LiveRehearsalResult> {
  await using environment = new ScenarioEnvironment(project, options);
  const loadVariant = async (spec: BuildSpec): Promise<WorkerVariant> =>
    createWorkerVariant(await environment.loadBuild(spec));
  options.events?.emit({ type: 'activity', message: `rehearsing ${builds.from.name} to ${builds.to.name}` });
  const [from, to, configuredDeclining] = await Promise.all([
    loadVariant(builds.from),
    loadVariant(builds.to),
    builds.declining && loadVariant(builds.declining),
  ]);
  const runner = new RehearsalRunner(environment, { from, to }, options);
  const referenceRuns = await Promise.all(scenarios.map((scenario) => runner.runReferences(scenario)));

  const collectPatches = async (
    role: 'from' | 'to',
    { live, declinedPatches }: WorkerVariant,
  ): Promise<BuildPatches> => ({
    inCode: await live.child.call('findPatchesInCode'),
    declinedPatches,
    runs: referenceRuns.map((references) => references[role].scenarioRun),
  });
  const newPatches = findNewPatches(...(await Promise.all([collectPatches('from', from), collectPatches('to', to)])));
  const canDecline = to.live.canDecline || newPatches.length === 0;
  const decliningSpec =
    builds.declining ??
    (canDecline && newPatches.length > 0 ? createDecliningSpec(project, builds, newPatches) : undefined);
  const declining =
    configuredDeclining ??
    (decliningSpec && { name: decliningSpec.name, live: to.live, declinedPatches: decliningSpec.declinePatches ?? [] });

  const trials = (
    await Promise.all(referenceRuns.map((references) => runner.runSwitches(references, declining)))
  ).flat();
  const variants = declining ? [from, to, declining] : [from, to];
  const calledPatches = new Set(trials.flatMap(({ scenarioRun }) => scenarioRun.calledPatches));
  const unreachedPatches = newPatches.filter((id) => !calledPatches.has(id));
  // A configured build may decline patches through its own patchActivationCallback.
  const declinedInRuns = trials.flatMap(({ kind, scenarioRun }) =>
    kind === 'declining' ? scenarioRun.declinedPatches : [],
  );
  return {
    trials,
    repeats: runner.repeats,
    problems: runner.problems,
    declining: declining && {
      build: declining.name,
      patches: [...new Set([...declining.declinedPatches, ...declinedInRuns])].sort(),
      unreached: unreachedPatches,
    },
    canDecline,
    unreachedPatches,
    showValues: Boolean(options.showPayloads) || !variants.some(({ live }) => live.hasCodec),
    specs: decliningSpec ? [builds.from, builds.to, decliningSpec] : [builds.from, builds.to],
    buildMetadata: await Promise.all(variants.map(createBuildMetadata)),
  };
}
