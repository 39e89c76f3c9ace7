// Records the benchmark's histories on a dev server, once, and lays them out as directories of a given size.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { serializeHistoryJson } from '../dist/harness/history/to-json.js';
import { startTestServer } from '../test/dev-server.js';

export const workflows = path.join(import.meta.dirname, 'corpus/workflows.ts');
const version = createHash('sha1')
  .update(fs.readFileSync(workflows))
  .update(fs.readFileSync(import.meta.filename))
  .digest('hex');
export const CORPUS_DIRECTORY = path.resolve(import.meta.dirname, '../.cache/bench', version.slice(0, 8));

const createOrder = (n, items) => ({
  id: `order-${n}`,
  customer: { name: `Customer ${n}`, email: `customer-${n}@example.com` },
  items: Array.from({ length: items }, (_, i) => ({ sku: `sku-${n}-${i}`, quantity: 1 + (i % 3), price: 990 + i })),
});

/** 150 runs of 20 to 2,000 events. Most runs are short, and most events are in the few long ones. */
export const MIXED = Array.from({ length: 150 }, (_, n) => {
  if (n === 149) return ['subscription', createOrder(n, 2), 276];
  if (n % 50 === 48) return ['batch', createOrder(n, 5), 25];
  if (n % 10 === 9) return ['subscription', createOrder(n, 2), 20 + (n % 40)];
  if (n % 10 >= 7) return ['batch', createOrder(n, 3), 3 + (n % 5)];
  if (n % 10 >= 5) return ['subscription', createOrder(n, 2), 4 + (n % 9)];
  return [n % 10 >= 3 ? 'approval' : 'order', createOrder(n, 1 + (n % 4))];
});

async function recordHistories(name, runs, drive) {
  const directory = path.join(CORPUS_DIRECTORY, name);
  if (fs.existsSync(directory)) return directory;
  console.error(`Recording the ${name} histories, once.`);
  const { DefaultLogger, Runtime, Worker } = await import('@temporalio/worker');
  if (!Runtime._instance) Runtime.install({ logger: new DefaultLogger('ERROR') });
  const env = await startTestServer();
  try {
    const echo = async (input) => input;
    const activities = { reserve: echo, charge: echo, ship: echo, notify: echo, audit: echo };
    const worker = await Worker.create({
      connection: env.nativeConnection,
      taskQueue: 'bench',
      workflowsPath: workflows,
      activities,
    });
    const stagingDirectory = `${directory}.draft`;
    fs.mkdirSync(stagingDirectory, { recursive: true });
    const recordRun = async ([type, ...args], n) => {
      const handle = await env.client.workflow.start(type, { taskQueue: 'bench', workflowId: `${type}-${n}`, args });
      await drive(handle, type);
      fs.writeFileSync(
        path.join(stagingDirectory, `${String(n).padStart(3, '0')}.json`),
        serializeHistoryJson((await handle.fetchHistory()).events),
      );
    };
    const pending = runs.entries();
    const recordPendingRuns = async () => {
      for (const [n, run] of pending) await recordRun(run, n);
    };
    await worker.runUntil(Promise.all(Array.from({ length: 8 }, recordPendingRuns)));
    fs.renameSync(stagingDirectory, directory);
    return directory;
  } finally {
    await env.teardown();
  }
}

async function driveToCompletion(handle, type) {
  if (type === 'approval') {
    await handle.executeUpdate('discount', { args: [10] });
    await handle.signal('approve');
  }
  await handle.result();
}

/** A directory of `count` histories, which repeat those in `from`. The tool replays each file, copy or not. */
export function createCorpusDirectory(name, from, count, keep = () => true) {
  const directory = path.join(CORPUS_DIRECTORY, name);
  const files = fs
    .readdirSync(from, { recursive: true })
    .sort()
    .map((file) => path.join(from, file))
    .filter(keep);
  fs.rmSync(directory, { recursive: true, force: true });
  fs.mkdirSync(directory, { recursive: true });
  for (let n = 0; n < count; n++)
    fs.linkSync(files[n % files.length], path.join(directory, `${String(n).padStart(5, '0')}.json`));
  return directory;
}

export const createMixedCorpus = async (count) =>
  createCorpusDirectory(`mixed-${count}`, await recordHistories('mixed', MIXED, driveToCompletion), count);

export const createShortCorpus = async (count) =>
  createCorpusDirectory(
    `short-${count}`,
    await recordHistories('mixed', MIXED, driveToCompletion),
    count,
    (file) => fs.statSync(file).size < 30_000,
  );

/** One run of about 50,000 events, stopped there. */
export const recordLongHistory = () =>
  recordHistories('long', [['batch', createOrder(0, 20), 10_000]], async (handle) => {
    while ((await handle.describe()).historyLength < 50_000) await new Promise((resolve) => setTimeout(resolve, 200));
    await handle.terminate();
  });

/** The workflows with one edit, as a file beside the histories. */
export function writeEditedWorkflows(name, from, to) {
  const file = path.join(CORPUS_DIRECTORY, `${name}.ts`);
  const text = fs.readFileSync(workflows, 'utf8');
  if (text.replaceAll(from, to) === text) throw new Error(`The benchmark's workflows do not contain ${from}`);
  fs.writeFileSync(file, text.replaceAll(from, to));
  return file;
}
