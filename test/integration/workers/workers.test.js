import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { coverage, explain, merge } from '../../../dist/index.js';
import { createProject, runCliJson, writeFiles } from '../../project.js';
import { createHistoryJson, createSharedSource, createWorkflowSource } from './worker-project.js';

const config = {
  workers: {
    orders: { workflows: 'orders/workflows.ts', taskQueues: ['orders'] },
    billing: { workflows: 'billing/workflows.ts' },
  },
};
const cwd = createProject({
  files: {
    'replay-check.config.mjs': `export default ${JSON.stringify(config)};`,
    'shared/steps.ts': createSharedSource(),
    'orders/workflows.ts': createWorkflowSource('order'),
    'billing/workflows.ts': createWorkflowSource('invoice', "await wf.sleep('1s');"),
    'histories/by-queue.json': createHistoryJson('order', 'orders'),
    'histories/billing/by-directory.json': createHistoryJson('invoice', 'orders'),
    'more/by-type.json': createHistoryJson('invoice', 'staging'),
    'more/both.json': `[${createHistoryJson('invoice', 'staging')}, ${createHistoryJson('order', 'orders')}]`,
    'more/foreign.json': createHistoryJson('thumbnail', 'python'),
  },
});
const listResults = ({ results }) =>
  results.map(({ history, index = '', worker, status }) => `${path.basename(history)}${index} ${worker} ${status}`);

test('each history goes to its worker, and one of no worker is reported', async () => {
  const { report, exitCode } = await runCliJson(cwd, ['histories', 'more']);
  expect(listResults(report)).toEqual([
    'by-directory.json billing nondeterministic',
    'by-queue.json orders pass',
    'both.json0 billing nondeterministic',
    'both.json1 orders pass',
    'by-type.json billing nondeterministic',
  ]);
  expect(report).toMatchObject({
    builds: [{ name: 'current', workflowTypes: ['invoice', 'order'] }],
    workers: [{ name: 'billing' }, { name: 'orders' }],
    problems: [{ code: 'no-worker', message: expect.stringContaining('more/foreign.json') }],
  });
  expect(exitCode).toBe(2);
});

test("--worker skips the other workers' histories", async () => {
  const { report, exitCode } = await runCliJson(cwd, ['--worker', 'orders/workflows.ts']);
  expect([exitCode, listResults(report)]).toEqual([0, ['by-queue.json orders pass']]);
});

test('coverage and explain span the workers', async () => {
  const { files, basis } = await coverage({ cwd });
  expect([basis.histories, files.map(({ file }) => file)]).toEqual([
    2,
    expect.arrayContaining(['billing/workflows.ts', 'orders/workflows.ts']),
  ]);
  expect(await explain('histories/by-queue.json', { cwd })).toMatchObject([{ workflowType: 'order', status: 'pass' }]);
});

test('a change to a shared module fails both workers, in shards that merge', async () => {
  writeFiles(cwd, {
    'shared/steps.ts': createSharedSource("await wf.sleep('1s');"),
    'billing/workflows.ts': createWorkflowSource('invoice'),
  });
  fs.mkdirSync(path.join(cwd, 'shards'));
  for (const index of [1, 2])
    await runCliJson(cwd, ['--shard', `${index}/2`, '--reporter', `json=shards/${index}.json`]);
  const report = await merge({ cwd, paths: ['shards'] });
  expect(listResults(report)).toEqual([
    'by-directory.json billing nondeterministic',
    'by-queue.json orders nondeterministic',
  ]);
  expect(report).toMatchObject({ exit: 1, workers: [{ name: 'billing' }, { name: 'orders' }] });
});
