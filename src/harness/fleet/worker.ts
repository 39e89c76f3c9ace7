import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import type * as ActivityPackage from '@temporalio/activity';
import type { RunIdentity } from '../../core/selection/run-selection.js';
import { Checker, type CheckerOptions } from '../check/checker.js';
import { computeFingerprint } from '../check/fingerprint.js';
import { Explorer } from '../explore/explorer.js';
import { ServerInput } from '../input/server-input.js';
import { type Project, type ProjectOptions, planBuilds } from '../project/project.js';
import type { ConnectionOptions } from '../server/options.js';
import { RunReader } from '../server/run-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import { findProjectSet } from '../workers/find-workers.js';
import { FleetConnection } from './fleet-connection.js';
import type { FleetOptions } from './options.js';
import { type BatchResult, DISCOVERY_TASK_QUEUE, type RunAnalyses, type WorkerActivities } from './protocol.js';

/** With 120 batches pending, this keeps the coordinator's history under the server's 50 MiB. */
const MAX_BATCH_RESULT_BYTES = 256 * 2 ** 10;

export interface FleetWorkerOptions
  extends ProjectOptions,
    ConnectionOptions,
    Pick<CheckerOptions, 'concurrency' | 'signal' | 'events'> {
  readonly fleet: FleetOptions;
  /** `false` does not continue open runs. It must equal the check's option. */
  readonly continue?: boolean | undefined;
  /** Exit after this many milliseconds without a batch. */
  readonly idleTimeout?: number | undefined;
}

/** Checks batches for every distributed check that has the same builds. Resolves to the number of runs, once idle. */
export async function runFleetWorker(options: FleetWorkerOptions): Promise<number> {
  const { project, selectedWorkers } = await findProjectSet(options);
  const projects = selectedWorkers.length > 0 ? selectedWorkers : [project];
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, ...(options.signal ? [options.signal] : [])]);
  const load: WorkerLoad = {
    runCount: 0,
    activeBatchCount: 0,
    idleSince: performance.now(),
    startingCount: projects.length,
  };
  await Promise.all(
    projects.map((item) => serveProject(item, { ...options, signal }, load).catch((error) => failure.abort(error))),
  );
  signal.throwIfAborted();
  return load.runCount;
}

/** Shared by all of a project's workers, so that the process is idle only when all are. */
interface WorkerLoad {
  runCount: number;
  activeBatchCount: number;
  idleSince: number;
  startingCount: number;
}

async function serveProject(project: Project, options: FleetWorkerOptions, load: WorkerLoad): Promise<void> {
  const { signal, events, idleTimeout = Infinity } = options;
  const planned = planBuilds(project, options);
  const input = new ServerInput(options, project.cwd);
  const fleet = new FleetConnection(options.fleet, options, project.cwd);
  const checker = await Checker.open(project, planned, {
    ...options,
    showPayloads: false,
    remoteCodec: input.remoteCodec,
  });
  try {
    const namespace = input.resolveNamespace((await input.getWorkerSettings(checker)) ?? {});
    fleet.assertDifferentNamespace(namespace);
    await checker.waitForBuilds();
    checker.assertBuildsUsable();
    // A worker that can't read must not take batches.
    await input.server.call(namespace, 'listing', (service) =>
      service.listWorkflowExecutions({ namespace, pageSize: 1 }),
    );
    const fingerprint = await computeFingerprint(project, checker, {
      namespace,
      hasRemoteCodec: Boolean(await input.remoteCodec),
      continuation: options.continue,
    });
    // It extends the checker's analyses with the continuation of open runs.
    await using _explorer = new Explorer(project, checker, {
      signal,
      concurrency: options.concurrency,
      continuation: options.continue,
    });

    const { Context } = input.server.sdk.require<typeof ActivityPackage>('@temporalio/activity');
    const activities: WorkerActivities = {
      async checkBatch(runs) {
        const context = Context.current();
        const heartbeatTimer = setInterval(() => context.heartbeat(), 1000);
        load.activeBatchCount++;
        try {
          const batch = await analyzeBatch(checker, input.server, namespace, runs);
          load.runCount += batch.runs.length;
          events?.emit({ type: 'progress', done: load.runCount });
          return compressBatchResult(batch);
        } finally {
          clearInterval(heartbeatTimer);
          load.activeBatchCount--;
          load.idleSince = performance.now();
        }
      },
    };
    const workers = [
      // A second batch is fetched while the first is replayed.
      await fleet.startWorker(fingerprint, {
        taskQueue: `replay-check-${fingerprint}`,
        activities,
        maxConcurrentActivityTaskExecutions: 2,
        maxHeartbeatThrottleInterval: '2s',
      }),
      await fleet.startWorker(fingerprint, {
        taskQueue: DISCOVERY_TASK_QUEUE,
        activities: { none() {} },
        maxConcurrentActivityTaskPolls: 1,
      }),
    ];
    events?.emit({ type: 'activity', message: `waiting in ${fleet.namespace} for checks of ${namespace}` });
    let failure: unknown;
    for (const { ended } of workers) ended.catch((error) => (failure = error));
    load.startingCount--;
    load.idleSince = performance.now();
    while (load.startingCount + load.activeBatchCount > 0 || performance.now() - load.idleSince < idleTimeout) {
      await sleep(250, undefined, { signal });
      if (failure) throw failure;
      checker.assertBuildsUsable();
    }
  } finally {
    await Promise.all([fleet.close(), checker.close(), input.close()]);
  }
}

async function analyzeBatch(
  checker: Checker,
  server: ServerConnection,
  namespace: string,
  runs: readonly RunIdentity[],
): Promise<BatchResult> {
  const reader = new RunReader(server, namespace);
  const analyzedRuns: RunAnalyses[] = [];
  await checker.checkAll(reader.readSources(runs), (checked) => {
    // The cause can be local to this machine, such as a missing codec key, so the coordinating process replays the run.
    if (checked.some(({ result }) => result.status === 'error')) return;
    const { workflowId = '', runId = '' } = checked[0]?.source ?? {};
    analyzedRuns.push({
      run: { workflowId, runId },
      analyses: checked.map(({ analysis: { gates, explanation, ...rest } }) => rest),
    });
  });
  // A failure of this machine is no result: the batch is retried on another worker.
  checker.assertBuildsUsable();
  if (reader.problem) throw new Error(reader.problem.message);
  return { runs: analyzedRuns, workflowTypes: checker.builds.map(({ replayer }) => replayer?.workflowTypes ?? []) };
}

function compressBatchResult(batch: BatchResult): Uint8Array {
  const bytes = gzipSync(JSON.stringify(batch));
  if (bytes.length <= MAX_BATCH_RESULT_BYTES) return bytes;
  return compressBatchResult({ ...batch, runs: batch.runs.slice(0, batch.runs.length >> 1) });
}
