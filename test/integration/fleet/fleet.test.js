import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Client } from '@temporalio/client';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { iteratePayloads } from '../../../dist/core/history/payload.js';
import { createProject, runCli, runCliJson } from '../../project.js';
import { startProxy } from '../server/proxies.js';
import {
  API_KEY,
  BREAKING_EDITS,
  createShop,
  expectNoSecret,
  NAMESPACE,
  PHRASE,
  startProduction,
  waitUntil,
  waitUntilListed,
  withWorker,
} from '../server/shop.js';

vi.setConfig({ testTimeout: 400_000 });

const FLEET = 'replay-check';
const FETCH = 'GetWorkflowExecutionHistory';
/** With one run per batch, this many make the coordinator continue as new. */
const RUN_COUNT = 210;
const cwd = createShop(BREAKING_EDITS);
let env;
let localReport;

const getFlags = (address = env.address) => [
  ...['--address', address, '--grpc-meta', `x-key=${API_KEY}`, '--concurrency', '1'],
  ...['--fleet', FLEET, '--fleet-address', env.address],
];
const omitDuration = ({ durationMs, ...report }) => report;

beforeAll(async () => {
  env = await startProduction({ extraArgs: ['--namespace', FLEET] });
  await withWorker(env, {}, (start) =>
    Promise.all([
      ...Array.from({ length: RUN_COUNT - 3 }, (_, index) => start('quote', `quote-${index}`)),
      start('order', 'gold', { tier: 'gold' }),
      start('order', 'plain'),
      start('spelled', 'spelled', { customer: 'zygmunt' }),
    ]),
  );
  await withWorker(env, { taskQueue: 'vault', phrase: PHRASE }, (start) => start('spelled', 'secret'));
  await waitUntilListed(env, '', RUN_COUNT + 1);
  localReport = (await runCliJson(cwd, ['--address', env.address, '--include-closed'])).report;
});
afterAll(() => env?.teardown());

/** A CLI process that ends with the test. `getStderr()` is its stderr so far. */
function startCli(directory, args, options) {
  const child = runCli(directory, args, options);
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  onTestFinished(async () => {
    child.kill();
    await child;
  });
  return Object.assign(child, { getStderr: () => stderr });
}

async function startWorker(address, directory = cwd) {
  const child = startCli(directory, ['worker', ...getFlags(address)]);
  await waitUntil(() => child.getStderr().includes('waiting in') || child.nodeChildProcess.exitCode !== null);
  expect(child.nodeChildProcess.exitCode, child.getStderr()).toBe(null);
  return { child };
}

/** The histories of every run of the coordinator that the check's stderr names. */
async function fetchCoordinatorRuns(stderr) {
  const { workflow } = new Client({ connection: env.connection, namespace: FLEET });
  const [workflowId] = /replay-check-[\da-f]+/.exec(stderr);
  const runs = [];
  let runId;
  do {
    const { events } = await workflow.getHandle(workflowId, runId).fetchHistory();
    runs.unshift(events);
    runId = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  } while (runId);
  return runs;
}

const decodePayloadText = ({ data }) => (data[0] === 0x1f ? gunzipSync(data) : Buffer.from(data)).toString();

test('with a worker and then the check killed midway, each run gets one result, equal to the local one', async () => {
  expect(new Set(localReport.results.map(({ status }) => status))).toEqual(
    new Set(['pass', 'changed', 'failed', 'nondeterministic']),
  );
  const never = new Promise(() => {});
  const { promise: resumed, resolve: resume } = Promise.withResolvers();
  const hasFetchedMoreThan = (proxy, fetches) => proxy.callsOf(FETCH).length > fetches;
  const killedWorkerProxy = await startProxy(env.address, {
    gate: () => (hasFetchedMoreThan(killedWorkerProxy, 10) ? never : undefined),
  });
  const survivorProxy = await startProxy(env.address, {
    gate: () => (hasFetchedMoreThan(survivorProxy, 30) ? resumed : undefined),
  });
  const checkProxy = await startProxy(env.address);
  const [killedWorker] = await Promise.all([
    startWorker(killedWorkerProxy.address),
    // A checkout of its own, as on another machine.
    startWorker(survivorProxy.address, createShop(BREAKING_EDITS)),
  ]);

  const args = [...getFlags(checkProxy.address), '--include-closed', '--batch-size', '1'];
  const first = startCli(cwd, args);
  await waitUntil(() => hasFetchedMoreThan(killedWorkerProxy, 10) && hasFetchedMoreThan(survivorProxy, 30));
  killedWorker.child.kill('SIGKILL');
  first.kill('SIGKILL');
  resume();
  const { report, stdout, stderr } = await runCliJson(cwd, args);

  expect(stderr).toContain('resuming the workflow');
  expect(report.results).toHaveLength(RUN_COUNT);
  expect(omitDuration(report)).toEqual(omitDuration(localReport));
  // The check itself fetches only its control, and no worker repeats a completed batch.
  expect(checkProxy.callsOf(FETCH)).toHaveLength(1);
  expect(survivorProxy.callsOf(FETCH).length).toBeLessThan(RUN_COUNT - 5);
  for (const { method } of [killedWorkerProxy, survivorProxy, checkProxy].flatMap(({ calls }) => calls))
    expect(method).toMatch(/^(List|Get)/);

  const runs = await fetchCoordinatorRuns(stderr);
  expect(runs).toHaveLength(2);
  expect(runs.flat().some((event) => event.activityTaskStartedEventAttributes?.attempt > 1)).toBe(true);
  const payloadText = [...iteratePayloads(runs)].map(decodePayloadText).join();
  expect(payloadText).toContain('"workflowType":"quote"');
  expectNoSecret(payloadText + JSON.stringify(runs) + stdout + stderr + killedWorker.child.getStderr());
});

test('refuses workers whose workflows or codec differ', async () => {
  const checked = createShop(BREAKING_EDITS.slice(1));
  const otherCodec = createShop(BREAKING_EDITS.slice(1));
  fs.appendFileSync(path.join(otherCodec, 'codec.js'), 'export const version = 2;');
  const proxy = await startProxy(env.address);
  const workers = await Promise.all([cwd, otherCodec].map((directory) => startWorker(proxy.address, directory)));
  const { report, stderr } = await runCliJson(checked, [...getFlags(), '--fleet-wait', '2s']);
  expect(report).toMatchObject({ exit: 2, results: [], problems: [{ code: 'no-workers' }] });
  for (const [index, part] of ['builds', 'worker options'].entries())
    expect(stderr).toMatch(new RegExp(`Refused the worker ${workers[index].child.pid}@.*differs in its ${part}\\.`));
  expect(proxy.callsOf(FETCH)).toEqual([]);
});

test('a run that a worker lacks the key for is replayed by the check, and --bail stops early', async () => {
  const { child } = await startWorker(env.address);
  const { report } = await runCliJson(cwd, [...getFlags(), '--workflow-id', 'secret'], { env: { PHRASE } });
  expect(report).toMatchObject({ exit: 0, results: [{ status: 'pass' }] });
  const bailing = await runCliJson(cwd, [...getFlags(), '--workflow-type', 'quote', '--include-closed', '--bail']);
  expect(bailing.report).toMatchObject({ exit: 1, bailed: true, results: [{ status: 'failed' }] });
  child.kill();
  expect((await child).exitCode).toBe(143);
});

test('with a baseline, workers continue open runs and the check explores', async () => {
  const config = {
    workflows: 'workflows.ts',
    workerOptions: 'options.ts',
    baseline: createShop(),
    explore: { runs: 10 },
  };
  const directory = createShop([["defineSignal('approve')", "defineSignal('confirm')"]], {
    'replay-check.config.ts': `export default ${JSON.stringify(config)};`,
  });
  await startWorker(env.address, directory);
  const { report } = await runCliJson(directory, [...getFlags(), '--workflow-id', 'plain']);
  expect(report.results).toMatchObject([{ status: 'unsafe' }, { build: 'baseline', status: 'pass' }]);
  expect(report.exploration.workflows).toContainEqual(expect.objectContaining({ workflowType: 'order', exit: 1 }));
});

test.each([
  ['--fleet-address', (address) => ['--fleet-address', address], undefined],
  ['--fleet-profile', () => ['--fleet-profile', 'fleet'], 'fleet-key'],
])(
  "%s is not sent the checked server's credentials, and an idle worker exits",
  async (_, getFleetFlags, expectedKey) => {
    const [checkedProxy, fleetProxy] = [await startProxy(env.address), await startProxy(env.address)];
    const profiles = `[profile.default]\naddress = "${checkedProxy.address}"
    [profile.fleet]\naddress = "${fleetProxy.address}"\n[profile.fleet.grpc_meta]\nx-key = "fleet-key"`;
    const configFile = path.join(
      createProject({ files: { 'temporal.toml': profiles }, modules: null }),
      'temporal.toml',
    );
    const args = ['worker', '--config-file', configFile, '--fleet', FLEET, ...getFleetFlags(fleetProxy.address)];
    const credentials = { TEMPORAL_GRPC_META_X_KEY: API_KEY, TEMPORAL_API_KEY: API_KEY };
    const { exitCode, stderr } = await runCli(cwd, [...args, '--tls', 'false', '--idle-timeout', '1ms'], {
      env: credentials,
    });
    expect(exitCode, stderr).toBe(0);

    const listKeys = ({ calls }) => [...new Set(calls.map(({ headers }) => headers['x-key']))];
    expect([listKeys(checkedProxy), listKeys(fleetProxy)]).toEqual([[API_KEY], [expectedKey]]);
    expectNoSecret(JSON.stringify(fleetProxy.calls));
  },
);

test.each([
  [['--fleet', NAMESPACE], 'nothing is written to it'],
  [['--fleet', 'absent'], 'absent is not found'],
  [['--fleet', FLEET, '--show-payloads'], 'neither files nor --show-payloads'],
  [['--batch-size', '5'], '--batch-size needs --fleet'],
])('%j is refused', async (args, message) => {
  const { exitCode, stderr } = await runCli(cwd, ['--address', env.address, ...args]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
});
