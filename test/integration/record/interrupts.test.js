import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CLI_PATH, createProject, getFixturePath, runCli } from '../../project.js';
import { readFiles, readManifest } from './golden-files.js';

const POLL_OPTIONS = { timeout: 120_000, interval: 20 };
// With HANG set, the activity reports that a run has started, and never ends.
const workerOptions = `
import fs from 'node:fs';
import * as activities from './activities';
const reserve = () => new Promise(() => fs.writeFileSync(process.env.HANG, ''));
export default { activities: { ...activities, ...(process.env.HANG && { reserve }) } };`;
const directory = createProject({ from: getFixturePath('orders'), files: { 'worker-options.ts': workerOptions } });
const recordArgs = ['record', '--build', 'before', '--scenario', 'approved'];

async function listProcesses() {
  const { stdout } = await execa('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,args=']);
  const rows = stdout.split('\n').map((line) => /(\d+) +(\d+) +(\S+) +(.*)/.exec(line));
  return rows.filter((row) => row[3][0] !== 'Z').map(([, pid, parent, , args]) => ({ pid, parent, args }));
}

function listDescendants(processes, pid) {
  return processes
    .filter(({ parent }) => parent === pid)
    .flatMap((child) => [child, ...listDescendants(processes, child.pid)]);
}

test.each([
  ['SIGINT', ['rehearse', '--to', 'gated', '--scenario', 'approved', '--keep'], 130],
  ['SIGKILL', recordArgs, undefined],
])('%s of %s leaves no process and no file', async (signal, args, exitCode) => {
  const run = runCli(directory, args, { env: { HANG: signal } });
  await expect.poll(() => fs.existsSync(path.join(directory, signal)), POLL_OPTIONS).toBe(true);
  const started = listDescendants(await listProcesses(), String(run.pid));
  expect(started.filter(({ args }) => args.includes('start-dev') && args.includes('--ip 127.0.0.1'))).toHaveLength(1);

  process.kill(run.pid, signal);
  expect((await run).exitCode).toBe(exitCode);
  const listSurvivors = async () =>
    (await listProcesses()).filter(({ pid }) => started.some((child) => child.pid === pid));
  await expect.poll(listSurvivors, { ...POLL_OPTIONS, interval: 200 }).toEqual([]);
  expect(fs.existsSync(path.join(directory, 'histories'))).toBe(false);
});

test('a SIGKILL while goldens are written leaves all of them, complete', async () => {
  const run = runCli(directory, recordArgs);
  const watcher = fs.watch(directory, (_, name) => name === 'histories' && run.kill('SIGKILL'));
  await run.finally(() => watcher.close());

  const goldenDirectory = path.join(directory, 'histories/before');
  const listExtensions = () => fs.readdirSync(goldenDirectory).map((name) => path.extname(name));
  await expect.poll(listExtensions, POLL_OPTIONS).toEqual(Array(4).fill('.json'));
  const files = readFiles(goldenDirectory);
  const eventCounts = readManifest(goldenDirectory).histories.map(({ file }) => JSON.parse(files[file]).events.length);
  expect(eventCounts.filter((count) => count > 4)).toHaveLength(3);
});

test('on a full disk, record and retire fail and truncate no file', async () => {
  const project = createProject({ from: getFixturePath('manifest-v1') });
  const goldenDirectory = path.join(project, 'histories/current');
  const manifest = readManifest(goldenDirectory);
  const [retired] = manifest.histories;
  retired.builds[0].name = 'old';
  fs.writeFileSync(path.join(goldenDirectory, 'manifest.json'), JSON.stringify(manifest));
  const { [retired.file]: _, ...expectedFiles } = readFiles(goldenDirectory);
  // A file size limit causes the same short write as a nearly full disk. Its SIGXFSZ can end the process before the message.
  const runWithSizeLimit = (cwd, args) =>
    execa('sh', ['-c', 'ulimit -f 2; exec "$@"', 'sh', process.execPath, ...args], { cwd, reject: false });

  const retireRun = await runWithSizeLimit(project, [CLI_PATH, 'retire', '--build', 'old', '--yes']);
  expect(`${retireRun.signal} ${retireRun.stderr}`).toMatch(/could not be written: EFBIG|SIGXFSZ/);
  expect(readFiles(goldenDirectory)).toEqual(expectedFiles);

  // The dev server can't start under the limit, so this calls the write step of `record` directly.
  const script = `
    const { writeGoldenHistories } = await import(process.argv[1]);
    const history = (baseName, size) => ({ baseName, entry: ${JSON.stringify(retired)}, toJson: () => ' '.repeat(size) });
    const store = { directory: ${JSON.stringify(goldenDirectory)} };
    await writeGoldenHistories('.', new Map([[store, [history('small', 10), history('large', 5000)]]]));`;
  const module = path.join(CLI_PATH, '../../dist/harness/golden/write-golden-histories.js');
  const recordRun = await runWithSizeLimit(project, ['--input-type=module', '-e', script, module]);
  expect(recordRun.stderr).toMatch(/could not be written: EFBIG|SIGXFSZ/);
  expect(readFiles(goldenDirectory)).toEqual(expectedFiles);
});
