// What the CLI leaves behind when it fails, and how it hands a replay to a debugger.
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createProject, getFixturePath, runCli } from '../../project.js';

const HISTORY = fs.readFileSync(getFixturePath('changes/histories/refactored.json'), 'utf8');

test.each([
  [['missing.json', '--workflows', 'workflows.ts'], 'missing.json does not exist'],
  [['--config', 'a.ts', '--config', 'b.ts'], '--config takes one value'],
  [['record', '--no-such-flag'], 'unknown option'],
])('%j exits 2, and deletes the report of an earlier run', async (args, message) => {
  const cwd = createProject({ files: { 'a.xml': 'passed', 'target.json': 'passed' }, modules: null });
  fs.symlinkSync('target.json', path.join(cwd, 'link.json'));
  const { exitCode, stderr } = await runCli(cwd, [...args, '--reporter', 'junit=a.xml', '--reporter=json=link.json']);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(['a.xml', 'link.json'].filter((name) => fs.existsSync(path.join(cwd, name)))).toEqual([]);
});

test('a history, an input, and the report named beside --help are not deleted', async () => {
  const files = { 'history.json': HISTORY, 'shard.json': '{', 'a.xml': 'passed' };
  const cwd = createProject({ files, modules: null });
  const runs = await Promise.all([
    runCli(cwd, ['--reporter', 'json=history.json']),
    runCli(cwd, ['merge', 'shard.json', '--reporter', 'json=shard.json']),
    runCli(cwd, ['check', '--reporter', 'junit=a.xml', '--help']),
  ]);
  expect(runs.map(({ exitCode }) => exitCode)).toEqual([2, 2, 0]);
  expect(fs.readdirSync(cwd).sort()).toEqual(Object.keys(files).sort());
});

test('explain --inspect waits for a debugger, which can break in workflow code', async () => {
  const workflows = fs
    .readFileSync(getFixturePath('changes/after/workflows.ts'), 'utf8')
    .replace(/function refactored\(.*\{/, '$& debugger;');
  const cwd = createProject({ files: { 'workflows.ts': workflows, 'history.json': HISTORY } });
  const run = runCli(cwd, ['explain', 'history.json', '--workflows', 'workflows.ts', '--inspect'], {
    env: { NODE_OPTIONS: '--inspect-port=127.0.0.1:0' },
  });
  onTestFinished(() => run.kill());
  let stderr = '';
  run.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  const [url] = await vi.waitUntil(() => /ws:\/\/127\.0\.0\.1:\d+\/\S+(?=\n)/.exec(stderr), { timeout: 60_000 });

  const socket = new WebSocket(url);
  await once(socket, 'open');
  let nextId = 0;
  const sendCommand = (method, params) => socket.send(JSON.stringify({ id: ++nextId, method, params }));
  const pausedFunctions = [];
  socket.addEventListener('message', ({ data }) => {
    const { method, params } = JSON.parse(data);
    if (method !== 'Debugger.paused') return;
    pausedFunctions.push(params.callFrames[0].functionName);
    sendCommand('Debugger.resume');
  });
  sendCommand('Debugger.enable');
  sendCommand('Runtime.runIfWaitingForDebugger');

  const { exitCode, stdout } = await run;
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining('refactored')]);
  expect(pausedFunctions).toContain('refactored');
});
