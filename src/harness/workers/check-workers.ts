import { combineWorkerReports } from '../../core/check/combine-reports.js';
import type { Report, ShardMetadata, WorkerReport } from '../../core/check/report.js';
import type { CheckedBuild } from '../check/checked-builds.js';
import { computeDigest } from '../check/fingerprint.js';
import type { CollectorOptions } from '../check/result-collector.js';
import type { ExplorerOptions } from '../explore/explorer-options.js';
import type { FoundProjectSet } from './find-workers.js';
import { UnchangedWorkerCache } from './unchanged-workers.js';
import { type PreparedTask, prepareWorkerBuilds } from './worker-baselines.js';
import { runWorkerTasks, splitInputByWorker, type WorkerCommandOptions, type WorkerTask } from './worker-tasks.js';

export interface WorkerCheck<Options> {
  /** The command explores, so it has work for a worker that has no history. */
  readonly isExploring: boolean;
  /** The histories only seed exploration, so one that belongs to no worker is not a problem. */
  readonly ignoresUnassignedHistories?: boolean;
  run(task: WorkerTask<Options>): Promise<Report>;
}

/** Runs a command that returns a `Report` once for each selected worker, and joins the reports. */
export async function checkWorkers<
  Options extends WorkerCommandOptions & CollectorOptions & Pick<ExplorerOptions, 'workflowTypes'>,
>(
  projectSet: FoundProjectSet,
  options: Options,
  { isExploring, ignoresUnassignedHistories, run }: WorkerCheck<Options>,
): Promise<Report> {
  const startedAt = performance.now();
  const input = await splitInputByWorker(projectSet, options, { areHistoriesOptional: isExploring });
  const skippedWorkers: WorkerReport[] = [];
  const hasNoHistory = ({ fileSet }: WorkerTask<Options>): boolean => fileSet?.sources.length === 0;
  // Every shard must report the same builds, and a report needs at least one.
  const canSkip = !options.shard && !isExploring && !input.tasks.every(hasNoHistory);
  const activeTasks = input.tasks.filter((task) => {
    if (!canSkip || !hasNoHistory(task)) return true;
    skippedWorkers.push({ name: task.project.worker.name, builds: [], skipped: 'no-histories' });
    return false;
  });

  const { tasks, warnings } = await prepareWorkerBuilds(projectSet, activeTasks);
  const cache = new UnchangedWorkerCache();

  let remainingFailureCount = options.bail ?? Infinity;
  const outcomes = await runWorkerTasks<PreparedTask<Options>, Report>(
    tasks,
    async (task) => {
      if (remainingFailureCount <= 0) return undefined;
      const limitedTask = { ...task, bail: options.bail && remainingFailureCount };
      const isCacheable = isExploring && hasNoHistory(task);
      const report = await (isCacheable ? runWithCache(limitedTask, run, cache) : run(limitedTask));
      remainingFailureCount -= report.results.filter(({ exit }) => exit > 0).length;
      return report;
    },
    { isSequential: options.bail !== undefined },
  );
  return combineWorkerReports(outcomes, {
    skippedWorkers,
    warnings,
    problems: [...projectSet.problems, ...(ignoresUnassignedHistories ? [] : input.listProblems())],
    allowEmpty: options.allowEmpty || (input.fileSet?.isOptional && outcomes.some(({ output }) => output.exploration)),
    isPartial: Boolean(options.workflowTypes?.length) || projectSet.selectedWorkers.length < projectSet.workers.length,
    bailed: outcomes.length < tasks.length,
    shard: combineShardMetadata(outcomes.flatMap(({ output }) => output.shard ?? [])),
    durationMs: Math.round(performance.now() - startedAt),
  });
}

async function runWithCache<Options extends WorkerCommandOptions>(
  task: PreparedTask<Options>,
  run: (task: WorkerTask<Options>) => Promise<Report>,
  cache: UnchangedWorkerCache,
): Promise<Report> {
  const { signal, events, concurrency, preparedBuilds, ...settings } = task;
  const preparedOutcomes = await Promise.allSettled(preparedBuilds?.values() ?? []);
  const key = cache.createKey([settings, preparedOutcomes]);
  const cachedReport = cache.readReport(key);
  if (cachedReport) return cachedReport;
  const builds: CheckedBuild[] = [];
  const onBuildsOpened: WorkerCommandOptions['onBuildsOpened'] = (openedBuilds, project) => {
    builds.push(...openedBuilds);
    task.onBuildsOpened?.(openedBuilds, project);
  };
  const report = await run({ ...task, onBuildsOpened });
  if (builds.length > 0) await cache.writeReport(key, report, builds);
  return report;
}

function combineShardMetadata(shards: readonly ShardMetadata[]): ShardMetadata | undefined {
  const fingerprints = shards.map(({ fingerprint }) => fingerprint);
  return (
    shards[0] && { ...shards[0], fingerprint: fingerprints.every(Boolean) ? computeDigest(fingerprints) : undefined }
  );
}
