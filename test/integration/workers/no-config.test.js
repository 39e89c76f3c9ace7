// A repository with no history and no code in its config: the workers are discovered, and only those that changed are explored.
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { check } from '../../../dist/index.js';
import { createProject, writeFiles } from '../../project.js';
import { createSharedSource, createWorkflowSource } from './worker-project.js';

const createWorkerFiles = (name, workflowType) => ({
  [`${name}/workflows.ts`]: createWorkflowSource(workflowType),
  [`${name}/worker.ts`]: `import { Worker } from '@temporalio/worker';
    export const createWorker = () => Worker.create({ workflowsPath: require.resolve('./workflows'), taskQueue: '${name}' });`,
});
const cwd = createProject({
  files: {
    '.gitignore': 'node_modules\n',
    'package.json': '{ "name": "shop", "private": true }',
    'shared/steps.ts': createSharedSource(),
    ...createWorkerFiles('orders', 'order'),
    ...createWorkerFiles('legacy', 'archive'),
  },
});

beforeAll(async () => {
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Baseline'], ['rm', '-r', 'legacy']])
    await execa('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd });
  writeFiles(cwd, createWorkerFiles('billing', 'invoice'));
});

async function runCheck() {
  const startedWorkers = [];
  const onBuildsOpened = (_, { worker }) => startedWorkers.push(worker.name);
  const report = await check({
    cwd,
    against: 'git:HEAD',
    config: { explore: { runs: 10 } },
    continue: false,
    concurrency: 1,
    onBuildsOpened,
  });
  return { report, startedWorkers };
}

test('new, removed and unchanged workers pass, and an unchanged one is not started again', async () => {
  const { report, startedWorkers } = await runCheck();
  expect(startedWorkers).toEqual(['billing', 'orders']);
  expect(report).toMatchObject({
    exit: 0,
    exploration: { workflows: [{ worker: 'orders', workflowType: 'order', skipped: 'unchanged' }] },
  });
  expect(report.builds[0].warnings).toEqual([
    expect.stringContaining('worker legacy is gone'),
    expect.stringContaining('worker billing is new'),
  ]);

  const second = await runCheck();
  expect(second.startedWorkers).toEqual(['billing']);
  expect({ ...second.report, durationMs: 0 }).toEqual({ ...report, durationMs: 0 });
});

test('an edit to a module that a cached worker imports is explored', async () => {
  writeFiles(cwd, { 'shared/steps.ts': createSharedSource("await wf.sleep('1s');") });
  expect((await runCheck()).report).toMatchObject({
    exit: 1,
    exploration: { workflows: [{ worker: 'orders', status: 'nondeterministic' }] },
  });
});
