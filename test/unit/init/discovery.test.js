// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are the user's code
import path from 'node:path';
import { expect, test } from 'vitest';
import { discoverWorkers } from '../../../src/harness/discovery/discover-workers.js';
import { createWorkerNames } from '../../../src/harness/discovery/worker-names.js';
import { createTemporaryProject } from './temporary-project.js';

const APPLICATIONS = path.resolve(import.meta.dirname, '../../../fixtures/applications');
const SDK = "import { Worker } from '@temporalio/worker';";
const NEST_CORE = "import { TemporalModule } from 'nestjs-temporal-core';";
const NEST = "import { TemporalModule } from 'nestjs-temporal';";

/** Each worker as `workflows file: task queues`. No file's name or content shows that it holds workflows. */
async function listWorkers(code, files) {
  const directory = createTemporaryProject({ 'package.json': '{}', 'a.ts': '', 'b.ts': '', 'main.ts': code, ...files });
  const { workers, unresolved } = await discoverWorkers(directory);
  return [
    ...Object.values(workers).map(({ workflows, taskQueues }) => `${workflows}: ${taskQueues}`),
    ...unresolved.map(({ call }) => `unresolved: ${call}`),
  ];
}

test.each([
  [
    'a helper with positional parameters and a default',
    `${SDK} const start = (file, taskQueue = 'one') => Worker.create({ workflowsPath: require.resolve(file), taskQueue });
    start('./a'); start('./b', 'two');`,
  ],
  [
    'two levels of helpers that pass an object on',
    `${SDK} function create({ queue, ...rest }, options) { return Worker.create({ taskQueue: queue, ...options }); }
    function start(settings) { return create(settings, { workflowsPath: settings.code.file }); }
    start({ queue: 'one', code: { file: require.resolve('./a') } });
    start({ queue: 'two', code: { file: require.resolve('./b') } });`,
  ],
  [
    'a loop over a table, with an enum',
    `${SDK} enum Queue { One = 'one', Two = 'two' }
    const TABLE = [{ name: 'a', queue: Queue.One }, { name: 'b', queue: Queue.Two }] as const;
    for (const { name, queue } of TABLE) Worker.create({ workflowsPath: require.resolve(\`./\${name}\`), taskQueue: queue });`,
  ],
  [
    'a map over options',
    `${SDK} const all = [{ workflowsPath: __dirname + '/a', taskQueue: 'one' }, { workflowsPath: __dirname + '/b', taskQueue: 'two' }];
    Promise.all(all.filter(Boolean).map((options) => Worker.create(options)));`,
  ],
  [
    'nestjs-temporal-core, with one worker and with a factory class',
    `${NEST_CORE} TemporalModule.register({ taskQueue: 'one', worker: { workflowsPath: require.resolve('./a') } });
    class Factory { createTemporalOptions() { return { workers: [{ taskQueue: 'two', workflowsPath: require.resolve('./b') }] }; } }
    TemporalModule.registerAsync({ useClass: Factory });`,
  ],
  [
    'nestjs-temporal, with options and with a factory',
    `${NEST} TemporalModule.registerWorker({ workerOptions: { taskQueue: 'one', workflowsPath: require.resolve('./a') } });
    TemporalModule.registerWorkerAsync({ useFactory: async (config) => ({ workerOptions: { taskQueue: 'two', workflowsPath: require.resolve('./b') } }) });
    TemporalModule.registerClient({});`,
  ],
])('finds both workers of %s', async (_, code) => {
  expect(await listWorkers(code)).toEqual(['a.ts: one', 'b.ts: two']);
});

test('follows a helper to its callers in other files, through a barrel and a renamed import', async () => {
  const files = {
    'lib/create.ts': `${SDK} export const createWorker = (workflowsPath, taskQueue) => Worker.create({ workflowsPath, taskQueue });`,
    'lib/index.ts': "export * from './create';",
  };
  const code =
    "import { createWorker as start } from './lib'; const N = 1; start(require.resolve('./a'), `q${N + 1}`);";
  expect(await listWorkers(code, files)).toEqual(['a.ts: q2']);
});

test('a caller that disables the workers, or gives no workflows, creates none', async () => {
  const code = `${NEST_CORE} const register = (hasWorkers, workflowsPath) =>
    TemporalModule.register({ ...(hasWorkers ? { workers: [{ taskQueue: 'one', workflowsPath }] } : {}) });
    register(false, require.resolve('./b')); register(true); register(true, require.resolve('./a'));`;
  expect(await listWorkers(code)).toEqual(['a.ts: one']);
});

test('merges workers that differ only in their queue, and reports one whose path is unknown', async () => {
  const code = `${SDK} const workflowsPath = require.resolve('./a');
    Worker.create({ workflowsPath, taskQueue: 'one' });
    Worker.create({ workflowsPath, taskQueue: process.env.QUEUE ?? 'two', maxCachedWorkflows: 1 });
    Worker.create({ workflowsPath, taskQueue: 'three', dataConverter: { payloadCodecs: [] } });
    Worker.create({ workflowsPath: process.argv[2] });
    const recurse = (depth) => ({ ...recurse(depth + 1), ...recurse(depth + 2), workflowsPath: require.resolve('./b') });
    Worker.create(recurse(0));`;
  expect(await listWorkers(code)).toEqual(['a.ts: one,two', 'a.ts: three', 'b.ts: ', 'unresolved: main.ts:5']);
});

test('finds the workers of both application layouts', async () => {
  expect(await discoverWorkers(path.join(APPLICATIONS, 'nest'))).toEqual({
    workers: {
      scheduler: {
        workflows: 'apps/scheduler/src/workflows/index.ts',
        workerOptions: 'discover:scheduler',
        taskQueues: ['scheduling'],
        workerFile: 'apps/scheduler/src/app.module.ts',
      },
    },
    unresolved: [],
  });
  expect((await discoverWorkers(path.join(APPLICATIONS, 'connectors'))).workers).toMatchObject({
    calendar: { workflows: 'service/src/calendar/temporal/workflows.ts', taskQueues: ['calendar-v2'] },
    mail: { workflows: 'service/src/mail/temporal/workflows.ts', taskQueues: ['mail-v2'] },
    wiki: { workflows: 'service/src/wiki/temporal/workflows.ts', taskQueues: ['wiki-v2', 'wiki-v2-cleanup'] },
  });
});

test.each([
  [['src/worker.ts src/workflows.ts'], ['main']],
  [
    ['src/billing-worker.ts a.ts', 'src/mail/temporal/worker.ts b.ts'],
    ['billing', 'mail'],
  ],
  [
    ['worker.ts orders.workflows.ts', 'worker.ts refunds/index.ts'],
    ['orders', 'refunds'],
  ],
  [
    ['a/sync/worker.ts a/sync/workflows.ts', 'b/sync/worker.ts b/sync/workflows.ts'],
    ['a-sync', 'b-sync'],
  ],
  [
    ['worker.ts workflows.ts fast/1', 'worker.ts workflows.ts slow'],
    ['fast-1', 'slow'],
  ],
  [
    ['worker.ts workflows.ts', 'worker.ts workflows.ts'],
    ['main', 'main-2'],
  ],
])('names the workers %j', (descriptions, expected) => {
  const workers = descriptions
    .map((text) => text.split(' '))
    .map((words) => ({ files: words.slice(0, 2), taskQueues: words.slice(2) }));
  expect(createWorkerNames(workers)).toEqual(expected);
});
