import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../../project.js';
import {
  commitFiles,
  createDirectory,
  createRepository,
  installManagers,
  loadExports,
  prepareInSubprocess,
  prepareTestBuild,
  runGit,
  snapshotFiles,
  toJson,
} from './projects.js';

let registry;
let npm12Path;
beforeAll(async () => {
  ({ registry, npm12Path } = await installManagers());
});

// is-odd 3.0.1 depends on is-number 6.
const formatWorkflows = (own) => `module.exports = {
  own: '${own}',
  shared: require('@app/shared'),
  vendored: require('vendored'),
  odd: require('is-odd/package.json').version,
  number: require(require.resolve('is-number/package.json', { paths: [require.resolve('is-odd')] })).version,
};`;

const MANAGERS = {
  npm: { command: 'npm install --no-audit', link: '*' },
  pnpm: {
    command: 'pnpm install',
    link: 'workspace:*',
    files: () => ({ 'pnpm-workspace.yaml': 'packages:\n  - packages/*\n' }),
  },
  bun: { command: 'bun install', link: 'workspace:*' },
  'yarn 1': {
    command: 'yarn install --non-interactive',
    link: '1.0.0',
    files: () => ({ '.yarnrc': `registry "${registry}"\n` }),
  },
  "yarn 4 with Plug'n'Play": {
    command: 'yarn install',
    link: 'workspace:*',
    files: () => ({ '.yarnrc.yml': 'nodeLinker: pnp\n' }),
  },
};

const testedManagers = Object.entries(MANAGERS).filter(([name]) => process.env.EXHAUSTIVE || name !== 'yarn 1');

describe.concurrent.each(testedManagers)('a workspace of %s', (manager, { command, link, files }) => {
  test('each build has its own source and packages, and the checkout stays as it is', async ({ expect }) => {
    const top = await createRepository(
      {
        'package.json': toJson({ name: 'root', private: true, workspaces: ['packages/*'] }),
        'packages/worker/package.json': toJson({
          name: '@app/worker',
          version: '1.0.0',
          dependencies: { '@app/shared': link, vendored: 'file:../../vendor' },
          devDependencies: { 'is-odd': '3.0.1' },
        }),
        'packages/worker/workflows.js': formatWorkflows('first'),
        'packages/shared/package.json': toJson({ name: '@app/shared', version: '1.0.0' }),
        'packages/shared/index.js': 'module.exports = "first";',
        'packages/website/package.json': toJson({
          name: '@app/website',
          version: '1.0.0',
          dependencies: { 'is-even': '1.0.0' },
        }),
        'vendor/package.json': toJson({ name: 'vendored', version: '1.0.0' }),
        'vendor/index.js': 'module.exports = "first";',
        ...files?.(),
      },
      command,
    );
    const worker = path.join(top, 'packages/worker');
    await commitFiles(top, { 'packages/shared/index.js': 'module.exports = "second";' });
    writeFiles(top, { 'packages/worker/workflows.js': formatWorkflows('staged') });
    await runGit(top, 'add', '--all');
    writeFiles(top, {
      'packages/shared/index.js': 'module.exports = require("./new.js");',
      'packages/shared/new.js': 'module.exports = "untracked";',
    });
    const before = snapshotFiles(top);

    const specs = [{ git: 'HEAD~1' }, { git: 'HEAD' }, { git: 'main' }, { packages: { 'is-number': '7.0.0' } }];
    const builds = await Promise.all(specs.map((spec) => prepareTestBuild(worker, spec)));
    const locked = { own: 'first', vendored: 'first', odd: '3.0.1', number: '6.0.0' };
    expect(await Promise.all(builds.map(loadExports))).toEqual([
      { ...locked, shared: 'first' },
      { ...locked, shared: 'second' },
      { ...locked, shared: 'second' },
      { ...locked, own: 'staged', shared: 'untracked', number: '7.0.0' },
    ]);
    // The revisions reuse the installed packages, unless Plug'n'Play leaves none.
    const isPlugAndPlay = fs.existsSync(path.join(top, '.pnp.cjs'));
    expect(builds.flatMap(({ steps }) => steps).filter((step) => step === 'installing b')).toHaveLength(
      isPlugAndPlay ? 2 : 1,
    );
    for (const [index, spec] of specs.entries()) {
      expect(await prepareTestBuild(worker, spec)).toEqual({ ...builds[index], steps: [] });
    }
    expect(snapshotFiles(top)).toEqual(before);

    // An edit of the same length shows at once, and needs no install.
    writeFiles(top, { 'packages/shared/new.js': 'module.exports = "UNTRACKED";' });
    const edited = await prepareTestBuild(worker, specs[3]);
    expect(edited.steps).toEqual(['copying b']);
    expect((await loadExports(edited)).shared).toBe('UNTRACKED');

    // pnpm and yarn copy a `file:` directory into the install, while the lockfile stays the same.
    writeFiles(top, { 'vendor/index.js': 'module.exports = "edited";' });
    expect((await loadExports(await prepareTestBuild(worker, specs[3]))).vendored).toBe('edited');

    if (isPlugAndPlay) await runGit(top, 'checkout', 'vendor');
    expect(await loadExports(await prepareTestBuild(worker, {}))).toMatchObject({
      own: 'staged',
      shared: 'UNTRACKED',
      number: '6.0.0',
    });

    if (isPlugAndPlay) return;
    // With nothing installed, a revision gets an install, of only what the worker needs if the manager can filter.
    for (const name of fs.globSync('{.,packages/*}/node_modules', { cwd: top }))
      fs.rmSync(path.join(top, name), { recursive: true });
    const installed = await prepareTestBuild(worker, { git: 'HEAD' });
    expect(installed.steps).toContain('installing b');
    expect(await loadExports(installed)).toEqual({ ...locked, shared: 'second' });
    const hasWebsitePackages = snapshotFiles(path.join(installed.root, '../..')).some((file) =>
      file.includes('is-even'),
    );
    expect(hasWebsitePackages).toBe(manager === 'yarn 1');
  });
});

describe.concurrent('installs', () => {
  const createOddProject = (version, more) => ({
    'package.json': toJson({ name: 'app', version: '1.0.0', devDependencies: { 'is-odd': version }, ...more }),
    'workflows.js': "module.exports = require('is-odd/package.json').version;",
  });
  const LOCK = 'npm install --package-lock-only --ignore-scripts --no-audit';

  test("another directory gets its lockfile's packages, whatever is installed in it or above it", async ({
    expect,
  }) => {
    const stale = { 'node_modules/is-odd/package.json': toJson({ name: 'is-odd', version: '0.0.1' }) };
    const top = createDirectory({ ...createOddProject('3.0.1'), ...stale });
    const other = path.join(top, 'old');
    writeFiles(other, createOddProject('2.0.0'));
    await execa(LOCK, { cwd: other, shell: true });
    writeFiles(other, stale);
    const before = snapshotFiles(top);
    const build = await prepareTestBuild(top, { folder: 'old' });
    expect(build.origin).toBe('old');
    expect(await loadExports(build)).toBe('2.0.0');
    expect(snapshotFiles(top)).toEqual(before);
  });

  test("the project's own install scripts run on each revision's source, over one install", async ({ expect }) => {
    const top = await createRepository(
      {
        ...createOddProject('3.0.0', {
          scripts: { postinstall: 'cat note.js >> node_modules/is-odd/index.js', prepare: 'husky' },
        }),
        'note.js': 'module.exports = [module.exports.name, ...(module.exports.map ? module.exports : []), "first"];',
        'workflows.js': "module.exports = require('is-odd');",
      },
      LOCK,
    );
    await commitFiles(top, {
      'note.js': fs.readFileSync(path.join(top, 'note.js'), 'utf8').replace('first', 'second'),
    });
    const first = await prepareTestBuild(top, { git: 'HEAD~1' });
    const second = await prepareTestBuild(top, { git: 'HEAD' });
    expect(second.steps).toEqual(['checking out b', 'running the install scripts of b']);
    expect([await loadExports(first), await loadExports(second)]).toEqual([
      ['isOdd', 'first'],
      ['isOdd', 'second'],
    ]);
  });

  test('installed packages are reused only while they match the lockfile of the revision', async ({ expect }) => {
    const top = await createRepository(
      createOddProject('3.0.1', { scripts: { prepare: 'husky' } }),
      'npm install --ignore-scripts --no-audit',
    );
    const manifest = path.join(top, 'node_modules/is-odd/package.json');
    const prepareRevision = async (git) => {
      const build = await prepareTestBuild(top, { git });
      return [await loadExports(build), ...build.steps];
    };
    expect(await prepareRevision('HEAD')).toEqual(['3.0.1', 'checking out b']);
    expect(await prepareRevision('HEAD')).toEqual(['3.0.1']);

    // A script runs on a copy of the packages, never on the user's.
    await commitFiles(top, createOddProject('3.0.1', { scripts: { postinstall: 'touch node_modules/is-odd/ran' } }));
    expect(await prepareRevision('HEAD')).toEqual(['3.0.1', 'checking out b', 'running the install scripts of b']);
    expect(fs.existsSync(path.join(top, 'node_modules/is-odd/ran'))).toBe(false);
    await commitFiles(top, createOddProject('3.0.1'));
    expect(await prepareRevision('HEAD')).toEqual(['3.0.1', 'checking out b']);

    writeFiles(top, { 'patches/is-odd.patch': 'A new patch changes an installed package, and not its version.' });
    expect(await prepareRevision('HEAD')).toEqual(['3.0.1', 'checking out b', 'installing b']);
    fs.rmSync(path.join(top, 'patches'), { recursive: true });
    fs.writeFileSync(manifest, toJson({ name: 'is-odd', version: '9.0.0' }));
    expect(await prepareRevision('HEAD~2')).toEqual(['3.0.1', 'checking out b']);
    expect(
      fs.realpathSync(path.join((await prepareTestBuild(top, { git: 'HEAD~2' })).root, 'node_modules/is-odd')),
    ).not.toContain(top);
  });

  test("a known generator and an unrelated package's script do not stop the reuse", async ({ expect }) => {
    const top = await createRepository(
      {
        ...createOddProject('3.0.1', {
          workspaces: ['website'],
          scripts: { postinstall: 'npm run generate', generate: 'prisma generate' },
        }),
        'website/package.json': toJson({ name: 'website', scripts: { postinstall: 'exit 1' } }),
        'schema.prisma': 'model Order {}',
      },
      'npm install --ignore-scripts --no-audit',
    );
    expect((await prepareTestBuild(top, { git: 'HEAD' })).steps).toEqual(['checking out b']);
  });

  test('a tarball that is not committed comes from the working directory, or is named as missing', async ({
    expect,
  }) => {
    const top = await createRepository(
      {
        ...createOddProject('file:generated.tgz'),
        'generated/package/package.json': toJson({ name: 'is-odd', version: '9.0.0' }),
      },
      `tar -czf generated.tgz -C generated package && ${LOCK}`,
    );
    expect(await loadExports(await prepareTestBuild(top, { git: 'HEAD' }))).toBe('9.0.0');
    fs.rmSync(path.join(top, 'generated.tgz'));
    await commitFiles(top, { 'README.md': '' });
    await expect(prepareTestBuild(top, { git: 'HEAD' })).rejects.toMatchObject({
      code: 'tarball-missing',
      message: 'Build "b" installs is-odd from the tarball generated.tgz, which is missing.',
    });
  });

  test('with npm 12, a Temporal package override determines the SDK version', async ({ expect }) => {
    const top = await createRepository(createOddProject('3.0.1'), LOCK);
    const packages = { '@temporalio/nexus': '1.27.0', '@temporalio/openai-agents': '1.22.0' };
    const { stdout } = await prepareInSubprocess(top, { packages }, { env: { PATH: npm12Path } });
    expect(JSON.parse(stdout)).toMatchObject({
      code: 'mixed-sdk',
      message: expect.stringContaining('1.27.0 and 1.22.0'),
    });
  });

  test('a changed pnpm patch is a new install', async ({ expect }) => {
    const patch = (text) =>
      `diff --git a/note.js b/note.js\nnew file mode 100644\nindex 0000000..1111111\n--- /dev/null\n+++ b/note.js\n@@ -0,0 +1 @@\n+module.exports = '${text}';\n`;
    const top = await createRepository(
      {
        ...createOddProject('3.0.1', { pnpm: { patchedDependencies: { 'is-odd@3.0.1': 'patches/odd.patch' } } }),
        'patches/odd.patch': patch('first'),
        'workflows.js': "try { module.exports = require('is-odd/note.js'); } catch { module.exports = 'none'; }",
      },
      'pnpm install --lockfile-only',
    );
    writeFiles(top, { 'patches/odd.patch': patch('second') });
    const specs = [{ git: 'HEAD' }, { packages: { 'is-number': '7.0.0' } }, { packages: { 'is-odd': '2.0.0' } }];
    const builds = await Promise.all(specs.map((spec) => prepareTestBuild(top, spec)));
    expect(await Promise.all(builds.map(loadExports))).toEqual(['first', 'second', 'none']);
  });

  test('a range or a tarball can be an override, and a tarball that changes is installed again', async ({ expect }) => {
    const top = await createRepository(createOddProject('3.0.1'), LOCK);
    expect(await loadExports(await prepareTestBuild(top, { packages: { 'is-odd': '^2' } }))).toBe('2.0.0');
    const source = createDirectory({});
    const tarball = path.join(source, 'odd.tgz');
    for (const version of ['9.0.0', '9.0.1']) {
      writeFiles(source, { 'package/package.json': toJson({ name: 'is-odd', version }) });
      await execa('tar', ['-czf', tarball, 'package'], { cwd: source });
      expect(await loadExports(await prepareTestBuild(top, { git: 'HEAD', packages: { 'is-odd': tarball } }))).toBe(
        version,
      );
    }
  });

  test('a revision with no lockfile that asks for another version than is installed gets it', async ({ expect }) => {
    const top = await createRepository(createOddProject('2.0.0'));
    writeFiles(top, {
      ...createOddProject('3.0.1'),
      'node_modules/is-odd/package.json': toJson({ name: 'is-odd', version: '3.0.1' }),
    });
    expect(await loadExports(await prepareTestBuild(top, { git: 'HEAD' }))).toBe('2.0.0');
  });

  test('an install that cannot be made says why', async ({ expect }) => {
    const top = await createRepository(createOddProject('1.0.0'), LOCK);
    const getError = (spec) => prepareTestBuild(top, spec).catch((error) => error);
    expect(await getError({ packages: { 'is-odd': '99.0.0' } })).toMatchObject({
      code: 'install-failed',
      message: expect.stringContaining('is-odd@99.0.0'),
    });
    for (const packages of [
      { '--global': '1.0.0' },
      { 'is-odd': '--global' },
      { 'is-odd': 'no.tgz' },
      { app: '1.0.0' },
    ]) {
      expect((await getError({ packages })).code).toBe('bad-package');
    }
    expect(
      (await getError({ packages: { '@temporalio/worker': '1.28.0', '@temporalio/workflow': '1.23.0' } })).code,
    ).toBe('mixed-sdk');
    await commitFiles(top, createOddProject('2.0.0'));
    expect(await getError({ git: 'HEAD' })).toMatchObject({
      code: 'install-failed',
      message: expect.stringContaining('in sync'),
    });
    await commitFiles(top, { 'package.json': '<<<<<<< HEAD' });
    expect((await getError({ git: 'HEAD' })).code).toBe('bad-package-file');
    await commitFiles(top, createOddProject('file:../elsewhere'));
    expect((await getError({ git: 'HEAD' })).code).toBe('dependency-outside');
  });
});

test('the variables of production, of `npm run` and of a git hook change nothing', async () => {
  const files = {
    'package.json': toJson({ name: 'hooked', devDependencies: { 'is-odd': '3.0.1' } }),
    'workflows.js': "module.exports = require('is-odd/package.json').version;",
  };
  const top = await createRepository(files, 'pnpm install --lockfile-only');
  const before = snapshotFiles(top);
  const env = {
    NODE_ENV: 'production',
    npm_config_local_prefix: top,
    npm_config_workspace_dir: top,
    GIT_DIR: '.git',
    GIT_INDEX_FILE: path.join(top, '.git/index'),
  };
  const { stdout } = await prepareInSubprocess(top, { git: 'HEAD', prepare: '! git add --all' }, { env });
  expect(await loadExports(JSON.parse(stdout))).toBe('3.0.1');
  expect(snapshotFiles(top)).toEqual(before);
});

test("a cache inside a pnpm workspace does not make pnpm install the user's workspace", async () => {
  const files = {
    'package.json': toJson({ name: 'inside', dependencies: { 'is-odd': '3.0.1' } }),
    'workflows.js': "module.exports = require('is-odd/package.json').version;",
  };
  const top = await createRepository(files, 'pnpm install --lockfile-only');
  writeFiles(top, { 'pnpm-workspace.yaml': 'packages: ["**"]' });
  const { stdout } = await prepareInSubprocess(
    top,
    { git: 'HEAD' },
    { env: { REPLAY_CHECK_CACHE_DIR: path.join(top, 'cache') } },
  );
  expect(await loadExports(JSON.parse(stdout))).toBe('3.0.1');
  expect(fs.existsSync(path.join(top, 'node_modules'))).toBe(false);
});
