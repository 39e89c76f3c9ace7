// Configurations that would check the wrong code, overwrite a file, leak a value or never exit.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, getFixturePath, runCli, writeFiles } from '../../project.js';

const directory = createProject({ from: getFixturePath('changes') });
const HISTORY = 'histories/gateAdded.json';
const WORKFLOWS_FLAG = ['--workflows', 'before/workflows.ts'];
fs.mkdirSync(path.join(directory, 'pulled'));

/** Writes a config file, and returns the flag that selects it. */
function writeConfig(name, config, prelude = '') {
  writeFiles(directory, { [`${name}.mjs`]: `${prelude}\nexport default ${JSON.stringify(config)};` });
  return ['--config', `${name}.mjs`];
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test.each([
  [
    'a flag that every build overrides',
    [HISTORY, ...WORKFLOWS_FLAG, ...writeConfig('own', { builds: { current: { workflows: 'after/workflows.ts' } } })],
    '--workflows would have no effect',
  ],
  ['an empty directory among several', ['histories', 'pulled', ...WORKFLOWS_FLAG], 'No history was found in pulled.'],
  ['a report over a history', [HISTORY, ...WORKFLOWS_FLAG, '--reporter', `json=${HISTORY}`], 'that file is a history'],
  [
    'a marker that any build may reject',
    writeConfig('marker', { expect: [{ marker: 'p', status: 'nondeterministic', reason: 'old' }] }),
    'Name the build',
  ],
  ['a mistyped flag, without its value', ['--apikey=hunter2'], "unknown option '--apikey'"],
])('%s is refused', async (_, args, message) => {
  const { exitCode, stderr } = await runCli(directory, args);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain('hunter2');
});

test("a baseline that would run the project's own file is refused", async () => {
  const args = [`../${HISTORY}`, '--workflows', '../before/workflows.ts', '--against', '../histories'];
  const { exitCode, stdout } = await runCli(path.join(directory, 'after'), args);
  expect([exitCode, stdout]).toEqual([2, expect.stringContaining("would run this project's own")]);
});

test('a timer in the config does not keep the CLI alive, and a process that the options start ends with it', async () => {
  writeFiles(directory, {
    'sidecar.cjs': `const { pid } = require('node:child_process').spawn('sleep', ['600'], { stdio: 'ignore' });
      require('node:fs').writeFileSync('pid', String(pid));
      module.exports = {};`,
  });
  const configFlag = writeConfig('timer', { workerOptions: 'sidecar.cjs' }, 'setInterval(() => {}, 1000);');
  expect((await runCli(directory, [HISTORY, ...WORKFLOWS_FLAG, ...configFlag])).exitCode).toBe(0);
  const pid = Number(fs.readFileSync(path.join(directory, 'pid')));
  await expect.poll(() => isRunning(pid), { timeout: 10_000 }).toBe(false);
});
