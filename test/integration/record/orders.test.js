// The life of a project's goldens, in order: each test begins where the last one ended.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { GoldenHistoryStore } from '../../../dist/harness/golden/golden-history-store.js';
import { check } from '../../../dist/index.js';
import { createProject, getFixturePath, runCli, runCliJson, writeFiles } from '../../project.js';
import { getBaseName, readFiles, readManifest, replaceInFile, toScenarioFlags } from './golden-files.js';

// Each concurrent run needs a namespace and a worker.
const RECORD_ARGS = ['record', '--concurrency', '1'];
const directory = createProject({ from: getFixturePath('orders'), files: { '.gitignore': 'node_modules' } });
const readGoldens = () => readFiles(path.join(directory, 'histories'));
const listStates = ({ histories }) =>
  histories.map(({ scenario, hold = 'end', state }) => `${scenario} ${hold} ${state}`);
const git = (...args) => execa('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...args], { cwd: directory });

beforeAll(async () => {
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '-m', 'Begin');
});

test('record saves each finished history and each hold, as standard JSON with no details of the machine', async () => {
  const { exitCode, stdout } = await runCli(directory, [...RECORD_ARGS, '--build', 'before', '--build', 'gated']);
  expect(stdout).toContain('The workflow of declined ended as failed on before: The card was declined.');
  expect(stdout).toContain('10 histories: 10 added. 2 recorded workflows ended in failure.');
  expect(exitCode).toBe(0);

  const files = readGoldens();
  const baseNames = ['approved', 'approved.approval', 'approved.shipping', 'declined', 'expired', 'manifest.json'];
  expect(Object.keys(files).map(getBaseName).sort()).toEqual(
    ['before', 'gated'].flatMap((build) => baseNames.map((baseName) => `${build}/${baseName}`)),
  );
  for (const text of Object.values(files)) {
    expect(text).not.toContain(directory);
    expect(text).not.toContain(`@${os.hostname()}`);
  }
  const readEvents = (baseName) =>
    historyFromJSON(JSON.parse(files[Object.keys(files).find((it) => getBaseName(it) === baseName)])).events;
  expect(readEvents('before/approved').at(-1).workflowExecutionCompletedEventAttributes).toBeTruthy();
  expect(readEvents('before/approved.approval').at(-1).timerStartedEventAttributes).toBeTruthy();
  expect(readEvents('before/approved.shipping').at(-1).activityTaskScheduledEventAttributes.activityType.name).toBe(
    'ship',
  );

  const { version, histories } = readManifest(directory, 'histories/gated');
  const revision = (await git('rev-parse', 'HEAD')).stdout;
  expect(version).toBe(1);
  expect(histories.find(({ hold }) => hold === 'shipping')).toMatchObject({
    scenario: 'approved',
    markers: ['fraud-check'],
    builds: [{ name: 'gated', revision, packages: { '@temporalio/worker': expect.stringMatching(/^1\./) } }],
  });
  expect(histories.filter(({ timerCapMs }) => timerCapMs)).toMatchObject([
    { scenario: 'expired', timerDurationsMs: { 1: 86_400_000 } },
  ]);
});

test('the goldens pass a strict check, the one with a shortened timer too', async () => {
  const { report } = await runCliJson(directory, ['--build', 'gated', '--no-against', '--strict']);
  expect(report.results.map(({ status }) => status)).toEqual(Array(10).fill('pass'));
  expect(report.exit).toBe(0);
});

test('a change to the duration of a shortened timer is reported', async () => {
  const code = fs.readFileSync(path.join(directory, 'gated/workflows.ts'), 'utf8');
  writeFiles(directory, { 'gated/longer.ts': code.replace("'1 day'", "'2 days'") });
  const [file] = fs.globSync('histories/gated/expired.*', { cwd: directory });
  const config = { workflows: 'gated/longer.ts' };
  const { results } = await check({ cwd: directory, config, paths: [file] });
  expect(results).toMatchObject([{ status: 'changed', findings: [{ differences: [{ path: 'options.duration' }] }] }]);
  expect(results[0].findings[0].differences[0]).toMatchObject({ recorded: '1d', replayed: '2d' });
});

test('recording again changes no file, after a refactoring too', async () => {
  const before = readGoldens();
  fs.copyFileSync(path.join(directory, 'refactored/workflows.ts'), path.join(directory, 'before/workflows.ts'));
  const { report } = await runCliJson(directory, [...RECORD_ARGS, '--build', 'before']);
  expect(report.histories.map(({ state }) => state)).toEqual(Array(5).fill('unchanged'));
  expect(report.exit).toBe(0);
  expect(readGoldens()).toEqual(before);
});

test('after a change, --check fails and writes nothing, and record adds to the old goldens', async () => {
  const before = readGoldens();
  // The same path, with another input.
  replaceInFile(directory, 'before/workflows.ts', 'shop.charge(price)', 'shop.charge(price * 100)');
  replaceInFile(
    directory,
    'replay-check.config.ts',
    "{ hold: 'approval' }",
    "{ hold: 'approval' }, { hold: 'asking' }",
  );
  const args = [...RECORD_ARGS, '--build', 'before', ...toScenarioFlags('approved')];
  const checked = await runCliJson(directory, [...args, '--check']);
  expect(listStates(checked.report)).toEqual([
    'approved end outdated',
    'approved approval unchanged',
    'approved asking missing',
    'approved shipping outdated',
  ]);
  expect(checked.exitCode).toBe(1);
  expect(readGoldens()).toEqual(before);

  expect((await runCli(directory, args)).stdout).toContain('4 histories: 1 unchanged, 3 added.');
  const { 'before/manifest.json': _, ...histories } = before;
  expect(readGoldens()).toMatchObject(histories);
  expect(readManifest(directory, 'histories/before').histories).toHaveLength(8);
});

test('retire lists by marker, age and patch, and deletes only with --yes', async () => {
  const listRetired = async (...args) =>
    (await runCliJson(directory, ['retire', ...args])).report.files.map(getBaseName).sort();
  const gated = readManifest(directory, 'histories/gated');
  gated.histories.find(({ scenario }) => scenario === 'expired').recordedAt = '2020-01-01T00:00:00Z';
  // As an editor on Windows may save it.
  writeFiles(directory, {
    'histories/gated/manifest.json': `\ufeff${JSON.stringify(gated, null, 2).replaceAll('\n', '\r\n')}`,
  });
  const before = readGoldens();

  expect(await listRetired('--older-than', '30d')).toEqual(['histories/gated/expired']);
  expect(await listRetired('--older-than', '30d', '--build', 'before')).toEqual([]);
  expect(await listRetired('--marker', 'fraud-check')).toEqual(
    ['approved', 'approved.shipping', 'declined'].map((baseName) => `histories/gated/${baseName}`),
  );
  expect((await runCli(directory, ['retire', '--build', 'gated'])).stdout).toMatch(/would retire 5 .* leave 8.*--yes/s);
  expect(readGoldens()).toEqual(before);

  // Runs that wait before the patched() call, or never reach it, are not selected.
  expect(await listRetired('--patch', 'fraud-check', '--yes')).toEqual(
    ['approved', 'approved', 'approved.shipping', 'approved.shipping', 'declined'].map(
      (baseName) => `histories/before/${baseName}`,
    ),
  );
  const left = ['approved.approval', 'approved.asking', 'expired'];
  expect(readManifest(directory, 'histories/before').histories.map(({ file }) => getBaseName(file))).toEqual(left);
  expect(fs.readdirSync(path.join(directory, 'histories/before')).map(getBaseName)).toEqual([...left, 'manifest.json']);

  writeFiles(directory, { 'histories/gated/mine.json': '{}' });
  await runCli(directory, ['retire', '--build', 'gated', '--build', 'before', '--yes']);
  expect(readGoldens()).toEqual({ 'gated/mine.json': '{}' });
});

test("keeping both sides of a manifest's merge conflict loses no entry", async () => {
  const openStore = () => new GoldenHistoryStore(path.join(directory, 'histories/merged'), directory);
  const [{ file, ...entry }] = readManifest(getFixturePath('manifest-v1/histories/current')).histories;
  const commitGoldens = async (...names) => {
    await openStore().add(names.map((baseName) => ({ baseName, entry: { ...entry, scenario: baseName }, text: '{}' })));
    await git('add', '.');
    await git('commit', '--no-gpg-sign', '-m', names.join());
  };
  await commitGoldens('m');
  await git('branch', 'other');
  await commitGoldens('a', 'x', 'y');
  await git('checkout', 'other');
  await commitGoldens('b', 'z');
  await expect(git('merge', '-')).rejects.toThrow('CONFLICT');
  const manifestFile = path.join(directory, 'histories/merged/manifest.json');
  fs.writeFileSync(manifestFile, fs.readFileSync(manifestFile, 'utf8').replace(/^[<=>|]{7}.*\n/gm, ''));
  expect(
    openStore()
      .goldens.map(({ scenario }) => scenario)
      .sort(),
  ).toEqual(['a', 'b', 'm', 'x', 'y', 'z']);
});
