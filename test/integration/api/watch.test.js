import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { createProject, getFixturePath, runCli, writeFiles } from '../../project.js';

const WAITING = 'Waiting for a save';
const history = fs.readFileSync(getFixturePath('changes/histories/timerInserted.json'));
const workflows = `import * as wf from '@temporalio/workflow';
  import { pause } from '../lib/pause';
  const act = wf.proxyActivities({ startToCloseTimeout: '1m' });
  export async function timerInserted() {
    await act.reserve(1);
    if (pause) await wf.sleep('1s');
    await act.charge(1);
  }`;

let projectRoot;
let watcher;
let output = '';
let consumedLength = 0;

/** Applies `change`, and returns what is printed until the watch has printed `expected` and waits again. */
async function waitForOutputAfter(change, expected) {
  if (typeof change === 'function') change();
  else writeFiles(projectRoot, change);
  await vi.waitFor(
    () => expect(output.slice(consumedLength)).toMatch(new RegExp(`${expected}.*${WAITING}[^\n]*\n$`, 's')),
    {
      timeout: 60_000,
    },
  );
  const printed = output.slice(consumedLength);
  consumedLength = output.length;
  return printed;
}

beforeAll(() => {
  projectRoot = createProject({
    files: {
      'lib/pause.ts': 'export const pause = true;',
      'app/workflows.ts': workflows,
      'app/options.ts': "import './codec'; export default {};",
      'app/codec.ts': '',
      // Node never reloads a CommonJS module.
      'app/replay-check.config.cjs': "module.exports = require('./settings.cjs');",
      'app/settings.cjs': "module.exports = { workflows: 'workflows.ts', workerOptions: 'options.ts' };",
      'app/histories/z.json': history,
    },
  });
  // With JSON on stdout, all that is read here comes in order on stderr.
  const reporters = ['terminal', 'json', 'json=report.json'].map((name) => `--reporter=${name}`);
  watcher = runCli(path.join(projectRoot, 'app'), ['--watch', '--bail', '--concurrency=1', ...reporters]);
  watcher.stderr.on('data', (text) => {
    output += text;
  });
});
afterAll(() => watcher.kill());

test('checks at once, and again when histories come and go, with the last failure first', async () => {
  await waitForOutputAfter({}, 'Failed: 1 of 1');
  // These come before it by name, and --bail stops among them.
  const brokenHistories = Array.from({ length: 100 }, (_, index) => [`app/histories/new/${index}.json`, '{']);
  const printed = await waitForOutputAfter(Object.fromEntries(brokenHistories), 'Stopped early');
  expect(printed).toContain('Last failures: 1 of 1 still failing (histories/z.json).');
  await waitForOutputAfter(
    () => fs.rmSync(path.join(projectRoot, 'app/histories/new'), { recursive: true }),
    'Failed: 1 of 1',
  );
});

test('survives code that does not bundle, and sees the fix in a file that it did not know', async () => {
  await waitForOutputAfter({ 'lib/pause.ts': "export * from '../app/new/flag';" }, 'do not bundle');
  await waitForOutputAfter({ 'app/new/flag.ts': 'export const pause = false;' }, 'Passed: 1 history');
  expect(JSON.parse(fs.readFileSync(path.join(projectRoot, 'app/report.json'), 'utf8')).exit).toBe(0);
});

test('survives a broken config, and reads the repaired one again', async () => {
  await waitForOutputAfter({ 'app/settings.cjs': 'module.exports = {' }, 'config.cjs could not be loaded');
  const settings = "{ workflows: 'workflows.ts', workerOptions: 'options.ts', histories: 'other/*.json' }";
  await waitForOutputAfter({ 'app/settings.cjs': `module.exports = ${settings};` }, 'No file matches');
  await waitForOutputAfter({ 'app/other/a.json': history }, 'Passed: 1 history');
  await waitForOutputAfter({ 'app/other/b.json': history }, 'Passed: 2 histories');
});

test('sees what the worker options import, saved by a rename, and no file that is no input', async () => {
  const save = () => {
    writeFiles(projectRoot, {
      'app/unused.ts': '',
      'app/other/notes.md': 'Notes',
      'app/.draft': "throw new Error('No key.');",
    });
    fs.renameSync(path.join(projectRoot, 'app/.draft'), path.join(projectRoot, 'app/codec.ts'));
  };
  expect((await waitForOutputAfter(save, 'No key')).match(/Changed: .*/g)).toEqual(['Changed: codec.ts']);
});

test('exits on Ctrl-C', async () => {
  watcher.kill('SIGINT');
  expect((await watcher).exitCode).toBe(130);
});

test.each([
  [['-'], 'it needs files'],
  [['--query', 'a'], 'it needs files'],
  [['nowhere'], 'nowhere does not exist'],
])('exits 2 with %j', async (args, message) => {
  expect(await runCli(path.join(projectRoot, 'app'), ['--watch', ...args])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(message),
  });
});
