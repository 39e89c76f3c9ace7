import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { formatDuration } from '../../core/duration.js';
import { ReplayCheckError } from '../../core/error.js';
import { OpaquePayload } from '../../core/history/payload.js';
import type { RunIdentity } from '../../core/selection/run-selection.js';
import { listDifferingParts } from '../check/fingerprint.js';
import type { OperationOptions } from '../events.js';
import { findPackage } from '../sdk/locate-sdk.js';
import { CoordinatorClient } from './coordinator-client.js';
import type { FleetConnection } from './fleet-connection.js';
import type { FleetCheckOptions } from './options.js';
import type { BatchResult, CheckActivities, RunPage } from './protocol.js';
import { RunPaginator } from './run-paginator.js';

const DEFAULT_BATCH_SIZE = 50;
const DEFAULT_WAIT_MS = 300_000;
const WORKER_POLL_INTERVAL_MS = 1000;

export interface DispatchOptions
  extends Pick<FleetCheckOptions, 'batchSize' | 'wait'>,
    Pick<OperationOptions, 'events'> {
  /** Derived from the check's inputs, so that the same check resumes the same workflow. */
  readonly workflowId: string;
  readonly fingerprint: string;
  readonly runs: AsyncIterable<RunIdentity>;
  /** It can receive the same run twice. */
  onBatchResult(batch: BatchResult): Promise<void>;
  shouldContinue(): boolean;
}

/**
 * Distributes the runs to the fleet's workers. The coordinator workflow runs in this process, so a check that is stopped
 * puts no more load on the server, and resumes from its history when it is started again.
 */
export async function dispatchBatches(fleet: FleetConnection, options: DispatchOptions): Promise<void> {
  const { workflowId, fingerprint, batchSize = DEFAULT_BATCH_SIZE } = options;
  const pager = new RunPaginator(options.runs, batchSize);
  const done = new AbortController();
  const activities: CheckActivities = { nextPage: (number) => pager.getPage(number, done.signal) };
  const workflowPackage = findPackage('@temporalio/workflow', fleet.server.sdk.directory) ?? '@temporalio/workflow';
  try {
    const { ended } = await fleet.startWorker(fingerprint, {
      taskQueue: workflowId,
      activities,
      workflowsPath: fileURLToPath(new URL('coordinator.js', import.meta.url)),
      bundlerOptions: {
        // Only the worker is a peer dependency, so its own packages need not resolve from here.
        webpackConfigHook: (config) => ({
          ...config,
          resolve: { ...config.resolve, alias: { '@temporalio/workflow$': workflowPackage, ...config.resolve?.alias } },
        }),
      },
      stickyQueueScheduleToStartTimeout: '2s',
    });
    const coordinator = new CoordinatorClient(fleet, workflowId);
    const { firstRunId, resumed } = await coordinator.startOrResume({
      batchQueue: `replay-check-${fingerprint}`,
      page: 0,
    });
    const message = `${resumed ? 'resuming' : 'started'} the workflow ${workflowId} in ${fleet.namespace}`;
    options.events?.emit({ type: 'activity', message });

    const collectResults = async (): Promise<void> => {
      for await (const result of coordinator.streamResults(firstRunId)) {
        if (done.signal.aborted || !options.shouldContinue()) return;
        if (result instanceof OpaquePayload)
          await options.onBatchResult(JSON.parse(gunzipSync(result.data).toString()));
        else pager.markPageRecorded(result as RunPage);
      }
    };
    await Promise.race([collectResults(), monitorWorkers(fleet, options, done.signal), ended]);
    done.abort();
    if (!options.shouldContinue()) await coordinator.terminate('The check has stopped early.');
  } finally {
    done.abort();
  }
}

/** Reports each worker whose fingerprint differs. Resolves once the check stops, and rejects if none matches within `wait`. */
async function monitorWorkers(fleet: FleetConnection, options: DispatchOptions, signal: AbortSignal): Promise<void> {
  const { fingerprint, wait = DEFAULT_WAIT_MS, events } = options;
  const refusals = new Map<string, string>();
  let lastMatchTime = performance.now();
  let waiting = false;
  while (options.shouldContinue()) {
    const workers = await fleet.listWorkers();
    const matchingNames = new Set(
      workers.filter((worker) => worker.fingerprint === fingerprint).map(({ name }) => name),
    );
    for (const { name, fingerprint: workerFingerprint } of workers) {
      // A process that serves several of a project's workers has one fingerprint for each.
      if (matchingNames.has(name) || refusals.has(name)) continue;
      const message = `Refused the worker ${name}, which differs in its ${listDifferingParts(fingerprint, workerFingerprint).join(' and ')}.`;
      refusals.set(name, message);
      events?.emit({ type: 'activity', message });
    }
    const hasMatchingWorker = matchingNames.size > 0;
    if (hasMatchingWorker) lastMatchTime = performance.now();
    else if (!waiting) events?.emit({ type: 'activity', message: `waiting for a worker in ${fleet.namespace}` });
    waiting = !hasMatchingWorker;
    if (performance.now() - lastMatchTime > wait) {
      throw new ReplayCheckError(
        'no-workers',
        [
          `No worker with these builds connected within ${formatDuration(wait)}.`,
          ...[...refusals.values()].slice(0, 5),
        ].join(' '),
        {
          next: `Start \`replay-check worker --fleet ${fleet.namespace}\` on the same commit, with the same build flags.`,
        },
      );
    }
    await sleep(WORKER_POLL_INTERVAL_MS, undefined, { signal });
  }
}
