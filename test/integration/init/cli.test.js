import fs from 'node:fs';
import path from 'node:path';
import { execa, execaNode } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { resolveDevServerPath } from '../../dev-server.js';
import { commitFiles, runGit, snapshotFiles } from '../../packaging/build/projects.js';
import { CLI_PATH, createProject, REPOSITORY_ROOT, runCli, writeFiles } from '../../project.js';
import { codec, formatWorker, sample, workflows } from '../../unit/init/sample-project.js';
import { getProgramPath } from '../report/programs.js';

const readFile = (directory, name) => fs.readFileSync(path.join(directory, name), 'utf8');
beforeAll(resolveDevServerPath);

test("what init writes compiles and records through the worker's codec, with no real activity, a plugin's included", {
  timeout: 600_000,
}, async () => {
  const directory = createProject({
    files: {
      ...sample,
      '.gitignore': 'node_modules\n',
      'src/codec.ts': codec,
      'src/worker-options.ts': "export { charge } from './activities';",
      'src/worker.ts': formatWorker(
        "{ connection, taskQueue: 'orders', workflowsPath: require.resolve('./workflows'), activities, dataConverter: await converter(), plugins: [mailer] }",
        `import type { WorkerOptions, WorkerPlugin } from '@temporalio/worker';
import { Codec } from './codec';
const converter = async () => ({ payloadCodecs: [new Codec('sealed')] });
const mailer: WorkerPlugin = {
  name: 'mailer',
  configureWorker: (given: WorkerOptions) => ({ ...given, activities: { ...given.activities, charge: async () => ({ lines: [] }) } }),
};`,
      ),
    },
  });
  await runGit(directory, 'init', '--quiet');
  await commitFiles(directory);
  const { stdout, exitCode } = await runCli(directory, ['init', '--github']);
  expect([exitCode, stdout]).toMatchSnapshot();
  expect(await runGit(directory, 'diff', '--name-only')).toBe('');
  expect(readFile(directory, 'replay-check.config.ts')).toMatch(
    /charge: \{ returns: \{ lines: \[.*workflow: 'order',\s+args: \[\{ .*steps: \[\{ signal: 'approve', args: \[\d+\] \}\]/s,
  );

  const tsc = [
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--types',
    'node',
    '--module',
    'node16',
    'src/replay-check-options.ts',
  ];
  const [recorded] = await Promise.all([
    runCli(directory, ['record']),
    execaNode(path.join(REPOSITORY_ROOT, 'node_modules/typescript/bin/tsc'), tsc, { cwd: directory }),
  ]);
  expect(recorded).toMatchObject({ exitCode: 0 });
  const [golden] = fs
    .readdirSync(path.join(directory, 'histories'), { recursive: true })
    .filter((name) => /order.*\.json$/.test(name));
  expect(readFile(directory, `histories/${golden}`)).toContain(btoa('sealed'));
  expect(fs.existsSync(path.join(directory, 'real-activities-were-loaded'))).toBe(false);

  const before = snapshotFiles(directory);
  expect((await runCli(directory, ['init', '--github'])).stdout).toContain('Kept replay-check.config.ts');
  expect(snapshotFiles(directory)).toEqual(before);

  expect(await execa(await getProgramPath('actionlint'), { cwd: directory, reject: false })).toMatchObject({
    exitCode: 0,
  });
  // The workflow's step, on the pull request that adds the config, whose base has no options module, and on one that breaks a run.
  const step = parse(readFile(directory, '.github/workflows/replay-check.yml')).jobs.replay.steps.at(-1).run;
  const runStep = () =>
    execa(
      'bash',
      [
        '-ec',
        step
          .replace('npx --no -- replay-check', 'node "$0"')
          .replace('check "$', 'check --no-explore --no-continue --concurrency 1 "$'),
        CLI_PATH,
      ],
      {
        cwd: directory,
        reject: false,
      },
    );
  await commitFiles(directory);
  expect(await runStep()).toMatchObject({ exitCode: 0 });
  await commitFiles(directory, { 'src/workflows.ts': workflows.replace('  for (', '  await wf.sleep(1);\n  for (') });
  expect(await runStep()).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('new failure (passes on') });

  writeFiles(directory, {
    'replay-check.config.ts': readFile(directory, 'replay-check.config.ts').replace('charge:', 'other:'),
  });
  const unfaked = await runCli(directory, ['record']);
  expect(unfaked.stdout + unfaked.stderr).toContain('has no activity charge');
});

test('a CommonJS project with no types records at once', { timeout: 600_000 }, async () => {
  const directory = createProject({
    files: {
      'package.json': '{}',
      'worker.js': `const { Worker } = require('@temporalio/worker');
        const path = require('path');
        const bundlerOptions = { ignoreModules: [path.basename('x/fs')] };
        Worker.create({ workflowsPath: path.join(__dirname, 'flows'), activities: require('./missing'), bundlerOptions });`,
      'flows.js': `const { proxyActivities, sleep } = require('@temporalio/workflow');
        const activities = proxyActivities({ startToCloseTimeout: '1m' });
        async function remind(user, days) {
          const { tasks } = await activities.load(user.address.city.toUpperCase());
          await sleep(days * 86400000);
          for (const task of tasks) await activities.send(task);
        }
        module.exports = { remind };`,
    },
  });
  expect((await runCli(directory, ['init'])).stdout).toMatch(
    /Wrote replay-check.config.mjs\nWrote worker-options.js\n/,
  );
  expect(await runCli(directory, ['record'])).toMatchObject({ exitCode: 0 });
  const goldens = fs.globSync('histories/*/remind*.json', { cwd: directory }).map((name) => readFile(directory, name));
  expect(goldens.find((text) => text.includes('"send"'))).toMatch(/"send"[\s\S]*EXECUTION_COMPLETED/);
});

test('init exits 2 if it sets nothing up', async () => {
  expect(await runCli(createProject({ modules: null }), ['init'])).toMatchObject({
    exitCode: 2,
    stdout: '',
    stderr: expect.stringContaining('No workflows were found'),
  });
});
