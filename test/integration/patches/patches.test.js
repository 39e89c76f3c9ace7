import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { createProject, getFixturePath, runCli, runCliJson, writeFiles } from '../../project.js';

const flags = ['--workflows', 'src/workflows.ts', '--concurrency', '1'];
const source = fs.readFileSync(getFixturePath('patches/src/workflows.ts'), 'utf8');
const copyFixture = (files) => createProject({ from: getFixturePath('patches'), files });
const toHistoryPaths = (...names) => names.map((name) => `histories/${name}.json`);
const summarizeSteps = ({ patches }) =>
  Object.fromEntries(
    patches.map(({ id, next, blockers }) => [id, [next, ...blockers.map(({ kind }) => kind)].join(' ')]),
  );

describe('patches', () => {
  // The first two tests share one bundle.
  const fixtureDirectory = copyFixture({ 'cut.json': '{"events": [' });

  test('gives each patch the first step that fits, with its calls, counts and blocking runs', async () => {
    const directory = fixtureDirectory;
    const run = await runCli(directory, [
      'patches',
      ...flags,
      '--reporter',
      'terminal',
      '--reporter',
      'json=ledger.json',
    ]);
    const report = JSON.parse(fs.readFileSync(path.join(directory, 'ledger.json')));
    expect(summarizeSteps(report)).toEqual({
      aged: 'remove',
      aging: 'keep undeprecated-marker',
      dropped: 'restore undeprecated-marker',
      early: 'keep no-marker',
      gone: 'none',
      'live-only': 'keep not-reached',
      midway: 'keep no-marker',
      ready: 'deprecate',
      'step-2': 'keep computed',
      'two-places': 'keep not-reached',
      unreached: 'keep not-reached',
      'wrapped-one': 'deprecate',
    });
    expect(report.patches.find(({ id }) => id === 'ready')).toMatchObject({
      calls: [{ call: 'patched', source: { file: 'src/workflows.ts', line: 14 }, reached: true }],
      runs: { none: { open: 0, closed: 0 }, marker: { open: 1, closed: 1 }, deprecated: { open: 0, closed: 0 } },
      proved: 2,
    });
    expect(report).toMatchObject({ version: 1, exit: 1, basis: { histories: 15, sample: false } });
    expect(run.exitCode).toBe(1);
    expect(run.stdout).toMatchSnapshot();
  });

  test('a history that cannot be read blocks every step but restore', async () => {
    const { report, exitCode } = await runCliJson(fixtureDirectory, ['patches', 'histories', 'cut.json', ...flags]);
    expect(summarizeSteps(report)).toMatchObject({
      aged: 'keep not-read',
      gone: 'keep not-read',
      ready: 'keep not-read',
      dropped: 'restore undeprecated-marker',
    });
    expect(exitCode).toBe(2);
  });

  test('a run that does not replay blocks the gates that its type can reach, and a computed id blocks none', async () => {
    const changed = source
      .replace("if (patched('early')) await sleep(1);", "await signalled();\n  gate('one');")
      .replace("patched('unreached')", "patched('g' + Date.now()) || patched('d' + Date.now())");
    const { report } = await runCliJson(copyFixture({ 'src/workflows.ts': changed }), ['patches', ...flags]);
    expect(summarizeSteps(report)).toMatchObject({
      'wrapped-one': 'keep not-replayed not-reached',
      ready: 'deprecate',
      gone: 'keep computed',
      dropped: 'restore undeprecated-marker',
    });
  });

  test('a baseline without the patch, a declining build and a declining callback each block deprecate, and a baseline that calls patched blocks remove', async () => {
    const directory = copyFixture({
      'src/old.ts': source.replace("patched('ready')", 'false').replace("deprecatePatch('aged')", "patched('aged')"),
      'src/options.ts': "export default { patchActivationCallback: ({ patchId }) => patchId !== 'early' };",
      'replay-check.config.mjs': `export default ${JSON.stringify({
        workflows: 'src/workflows.ts',
        workerOptions: 'src/options.ts',
        baseline: 'main',
        builds: { rollback: { declinePatches: ['wrapped-one'] }, current: {}, main: { workflows: 'src/old.ts' } },
      })}`,
    });
    const { report, exitCode } = await runCliJson(directory, [
      'patches',
      ...toHistoryPaths('ready-open', 'wrapped', 'early-marked', 'aged'),
    ]);
    expect(summarizeSteps(report)).toMatchObject({
      ready: 'keep baseline-lacks',
      'wrapped-one': 'keep declined',
      early: 'keep declined-by-callback',
    });
    expect(report.patches[0]).toMatchObject({
      id: 'aged',
      next: 'keep',
      waitsFor: 'remove',
      blockers: [{ kind: 'baseline-calls-patched', builds: ['main'] }],
    });
    expect([report.basis.build, exitCode]).toEqual(['current', 0]);
  });

  test('a step that changes the replay is not advised, and a baseline that cannot be built exits 2', async () => {
    // Without its marker, the command that the interceptor counts on is gone.
    const counting = `${source}
      export const interceptors = () => ({ internals: [{ concludeActivation(input, next) {
        const [first, ...rest] = input.commands;
        return next({ commands: first?.startTimer && rest.length === 0 ? [] : input.commands });
      } }] });`;
    const directory = copyFixture({
      'src/workflows.ts': counting,
      'src/options.cjs': "module.exports = { interceptors: { workflowModules: [require.resolve('./workflows.ts')] } };",
    });
    writeFiles(directory, { 'old/README': '' });
    const ownArgs = ['patches', ...toHistoryPaths('aged'), ...flags, '--worker-options', 'src/options.cjs'];
    expect(summarizeSteps((await runCliJson(directory, ownArgs)).report).aged).toBe('keep proof-failed');
    const args = [
      'patches',
      ...toHistoryPaths('aged', 'wrapped'),
      ...flags,
      '--worker-options',
      'src/options.cjs',
      '--against',
      'old',
    ];
    const { report, exitCode } = await runCliJson(directory, args);
    expect(summarizeSteps(report)).toMatchObject({
      aged: 'keep baseline-unknown',
      'wrapped-one': 'keep baseline-unknown',
    });
    expect([exitCode, report.problems[0].code]).toEqual([2, 'build-file-missing']);
  });
});
