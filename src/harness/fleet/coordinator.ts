// A workflow. It is only ever bundled, with the tool's SDK, and never imported.
import { condition, continueAsNew, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { CheckActivities, CoordinatorInput, WorkerActivities } from './protocol.js';

/** Enough for 50 workers, and far under the server's limit of 2,000 pending activities. */
const MAX_PENDING_BATCHES = 100;
const MAX_BATCHES_PER_RUN = 200;
const MAX_HISTORY_BYTES_PER_RUN = 8 * 2 ** 20;

const { nextPage } = proxyActivities<CheckActivities>({
  startToCloseTimeout: '8s',
  retry: { initialInterval: '100ms', backoffCoefficient: 1 },
});

/** Schedules one activity per batch of runs. The check reads the activities' results from this workflow's history. */
export async function replayCheck({ batchQueue, page }: CoordinatorInput): Promise<void> {
  const { checkBatch } = proxyActivities<WorkerActivities>({
    taskQueue: batchQueue,
    startToCloseTimeout: '2h',
    heartbeatTimeout: '10s',
    retry: { maximumAttempts: 5 },
  });
  let [scheduledCount, pendingCount, last] = [0, 0, false];
  const onSettled = (): void => void pendingCount--;
  while (!last && scheduledCount < MAX_BATCHES_PER_RUN && workflowInfo().historySize < MAX_HISTORY_BYTES_PER_RUN) {
    const next = await nextPage(page++);
    last = next.last;
    for (const batch of next.batches) {
      scheduledCount++;
      pendingCount++;
      // The checking process replays the runs of a batch that fails on every attempt.
      checkBatch(batch).then(onSettled, onSettled);
    }
    await condition(() => pendingCount < MAX_PENDING_BATCHES);
  }
  await condition(() => pendingCount === 0);
  if (!last) await continueAsNew<typeof replayCheck>({ batchQueue, page });
}
