// The package as users get it. With EXHAUSTIVE=1, the installs cover each source, package manager, SDK and module format.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa, execaNode } from 'execa';
import { publint } from 'publint';
import { glob } from 'tinyglobby';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startTestServer } from '../../dev-server.js';
import { CLI_PATH, createProject, REPOSITORY_ROOT, writeFiles } from '../../project.js';
import { sample, workflows } from '../../unit/init/sample-project.js';
import { commitFiles, createDirectory, installManagers, runGit, toJson } from '../build/projects.js';

const manifest = JSON.parse(fs.readFileSync(path.join(REPOSITORY_ROOT, 'package.json')));
const sources = {};
let packed;
let server;
let npm12Path;

beforeAll(async () => {
  // The copy is a repository with the uncommitted changes too. Its dist is ignored, so a git install builds its own.
  const copy = createProject({ modules: null });
  const filter = (file) =>
    !/^(\.git|fixtures|histories|test)$|node_modules$/.test(path.relative(REPOSITORY_ROOT, file));
  fs.cpSync(REPOSITORY_ROOT, copy, { recursive: true, filter });
  await runGit(copy, 'init', '--quiet');
  const revision = await commitFiles(copy);
  ({ npm12Path } = await installManagers());
  Object.assign(process.env, { npm_config_audit: 'false', npm_config_fund: 'false' });
  [[packed], server] = await Promise.all([
    execa('npm', ['pack', '--json', '--ignore-scripts'], { cwd: copy }).then(({ stdout }) =>
      Object.values(JSON.parse(stdout)),
    ),
    startTestServer(),
  ]);
  Object.assign(sources, { tarball: path.join(copy, packed.filename), git: `git+${pathToFileURL(copy)}#${revision}` });
});
afterAll(() => server?.teardown());

test('it passes publint, and holds only what runs', async () => {
  const { messages } = await publint({ pack: { tarball: new Uint8Array(fs.readFileSync(sources.tarball)).buffer } });
  expect(messages.filter(({ type }) => type !== 'suggestion')).toEqual([]);
  const allowed =
    /^(bin\/replay-check\.js|(dist|schemas)\/.*\.(js|d\.ts|json|css)|docs\/.*\.md|package\.json|LICENSE|(README|CHANGELOG)\.md)$/;
  expect(packed.files.map((file) => file.path).filter((name) => !allowed.test(name) || /fixture/.test(name))).toEqual(
    [],
  );
});

test('--help and --version load no SDK', async () => {
  const spy = `import { registerHooks } from 'node:module';
    registerHooks({ load: (url, context, nextLoad) => (console.error(url), nextLoad(url, context)) });`;
  const nodeOptions = [
    '--import',
    pathToFileURL(path.join(createProject({ files: { 'spy.mjs': spy } }), 'spy.mjs')).href,
  ];
  for (const [args, shown] of [
    [['--version'], manifest.version],
    [['--help'], 'Commands:'],
    [['check', '--help'], '--workflows'],
  ]) {
    const { stdout, stderr: loaded } = await execaNode(CLI_PATH, args, { nodeOptions });
    expect(stdout).toContain(shown);
    expect(loaded).toContain('commander');
    expect(loaded).not.toMatch(/@temporalio|protobufjs|@grpc/);
  }
});

/** The project's real worker: it runs one workflow. */
const ownWorker = `import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { WORKFLOWS } from './where.js';

async function main(address, taskQueue) {
  const connection = await NativeConnection.connect({ address });
  const activities = { reserve: async () => {}, charge: async () => ({ lines: ['paid'] }) };
  const worker = await Worker.create({ connection, taskQueue, workflowsPath: WORKFLOWS, activities });
  const client = new Client({ connection: Connection.lazy({ address }) });
  const args = [{ items: [{ name: 'book' }] }];
  const run = await client.workflow.signalWithStart('order', { workflowId: taskQueue, taskQueue, args, signal: 'approve', signalArgs: [5] });
  console.log(await worker.runUntil(run.result()));
  await connection.close();
}
main(process.argv[2], process.argv[3]);
`;

test.each([
  ['tarball', 'npm', '1.23.0', 'commonjs'],
  ...(process.env.EXHAUSTIVE
    ? [
        ['tarball', 'pnpm', '1.28.0', 'commonjs'],
        ['git', 'npm', '1.28.0', 'module'],
      ]
    : []),
])(
  'from a %s with %s, on SDK %s: init, record, and a check that fails',
  { timeout: 600_000 },
  async (source, manager, sdk, type) => {
    const dependencies = Object.fromEntries(
      ['client', 'worker', 'workflow'].map((name) => [`@temporalio/${name}`, sdk]),
    );
    const { 'src/worker.ts': _, ...files } = sample;
    const directory = createDirectory({
      ...files,
      'package.json': toJson({ name: 'shop', type, dependencies }),
      ...(type === 'module'
        ? {
            'src/worker.js': ownWorker,
            'src/where.js':
              "import { fileURLToPath } from 'node:url';\nexport const WORKFLOWS = fileURLToPath(new URL('./workflows.ts', import.meta.url));",
          }
        : {
            'src/worker.js': ownWorker.replace(/^import (.*) from (.*);/gm, 'const $1 = require($2);'),
            'src/where.js': "exports.WORKFLOWS = require.resolve('./workflows.ts');",
          }),
    });
    const run = execa({ cwd: directory, env: { NO_COLOR: '1', PATH: npm12Path } });
    // With no lockfile yet, the tool's packages compete with the project's for the top of node_modules.
    await run(manager, ['add', '--save-dev', ...(source === 'git' ? ['--allow-git=root'] : []), sources[source]]);

    const bridges = await glob('**/@temporalio/core-bridge/package.json', {
      cwd: directory,
      dot: true,
      followSymbolicLinks: false,
      absolute: true,
    });
    expect(bridges.map((file) => JSON.parse(fs.readFileSync(file)).version)).toEqual([sdk]);

    const [program, ...words] =
      manager === 'npm' ? ['npx', '--no', '--', 'replay-check'] : ['pnpm', 'exec', 'replay-check'];
    const next = (await run(program, [...words, 'init'])).stdout.split('\n').at(-1).trim();
    expect(next).toBe([program, ...words, 'record'].join(' '));
    const queue = `${source}-${manager}`;
    const [own] = await Promise.all([
      run(process.execPath, ['src/worker.js', server.address, queue]),
      run(next, { shell: true }),
    ]);
    expect(own.stdout).toBe('paid');

    const check = async (...flags) => {
      const { exitCode, stdout, stderr } = await run(program, [...words, 'check', '--reporter', 'json', ...flags], {
        reject: false,
      });
      expect(stdout, stderr).not.toBe('');
      const { builds, results } = JSON.parse(stdout);
      return [exitCode, builds[0].sdk, ...results.map(({ status, findings }) => [status, findings[0]?.source?.file])];
    };
    // This loads the tool's envconfig, which has an SDK version of its own, beside the project's client.
    expect(await check('--address', server.address, '--workflow-id', queue)).toEqual([0, sdk, ['pass', undefined]]);
    writeFiles(directory, { 'src/workflows.ts': workflows.replace('  for (', '  await wf.sleep(1);\n  for (') });
    expect(await check()).toEqual([1, sdk, ['nondeterministic', 'src/workflows.ts']]);
  },
);
