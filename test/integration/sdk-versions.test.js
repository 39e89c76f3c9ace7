// The hooks in src/harness/sdk, on real installs of the oldest supported SDK and of those with known differences.
import fs from 'node:fs';
import path from 'node:path';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { MIN_SDK_VERSION } from '../../dist/harness/sdk/locate-sdk.js';
import { startTestServer } from '../dev-server.js';
import { createProject, getFixturePath, REPOSITORY_ROOT, runCli, runCliJson, writeFiles } from '../project.js';
import { getResultsByName } from '../recorder.js';

const INSTALLED_VERSIONS = [MIN_SDK_VERSION, ...(process.env.EXHAUSTIVE ? ['1.13.2'] : []), '1.23.0'];
const NEWEST_VERSION = '1.28.0';
const VERSIONS = [...INSTALLED_VERSIONS, NEWEST_VERSION];
const root = createProject({ modules: null });

// An SDK knows only its own flags and older ones, so the histories are recorded on the oldest.
const RECORD_SCRIPT = `const { Client, Connection } = require('@temporalio/client');
const { NativeConnection, Worker } = require('@temporalio/worker');
(async () => {
  const [address, ...types] = process.argv.slice(2);
  const client = new Client({ connection: await Connection.connect({ address }) });
  const echo = async (input) => input;
  const worker = await Worker.create({ connection: await NativeConnection.connect({ address }), taskQueue: 'q', workflowsPath: require.resolve('./before/workflows.ts'), activities: { reserve: echo, charge: echo, ship: echo, notify: echo, lookup: echo } });
  await worker.runUntil(Promise.all(types.map((type) => client.workflow.execute(type, { taskQueue: 'q', workflowId: type }))));
  process.exit(0);
})();`;

/** Workflows for the SDK's worker thread and for isolation, appended to each side of fixtures/changes. */
const EXTRA_WORKFLOWS = {
  before: `export async function logsFunction() { await act.ship(1); }
export async function changesPrototype() { await act.ship(1); }
export async function awaitsOften() { await act.ship(1); }`,
  after: `export async function logsFunction() { wf.log.info('shipping', { getTotal: () => 1 }); await act.ship(1); }
export async function changesPrototype() { await act.ship(((Array.prototype as any).count = ([].count ?? 0) + 1)); }
export async function awaitsOften() { for (let i = 0; i < 6000; i++) await i; await act.ship(wf.patched('added') ? 3 : 2); }`,
};

/** By workflow type: the status, the kind of the first finding, and text from the source line that it points to. */
const EXPECTED = {
  timerInserted: ['nondeterministic', 'step-added', 'wf.sleep('],
  activityMadeLocal: ['nondeterministic', 'step-made-local', 'await local.'],
  randomDrawAdded: ['nondeterministic', 'random-shifted', "wf.executeChild('child'"],
  gateRemoved: ['nondeterministic', 'gate-removed', 'act.notify(1)'],
  gateAdded: ['pass'],
  memoUpsertRemoved: ['nondeterministic', 'step-removed', 'act.ship(1)'],
  throwsTypeError: ['failed', 'task-failed', 'order.address.city'],
  unhandledRejection: ['failed', 'task-failed', "new Error('floating')"],
  workflowDeleted: ['failed', 'workflow-missing'],
  sendsTimeAndRandom: ['pass'],
  argumentChanged: ['changed', 'input-changed', 'amount: 500'],
  childArgumentChanged: ['changed', 'input-changed', 'argued-child'],
  continuesWithOtherState: ['changed', 'input-changed', 'function continuesWithOtherState'],
  callsSwapped: ['unsafe', 'calls-swapped', "act.lookup('payee')"],
  logsFunction: ['failed', 'task-failed', 'getTotal'],
  changesPrototype: ['pass'],
  awaitsOften: ['changed', 'input-changed', 'i < 6000'],
};

const readHistory = (type) => JSON.parse(fs.readFileSync(path.join(root, `histories/${type}.json`)));

function writeConfig(builds) {
  const config = { workflows: 'after/workflows.ts', builds };
  writeFiles(root, { 'replay-check.config.mjs': `export default ${JSON.stringify(config)};` });
}

beforeAll(async () => {
  for (const version of VERSIONS) {
    const files = Object.entries(EXTRA_WORKFLOWS).map(([side, code]) => [
      `${side}/workflows.ts`,
      fs.readFileSync(getFixturePath('changes', side, 'workflows.ts')) + code,
    ]);
    writeFiles(path.join(root, version), {
      ...Object.fromEntries(files),
      'package.json': '{}',
      'record.cjs': RECORD_SCRIPT,
    });
  }
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(root, NEWEST_VERSION, 'node_modules'));
  const installFlags = ['--no-package-lock', '--ignore-scripts', '--prefer-offline', '--no-audit'];
  await Promise.all(
    INSTALLED_VERSIONS.map((version) =>
      execa('npm', ['install', ...installFlags, `@temporalio/worker@${version}`], { cwd: path.join(root, version) }),
    ),
  );

  const env = await startTestServer();
  try {
    const types = Object.keys(EXPECTED);
    await execa(process.execPath, ['record.cjs', env.address, ...types], { cwd: path.join(root, MIN_SDK_VERSION) });
    for (const type of types) {
      const [{ workflowExecutionStartedEventAttributes: start }] = (
        await env.client.workflow.getHandle(type).fetchHistory()
      ).events;
      const history = await env.client.workflow.getHandle(type, start.firstExecutionRunId).fetchHistory();
      writeFiles(root, { [`histories/${type}.json`]: historyToJSON(history) });
    }
  } finally {
    await env.teardown();
  }
  fs.copyFileSync(path.join(root, 'histories/changesPrototype.json'), path.join(root, 'histories/secondRun.json'));
});

test('one run checks them all, each with its findings and source lines', async () => {
  writeConfig(Object.fromEntries(VERSIONS.map((version) => [version, { folder: version }])));
  const { report } = await runCliJson(root, ['histories', '--concurrency', '1']);
  expect(
    report.builds.map(({ sdk, packages, control }) => [sdk, packages['@temporalio/workflow'], control.status]),
  ).toEqual(VERSIONS.map((version) => [version, [version], 'nondeterministic']));
  expect(report.results).toHaveLength(VERSIONS.length * (Object.keys(EXPECTED).length + 1));

  const lines = fs.readFileSync(path.join(root, NEWEST_VERSION, 'after/workflows.ts'), 'utf8').split('\n');
  for (const { workflowType, build, status, findings } of report.results) {
    const [expectedStatus, expectedKind, expectedText] = EXPECTED[workflowType];
    expect
      .soft([status, findings[0]?.kind, lines[findings[0]?.source?.line - 1]], `${workflowType} on ${build}`)
      .toEqual([expectedStatus, expectedKind, expectedText && expect.stringContaining(expectedText)]);
  }
});

test('ungate works on each, and an SDK without patchActivationCallback cannot decline a patch', async () => {
  writeConfig({
    ...Object.fromEntries(INSTALLED_VERSIONS.map((version) => [version, { folder: version, ungate: ['added'] }])),
    declining: { folder: MIN_SDK_VERSION, declinePatches: ['added'] },
  });
  const { report } = await runCliJson(root, ['histories/{gateAdded,awaitsOften}.json', '--concurrency', '1']);
  for (const version of INSTALLED_VERSIONS) {
    expect(getResultsByName(report, version)).toMatchObject({
      gateAdded: { status: 'nondeterministic' },
      awaitsOften: { findings: [{ differences: [{ replayed: '3' }] }] },
    });
  }
  expect(getResultsByName(report, 'declining').gateAdded.status).toBe('error');
  expect(report.builds.at(-1).problem.message).toContain(`SDK ${MIN_SDK_VERSION} has no patchActivationCallback`);
});

test('a history that passes on one SDK and fails on another lists the packages that differ', async () => {
  const history = readHistory('gateAdded');
  history.events[3].workflowTaskCompletedEventAttributes.sdkMetadata.langUsedFlags = [5];
  writeFiles(root, { 'flagged.json': JSON.stringify(history) });
  writeConfig({ old: { folder: MIN_SDK_VERSION }, new: { folder: NEWEST_VERSION } });
  const { stdout } = await runCli(root, ['flagged.json']);
  expect(stdout).toContain('SDK flag 5');
  expect(stdout).toMatch(
    new RegExp(`Packages that differ from new[\\s\\S]*@temporalio/worker +${NEWEST_VERSION} → ${MIN_SDK_VERSION}`),
  );
});

test('external storage works on SDK 1.23', async () => {
  const history = readHistory('changesPrototype');
  const reference = {
    metadata: { encoding: btoa('json/protobuf'), messageType: btoa('temporal.api.sdk.v1.ExternalStorageReference') },
    data: btoa(JSON.stringify({ driverName: 'memory', claimData: { json: '1' } })),
  };
  history.events[4].activityTaskScheduledEventAttributes.input.payloads = [reference];
  history.events[6].activityTaskCompletedEventAttributes.result.payloads = [reference];
  writeFiles(root, {
    'stored.json': JSON.stringify(history),
    '1.23.0/storage.cjs': `const { ExternalStorage } = require('@temporalio/common');
const retrieve = async (_, claims) => claims.map(({ claimData }) => ({ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(claimData.json) }));
module.exports = { dataConverter: { externalStorage: new ExternalStorage({ drivers: [{ name: 'memory', type: 'memory', retrieve }] }) } };`,
  });
  writeConfig({ stored: { folder: '1.23.0', workerOptions: 'storage.cjs' } });
  const { report } = await runCliJson(root, ['stored.json']);
  expect(report.results).toMatchObject([{ status: 'pass', findings: [] }]);
});

test('exploration runs with the oldest SDK on one side and the newest on the other', async () => {
  writeConfig({
    old: { folder: MIN_SDK_VERSION, workflows: 'before/workflows.ts' },
    new: { folder: NEWEST_VERSION },
  });
  const types = ['timerInserted', 'gateAdded', 'sendsTimeAndRandom'].flatMap((type) => ['--workflow-type', type]);
  const { report } = await runCliJson(root, ['explore', '--against', 'old', '--runs', '100', ...types]);
  expect(report.exploration.workflows.map(({ workflowType, status }) => [workflowType, status])).toEqual([
    ['gateAdded', 'pass'],
    ['sendsTimeAndRandom', 'pass'],
    ['timerInserted', 'nondeterministic'],
  ]);
  expect(report.exploration.workflows.every(({ runCount }) => runCount > 0)).toBe(true);
});
