import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { runCli, writeFiles } from '../../project.js';
import {
  commitFiles,
  createDirectory,
  createRepository,
  loadExports,
  prepareInSubprocess,
  prepareTestBuild,
  toJson,
} from './projects.js';

let top;
let cache;
const listEntries = (name) => fs.readdirSync(path.join(cache, name)).map((entry) => path.join(cache, name, entry));
const waitUntil = (check) => vi.waitFor(check, { timeout: 60_000 });

/** A process that has ended but is not yet reaped does not count. */
async function isRunning(pid) {
  const { stdout } = await execa('ps', ['-o', 'stat=', '-p', pid], { reject: false });
  return /^\s*[^Z\s]/.test(stdout);
}

beforeAll(async () => {
  top = await createRepository(
    {
      // The install waits for as long as the test names a file to report to.
      'package.json': toJson({
        dependencies: { 'is-odd': '3.0.1' },
        scripts: { preinstall: '[ -z "$HANG" ] || { trap "" TERM INT; sleep 600 & echo $! > "$HANG"; wait; }' },
      }),
      'workflows.js': "module.exports = require('is-odd')(3);",
    },
    'npm install --package-lock-only --ignore-scripts --no-audit',
  );
});

beforeEach(() => {
  cache = createDirectory({});
  process.env.REPLAY_CHECK_CACHE_DIR = cache;
});

test('runs at the same time make one install, and get the same build', async () => {
  const runs = await Promise.all([1, 2].map(() => prepareInSubprocess(top, { git: 'HEAD' })));
  const builds = runs.map(({ stdout }) => JSON.parse(stdout));
  expect(new Set(builds.map(({ root }) => root)).size).toBe(1);
  expect(builds.flatMap(({ steps }) => steps).filter((step) => step === 'installing b')).toHaveLength(1);
  expect(await loadExports(builds[0])).toBe(true);
});

test('damage to the cache is noticed and repaired', async () => {
  let build = await prepareTestBuild(top, { git: 'HEAD' });
  const damages = {
    'source of the same length': () =>
      writeFiles(build.root, { 'workflows.js': "module.exports = require('is-odd')(4);" }),
    'a lost package': () => fs.rmSync(path.join(build.root, 'node_modules/is-number'), { recursive: true }),
    'a file that is shared with the install': () => writeFiles(build.root, { 'node_modules/is-odd/index.js': '' }),
    'a record cut short': () => fs.truncateSync(path.join(listEntries('builds')[0], 'ready.json'), 30),
    'a file in place of the entry': () => {
      const [entry] = listEntries('builds');
      fs.rmSync(entry, { recursive: true });
      fs.writeFileSync(entry, '');
    },
  };
  for (const [name, damage] of Object.entries(damages)) {
    damage();
    build = await prepareTestBuild(top, { git: 'HEAD' });
    expect(await loadExports(build), name).toBe(true);
  }
});

test('a run that is killed while it installs leaves no process, and nothing that the next run trusts', async () => {
  const report = path.join(cache, 'pid');
  const run = prepareInSubprocess(top, { git: 'HEAD' }, { env: { HANG: report } });
  const pid = await waitUntil(() => /\d+/.exec(fs.readFileSync(report, 'utf8'))[0]);
  expect(await isRunning(pid)).toBe(true);
  run.kill('SIGKILL');
  await waitUntil(async () => expect(await isRunning(pid)).toBe(false));
  expect(await loadExports(await prepareTestBuild(top, { git: 'HEAD' }))).toBe(true);
});

test('an interruption ends the prepare command, and takes the unfinished copy away', async () => {
  const directory = createDirectory({ 'workflows.js': '' });
  const report = path.join(cache, 'pid');
  const interruption = new AbortController();
  const outcome = prepareTestBuild(
    directory,
    { prepare: `sleep 600 & echo $! > "${report}"; wait` },
    interruption.signal,
  ).catch((reason) => reason);
  const pid = await waitUntil(() => /\d+/.exec(fs.readFileSync(report, 'utf8'))[0]);
  interruption.abort(130);
  expect(await outcome).toBe(130);
  await waitUntil(async () => expect(await isRunning(pid)).toBe(false));
  expect(listEntries('builds').flatMap((entry) => fs.readdirSync(entry))).toEqual([]);
});

test('a cache that cannot be written is named, and the working directory does without it', async () => {
  writeFiles(cache, { file: '' });
  process.env.REPLAY_CHECK_CACHE_DIR = path.join(cache, 'file');
  await expect(prepareTestBuild(top, { git: 'HEAD' })).rejects.toMatchObject({
    code: 'cache-unwritable',
    next: expect.stringContaining('REPLAY_CHECK_CACHE_DIR'),
  });
  expect((await prepareTestBuild(top, {})).root).toBe(top);
});

test('a disk that fills up gives an error, and the next run is right', async () => {
  const directory = await createRepository({ 'workflows.js': `${' '.repeat(1e6)}module.exports = 'whole';` });
  for (const [spec, code] of [
    [{ git: 'HEAD' }, 'checkout-failed'],
    [{ prepare: 'true' }, 'cache-unwritable'],
  ]) {
    const script = path.join(import.meta.dirname, 'prepare-build.js');
    const { stdout } = await execa('sh', [
      '-c',
      'ulimit -f 100; exec "$@"',
      'sh',
      process.execPath,
      script,
      directory,
      toJson(spec),
    ]);
    expect(JSON.parse(stdout)).toMatchObject({ code, next: expect.stringContaining('cache clear') });
    expect(await loadExports(await prepareTestBuild(directory, spec))).toBe('whole');
  }
});

test('the cache keeps no copy of .env or .npmrc, and scripts and worker options can still read them', async () => {
  const files = { '.env': 'KEY=secret-1', 'app/.env.local': 'KEY=secret-2', '.npmrc': '; secret-3' };
  const directory = await createRepository({ 'workflows.js': '', '.npmrc': '; secret-committed' });
  writeFiles(directory, files);
  const copy = await prepareTestBuild(directory, { prepare: 'grep -q secret .env && grep -q secret .npmrc' });
  await prepareTestBuild(directory, { git: 'HEAD' });
  writeFiles(top, files);
  await prepareTestBuild(top, { git: 'HEAD' });
  fs.rmSync(path.join(top, '.npmrc'));
  expect(fs.readFileSync(path.join(copy.root, 'app/.env.local'), 'utf8')).toBe('KEY=secret-2');
  const cachedFiles = fs.readdirSync(cache, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(
    cachedFiles.filter(({ parentPath, name }) => fs.readFileSync(path.join(parentPath, name)).includes('secret-')),
  ).toEqual([]);
});

test('a cache inside the project is no part of its source', async () => {
  const directory = await createRepository({ 'workflows.js': '' });
  process.env.REPLAY_CHECK_CACHE_DIR = path.join(directory, '.cache/replay-check');
  const build = await prepareTestBuild(directory, { prepare: 'true' });
  expect(await prepareTestBuild(directory, { prepare: 'true' })).toEqual({ ...build, steps: [] });
});

test('the cache keeps the ten builds that were used last, and any that may be in use', async () => {
  const directory = await createRepository({ 'workflows.js': '' });
  const roots = [];
  const add = async () => {
    await commitFiles(directory, { 'workflows.js': `// ${roots.length}` });
    roots.push((await prepareTestBuild(directory, { git: 'HEAD' })).root);
  };
  while (roots.length < 12) await add();
  expect(roots.filter(fs.existsSync)).toEqual(roots);

  const killed = path.join(roots[11], '../../killed');
  fs.mkdirSync(killed);
  const anHourAgo = Date.now() / 1000 - 3600;
  for (const [index, root] of roots.entries()) fs.utimesSync(path.join(root, '../..'), anHourAgo, anHourAgo + index);
  await add();
  expect(roots.filter(fs.existsSync)).toEqual(roots.slice(2));
  expect(fs.existsSync(killed)).toBe(false);
});

test("`cache` shows the cache, and `cache clear` deletes the tool's entries alone", async () => {
  const theirs = {
    'notes.txt': 'a',
    'tools/deploy.sh': 'b',
    'builds/release-1/app.js': 'c',
    'builds/app-0123456789abcdef01234567.js': 'd',
  };
  writeFiles(cache, { ...theirs, [`bundles/${'0'.repeat(32)}`]: 'x'.repeat(2e6) });
  await prepareTestBuild(top, { git: 'HEAD' });
  const shown = await runCli(top, ['cache']);
  expect(shown.stdout).toMatch(
    /installs +1 entry .*\n +builds +1 entry .*\n +options +0 entries .*\n +bundles +1 entry +2\.0 MB\n +interfaces +0 entries .*\n +tools +0 entries/,
  );
  expect((await runCli(top, ['cache', 'clean'])).exitCode).toBe(2);
  expect(await runCli(top, ['cache', 'clear'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^Cleared 2\.\d MB from /),
  });
  const left = fs.readdirSync(cache, { recursive: true }).sort();
  expect(left).toEqual([...Object.keys(theirs), 'tools', 'builds', 'builds/release-1'].sort());
});
