import fs from 'node:fs';
import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, onTestFinished, test, vi } from 'vitest';
import { patches } from '../../../dist/index.js';
import { startTestServer } from '../../dev-server.js';
import { createProject, getFixturePath, runCli, runCliJson, writeFiles } from '../../project.js';

test('on a server, closed runs and goldens count, a sample blocks each step, and unused workflow types are listed', async () => {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const server = await startTestServer();
  onTestFinished(() => server.teardown());
  const { client, nativeConnection: connection, address } = server;
  const taskQueue = 'patches';
  const workflowsPath = getFixturePath('patches/src/scripted.js');
  const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
  const runs = [
    ['early', [], 'old'],
    ['early', ['patched early', 'sleep'], taskQueue],
    ['aged', ['deprecate aged', 'sleep'], taskQueue],
  ];
  for (const [index, [type, steps, runQueue]] of runs.entries()) {
    const worker = await Worker.create({ connection, taskQueue: runQueue, workflowBundle });
    await worker.runUntil(
      client.workflow.execute(type, { workflowId: `run-${index}`, taskQueue: runQueue, args: [steps] }),
    );
  }
  const countClosedRuns = async () => (await client.workflow.count("ExecutionStatus = 'Completed'")).count;
  await vi.waitFor(async () => expect(await countClosedRuns()).toBe(3), { timeout: 60_000, interval: 200 });

  const action = { type: 'startWorkflow', workflowType: 'ready', taskQueue };
  await client.schedule.create({ scheduleId: 'nightly', spec: {}, action });
  const countSchedules = async () => (await Array.fromAsync(client.schedule.list())).length;
  await vi.waitFor(async () => expect(await countSchedules()).toBe(1), { timeout: 60_000, interval: 200 });

  const directory = createProject({ from: getFixturePath('patches') });
  const args = ['patches', '--workflows', 'src/workflows.ts', '--address', address, '--concurrency', '1'];
  const { report } = await runCliJson(directory, [
    ...args,
    '--query',
    `TaskQueue = '${taskQueue}' OR TaskQueue = 'old'`,
  ]);
  expect(report.basis).toMatchObject({ histories: 3, sample: false });
  expect(report.patches.find(({ id }) => id === 'aged').next).toBe('remove');
  expect(report.patches.find(({ id }) => id === 'early')).toMatchObject({
    next: 'keep',
    blockers: [{ kind: 'no-marker', runs: { open: 0, closed: 1, first: [{ workflowId: 'run-0' }] } }],
  });

  // `early` and `aged` have runs, and `ready` has a Schedule.
  expect(report.unusedWorkflowTypes).toEqual(expect.arrayContaining(['aging', 'wrapped']));
  expect(report.unusedWorkflowTypes.filter((type) => ['early', 'aged', 'ready'].includes(type))).toEqual([]);

  const { report: sampled } = await runCliJson(directory, [...args, '--workflow-id', 'run-1']);
  const expectedEntry = { next: 'keep', waitsFor: 'deprecate', blockers: [{ kind: 'sample' }] };
  expect(sampled.patches.find(({ id }) => id === 'early')).toMatchObject(expectedEntry);
  expect(sampled.unusedWorkflowTypes).toBeUndefined();

  // Goldens of an older build block steps that the server's runs allow, until the printed commands delete them.
  const scenarios = {
    early: { workflow: 'early', args: [[]] },
    aged: { workflow: 'aged', args: [['patched aged', 'sleep']] },
  };
  writeFiles(directory, {
    'replay-check.config.mjs': `export default ${JSON.stringify({ histories: 'goldens', scenarios })}`,
  });
  expect(await runCli(directory, ['record', '--workflows', 'src/scripted.js'])).toMatchObject({ exitCode: 0 });
  fs.copyFileSync(
    getFixturePath('patches/histories/midway.json'),
    path.join(directory, 'goldens/current/no-golden.json'),
  );
  const readLedger = async () => {
    const options = { cwd: directory, workflows: 'src/workflows.ts', address, taskQueue, concurrency: 1 };
    const { basis, patches: entries } = await patches(options);
    return { basis, steps: entries.filter(({ id }) => id in scenarios).map(({ next, retire }) => [next, retire]) };
  };
  const { basis, steps } = await readLedger();
  expect(basis).toMatchObject({ goldens: 2, selection: { checked: 2 } });
  expect(steps).toEqual([
    ['keep', 'replay-check retire --marker aged --workflows src/workflows.ts'],
    ['keep', 'replay-check retire --patch early --workflows src/workflows.ts'],
  ]);
  for (const [, command] of steps)
    expect(await runCli(directory, [...command.split(' ').slice(1), '--yes'])).toMatchObject({ exitCode: 0 });
  expect((await readLedger()).steps).toEqual([
    ['remove', undefined],
    ['deprecate', undefined],
  ]);
}, 900_000);
