// Records histories with the plain SDK, so that a test's input does not depend on the tool.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { filter: 'off' } } });

export async function waitUntil(predicate) {
  for (let attempt = 0; attempt < 2400; attempt++) {
    if (await predicate()) return;
    await sleep(25);
  }
  throw new Error(`Timed out waiting for ${predicate}`);
}

/** Waits until the run has no pending workflow task and no pending activity. */
export function waitUntilIdle(handle) {
  return waitUntil(async () => {
    const { raw } = await handle.describe();
    return (
      raw.workflowExecutionInfo.historyLength > 3 && !raw.pendingWorkflowTask && raw.pendingActivities.length === 0
    );
  });
}

export const waitUntilClosed = (handle) => handle.result().catch(() => {});

/** Starts each of `runs` (`{ type, name, drive, ...startOptions }`), drives it, and returns the histories by name. */
export async function recordRuns(env, workerOptions, runs, client = env.client) {
  const { taskQueue = 'orders' } = workerOptions;
  const worker = await Worker.create({
    connection: env.nativeConnection,
    namespace: env.namespace,
    taskQueue,
    maxConcurrentWorkflowTaskExecutions: 100,
    ...workerOptions,
  });
  const recordRun = async ({ type, name = type, drive = waitUntilClosed, ...options }) => {
    const handle = await client.workflow.start(type, { taskQueue, workflowId: name, followRuns: false, ...options });
    const run = client.workflow.getHandle(handle.workflowId, handle.firstExecutionRunId, { followRuns: false });
    await drive(run);
    return [name, await run.fetchHistory()];
  };
  return Object.fromEntries(await worker.runUntil(Promise.all(runs.map(recordRun))));
}

export function saveHistories(directory, histories) {
  fs.mkdirSync(directory, { recursive: true });
  for (const [name, history] of Object.entries(histories))
    fs.writeFileSync(path.join(directory, `${name}.json`), historyToJSON(history));
}

/** The results of one build, by the name of their file. */
export function getResultsByName(report, build = 'current') {
  return Object.fromEntries(
    report.results
      .filter((result) => result.build === build)
      .map((result) => [path.basename(result.history, '.json'), result]),
  );
}
