import { availableParallelism } from 'node:os';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type {
  ChangedFile,
  Counterexample,
  Exploration,
  ExploredWorkflow,
} from '../../core/exploration/exploration-report.js';
import { isInShard } from '../../core/shard.js';
import { type ExitCode, getExitCode, getWorstExitCode, isBreakingStatus } from '../../core/status.js';
import { compareText } from '../../core/text.js';
import type { Project } from '../project/project.js';
import { describeChangedFiles, findLineChanges, type LineChange } from './changed-lines.js';
import { createGeneratedSource } from './check-generated.js';
import { saveCounterexample } from './counterexample-files.js';
import type { ExplorableBuild } from './explorable-build.js';
import { exploreType, type TypeOutcome } from './explore-type.js';
import type { ExplorerOptions } from './explorer-options.js';
import type { FoundRun } from './run-search.js';
import { listScenarioSeeds, type SeedHistories } from './run-seeds.js';
import { findSkipOutcome } from './skipped-types.js';

const DEFAULT_SEED = 1;
const DEFAULT_RUN_COUNT = 2000;
/** Types are explored side by side, so that one build's process works while the other's result is read. */
const TYPES_PER_CORE = 2;

/** One build with one baseline. */
interface Comparison {
  readonly build: ExplorableBuild;
  readonly baseline: ExplorableBuild | undefined;
  readonly buildTypes: readonly string[];
  readonly baselineTypes: readonly string[];
  /** Absent until a type turns out to have changed. */
  lineChanges?: Promise<LineChange[]>;
}

/** Explores every workflow type of each build that is no baseline. */
export async function exploreBuilds(
  project: Project,
  builds: readonly ExplorableBuild[],
  seeds: SeedHistories,
  options: ExplorerOptions,
): Promise<Exploration> {
  const { config } = project;
  const {
    seed = config.explore?.seed ?? DEFAULT_SEED,
    runs = config.explore?.runs ?? DEFAULT_RUN_COUNT,
    shard,
    events,
  } = options;
  const strict = options.strict ?? config.strict ?? false;
  const reasonsById = new Map(
    (config.expect ?? []).flatMap((entry) => ('break' in entry && entry.break ? [[entry.break, entry.reason]] : [])),
  );
  const deadlineMs = performance.now() + (options.timeBudgetMs ?? Infinity);
  let isTimeLimited = false;
  const shouldStop = (): boolean => {
    options.signal?.throwIfAborted();
    isTimeLimited ||= performance.now() > deadlineMs;
    return isTimeLimited;
  };

  const comparisons = await listComparisons(builds);
  const tasks = comparisons
    .flatMap((comparison) =>
      [...new Set([...comparison.buildTypes, ...comparison.baselineTypes])].map((workflowType) => ({
        comparison,
        workflowType,
      })),
    )
    .sort((a, b) => compareText(a.workflowType, b.workflowType));
  const unknownType = project.worker
    ? undefined
    : options.workflowTypes?.find((type) => !tasks.some(({ workflowType }) => workflowType === type));
  if (unknownType !== undefined)
    throw new ReplayCheckError('bad-flag', `No build exports the workflow type ${JSON.stringify(unknownType)}.`);
  const selected = tasks.filter(
    ({ workflowType }) =>
      (options.workflowTypes?.includes(workflowType) ?? true) && (!shard || isInShard(workflowType, shard)),
  );

  async function exploreTask(comparison: Comparison, workflowType: string): Promise<TypeOutcome | undefined> {
    const { build, baseline } = comparison;
    const [isInBuild, isInBaseline] = [
      comparison.buildTypes.includes(workflowType),
      comparison.baselineTypes.includes(workflowType),
    ];
    const scenarioSeeds = listScenarioSeeds(config, workflowType);
    const skip = await findSkipOutcome({
      workflowType,
      build,
      baseline,
      isInBuild,
      isInBaseline,
      isExcluded: Boolean(config.explore?.exclude?.includes(workflowType)),
      hasRuns: seeds.hasType(workflowType) || scenarioSeeds.length > 0,
    });
    if (skip) return skip === 'no-workflow' ? undefined : skip;

    events?.emit({ type: 'activity', message: `exploring ${workflowType}` });
    comparison.lineChanges ??= findBuildChanges(build, baseline);
    const changedProbes = new Set((await comparison.lineChanges).flatMap(({ probes }) => probes));
    const outcome = await exploreType({
      workflowType,
      build,
      baseline,
      isInBuild,
      isInBaseline,
      changedProbes,
      seed,
      seeds: [...scenarioSeeds, ...(await seeds.createSeeds(workflowType, isInBaseline ? (baseline ?? build) : build))],
      maxRunCount: runs,
      continues: options.continuation !== false,
      rollsBack: options.rollback !== false,
      acceptedIds: new Set(reasonsById.keys()),
      fixCommand: options.fixCommand,
      shouldStop,
    });
    const reachable = changedProbes.intersection(new Set((await build.getCode()).listReachableProbes(workflowType)));
    await seeds.recordCoverage(workflowType, build, () => reachable.isSubsetOf(build.executedProbes));
    return outcome;
  }

  function createEntry({ build, baseline }: Comparison, workflowType: string, outcome: TypeOutcome): ExploredWorkflow {
    const { found, rollbackRun, declined, ...fields } = outcome;
    const qualifier = comparisons.length > 1 ? [build.name, ...(baseline ? [baseline.name] : [])] : [];
    const toCounterexample = (
      { id, status, input, events, findings, history }: FoundRun,
      suffix: string[],
    ): Counterexample => ({
      id,
      status,
      input,
      events,
      findings,
      file:
        options.outputDirectory &&
        saveCounterexample(project, options.outputDirectory, [workflowType, ...qualifier, ...suffix], history),
    });
    const counterexamples = found.map((run, index) => ({
      ...toCounterexample(run, index > 0 ? [String(index + 1)] : []),
      ...(reasonsById.has(run.id) && run.status !== 'error' && { expected: reasonsById.get(run.id) }),
    }));
    for (const { id, status, history } of found)
      if (isBreakingStatus(status) && !reasonsById.has(id))
        options.onCounterexample?.(workflowType, createGeneratedSource(history));
    // Advice on a patch does not apply to the baseline.
    const rollbackCounterexample =
      rollbackRun &&
      toCounterexample({ ...rollbackRun, findings: rollbackRun.findings.map(({ fix, ...finding }) => finding) }, [
        'rollback',
      ]);
    const exits = counterexamples.map(({ status, expected }) =>
      expected === undefined ? getExitCode(status, strict) : 0,
    );
    if (found.length === 0)
      exits.push(outcome.status === 'unchecked' && strict ? 1 : getExitCode(outcome.status, strict));
    const exit: ExitCode = getWorstExitCode(exits);
    return {
      workflowType,
      build: build.name,
      baseline: baseline?.name,
      ...fields,
      counterexample: counterexamples[0]?.file,
      findings: counterexamples.flatMap(({ findings }) => findings),
      counterexamples,
      ...((rollbackCounterexample || declined) && { rollback: { counterexample: rollbackCounterexample, declined } }),
      exit: exit === 1 && build.role !== 'checked' ? 0 : exit,
    };
  }

  const outcomes: (TypeOutcome | undefined)[] = [];
  const queue = selected.entries();
  let doneCount = 0;
  const consumeQueue = async (): Promise<void> => {
    for (const [index, { comparison, workflowType }] of queue) {
      outcomes[index] = await exploreTask(comparison, workflowType).catch((error) => {
        options.signal?.throwIfAborted();
        return { status: 'error', reason: getErrorMessage(error), found: [], notes: [], runCount: 0, pathCount: 0 };
      });
      events?.emit({ type: 'progress', done: ++doneCount, total: selected.length });
    }
  };
  await Promise.all(
    Array.from({ length: TYPES_PER_CORE * (options.concurrency ?? availableParallelism()) }, consumeQueue),
  );

  const nonWorkflows = new Set((await Promise.all(builds.map((build) => build.listKnownNonWorkflows()))).flat());
  const workflows = selected.flatMap(({ comparison, workflowType }, index) => {
    const outcome = outcomes[index];
    return outcome && !(outcome.skipped && nonWorkflows.has(workflowType))
      ? createEntry(comparison, workflowType, outcome)
      : [];
  });
  const isLeftOut = (workflowType: string): boolean =>
    !selected.some((task) => task.workflowType === workflowType) ||
    workflows.some(
      (entry) => entry.workflowType === workflowType && (entry.skipped === 'excluded' || entry.skipped === 'pinned'),
    );
  const changedFiles = await listChangedFiles(comparisons, isLeftOut);
  const isChecked = ({ build }: ChangedFile): boolean =>
    builds.some(({ name, role }) => name === build && role === 'checked');
  const hasUnexecutedLine = changedFiles.some(
    (file) => isChecked(file) && file.lines.some(({ executed }) => executed === false),
  );
  return {
    seed,
    workflows,
    changedFiles,
    limitedBy: isTimeLimited ? 'time' : undefined,
    exit: getWorstExitCode([strict && !shard && hasUnexecutedLine ? 1 : 0, ...workflows.map(({ exit }) => exit)]),
  };
}

async function listComparisons(builds: readonly ExplorableBuild[]): Promise<Comparison[]> {
  const baselines = builds.filter(({ role }) => role === 'baseline');
  const pairs = builds
    .filter(({ role }) => role !== 'baseline')
    .flatMap((build) => (baselines.length > 0 ? baselines : [undefined]).map((baseline) => ({ build, baseline })));
  return Promise.all(
    pairs.map(async ({ build, baseline }) => {
      const [buildTypes, baselineTypes] = await Promise.all([
        build.replayer.listWorkflowTypes(),
        (baseline ?? build).replayer.listWorkflowTypes(),
      ]);
      return { build, baseline, buildTypes, baselineTypes };
    }),
  );
}

async function findBuildChanges(build: ExplorableBuild, baseline: ExplorableBuild | undefined): Promise<LineChange[]> {
  if (!baseline) return [];
  const [code, baselineCode] = await Promise.all([build.getCode(), baseline.getCode()]);
  return findLineChanges(code.getSourceFiles(), baselineCode.getSourceFiles());
}

/** The changes of each build against its first baseline. A line that only left-out types reach does not count. */
async function listChangedFiles(
  comparisons: readonly Comparison[],
  isLeftOut: (workflowType: string) => boolean,
): Promise<ChangedFile[]> {
  const files: ChangedFile[] = [];
  for (const [build, [comparison]] of Map.groupBy(comparisons, ({ build }) => build)) {
    const changes = await comparison?.lineChanges;
    if (!changes) continue;
    const code = await build.getCode();
    const listProbes = (types: readonly string[] = []): Set<number> =>
      new Set(types.flatMap((type) => code.listReachableProbes(type)));
    const { leftOut, explored } = Object.groupBy(comparison?.buildTypes ?? [], (type) =>
      isLeftOut(type) ? 'leftOut' : 'explored',
    );
    const ignored = leftOut ? listProbes(leftOut).difference(listProbes(explored)) : new Set();
    const relevant = changes.filter(({ probes }) => !probes.some((probe) => ignored.has(probe)));
    files.push(...describeChangedFiles(build.name, code.getSourceFiles(), relevant, build.executedProbes));
  }
  return files;
}
