import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, getFixturePath, runCliJson, writeFiles } from '../../project.js';
import { getBaseName, readFiles, readManifest, replaceInFile, toScenarioFlags } from '../record/golden-files.js';
import { listBrokenPoints, listStatuses, runRehearsal } from './run-rehearsal.js';

const directory = createProject({ from: getFixturePath('orders') });

const rollbackBuild = "rollback: { workflows: 'gated/workflows.ts', declinePatches: ['fraud-check'] },";
replaceInFile(directory, 'replay-check.config.ts', 'builds: {', `builds: { ${rollbackBuild}`);
const keepFlags = ['upgrade::shipping', 'decline:*:shipping', 'new-run:approved'].flatMap((filter) => [
  '--keep',
  filter,
]);
const keptNames = [
  'histories/before-to-gated/approved.at-shipping',
  'histories/gated-to-rollback/approved.at-shipping',
  'histories/rollback/approved',
];

test('a gated change is safe, and is rolled back by declining', async () => {
  const { report, text } = await runRehearsal(directory, [
    '--from',
    'before',
    '--to',
    'gated',
    ...toScenarioFlags('approved'),
    ...keepFlags,
  ]);
  expect(listStatuses(report)).toEqual(['works', 'breaks', 'works', 'works']);
  expect(report).toMatchObject({ exit: 0, declining: { patches: ['fraud-check'], unreached: [] } });
  expect(text).toMatch(/The upgrade from before to gated is safe\..* roll back by declining.* experimental/);
  expect(text).toContain('patchActivationCallback: ({ patchId }) => !["fraud-check"].includes(patchId),');
  expect(report.kept.map(getBaseName)).toEqual(keptNames);

  const summarizeSwitches = (direction, start) =>
    report.rehearsals
      .filter((item) => item.scenario === 'approved' && item.direction === direction && item.builds[0] === start)
      .map(({ point, outcome, markers, failedTasks }) => [
        point.waitingFor,
        outcome,
        markers.length,
        failedTasks.length,
      ]);
  expect(summarizeSwitches('upgrade', 'before')).toEqual([
    ['activity reserve', 'finished', 1, 0],
    ['signal approve', 'finished', 1, 0],
    ['activity charge', 'finished', 0, 0],
    ['activity ship', 'finished', 0, 0],
  ]);
  const marked = ['activity checkFraud', 'activity charge', 'activity ship'];
  const early = ['activity reserve', 'signal approve'].map((point) => [point, 'finished', 0, 0]);
  expect(summarizeSwitches('rollback', 'gated')).toEqual([...early, ...marked.map((point) => [point, 'stuck', 1, 1])]);
  expect(summarizeSwitches('decline', 'gated')).toEqual([
    ...early,
    ...marked.map((point) => [point, 'finished', 1, 0]),
  ]);
  expect(summarizeSwitches('roll-forward', 'gated')).toEqual(marked.map((point) => [point, 'finished', 1, 1]));
  expect(report.runs.find(({ role, scenario }) => role === 'declining' && scenario === 'approved')).toMatchObject({
    markers: [],
    result: { type: 'completed', value: 'shipped book' },
    answers: [{ label: 'query status', value: 'waiting for approval' }],
  });

  const histories = [...report.runs, ...report.rehearsals].flatMap((item) => item.histories).sort();
  for (const { name } of report.replay.builds)
    expect(report.replay.results.filter(({ build }) => build === name).map(({ history }) => history)).toEqual(
      histories,
    );
});

test('the same change ungated is not safe, and the waiting points that break are named', async () => {
  const { report, text } = await runRehearsal(directory, ['--to', 'ungated', ...toScenarioFlags('approved')]);
  expect(listStatuses(report)).toEqual(['breaks', 'breaks', 'not-needed', 'works']);
  expect(listBrokenPoints(report, 'approved', 'upgrade')).toEqual(['activity charge', 'activity ship']);
  expect(text).toContain('is not safe: it breaks 2 waiting points of approved.');
  expect(text).toMatch(/ungated\/workflows.ts:\d+.*No rollback works/);
  expect(report.exit).toBe(1);
});

test('after a refactoring, given as a directory, a plain rollback works', async () => {
  const config = `export default {
    workflows: 'workflows.ts',
    workerOptions: '../worker-options.ts',
    realActivities: true,
    scenarios: { expired: { workflow: 'order', args: ['lamp', 40], shortenTimers: true } },
  };`;
  writeFiles(directory, { 'refactored/replay-check.config.ts': config });
  const args = ['--from', '../before', '--require-plain-rollback', '--strict'];
  const { report, text } = await runRehearsal(path.join(directory, 'refactored'), args);
  expect(listStatuses(report)).toEqual(['works', 'works', 'not-needed', 'not-needed']);
  expect(report.runs[0].points.map((it) => it.waitingFor)).toEqual([
    'activity reserve',
    'timer 1d',
    'activity release',
  ]);
  expect(text).toContain('A plain rollback works: deploy baseline again.');
  expect([report.kept, fs.existsSync(path.join(directory, 'refactored/histories'))]).toEqual([[], false]);
  expect(report.exit).toBe(0);
});

test('kept histories are named for their builds and are written once, and a plain rollback can be required', async () => {
  const files = readFiles(path.join(directory, 'histories'));
  expect(readManifest(directory, 'histories/gated-to-rollback').histories).toMatchObject([
    { switchedAt: 'shipping', builds: [{ name: 'gated' }, { name: 'rollback', declinePatches: ['fraud-check'] }] },
  ]);

  const args = ['--to', 'gated', ...toScenarioFlags('approved'), ...keepFlags, '--declining', 'rollback'];
  const { report, text } = await runRehearsal(directory, [...args, '--require-plain-rollback']);
  expect(text).toContain('is safe, but a plain rollback breaks runs.');
  expect([report.exit, listStatuses(report)]).toEqual([1, ['works', 'breaks', 'works', 'works']]);
  expect(report.kept.map(getBaseName)).toEqual(keptNames);
  expect(readFiles(path.join(directory, 'histories'))).toEqual(files);

  const checked = await runCliJson(directory, ['--build', 'before', '--no-against']);
  expect(checked.report.results.map(({ status }) => status)).toEqual(['pass', 'nondeterministic', 'pass']);
});
