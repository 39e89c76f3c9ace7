import fs from 'node:fs';
import path from 'node:path';
import { execaNode } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { createProject, getFixturePath, writeFiles } from '../../project.js';
import { createChangedProject } from '../report/changed-project.js';
import { createInstalledApp, VITEST_PATH } from './install.js';

const SUITES = `
import fs from 'node:fs';
import { test } from 'vitest';
import { testHistories } from 'replay-check/vitest';

const workflows = 'workflows.ts';
testHistories({ name: 'config', explore: false, continue: false, concurrency: 1, onReport: (report) => fs.writeFileSync('config.json', JSON.stringify(report)) });
testHistories(['more', 'histories/argumentChanged.json'], { name: 'strict', strict: true, concurrency: 1, against: false });
testHistories({
  name: 'expecting',
  concurrency: 1,
  config: {
    workflows,
    histories: ['histories/timerInserted.json', 'histories/refactored.json'],
    expect: [
      { history: 'histories/timerInserted.json', status: 'nondeterministic', reason: 'No such run is left.' },
      { history: 'histories/refactored.json', status: 'failed', reason: 'It once failed.' },
    ],
  },
});
testHistories('more/pair.json', { name: 'no build', config: { workflows: 'missing.ts' } });
testHistories('empty', { name: 'empty', config: { workflows } });
testHistories('nowhere', { name: 'no directory' });
testHistories({ name: 'server', query: 'a' });
testHistories({
  name: 'exploring',
  continue: false,
  concurrency: 1,
  cwd: 'explored',
  config: { workflows: 'after.js', builds: { current: {}, old: { workflows: 'before.js' } }, baseline: 'old', explore: { runs: 5 } },
});
test('another test', () => {});
`;

let app;
let fullRun;
const readJson = (name) => JSON.parse(fs.readFileSync(path.join(app, name), 'utf8'));

async function runVitest(...args) {
  const reporters = ['--reporter=default', '--reporter=json', '--outputFile=out.json'];
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('VITEST')));
  const { exitCode, all } = await execaNode(VITEST_PATH, ['run', ...reporters, ...args], {
    cwd: app,
    env: { ...env, NO_COLOR: '1' },
    extendEnv: false,
    nodeOptions: [],
    ipc: false,
    reject: false,
    all: true,
  });
  const tests = readJson('out.json').testResults[0].assertionResults;
  const suite = (name) => tests.filter(({ ancestorTitles }) => (ancestorTitles[0] ?? '') === name);
  return {
    exitCode,
    all,
    getStatuses: (name) => Object.fromEntries(suite(name).map(({ title, status }) => [path.basename(title), status])),
    getMessages: (name) => suite(name).flatMap(({ failureMessages }) => failureMessages),
  };
}

beforeAll(async () => {
  app = createInstalledApp(createProject({ modules: null }));
  const source = createChangedProject();
  fs.cpSync(source, app, { recursive: true, filter: (file) => file !== path.join(source, 'node_modules') });
  const history = (name) => fs.readFileSync(getFixturePath('changes/histories', `${name}.json`), 'utf8');
  writeFiles(app, {
    'replay.test.js': SUITES,
    'replay-check.config.mjs': `import { defineConfig } from 'replay-check';
      export default defineConfig({ workflows: 'workflows.ts', baseline: 'old' });`,
    'more/pair.json': `[${history('refactored')}, ${history('timerInserted')}]`,
    'more/twin.json': history('timerInserted'),
    'more/cut.json': '{',
    'empty/.keep': '',
    'explored/before.js':
      "import { sleep } from '@temporalio/workflow'; export async function wait() { await sleep(1); await sleep(2); }",
    'explored/after.js': 'export async function wait() {}',
  });
  fullRun = await runVitest();
});

test('a history is a test, which fails if its result fails the check', () => {
  expect(fullRun.exitCode).toBe(1);
  expect(fullRun.getStatuses('config')).toEqual({
    'argumentChanged.json': 'passed',
    'callsSwapped.json': 'failed',
    'neverPickedUp.json': 'skipped',
    'refactored.json': 'passed',
    'stillStuck.json': 'passed',
    'timerInserted.json': 'failed',
  });
  expect(readJson('config.json').builds[0].control).toMatchObject({ status: 'nondeterministic' });
});

test('a file of several histories has a test for each, and strict and a broken file fail', () => {
  expect(fullRun.getStatuses('strict')).toEqual({
    'argumentChanged.json': 'failed',
    'cut.json': 'failed',
    'pair.json #1': 'passed',
    'pair.json #2': 'failed',
    'twin.json': 'failed',
  });
});

test('a failure has the blame, the steps, the code and the fix, and identical ones print once', () => {
  const message = fullRun.getMessages('config').at(-1);
  expect(message).toContain('✖ nondeterministic  timerInserted · new failure');
  expect(message).toMatch(/› +11 +activity charge +timer 1s.*> 26 \| +await wf.sleep.*patched/s);
  expect(fullRun.all).toMatch(/FAIL .* more\/pair.json #2\n FAIL .* more\/twin.json\nReplay: ✖ nondeterministic/);
});

test('with a baseline and no history, one test explores', () => {
  expect(fullRun.getStatuses('exploring')).toEqual({ 'generated runs': 'failed' });
  expect(fullRun.getMessages('exploring')).toEqual([expect.stringMatching(/nondeterministic +wait/)]);
});

test('an expectation passes its test, and a stale one fails the suite', () => {
  expect(fullRun.getStatuses('expecting')).toEqual({ 'refactored.json': 'passed', 'timerInserted.json': 'passed' });
  expect(fullRun.all).toMatch(/FAIL .* > expecting\nReplay: The expected result.*no longer occurs: It once failed/);
});

test('a check that cannot run fails its own tests, and no other test of the file', () => {
  expect(fullRun.getMessages('no build')).toEqual(Array(2).fill(expect.stringContaining('has no missing.ts')));
  expect(fullRun.getMessages('empty')).toEqual([expect.stringContaining('No history was found')]);
  expect(fullRun.getMessages('no directory')).toEqual([
    expect.stringMatching(/nowhere does not exist.\nPass a history/),
  ]);
  expect(fullRun.getMessages('server')).toEqual([expect.stringContaining('takes files')]);
  expect(fullRun.getStatuses('')).toEqual({ 'another test': 'passed' });
});

test("a filter replays only its histories, and Vitest's time limits do not apply", async () => {
  const filter = 'config .*(refactored|argument)|expecting .*refactored';
  const { exitCode, getStatuses } = await runVitest('--testTimeout=1', '--hookTimeout=1', '-t', filter);
  expect([exitCode, getStatuses('config')['refactored.json']]).toEqual([0, 'passed']);
  expect(readJson('config.json').results).toHaveLength(4);
});
