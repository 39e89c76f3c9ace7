import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { describeCheckout } from '../../../dist/harness/build/checkout.js';
import { redactCredentials } from '../../../dist/harness/build/credentials.js';
import { getProgramPath } from '../../integration/report/programs.js';
import { writeFiles } from '../../project.js';
import {
  commitFiles,
  createDirectory,
  createRepository,
  loadExports,
  prepareTestBuild,
  runGit,
  snapshotFiles,
  toJson,
} from './projects.js';

const formatExport = (value) => `module.exports = ${JSON.stringify(value)};`;
const getError = (directory, spec) => prepareTestBuild(directory, spec).catch((error) => error);

describe('directories', () => {
  test('the working directory, and a directory with no lockfile of its own, are used in place', async () => {
    const top = createDirectory({
      'package.json': '{}',
      'package-lock.json': 'never read',
      'workflows.js': '',
      'old/package.json': toJson({ dependencies: { missing: '1.0.0' } }),
      'old/workflows.js': '',
    });
    expect(await prepareTestBuild(top, { packages: {} })).toMatchObject({
      root: top,
      origin: 'working directory',
      steps: [],
    });
    expect(await prepareTestBuild(top, { folder: 'old', workflows: path.join(top, 'workflows.js') })).toMatchObject({
      root: path.join(top, 'old'),
      workflows: path.join(top, 'old/workflows.js'),
      steps: [],
    });
  });

  test('what a build names must exist', async () => {
    const top = createDirectory({ 'workflows.js': '' });
    for (const key of ['workflows', 'workerOptions', 'bundle']) {
      expect(await getError(top, { [key]: 'gone.js' })).toMatchObject({
        code: 'build-file-missing',
        message: 'Build "b" (working directory) has no gone.js.',
      });
    }
    for (const directory of ['origin/main', 'workflows.js', 'workflows.js/x']) {
      expect(await getError(top, { folder: directory })).toMatchObject({
        code: 'folder-missing',
        next: expect.stringContaining('git:REF'),
      });
    }
    expect((await getError(top, { git: 'HEAD' })).code).toBe('no-repository');
  });

  test('prepare runs once, in a copy that has ignored files, siblings and packages of its own', async () => {
    const top = await createRepository({
      'app/package.json': toJson({ dependencies: { lib: '1.0.0' } }),
      'app/workflows.js':
        "module.exports = ['./made.js', './generated.js', '../sibling.js', 'lib'].map((name) => require(name));",
      'app/made.js': formatExport('old'),
      'sibling.js': formatExport('committed'),
    });
    const app = path.join(top, 'app');
    writeFiles(top, {
      'app/generated.js': formatExport('ignored'),
      'sibling.js': formatExport('edited'),
      'app/node_modules/lib/index.js': formatExport('installed'),
    });
    fs.symlinkSync(path.join(app, 'made.js'), path.join(app, 'link.js'));
    const before = snapshotFiles(top);
    const spec = { prepare: `echo '${formatExport('made')}' | tee link.js > node_modules/lib/index.js` };
    const build = await prepareTestBuild(app, spec);
    expect(await loadExports(build)).toEqual(['made', 'ignored', 'edited', 'made']);
    expect(await prepareTestBuild(app, spec)).toEqual({ ...build, steps: [] });
    expect(snapshotFiles(top)).toEqual(before);

    fs.rmSync(path.join(top, 'sibling.js'));
    await expect(loadExports(await prepareTestBuild(app, spec))).rejects.toThrow("Cannot find module '../sibling.js'");
    expect(await getError(app, { prepare: 'echo no https://me:hunter2@example.com/x >&2; exit 3' })).toMatchObject({
      code: 'prepare-failed',
      message: 'The "prepare" command of build "b" failed:\n  no https://***@example.com/x',
    });
  });
});

describe('revisions', () => {
  test("with no lockfile, installed packages are the user's and workspace packages the revision's", async () => {
    const top = await createRepository({
      'packages/app/workflows.js': "module.exports = [require('lib'), require('@app/shared')];",
      'packages/shared/index.js': "module.exports = 'committed ' + require('nested');",
    });
    writeFiles(top, {
      'node_modules/lib/index.js': formatExport('hoisted'),
      'packages/shared/node_modules/nested/index.js': formatExport('nested'),
      'packages/shared/index.js': formatExport('edited'),
    });
    fs.mkdirSync(path.join(top, 'node_modules/@app'));
    fs.symlinkSync('../../packages/shared', path.join(top, 'node_modules/@app/shared'));
    const app = path.join(top, 'packages/app');
    expect(await loadExports(await prepareTestBuild(app, { git: 'HEAD' }))).toEqual(['hoisted', 'committed nested']);
    expect((await prepareTestBuild(app, { git: 'HEAD' })).steps).toEqual([]);
    writeFiles(app, { 'node_modules/lib/index.js': formatExport('nearer') });
    expect(await loadExports(await prepareTestBuild(app, { git: 'HEAD' }))).toEqual(['nearer', 'committed nested']);
  });

  test('a revision is whole: submodules, export-ignore, a sparse checkout and links', async () => {
    const library = await createRepository({ 'index.js': formatExport('pinned') });
    const top = await createRepository({
      '.gitattributes': 'hidden.js export-ignore\n',
      'hidden.js': formatExport('hidden'),
      'sparse/index.js': formatExport('sparse'),
      'workflows.js':
        "module.exports = ['./hidden.js', './sparse', './library', './link.js'].map((name) => require(name));",
    });
    fs.symlinkSync(path.join(top, 'hidden.js'), path.join(top, 'link.js'));
    await runGit(top, 'submodule', 'add', library, 'library');
    const revision = await commitFiles(top);
    await commitFiles(path.join(top, 'library'), { 'index.js': formatExport('moved on') });
    await runGit(top, 'sparse-checkout', 'set', 'none');
    writeFiles(top, {
      'hidden.js': formatExport('edited'),
      '.git/hooks/post-index-change': `#!/bin/sh\ntouch "${top}/hooked"`,
    });
    fs.chmodSync(path.join(top, '.git/hooks/post-index-change'), 0o755);
    const before = snapshotFiles(top);

    const build = await prepareTestBuild(top, { git: 'main', workflows: path.join(top, 'workflows.js') });
    expect(build).toMatchObject({ revision, origin: 'git main' });
    expect(await loadExports(build)).toEqual(['hidden', 'sparse', 'pinned', 'hidden']);
    expect(snapshotFiles(top)).toEqual(before);
  });

  test('LFS files are the objects that the clone has, and no object is downloaded', async () => {
    await getProgramPath('git-lfs');
    const origin = await createRepository(
      { 'workflows.js': "module.exports = require('./data.json');", 'data.json': '"stored"', 'demo.mp4': 'video' },
      'git lfs install --local && git lfs track data.json demo.mp4',
    );
    const clone = createDirectory({});
    await runGit(
      clone,
      '-c',
      'filter.lfs.process=',
      '-c',
      'filter.lfs.required=false',
      '-c',
      'filter.lfs.smudge=',
      'clone',
      pathToFileURL(origin).href,
      '.',
    );
    await runGit(clone, 'lfs', 'install', '--local');
    await runGit(clone, 'lfs', 'fetch', '--include=data.json');
    const before = snapshotFiles(clone);
    const build = await prepareTestBuild(clone, { git: 'HEAD' });
    expect(await loadExports(build)).toBe('stored');
    expect(fs.readFileSync(path.join(build.root, 'demo.mp4'), 'utf8')).toContain('oid sha256:');
    expect(snapshotFiles(clone)).toEqual(before);
  });

  test('a branch that moves, a linked worktree and a directory reached through a link', async () => {
    const top = await createRepository({ 'app/workflows.js': formatExport(1) });
    const elsewhere = createDirectory({});
    await runGit(top, 'worktree', 'add', '--detach', path.join(elsewhere, 'tree'));
    fs.symlinkSync(path.join(elsewhere, 'tree/app'), path.join(elsewhere, 'link'));
    const app = path.join(elsewhere, 'link');
    expect(await loadExports(await prepareTestBuild(app, { git: 'main' }))).toBe(1);
    await commitFiles(top, { 'app/workflows.js': formatExport(2), 'new/workflows.js': '' });
    expect(await loadExports(await prepareTestBuild(app, { git: 'main' }))).toBe(2);
    expect(await loadExports(await prepareTestBuild(app, { git: 'HEAD' }))).toBe(1);
    expect((await getError(path.join(top, 'new'), { git: 'HEAD~1' })).code).toBe('folder-missing');
  });

  test('the fetch that a shallow clone is told to run brings the revision', async () => {
    const origin = await createRepository({ 'workflows.js': formatExport('first') });
    const first = await runGit(origin, 'rev-parse', 'HEAD');
    await runGit(origin, 'switch', '--create', 'feature');
    await commitFiles(origin, { 'workflows.js': formatExport('second') });
    for (const ref of ['origin/main', 'main', 'HEAD~1', first, first.slice(0, 8)]) {
      const clone = createDirectory({});
      await runGit(clone, 'clone', '--depth=1', pathToFileURL(origin).href, '.');
      const { message, next } = await getError(clone, { git: ref });
      expect(message).toBe(`This shallow clone has no revision ${ref}.`);
      await runGit(clone, .../^Fetch it: git (.*)/.exec(next)[1].split(' '));
      expect(await loadExports(await prepareTestBuild(clone, { git: ref }))).toBe('first');
    }
  });

  test.each(['--output=x', '--all', '', '^HEAD', 'HEAD..HEAD', 'HEAD:workflows.js', 'nope'])(
    '"%s" is no revision',
    async (ref) => {
      expect((await getError(await createRepository({ 'workflows.js': '' }), { git: ref })).code).toBe(
        'revision-missing',
      );
    },
  );
});

test('describeCheckout gives the commit, and whether the directory differs from it', async () => {
  expect(await describeCheckout(createDirectory({}))).toEqual({});
  const top = await createRepository({ 'app/workflows.js': '' });
  const revision = await runGit(top, 'rev-parse', 'HEAD');
  const app = path.join(top, 'app');
  writeFiles(top, { 'other.js': '' });
  expect(await describeCheckout(app)).toEqual({ revision, dirty: false });
  writeFiles(app, { 'new.js': '' });
  expect(await describeCheckout(app)).toEqual({ revision, dirty: true });
});

test.each([
  ['GET https://user:p@ss@example.com/a - 401', 'GET https://***@example.com/a - 401'],
  ['//example.com/:_authToken=abc123', '//example.com/:_authToken=***'],
  ['authorization: Bearer abcdefgh12345', 'authorization: Bearer ***'],
  ['https://example.com/a.tgz?token=abc&x=1', 'https://example.com/a.tgz?token=***&x=1'],
  ['404 https://example.com/@scope/name', '404 https://example.com/@scope/name'],
])('output loses its credentials: %s', (output, shown) => {
  expect(redactCredentials(output)).toBe(shown);
});

test("a discovered worker is found in a revision from before its workflows moved, with that revision's options", async () => {
  const formatWorker = (name, options) => `const { Worker } = require('@temporalio/worker');
    Worker.create({ taskQueue: 'orders', workflowsPath: require.resolve('./${name}'), ${options} });`;
  const top = await createRepository({
    'package.json': '{}',
    'old.js': '',
    'worker.js': formatWorker('old', 'reuseV8Context: false'),
  });
  await commitFiles(top, { 'worker.js': formatWorker('old', 'dataConverter: this.converter') });
  fs.rmSync(path.join(top, 'old.js'));
  writeFiles(top, { 'workflows.js': '', 'worker.js': formatWorker('workflows', '') });
  const workerOptions = 'discover:main';

  expect((await prepareTestBuild(top, { workerOptions })).workerOptions).toBeUndefined();
  const build = await prepareTestBuild(top, { git: 'HEAD~1', workerOptions });
  expect(build.workflows).toBe(path.join(build.root, 'old.js'));
  expect((await import(build.workerOptions)).default()).toEqual({ reuseV8Context: false });
  expect(await getError(top, { git: 'HEAD', workerOptions })).toMatchObject({
    code: 'worker-options-unknown',
    message: "The option dataConverter of the worker at worker.js:2 can't be derived: it uses `this`.",
  });
  const newWorker = { git: 'HEAD', workflows: 'new.js', workerOptions: 'discover:new' };
  expect((await getError(top, newWorker)).code).toBe('worker-missing');
});
