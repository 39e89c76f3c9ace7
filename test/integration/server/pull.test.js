import fs from 'node:fs';
import path from 'node:path';
import { historyFromJSON, historyToJSON } from '@temporalio/common/proto-utils';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { pull } from '../../../dist/harness/commands/pull.js';
import { createProject, runCli, runCliJson } from '../../project.js';
import { startCodecServer, startProxy } from './proxies.js';
import {
  API_KEY,
  BREAKING_EDITS,
  createShop,
  expectNoSecret,
  NAMESPACE,
  PHRASE,
  readAllText,
  SECRET_VALUE,
  startProduction,
  waitUntil,
  waitUntilListed,
  withWorker,
} from './shop.js';

const FETCH = 'GetWorkflowExecutionHistory';
const CARD = 4111111111111111;
const shopDirectory = createShop();
let env;

async function runEverything(start) {
  const more = {
    memo: { [SECRET_VALUE]: SECRET_VALUE },
    searchAttributes: { Customer: [SECRET_VALUE] },
    staticSummary: SECRET_VALUE,
  };
  const handle = await start('everything', `all-${SECRET_VALUE}`, { customer: `${SECRET_VALUE}@example.com` }, more);
  await waitUntil(async () =>
    (await handle.fetchHistory()).events.some((e) => e.childWorkflowExecutionCompletedEventAttributes),
  );
  await handle.executeUpdate('annotate', { args: [`call ${SECRET_VALUE}`], updateId: SECRET_VALUE });
  await expect(handle.result()).rejects.toThrow('Workflow execution failed');
}

beforeAll(async () => {
  env = await startProduction();
  await withWorker(env, { identity: `worker@${SECRET_VALUE}` }, (start) =>
    Promise.all([
      ...[0, 1, 2, 3].map((n) => start('order', `../plain ${n}`, { customer: `${SECRET_VALUE} ${n}` })),
      start('order', 'gold', { tier: 'gold' }),
      start('spelled', 'spelled', { customer: 'zygmunt' }),
      start('invoice', 'invoice', { card: CARD, prices: [7351, 120, 88_231.5], delayMs: 125, born: '7/3/85' }),
      runEverything(start),
    ]),
  );
  await withWorker(env, { taskQueue: 'vault', phrase: PHRASE }, runEverything);
  await waitUntilListed(env, "ExecutionStatus = 'Running'", 5);
  await waitUntilListed(env, "ExecutionStatus != 'Running'", 6);
});
afterAll(() => env?.teardown());

const listHistoryFiles = (directory) => fs.readdirSync(directory).filter((name) => name.endsWith('.json'));
const getMode = (file) => (fs.statSync(file).mode & 0o777).toString(8);

test('saves what the server stores, privately, and resumes after an interruption', async () => {
  const cwd = createProject({ modules: null });
  const directory = path.join(cwd, 'pulled-histories');
  await execa({ cwd })`git init -q`;
  let allowed = 2;
  const proxy = await startProxy(env.address, {
    gate: ({ method }) => (method === FETCH && allowed-- <= 0 ? [14, 'down'] : undefined),
  });
  const args = ['pull', '--address', proxy.address, '-n', NAMESPACE, '--task-queue', 'shop'];
  const cut = await runCli(cwd, [...args, '--server-timeout', '1s', '--rps', '5']);
  expect([cut.exitCode, cut.stderr]).toEqual([2, expect.stringContaining('Not every run could be read')]);
  expect(listHistoryFiles(directory)).toHaveLength(2);

  [allowed, proxy.calls.length] = [Infinity, 0];
  const rest = await runCli(cwd, args);
  expect(rest.stdout).toMatch(
    /^Saved 3 of 5 matching runs in pulled-histories\..*\nAlready saved and up to date: 2 runs/,
  );
  expect([rest.exitCode, proxy.callsOf(FETCH).length, listHistoryFiles(directory).length]).toEqual([0, 5, 5]);

  const gold = path.join(
    directory,
    listHistoryFiles(directory).find((name) => name.startsWith('gold_')),
  );
  const saved = () => historyToJSON(historyFromJSON(JSON.parse(fs.readFileSync(gold, 'utf8'))));
  const handle = env.client.workflow.getHandle('gold');
  expect(saved()).toEqual(historyToJSON(await handle.fetchHistory()));
  expect([getMode(directory), getMode(gold)]).toEqual(['700', '600']);
  expect((await execa({ cwd })`git status --porcelain`).stdout).toBe('');
});

test('hides histories from git in a directory that has other files, and reports an empty result', async () => {
  const cwd = createProject({ modules: null, files: { 'histories/README.md': '', 'histories/.gitignore': '*.log' } });
  await execa({ cwd })`git init -q`;
  const options = { cwd, address: env.address, namespace: NAMESPACE, out: 'histories' };
  const { saved } = await pull({ ...options, workflowId: 'spelled' });
  expect(saved.map((file) => path.relative(cwd, path.dirname(file)))).toEqual(['histories/pulled-histories']);
  const { stdout } = await execa({ cwd })`git status --porcelain --untracked-files=all`;
  expect(stdout.split('\n')).toEqual(['?? histories/.gitignore', '?? histories/README.md']);
  expect(await pull({ ...options, workflowId: 'spelled' })).toMatchObject({ saved: [], present: 1 });
  expect(await pull({ ...options, workflowId: 'spelled', refresh: true })).toMatchObject({ saved, present: 0 });
  expect((await pull({ ...options, workflowId: 'absent' })).problems).toMatchObject([{ code: 'no-histories' }]);
});

test('updates saved open runs, also one that has closed and no longer matches', async () => {
  const options = {
    cwd: createProject({ modules: null }),
    address: env.address,
    namespace: NAMESPACE,
    taskQueue: 'idle',
  };
  const ids = ['closes', 'deleted', 'signalled', 'unchanged'];
  const [closes, deleted, signalled] = await Promise.all(
    ids.map((workflowId) => env.client.workflow.start('order', { taskQueue: 'idle', workflowId })),
  );
  await waitUntilListed(env, "TaskQueue = 'idle'", 4);
  const { saved } = await pull(options);
  await closes.terminate();
  await signalled.signal('approve');
  await env.connection.workflowService.deleteWorkflowExecution({
    namespace: NAMESPACE,
    workflowExecution: { workflowId: deleted.workflowId },
  });
  await waitUntilListed(env, "TaskQueue = 'idle'", 3);
  await waitUntilListed(env, "TaskQueue = 'idle' AND ExecutionStatus = 'Running'", 2);

  const updated = [saved[0], saved[2]];
  expect(await pull(options)).toMatchObject({ saved: updated, updated, outdated: [saved[1]], present: 1 });
  expect(saved.map((file) => JSON.parse(fs.readFileSync(file)).events.length)).toEqual([3, 2, 3, 2]);
});

test('--distinct keeps one history for each path, and adds none the second time', async () => {
  const options = { cwd: shopDirectory, address: env.address, distinct: true };
  const first = await pull(options);
  expect(first.saved.map((file) => /gold|plain/.exec(path.basename(file))[0]).sort()).toEqual(['gold', 'plain']);
  expect(first.alike).toBe(3);
  expect(await pull({ ...options, namespace: NAMESPACE, taskQueue: 'shop' })).toMatchObject({
    saved: [],
    present: 2,
    alike: 3,
  });
});

test('--scrub leaves no marked value, keeps the verdicts, and refuses a history whose verdict changes', async () => {
  const cwd = shopDirectory;
  const directory = path.join(cwd, 'scrubbed-histories');
  const args = ['pull', '--address', env.address, '--include-closed', '--scrub', '--grpc-meta', `x-key=${API_KEY}`];
  const { exitCode, stdout } = await runCli(cwd, args);
  expect(stdout).toMatch(/Not saved: production\/spelled\/.*from pass to nondeterministic.*\nSaved 8 of 9 /);
  expect([exitCode, listHistoryFiles(directory).length, fs.readdirSync(directory).length]).toEqual([1, 8, 8]);
  const text = readAllText(directory);
  expectNoSecret(stdout + text);
  expect(text).toMatch(/"card":\d{16}/);
  expect(text).not.toMatch(new RegExp(`${CARD}|[[:"]7351[,.]|88231\\.5|7/3/85`));

  const { report } = await runCliJson(cwd, [directory, '--strict', '--concurrency', '1']);
  expect(report.results.map(({ status }) => status)).toEqual(Array(8).fill('pass'));
  const broken = await runCliJson(createShop(BREAKING_EDITS.slice(0, 1)), [directory]);
  expect(broken.report.results.filter(({ status }) => status === 'nondeterministic')).toHaveLength(1);
});

test('--scrub decrypts with either kind of codec, and saves nothing without one', async () => {
  const cwd = shopDirectory;
  const args = (out) => ['pull', '--address', env.address, '-q', "TaskQueue = 'vault'", '--scrub', '--out', out];
  const endpoint = await startCodecServer(PHRASE, () => {});
  const [none, local, remote] = await Promise.all([
    runCli(cwd, args('out/none')),
    runCli(cwd, args('out/local'), { env: { PHRASE } }),
    runCli(cwd, [...args('out/remote'), '--codec-endpoint', endpoint]),
  ]);
  expect([none.exitCode, none.stdout]).toEqual([1, expect.stringContaining('"binary/encrypted"')]);
  for (const { stdout } of [local, remote]) expect(stdout).toContain('Saved 2 of 2');
  expectNoSecret(readAllText(path.join(cwd, 'out')));
  const { report } = await runCliJson(cwd, ['out', '--strict', '--concurrency', '1']);
  expect(report.results.map(({ status }) => status)).toEqual(Array(4).fill('pass'));
});
