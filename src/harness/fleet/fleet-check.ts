import type { Report } from '../../core/check/report.js';
import { type Problem, ReplayCheckError, toProblem } from '../../core/error.js';
import type { HistorySource } from '../../core/history/history.js';
import { formatRunName, type RunIdentity } from '../../core/selection/run-selection.js';
import { Checker, type CheckerOptions } from '../check/checker.js';
import { computeDigest, computeFingerprint } from '../check/fingerprint.js';
import { type CollectorOptions, ResultCollector } from '../check/result-collector.js';
import { Explorer } from '../explore/explorer.js';
import type { ExplorerOptions } from '../explore/explorer-options.js';
import { finishInput, type InputOptions } from '../input/history-input.js';
import { ServerInput } from '../input/server-input.js';
import type { PlannedBuild, Project } from '../project/project.js';
import { RunReader } from '../server/run-reader.js';
import { dispatchBatches } from './dispatch.js';
import { FleetConnection } from './fleet-connection.js';
import type { FleetCheckOptions } from './options.js';
import type { BatchResult } from './protocol.js';

export interface FleetCheckRequest
  extends InputOptions,
    CollectorOptions,
    Pick<CheckerOptions, 'strict' | 'fixCommand' | 'concurrency' | 'showPayloads'> {
  readonly fleet: FleetCheckOptions;
  /** This process also generates runs. The workers only replay and continue the server's. */
  readonly explores: boolean;
  readonly explorerOptions: ExplorerOptions;
}

/** A check whose replays run on fleet workers. Its report equals that of a local check. */
export async function checkOnFleet(
  project: Project,
  plannedBuilds: readonly PlannedBuild[],
  options: FleetCheckRequest,
): Promise<Report> {
  if (options.paths?.length || options.showPayloads) {
    throw new ReplayCheckError('bad-flag', '--fleet takes neither files nor --show-payloads.', {
      next: 'Workers fetch runs from a server, and send back no payload. For files, use --shard.',
    });
  }
  const input = new ServerInput(options, project.cwd);
  const fleet = new FleetConnection(options.fleet, options, project.cwd);
  const checker = await Checker.open(project, plannedBuilds, {
    ...options,
    expected: 1,
    remoteCodec: input.remoteCodec,
  });
  try {
    return await collectFleetResults(project, { input, fleet, checker }, options);
  } finally {
    await Promise.all([fleet.close(), checker.close(), input.close()]);
  }
}

async function collectFleetResults(
  project: Project,
  { input, fleet, checker }: { input: ServerInput; fleet: FleetConnection; checker: Checker },
  options: FleetCheckRequest,
): Promise<Report> {
  const worker = await input.getWorkerSettings(checker);
  if (!(await checker.waitForBuilds()) || !worker) return checker.report([], input.scope, input.getSummary());
  const namespace = input.resolveNamespace(worker);
  fleet.assertDifferentNamespace(namespace);
  await fleet.listWorkers();
  const fingerprint = await computeFingerprint(project, checker, {
    namespace,
    hasRemoteCodec: Boolean(await input.remoteCodec),
    continuation: options.explorerOptions.continuation,
  });
  const { listing, reader } = await input.open(worker);

  await using explorer = new Explorer(project, checker, options.explorerOptions);
  const collector = new ResultCollector(options, () => input.getTotalCount());
  const checkedRunIds = new Set<string>();
  const controlReader = new RunReader(input.server, namespace);

  async function addBatchResult({ runs, workflowTypes }: BatchResult): Promise<void> {
    for (const { run, analyses } of runs) {
      // A resumed check can find analyses of runs that no longer match, and a retried batch repeats its runs.
      if (!(await listing.includes(run)) || checkedRunIds.has(run.runId) || collector.hasBailed) continue;
      checkedRunIds.add(run.runId);
      let fetchedSource: Promise<HistorySource | undefined> | undefined;
      const loadSource = (): Promise<HistorySource | undefined> =>
        (fetchedSource ??= Array.fromAsync(controlReader.readSources([run])).then(([source]) => source));
      const results = checker.evaluateAnalyses({ history: formatRunName(namespace, run) }, analyses, () => loadSource);
      collector.addSource(results.map((result) => ({ result })));
    }
    for (const [index, { replayer }] of checker.builds.entries()) {
      if (replayer && workflowTypes[index]?.length) replayer.workflowTypes = workflowTypes[index];
    }
  }

  const problems: Problem[] = [];
  try {
    const checkKey = [fingerprint, input.server.endpoint.address, getSelectionKey(options), worker];
    await dispatchBatches(fleet, {
      ...options.fleet,
      workflowId: `replay-check-${computeDigest(checkKey)}`,
      fingerprint,
      runs: listing,
      events: options.events,
      onBatchResult: addBatchResult,
      shouldContinue: () => !collector.hasBailed && (collector.sourceCount === 0 || !reader.isPastDeadline),
    });
  } catch (error) {
    options.signal?.throwIfAborted();
    problems.push(toProblem(error));
  }

  // A worker that does not find a run may be reading from the wrong server, so this process fetches it again.
  async function* listUncheckedRuns(): AsyncGenerator<RunIdentity> {
    for await (const run of listing) if (!checkedRunIds.has(run.runId)) yield run;
  }
  if (problems.length === 0 && !collector.hasBailed)
    await checker.checkAll(reader.readSources(listUncheckedRuns()), (checked) => collector.addSource(checked));

  const isExploring = options.explores && problems.length === 0 && !collector.hasBailed;
  const exploration = isExploring ? await explorer.explore() : undefined;
  const builds = await checker.reportBuilds();
  const summary = await finishInput(input, checker, collector.sourceCount);
  problems.push(...summary.problems);
  if (controlReader.problem && summary.problems.length === 0) problems.push(controlReader.problem);
  return checker.report(collector.results, input.scope, {
    ...summary,
    ...(summary.shard && { shard: { ...summary.shard, strict: options.strict ?? project.config.strict } }),
    ...(exploration && { exploration }),
    builds,
    problems,
    ...(collector.hasBailed && collector.sourceCount < (input.getTotalCount() ?? 0) && { bailed: true }),
    allowEmpty: options.allowEmpty || problems.length > 0,
  });
}

const SELECTION_OPTIONS = [
  ...['query', 'workflowId', 'workflowType', 'taskQueue', 'since', 'until', 'includeClosed'],
  ...['includePinned', 'limit', 'sample', 'seed', 'shard'],
] as (keyof InputOptions)[];

/** The options as the user gave them, not the resolved query: `--since 1h` must identify the same check a minute later. */
function getSelectionKey(options: InputOptions): unknown[] {
  return SELECTION_OPTIONS.map((name) => options[name]);
}
