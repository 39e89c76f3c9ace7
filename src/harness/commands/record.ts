import path from 'node:path';
import type { BuildSpec } from '../../core/build.js';
import { appliesToBuild, type Scenario } from '../../core/config/scenario.js';
import { type Problem, ReplayCheckError } from '../../core/error.js';
import type { RecordedHistoryReport, RecordReport } from '../../core/golden/report.js';
import {
  createUnfinishedProblem,
  getRunsAtPoint,
  redactOutcome,
  type ScenarioRun,
} from '../../core/rehearsal/scenario-run.js';
import type { ExitCode } from '../../core/status.js';
import type { CheckerOptions } from '../check/checker.js';
import type { OperationOptions } from '../events.js';
import { GoldenHistoryStore, resolveGoldenRoot } from '../golden/golden-history-store.js';
import {
  createBuildMetadata,
  createRecordedHistory,
  type GoldenBuildMetadata,
  type RecordedHistory,
} from '../golden/recorded-history.js';
import { RecordingVerifier } from '../golden/recording-verifier.js';
import { writeGoldenHistories } from '../golden/write-golden-histories.js';
import { getBuildNames, loadProject, type Project, type ProjectOptions, planBuilds } from '../project/project.js';
import { isDeployableBuild } from '../rehearsal/rehearsal-builds.js';
import { createWorkerVariant } from '../scenario/live-build.js';
import { ScenarioEnvironment, type ScenarioEnvironmentOptions } from '../scenario/scenario-environment.js';
import { selectScenarios } from '../scenario/select-scenarios.js';

export interface RecordOptions
  extends ProjectOptions,
    OperationOptions,
    ScenarioEnvironmentOptions,
    Pick<CheckerOptions, 'strict'> {
  /** By default all. */
  readonly scenarios?: readonly string[] | undefined;
  /** Write nothing, and exit 1 if a golden is missing or out of date. */
  readonly check?: boolean | undefined;
}

/** The result of one scenario on one build. `history` is present where no golden is equivalent to it. */
interface ScenarioRecording {
  readonly run: RecordReport['runs'][number];
  readonly store: GoldenHistoryStore;
  readonly problem?: Problem;
  readonly histories: readonly { readonly recorded: RecordedHistoryReport; readonly history?: RecordedHistory }[];
}

/** Runs the scenarios on a private dev server, and saves their histories. It prints nothing. */
export async function record(options: RecordOptions = {}): Promise<RecordReport> {
  const project = await loadProject(options);
  const scenarios = selectScenarios(project, options.scenarios);
  const jobs = selectBuildsToRecord(project, options)
    .map((spec) => ({
      spec,
      scenarios: scenarios.filter((scenario) => appliesToBuild(scenario, spec.name)),
      store: new GoldenHistoryStore(path.join(resolveGoldenRoot(project), spec.name), project.root),
    }))
    .filter((job) => job.scenarios.length > 0);
  if (jobs.length === 0) {
    throw new ReplayCheckError(
      'no-scenarios',
      'Every scenario is limited to other builds, so there is nothing to record.',
      {
        next: 'Name one of those builds with --build.',
      },
    );
  }

  const total = jobs.reduce((sum, job) => sum + job.scenarios.length, 0);
  let recordedCount = 0;
  const recordings: ScenarioRecording[] = [];
  {
    await using environment = new ScenarioEnvironment(project, options);
    for (const job of jobs) {
      options.events?.emit({ type: 'activity', message: `recording on ${job.spec.name}` });
      const reportProgress = (): void => options.events?.emit({ type: 'progress', done: ++recordedCount, total });
      recordings.push(...(await recordBuild(project, environment, job, options, reportProgress)));
    }
  }

  options.signal?.throwIfAborted();
  const listNewHistories = (store: GoldenHistoryStore): RecordedHistory[] =>
    recordings.flatMap((each) => (each.store === store ? each.histories.flatMap(({ history }) => history ?? []) : []));
  const files = await writeGoldenHistories(
    project.root,
    new Map(options.check ? [] : jobs.map(({ store }) => [store, listNewHistories(store)])),
  );
  const histories = recordings.flatMap((recording) =>
    recording.histories.map(({ recorded, history }): RecordedHistoryReport => {
      const file = history && files.get(history);
      return file ? { ...recorded, state: 'added', file } : recorded;
    }),
  );
  const problems = recordings.flatMap(({ problem }) => problem ?? []);
  const exits = histories.map(({ state, replay }) =>
    Math.max(replay?.exit ?? 0, Number(!/^(unchanged|added)$/.test(state))),
  );
  const exit = (problems.length > 0 ? 2 : Math.max(0, ...new Set(exits))) as ExitCode;
  return {
    version: 1,
    exit,
    check: Boolean(options.check),
    runs: recordings.map(({ run }) => run),
    histories,
    problems,
  };
}

/** By default, the deployable builds. */
function selectBuildsToRecord(project: Project, options: RecordOptions): BuildSpec[] {
  const all = planBuilds(project, { ...options, against: false }).map(({ spec }) => spec);
  if (options.builds?.length || getBuildNames(project).length === 1) return all;
  const deployable = all.filter(isDeployableBuild);
  return deployable.length > 0 ? deployable : all;
}

async function recordBuild(
  project: Project,
  environment: ScenarioEnvironment,
  { spec, scenarios, store }: { spec: BuildSpec; scenarios: readonly Scenario[]; store: GoldenHistoryStore },
  options: RecordOptions,
  onDone: () => void,
): Promise<ScenarioRecording[]> {
  const liveBuild = await environment.loadBuild(spec);
  // Opened after the live build, so that its processes find the bundle in the cache.
  await using verifier = await RecordingVerifier.open(project, spec, options);
  const buildMetadata = createBuildMetadata(createWorkerVariant(liveBuild));
  const recordScenario = async (scenario: Scenario): Promise<ScenarioRecording> => {
    const scenarioRun = await environment.runScenario(scenario, { variant: createWorkerVariant(liveBuild) });
    const result = scenarioRun.result && redactOutcome(scenarioRun.result, !liveBuild.hasCodec || options.showPayloads);
    const run = { build: spec.name, scenario: scenario.name, result };
    const problem = createUnfinishedProblem(scenarioRun);
    if (problem) return { run, store, histories: [], problem };
    const verified = await Promise.all(
      collectRecordedHistories(scenarioRun, await buildMetadata).map(async (history) => ({
        history,
        ...(await verifier.verify(history, store)),
      })),
    );
    const isRejected = verified.some(({ replay }) => replay?.exit);
    const histories = verified.map(({ history, replay, equivalentGolden }): ScenarioRecording['histories'][number] => {
      const { hold, run: label } = history.entry;
      const details = { build: spec.name, scenario: scenario.name, hold, run: label, ...(replay && { replay }) };
      if (isRejected) return { recorded: { ...details, state: 'rejected' } };
      if (equivalentGolden)
        return { recorded: { ...details, state: 'unchanged', file: store.getSource(equivalentGolden).name } };
      return {
        recorded: { ...details, state: store.findBySlot(history.entry).length > 0 ? 'outdated' : 'missing' },
        history,
      };
    });
    return { run, store, histories };
  };
  return await Promise.all(scenarios.map((scenario) => recordScenario(scenario).finally(onDone)));
}

/** The complete history of each run, and that of each open run at each hold. */
function collectRecordedHistories(scenarioRun: ScenarioRun, buildMetadata: GoldenBuildMetadata): RecordedHistory[] {
  return [
    ...scenarioRun.runs.map((run) => createRecordedHistory(run, scenarioRun, [buildMetadata])),
    ...scenarioRun.points.flatMap((point) =>
      point.holds.flatMap((hold) =>
        getRunsAtPoint(scenarioRun, point).map((run) =>
          createRecordedHistory(run, scenarioRun, [buildMetadata], { hold }),
        ),
      ),
    ),
  ];
}
