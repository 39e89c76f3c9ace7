import type { Report, ShardMetadata } from '../../core/check/report.js';
import type { Shard } from '../../core/shard.js';
import { Checker, type CheckerOptions } from '../check/checker.js';
import { formatFixCommand } from '../check/fix-command.js';
import { ResultCollector } from '../check/result-collector.js';
import { Explorer } from '../explore/explorer.js';
import type { ExplorerOptions } from '../explore/explorer-options.js';
import type { FleetCheckOptions } from '../fleet/options.js';
import { findFileSet } from '../input/file-input.js';
import { finishInput } from '../input/history-input.js';
import { type HistoryInput, type InputOptions, isServerInputRequested, openInput } from '../input/input.js';
import { listBaselineReferences, type Project, type ProjectOptions, planCheckBuilds } from '../project/project.js';
import { findProjectSet } from '../workers/find-workers.js';

export interface CheckOptions
  extends ProjectOptions,
    InputOptions,
    Pick<CheckerOptions, 'strict' | 'concurrency' | 'showPayloads' | 'signal' | 'events' | 'onBuildsOpened'> {
  /** Stop after this many results that fail the check. */
  readonly bail?: number | undefined;
  /** `false` generates no runs. By default, a check with a baseline explores. */
  readonly explore?: boolean | undefined;
  /** `false` does not continue open runs. */
  readonly continue?: boolean | undefined;
  /** Replay on `replay-check worker` processes. */
  readonly fleet?: FleetCheckOptions | undefined;
}

type Sources = Awaited<ReturnType<HistoryInput['listSources']>>;

/** Returns one worker's sources in the order in which to replay them. */
export type SourceOrderer = (sources: Sources) => Sources;

/** Replays histories on builds. It prints nothing, and rejects only if the check can't start. */
export async function check(options: CheckOptions = {}, orderSources?: SourceOrderer): Promise<Report> {
  const projectSet = await findProjectSet(options);
  if (projectSet.workers.length === 0) return checkProject(projectSet.project, options, orderSources);
  const { checkWorkers } = await import('../workers/check-workers.js');
  return checkWorkers(projectSet, options, {
    isExploring: isExploring(projectSet.project, options),
    run: (task) => checkProject(task.project, task, orderSources),
  });
}

/** Whether a check with these options generates runs. */
export function isExploring(project: Project, options: CheckOptions): boolean {
  return options.explore !== false && listBaselineReferences(project, options).length > 0;
}

/** The check of one worker. */
async function checkProject(
  project: Project,
  options: CheckOptions,
  orderSources: SourceOrderer = (sources) => sources,
): Promise<Report> {
  const plannedBuilds = planCheckBuilds(project, options);
  const { fleet } = options;
  const fixCommand = formatFixCommand(project, options);
  const explorerOptions = toExplorerOptions(options, fixCommand);
  if (fleet) {
    const { checkOnFleet } = await import('../fleet/fleet-check.js');
    const explores = isExploring(project, options);
    return checkOnFleet(project, plannedBuilds, { ...options, fleet, fixCommand, explores, explorerOptions });
  }
  const fileSet = isServerInputRequested(options)
    ? undefined
    : (options.fileSet ??
      (await findFileSet(project, { ...options, areHistoriesOptional: isExploring(project, options) })));
  const input = await openInput(project, { ...options, fileSet });
  const checker = await Checker.open(project, plannedBuilds, {
    ...options,
    fixCommand,
    expected: input.expectedSourceCount,
    remoteCodec: input.remoteCodec,
  });
  try {
    await using explorer = new Explorer(project, checker, { ...explorerOptions, expected: input.expectedSourceCount });
    const collector = new ResultCollector(options, () => input.getTotalCount());
    const sources = orderSources(await input.listSources(checker));
    const isComplete = await checker.checkAll(sources, (checked) => collector.addSource(checked));
    const summary = await finishInput(input, checker, collector.sourceCount);
    const exploration = isComplete && isExploring(project, options) ? await explorer.explore() : undefined;
    const shard = summary.shard && (await describeCheckShard(project, checker, input, summary.shard, options));
    return await checker.report(collector.results, input.scope, {
      ...summary,
      ...(shard && { shard }),
      ...(exploration && { exploration }),
      ...(!isComplete && { bailed: true }),
      // A problem of the input already says why nothing was checked.
      allowEmpty: options.allowEmpty || fileSet?.isOptional || Boolean(summary.problems?.length),
    });
  } finally {
    await Promise.all([checker.close(), input.close()]);
  }
}

/** A check's `seed` and `timeBudget` select runs from a server, so its exploration takes the config's settings. */
function toExplorerOptions(options: CheckOptions, fixCommand: string): ExplorerOptions {
  const { shard, strict, concurrency, signal, events } = options;
  return { shard, strict, concurrency, signal, events, fixCommand, continuation: options.continue };
}

async function describeCheckShard(
  project: Project,
  checker: Checker,
  { allShards, remoteCodec }: HistoryInput,
  shard: Shard,
  { strict, continue: continuation }: CheckOptions,
): Promise<ShardMetadata> {
  const [{ describeShard }, { computeDigest }] = await Promise.all([
    import('../check/shard-metadata.js'),
    import('../check/fingerprint.js'),
  ]);
  return {
    ...(await describeShard(project, checker, shard, { strict, continuation, hasRemoteCodec: Boolean(remoteCodec) })),
    ...(allShards && { scope: allShards.scope, set: computeDigest(allShards.names) }),
  };
}
