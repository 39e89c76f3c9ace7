import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { startDevServer } from '../../../dist/harness/dev-server/dev-server.js';
import { resolveDevServerPath } from '../../dev-server.js';
import { createProject, getFixturePath, runCliJson, writeFiles } from '../../project.js';
import { getBaseName, readFiles, readManifest, toScenarioFlags } from './golden-files.js';

const directory = createProject({ from: getFixturePath('scenarios') });
const completed = (value) => ({ type: 'completed', value });
const getResultsByScenario = ({ runs }) => Object.fromEntries(runs.map(({ scenario, result }) => [scenario, result]));

function writeConfig(name, more) {
  const config = { workflows: 'workflows.ts', workerOptions: 'worker-options.ts', histories: name, ...more };
  writeFiles(directory, { [`${name}.config.mjs`]: `export default ${JSON.stringify(config)};` });
  return ['--config', `${name}.config.mjs`];
}

test("every kind of scenario is recorded, and the user's own server gets no call", async () => {
  let calls = 0;
  const production = net.createServer((socket) => {
    calls++;
    socket.destroy();
  });
  await new Promise((resolve) => production.listen(0, '127.0.0.1', resolve));
  const env = { TEMPORAL_ADDRESS: `127.0.0.1:${production.address().port}` };
  const args = ['record', '--strict', '--reporter', 'terminal'];
  const { report, stderr } = await runCliJson(directory, args, { env }).finally(() => production.close());

  expect(report.problems).toEqual([]);
  expect(getResultsByScenario(report)).toEqual({
    cart: completed(['tea']),
    abandoned: { type: 'stopped' },
    family: completed(['now', 'far', 'near']),
    // In the order that they were scheduled, however long each takes.
    parallel: completed([90, 40, 0]),
    cancelled: { type: 'cancelled', message: expect.any(String) },
    reminders: completed(['reminder', 'reminder', 'deadline']),
    forever: { type: 'stopped' },
    polling: completed(2),
    scripted: completed(['JAM']),
    tagged: completed('hello, ada'),
    signalledAtStart: completed(['early', { origin: 'scenario' }]),
    failsBeforeStop: { type: 'failed', message: expect.stringContaining('ENOENT') },
    pinned: completed('pinned'),
    retried: completed(3),
    faked: completed(42),
    failing: { type: 'failed', message: "ENOENT: no such file or directory, open 'missing.txt'" },
    connected: completed(true),
  });
  expect(report.histories.filter(({ replay }) => replay)).toEqual([]);
  expect(stderr).toContain('The workflow of failsBeforeStop ended as failed');
  expect([report.exit, calls]).toEqual([0, 0]);

  const files = readFiles(path.join(directory, 'histories/current'));
  const baseNames = Object.keys(files).map(getBaseName);
  expect(baseNames.filter((baseName) => /^(family|scripted)/.test(baseName)).sort()).toEqual([
    'family',
    'family.child-waits.run-2',
    'family.child-waits.run-2.child-1',
    'family.run-2',
    'family.run-2.child-1',
    'scripted',
    'scripted.other-1',
  ]);
  expect(Object.values(files).join()).not.toMatch(/node_modules|replay-check-test-/);
});

test('goldens recorded at 82219d8 are equivalent to new recordings, and stay unchanged', async () => {
  const goldenDirectory = path.join(directory, 'histories');
  fs.rmSync(goldenDirectory, { recursive: true });
  fs.cpSync(getFixturePath('manifest-v1/histories'), goldenDirectory, { recursive: true });
  const scenarios = new Set(readManifest(goldenDirectory, 'current').histories.map(({ scenario }) => scenario));
  const { report } = await runCliJson(directory, ['record', ...toScenarioFlags(...scenarios)]);
  expect(report.histories.map(({ state }) => state)).toEqual(Array(19).fill('unchanged'));
  expect(report.exit).toBe(0);
  expect(readFiles(goldenDirectory)).toEqual(readFiles(getFixturePath('manifest-v1/histories')));
});

test("a scenario that can't finish says what it waits for, and one that can't replay itself is not saved", async () => {
  const realActivities = ['echo', 'slow', 'untilCancelled'];
  const scenarios = {
    unsignalled: { workflow: 'cart' },
    sleeping: { workflow: 'reminders' },
    unwritten: { workflow: 'call', args: ['unwritten'] },
    hanging: { workflow: 'cancellable', timeout: '5s' },
    late: { workflow: 'parallel', steps: [{ signal: 'go' }] },
    refused: { workflow: 'cart', steps: [{ update: 'add', args: [''] }] },
    misspelt: { workflow: 'kart' },
    broken: { workflow: 'broken' },
    unregistered: { workflow: 'tagged' },
    unfaked: { workflow: 'call', args: ['chargeCard'] },
    unfakedLocal: { workflow: 'callLocally', args: ['chargeCard'] },
    randomQuery: { workflow: 'randomQuery', steps: [{ query: 'peek' }, { signal: 'go' }] },
    randomValidator: { workflow: 'randomValidator', steps: [{ update: 'go' }] },
    localTime: { workflow: 'localTime' },
    fine: { workflow: 'parallel' },
  };
  const args = ['record', ...writeConfig('faults', { scenarios, realActivities }), '--reporter', 'terminal'];
  const { report, stderr } = await runCliJson(directory, args, { env: { TZ: 'UTC' } });
  expect(report.problems.map(({ message }) => message)).toEqual(
    [
      /unsignalled .* waits for a signal or an update\. Add the step/,
      /sleeping .* waits for timer 7d\. Give the scenario shortenTimers/,
      /unwritten .* current has no activity unwritten/,
      /hanging .* waits for .* did not finish within 5s/,
      /late .* The workflow ended before step 1 \(signal go\)/,
      /refused .* step 1 \(update add\) failed: Name an item\./,
      /misspelt .* stuck: .*kart/,
      /broken .* stuck: .* not a failure of the workflow/,
      /unregistered .* stuck: .*Customer/,
      /unfaked .* no fake for activity chargeCard/,
      /unfakedLocal .* no fake for activity chargeCard/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(report.problems.at(-1)).toMatchObject({
    code: 'real-activity-not-allowed',
    next: expect.stringContaining('realActivities: ["chargeCard"]'),
  });
  expect(fs.existsSync(path.join(directory, 'card-charged'))).toBe(false);
  const nondeterministic = { state: 'rejected', replay: { status: 'nondeterministic', elsewhere: false } };
  expect(report.histories.filter(({ run }) => !run)).toMatchObject([
    { scenario: 'randomQuery', ...nondeterministic },
    { scenario: 'randomValidator', ...nondeterministic },
    { scenario: 'localTime', state: 'rejected', replay: { status: 'nondeterministic', elsewhere: true } },
    { scenario: 'fine', state: 'added' },
  ]);
  expect(stderr).toMatch(/localTime does not replay .* under another time zone and locale.*workflows.ts:\d+/s);
  expect(stderr).not.toMatch(/patched\(|replay-check fix/);
  expect(report.exit).toBe(2);
  expect(fs.readdirSync(path.join(directory, 'faults/current')).map(getBaseName)).toEqual(['fine', 'manifest.json']);
});

test.each([
  [{ path: process.execPath }, /did not start: it is not the Temporal CLI/],
  [{ path: await resolveDevServerPath(), dynamicConfig: { key: undefined } }, /did not start: .*key/],
])('a dev server that fails to start is reported with its cause', async (options, message) => {
  vi.stubEnv('REPLAY_CHECK_DEV_SERVER', options.path);
  const server = startDevServer(options);
  vi.unstubAllEnvs();
  await expect(server.address.finally(server.close)).rejects.toMatchObject({
    message: expect.stringMatching(message),
    next: expect.stringContaining('Install the Temporal CLI'),
  });
});
