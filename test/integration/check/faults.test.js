// Workflow code that loops or exhausts memory, processes that are killed, and output that can't be written.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import {
  CLI_PATH,
  createProject,
  getFixturePath,
  getSharedProject,
  runCli,
  runCliJson,
  SHARED_CACHE_ENV,
  writeFiles,
} from '../../project.js';

const FLAGS = ['--workflows', 'workflows.ts'];

/** The live processes whose parent is `pid`, or that are among `pids`. */
async function listProcesses({ parent, pids = [] }) {
  const { stdout } = await execa('ps', ['-A', '-o', 'pid=,ppid=,stat=']);
  const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/));
  return rows
    .filter(([pid, ppid, state]) => !state.startsWith('Z') && (Number(ppid) === parent || pids.includes(Number(pid))))
    .map(([pid]) => Number(pid));
}

test('a loop, a recursion or unbounded growth costs one result each, and names its line', async () => {
  const cwd = path.join(
    createProject({
      from: getFixturePath('runaway'),
      files: { 'after/options.mjs': "export default { isolateExecutionTimeout: '1s' };" },
    }),
    'after',
  );
  const { report, exitCode } = await runCliJson(cwd, [
    '../histories',
    ...FLAGS,
    '--worker-options',
    'options.mjs',
    '--concurrency',
    '1',
  ]);
  const outcomeByType = Object.fromEntries(
    report.results.map(({ workflowType, status, findings: [first] }) => [
      workflowType,
      first ? [status, first.kind, first.source?.line] : status,
    ]),
  );
  expect(outcomeByType).toEqual({
    aFine: 'pass',
    busyLoop: ['failed', 'never-yields', 26],
    cFine: 'pass',
    growsForever: ['failed', expect.stringMatching(/out-of-memory|never-yields/), 38],
    hFine: 'pass',
    microtaskLoop: ['failed', 'never-yields', 49],
    recursesForever: ['failed', 'task-failed', 55],
    zFine: 'pass',
  });
  expect(exitCode).toBe(1);
});

test('memory that grows outside the heap is caught too', async () => {
  const workflows =
    'export async function aFine() {\n  const kept = [];\n  for (;;) kept.push(new Uint8Array(1e8).fill(1));\n}';
  const cwd = createProject({
    from: getFixturePath('runaway'),
    files: { 'workflows.ts': workflows, 'options.mjs': "export default { isolateExecutionTimeout: '2m' };" },
  });
  const { report } = await runCliJson(cwd, ['histories/aFine.json', ...FLAGS, '--worker-options', 'options.mjs']);
  expect(report.results).toMatchObject([
    { status: 'failed', workflowType: 'aFine', findings: [{ kind: 'out-of-memory' }] },
  ]);
});

// With FAULT=abort, the codec crashes on one history every time. With FAULT=kill, it is killed once on each of three.
const FAULTY_CODEC_OPTIONS = `const { mkdirSync } = require('node:fs');
const decode = async (payloads, { workflowId }) => {
  if (process.env.FAULT === 'abort' && workflowId.includes('keysReordered')) process.abort();
  if (process.env.FAULT === 'kill' && /timerInserted|refactored|callsSwapped/.test(workflowId))
    if (mkdirSync('killed/' + workflowId, { recursive: true })) process.kill(process.pid, 'SIGKILL');
  return payloads;
};
module.exports = { dataConverter: { payloadCodecs: [{ encode: async (payloads) => payloads, decode }] } };`;
const faultyCodecProject = path.join(
  createProject({ from: getFixturePath('changes'), files: { 'after/options.cjs': FAULTY_CODEC_OPTIONS } }),
  'after',
);

async function checkWithFault(fault, historyNames) {
  const args = [
    `../histories/{${historyNames}}.json`,
    ...FLAGS,
    '--worker-options',
    'options.cjs',
    '--concurrency',
    '1',
  ];
  return (await runCliJson(faultyCodecProject, args, { env: { FAULT: fault } })).report.results;
}

test('a process that crashes on one history makes that one an error', async () => {
  const results = await checkWithFault('abort', 'gateAdded,keysReordered,queryAdded,refactored');
  expect(results.map(({ status }) => status)).toEqual(['pass', 'error', 'pass', 'pass']);
  expect(results[1].findings[0].kind).toBe('replay-crashed');
});

test('with processes killed during the check, no result is lost, duplicated or changed', async () => {
  const historyNames = 'argumentChanged,callsSwapped,gateAdded,queryAdded,refactored,timerInserted';
  const expectedResults = await checkWithFault('none', historyNames);
  expect(await checkWithFault('kill', historyNames)).toEqual(expectedResults);
  expect(fs.readdirSync(path.join(faultyCodecProject, 'killed'))).toHaveLength(3);
});

const loopingProject = path.join(
  createProject({
    from: getFixturePath('runaway'),
    files: {
      'after/options.cjs': `const { writeFileSync } = require('node:fs');
const decode = async (payloads) => (writeFileSync('reached', ''), payloads);
module.exports = { isolateExecutionTimeout: '1h', dataConverter: { payloadCodecs: [{ encode: async (p) => p, decode }] } };`,
    },
  }),
  'after',
);

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGKILL', undefined],
])('%s while a build loops leaves no process', async (signal, exitCode) => {
  const markerFile = path.join(loopingProject, 'reached');
  fs.rmSync(markerFile, { force: true });
  const run = runCli(loopingProject, ['../histories/busyLoop.json', ...FLAGS, '--worker-options', 'options.cjs']);
  await expect.poll(() => fs.existsSync(markerFile), { timeout: 60_000 }).toBe(true);
  await sleep(300);
  const pids = await listProcesses({ parent: run.pid });
  expect(pids).not.toEqual([]);
  process.kill(run.pid, signal);
  expect(await run).toMatchObject({ stdout: '', ...(exitCode && { exitCode }) });
  await expect.poll(() => listProcesses({ pids }), { timeout: 10_000 }).toEqual([]);
});

test('a closed pipe keeps the exit code, and a full disk is an error', async () => {
  const cwd = path.join(getSharedProject({ from: getFixturePath('changes') }), 'after');
  const runWithRedirect = (redirect) =>
    execa(
      'bash',
      [
        '-c',
        `set -o pipefail; "$0" "$1" ../histories --workflows workflows.ts --concurrency 1 --reporter json ${redirect}`,
        process.execPath,
        CLI_PATH,
      ],
      { cwd, reject: false, env: SHARED_CACHE_ENV },
    );
  const [piped, full] = await Promise.all([runWithRedirect('| head -c 1'), runWithRedirect('> /dev/full')]);
  expect([piped.exitCode, full.exitCode]).toEqual([1, 2]);
  expect(piped.stderr + full.stderr).not.toMatch(/\n\s+at /);
  expect(full.stderr).toContain('ENOSPC');
});

test('paths with spaces, accents and percent signs work, source lines included', async () => {
  const root = createProject();
  const cwd = path.join(root, 'mes données (100%) #1');
  writeFiles(cwd, {
    'flux de travail.ts': fs.readFileSync(getFixturePath('changes/after/workflows.ts')),
    'réglages.ts': 'export default {};',
    'é [1]/a b.json': fs.readFileSync(getFixturePath('changes/histories/throwsTypeError.json')),
  });
  const { report } = await runCliJson(cwd, [
    'é [1]',
    '--workflows',
    'flux de travail.ts',
    '--worker-options',
    'réglages.ts',
  ]);
  expect(report.results).toMatchObject([
    { history: 'é [1]/a b.json', findings: [{ source: { file: 'flux de travail.ts', line: 81 } }] },
  ]);
});
