import { expect, test } from 'vitest';
import { WorkerRouter } from '../../../src/harness/workers/worker-router.js';

const WORKERS = {
  orders: { taskQueues: ['orders', 'shared'], workflowTypes: ['order', 'audit'] },
  billing: { taskQueues: ['shared'], workflowTypes: ['invoice', 'audit'] },
  mail: { taskQueues: [], taskQueue: 'from-options', workflowTypes: ['digest'] },
};

function createRouter(workers = WORKERS) {
  const loadedNames = [];
  const projects = Object.entries(workers).map(([name, { taskQueues }]) => ({ worker: { name, taskQueues } }));
  const router = new WorkerRouter(projects, async ({ worker }) => {
    loadedNames.push(worker.name);
    return workers[worker.name];
  });
  const findNames = async (taskQueue, workflowType, historyName = 'a.json') =>
    (await router.findWorkers(historyName, { taskQueue, workflowType })).map(({ worker }) => worker.name);
  return { router, findNames, loadedNames };
}

test.each([
  ['orders', 'order', ['orders']],
  // The run is on the queue of orders, so it fails there although billing exports its type.
  ['orders', 'invoice', ['orders']],
  ['shared', 'invoice', ['billing']],
  ['shared', 'audit', ['orders', 'billing']],
  ['shared', 'removed', ['orders', 'billing']],
  ['from-options', 'order', ['mail']],
  ['staging-mail', 'digest', ['mail']],
  ['staging', 'audit', ['orders', 'billing']],
  ['other', 'unknown', []],
])('task queue %s and type %s go to %j', async (taskQueue, workflowType, expectedNames) => {
  expect(await createRouter().findNames(taskQueue, workflowType)).toEqual(expectedNames);
});

test('a task queue that one worker declares loads no build', async () => {
  const { findNames, loadedNames } = createRouter();
  await findNames('orders', 'order');
  expect(loadedNames).toEqual([]);
});

test('a worker that cannot be built gets the histories that could be its own', async () => {
  const { findNames } = createRouter({ ...WORKERS, mail: { taskQueues: [] } });
  expect(await findNames('staging', 'digest')).toEqual(['mail']);
});

test('histories of no worker are one problem, grouped by type and task queue', async () => {
  const { router, findNames } = createRouter();
  await findNames('orders', 'order');
  expect(router.listProblems()).toEqual([]);
  for (const name of ['b.json', 'a.json', 'a.json']) await findNames('other', 'unknown', name);
  expect(router.listProblems()).toMatchObject([
    { code: 'no-worker', message: expect.stringContaining('type unknown on task queue other: a.json and 1 more') },
  ]);
});
