// A check and a pull from a dev server, against the SDK's replayer over list().intoHistories().
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { createServerArguments } from '../dist/harness/dev-server/settings.js';
import { ServerInput } from '../dist/harness/input/server-input.js';
import { startTestServer } from '../test/dev-server.js';
import { CORPUS_DIRECTORY, MIXED, workflows } from './corpus.mjs';
import {
  CLI_PATH,
  createCostRow,
  createSpeedUpRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
} from './measure.mjs';

const RUN_COUNT = 2000;
const GROUP_COUNT = 20;
const QUERY = "TaskQueue = 'bench'";
const FLEET_NAMESPACE = 'replay-check';

/** Runs of 11 to 90 events. Half are open, and wait for a signal. */
function createShortRun(n) {
  const items = Array.from({ length: 1 + (n % 3) }, (_, i) => ({ sku: `sku-${n}-${i}`, quantity: 1, price: 990 }));
  const input = { id: `order-${n}`, customer: { name: `Customer ${n}`, email: `${n}@example.com` }, items };
  if (n % 20 === 19) return ['batch', input, 3];
  if (n % 20 === 9) return ['subscription', input, 4 + (n % 7)];
  return [n % 2 ? 'order' : 'approval', input];
}

/** The server's database, with the runs in it. It is recorded once. */
async function recordDatabase(name, createRun, workflowsPath) {
  const file = path.join(CORPUS_DIRECTORY, `server-${name}.db`);
  if (fs.existsSync(file)) return file;
  console.error('Recording the runs of the server, once. It takes a few minutes.');
  const { DefaultLogger, Runtime, Worker } = await import('@temporalio/worker');
  if (!Runtime._instance) Runtime.install({ logger: new DefaultLogger('ERROR') });
  const dbFilename = path.join(createTempDirectory(), 'server.db');
  const fastPragmas = ['synchronous=OFF', 'journal_mode=MEMORY'].flatMap((pragma) => ['--sqlite-pragma', pragma]);
  const eagerActivities = createServerArguments({ 'system.enableActivityEagerExecution': true });
  const env = await startTestServer({ dbFilename, extraArgs: [...fastPragmas, ...eagerActivities] });
  try {
    const config = { workflowExecutionRetentionTtl: { seconds: 3650 * 86_400 } };
    await env.connection.workflowService.updateNamespace({ namespace: 'default', config });
    const echo = async (input) => input;
    const worker = await Worker.create({
      connection: env.nativeConnection,
      taskQueue: 'bench',
      workflowsPath,
      activities: { reserve: echo, charge: echo, ship: echo, notify: echo, audit: echo },
    });
    const pendingIndexes = Array(RUN_COUNT).keys();
    const startPendingRuns = async () => {
      for (const n of pendingIndexes) {
        const [type, ...args] = createRun(n);
        const handle = await env.client.workflow.start(type, { taskQueue: 'bench', workflowId: `${type}-${n}`, args });
        if (!type.startsWith('approval')) await handle.result();
        else while ((await handle.describe()).historyLength < 11) await sleep(1000);
      }
    };
    await worker.runUntil(Promise.all(Array.from({ length: 16 }, startPendingRuns)));
    while ((await env.client.workflow.count(QUERY)).count < RUN_COUNT) await sleep(200);
  } finally {
    await env.teardown();
  }
  fs.mkdirSync(CORPUS_DIRECTORY, { recursive: true });
  fs.copyFileSync(dbFilename, file);
  return file;
}

/** Lists and fetches every run with no rate limit, and does nothing with them: no check can be faster. */
async function measureFetching(address) {
  const start = performance.now();
  const options = { address, query: QUERY, rps: Infinity, disableConfigFile: true, disableConfigEnv: true };
  const input = new ServerInput(options, CORPUS_DIRECTORY);
  const { listing, reader } = await input.open({});
  let bytes = 0;
  for await (const source of reader.readSources(listing)) bytes += source.bytes.length;
  await input.close();
  if (reader.readCount !== RUN_COUNT) throw new Error(`Fetched ${reader.readCount} runs. ${reader.problem?.message}`);
  return { seconds: (performance.now() - start) / 1000, bytes };
}

/** Adds the seconds of CPU that the dev server used during `measure`. On Linux, `ps` reports whole seconds. */
async function measureWithServerCpu(measure) {
  const readServerCpuSeconds = async () => {
    const { stdout } = await execa('ps', ['-A', '-o', 'ppid=,time=,args=']);
    const [, time] = new RegExp(`^ *${process.pid} +(\\S+) .* start-dev `, 'm').exec(stdout);
    return time.split(':').reduce((total, part) => total * 60 + Number(part), 0);
  };
  const before = await readServerCpuSeconds();
  return { ...(await measure()), server: (await readServerCpuSeconds()) - before };
}

const createConnectionArgs = (address) => ['--address', address, '--disable-config-file', '--disable-config-env'];

async function timeCommand(expectedText, args, cwd = createTempDirectory()) {
  const run = await measureProcess(args, { cwd });
  if (!run.stdout.includes(expectedText)) throw new Error(`Expected ${expectedText}, but got ${run.stdout}`);
  return run;
}

async function measureServerRows({ address }, name, rounds, minSpeedUp) {
  const connection = createConnectionArgs(address);
  const code = ['--workflows', workflows];
  const check = (...extraArgs) =>
    timeCommand('Checked 2,000 of', [CLI_PATH, ...code, ...connection, '-q', QUERY, ...extraArgs]);
  const pull = (...extraArgs) =>
    timeCommand('Saved 2,000 of', [
      CLI_PATH,
      'pull',
      ...connection,
      '-q',
      QUERY,
      '--out',
      createTempDirectory(),
      ...extraArgs,
    ]);
  const stockScript = path.join(import.meta.dirname, 'stock-server.cjs');

  // The server's caches fill, for all alike.
  await measureFetching(address);
  const [ours, stock, fetching, pulling] = await measureMedians(
    rounds,
    () => measureWithServerCpu(check),
    () => timeCommand(`"passed":${RUN_COUNT},`, [stockScript, workflows, address, QUERY]),
    () => measureFetching(address),
    pull,
  );
  const scrubbing = await pull('--scrub', ...code);
  const worker = execa(process.execPath, [CLI_PATH, 'worker', ...code, ...connection, '--fleet', FLEET_NAMESPACE], {
    cwd: createTempDirectory(),
    reject: false,
    env: { REPLAY_CHECK_CACHE_DIR: createTempDirectory() },
  });
  const onFleet = await check('--fleet', FLEET_NAMESPACE).finally(() => worker.kill());
  await worker;

  const formatRate = (name, run) => `${name} (${Math.round(RUN_COUNT / run.seconds)} runs/s)`;
  return [
    createSpeedUpRow(
      formatRate(`2,000 ${name} runs of ${(fetching.bytes / RUN_COUNT / 1000).toFixed(1)} kB`, ours),
      ours,
      stock,
      minSpeedUp,
    ),
    createCostRow(formatRate('Fetching alone, against the check', fetching), fetching, ours),
    createCostRow("The server's CPU time, against the check's wall time", { seconds: ours.server }, ours),
    createCostRow(formatRate('pull, against fetching alone', pulling), pulling, fetching, 1.3),
    createCostRow(formatRate('pull --scrub, against pull', scrubbing), scrubbing, pulling, 2),
    createCostRow(formatRate('--fleet with one worker, start included, against the check', onFleet), onFleet, ours),
  ];
}

/** Two versions of a project with one workflow type for each group of open runs. The change breaks no run. */
function createContinuationProjects() {
  const root = createTempDirectory();
  fs.symlinkSync(path.join(import.meta.dirname, '../node_modules'), path.join(root, 'node_modules'), 'junction');
  const code = fs.readFileSync(workflows, 'utf8');
  const [approval] = /export async function approval\(.*?\n}\n/s.exec(code);
  const copies = Array.from({ length: GROUP_COUNT }, (_, group) => approval.replace('approval(', `approval${group}(`));
  const changedCopies = copies.map((copy) =>
    copy.replace('  wf.upsertMemo', '  await act.audit(input.id);\n  wf.upsertMemo'),
  );
  return Object.entries({ before: copies, after: changedCopies }).map(([name, functions]) => {
    fs.mkdirSync(path.join(root, name));
    fs.writeFileSync(path.join(root, name, 'workflows.ts'), [code, ...functions].join('\n'));
    return path.join(root, name);
  });
}

export async function measureContinuation() {
  const [before, after] = createContinuationProjects();
  const createRun = (index) => [`approval${index % GROUP_COUNT}`, createShortRun(3 * index)[1]];
  return measureOnDatabase(
    await recordDatabase('open', createRun, path.join(before, 'workflows.ts')),
    async ({ address }) => {
      const args = [
        CLI_PATH,
        '--workflows',
        'workflows.ts',
        '--against',
        before,
        '--no-explore',
        '-q',
        QUERY,
        ...createConnectionArgs(address),
      ];
      await measureFetching(address);
      const [continuing, replaying] = await measureMedians(
        3,
        () => timeCommand('Checked 2,000 of', args, after),
        () => timeCommand('Checked 2,000 of', [...args, '--no-continue'], after),
      );
      return [
        createCostRow(`2,000 open runs in ${GROUP_COUNT} groups, against --no-continue`, continuing, replaying, 1.3),
      ];
    },
  );
}

async function measureOnDatabase(databaseFile, measure) {
  const dbFilename = path.join(createTempDirectory(), 'server.db');
  fs.copyFileSync(databaseFile, dbFilename);
  const env = await startTestServer({ dbFilename, extraArgs: ['--namespace', FLEET_NAMESPACE] });
  return measure(env).finally(() => env.teardown());
}

export default async function measureRows() {
  const mixedDatabase = await recordDatabase('mixed', (index) => MIXED[index % MIXED.length], workflows);
  const shortDatabase = await recordDatabase('short', createShortRun, workflows);
  return [
    ...(await measureOnDatabase(mixedDatabase, (env) => measureServerRows(env, 'mixed', 1, 5))),
    ...(await measureOnDatabase(shortDatabase, (env) => measureServerRows(env, 'short', 3, 4))),
  ];
}
