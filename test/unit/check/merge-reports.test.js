import { expect, test } from 'vitest';
import { mergeReports } from '../../../src/core/check/merge-reports.js';
import { isInShard } from '../../../src/core/shard.js';
import {
  createBuild,
  createChangedFile,
  createExploredWorkflow,
  createReport,
  createResult,
} from '../report/report-builders.js';

const HISTORY_NAMES = Array.from({ length: 20 }, (_, index) => `histories/${index}.json`);

function createShardReport(index) {
  const shard = { index, count: 3, scope: 'all', set: 'names', fingerprint: 'code' };
  const names = HISTORY_NAMES.filter((name) => isInShard(name, shard));
  const control = { history: names[0], step: 'reserve', status: 'nondeterministic' };
  return createReport(
    names.map((name) => createResult(name)),
    {
      shard,
      builds: [createBuild('current', { control, workflowTypes: ['order', 'quote'], packages: { ms: ['2.1.3'] } })],
      expectations: [{ reason: 'known', selected: 1, accepted: Number(index === 1), stale: false }],
    },
  );
}

/** Merges three shards, after `mutateReports` has changed them. */
function mergeMutated(mutateReports, options) {
  const reports = [1, 2, 3].map(createShardReport);
  mutateReports(reports);
  return mergeReports(
    reports.map((report, index) => ({ name: `${index + 1}.json`, report })),
    options,
  );
}

test('joins the results, and sums the matches of an expectation', () => {
  const report = mergeMutated(() => {});
  expect(report.results.map(({ history }) => history)).toEqual(HISTORY_NAMES.toSorted());
  expect(report).toMatchObject({ exit: 0, expectations: [{ selected: 3, accepted: 1, stale: false }] });
});

test.each([
  ['both shard 2 of 3', (reports) => reports.push(reports[1])],
  ['a whole check', (reports) => reports.push(createReport([]))],
  ['the number of shards', ([, second]) => Object.assign(second.shard, { count: 4 })],
  ['is not in shard 2', ([first, second]) => second.results.push(first.results[0])],
  ['the set of files', ([, second]) => Object.assign(second.shard, { set: 'other' })],
  ['their input', ([, second]) => Object.assign(second, { selection: { query: '' } })],
  ["the config's expectations", ([, second]) => second.expectations.pop()],
  ['their builds', ([, second]) => Object.assign(second.builds[0], { name: 'other' })],
  ['their workers', ([, second]) => Object.assign(second, { workers: [{ name: 'orders', builds: [] }] })],
  ['exploration', ([, second]) => Object.assign(second, { exploration: { seed: 1 } })],
  ['its sdk', ([, second]) => Object.assign(second.builds[0], { sdk: '1.0.0' })],
  ['their code', ([, second]) => Object.assign(second.shard, { fingerprint: 'other' })],
  ['its packages', ([, second]) => Object.assign(second.builds[0].packages, { ms: ['0.0.1'] })],
  ['its workflowTypes', ([, second]) => second.builds[0].workflowTypes.pop()],
])('refuses shards of different checks: %s', (message, mutateReports) => {
  expect(() => mergeMutated(mutateReports)).toThrow(message);
});

test.each([0, 1, 2])('keeps a control that passed, and a build that failed, in shard %i', (index) => {
  const controlPassed = mergeMutated((reports) => Object.assign(reports[index].builds[0].control, { status: 'pass' }));
  expect([controlPassed.exit, controlPassed.problems.map(({ code }) => code)]).toEqual([2, ['control-passed']]);
  const problem = { code: 'install-failed', message: 'No network.' };
  const buildFailed = mergeMutated((reports) => {
    Object.assign(reports[index].builds[0], { sdk: '', packages: {}, problem });
    reports[index].expectations = [];
  });
  expect([buildFailed.exit, buildFailed.builds[0].problem]).toEqual([2, problem]);
});

test('shards that are all empty exit 2, unless that is allowed', () => {
  const clearResults = (reports) => reports.map((report) => Object.assign(report, { results: [], expectations: [] }));
  expect([mergeMutated(clearResults).exit, mergeMutated(clearResults, { allowEmpty: true }).exit]).toEqual([2, 0]);
});

test("sums the shards' parts of a query whose relative time each resolved at a different moment", () => {
  const { selection } = mergeMutated((reports) => {
    for (const [index, report] of reports.entries()) {
      const query = `StartTime >= '2026-01-01T00:00:0${index}.000Z'`;
      report.selection = { query, matching: 60, checked: 17, pinned: 2, gone: index };
    }
  });
  expect(selection).toMatchObject({ matching: 60, checked: 51, pinned: 6, gone: 3 });
});

test.each([
  [true, [false, true, false], 0],
  [true, [false, false, false], 1],
  [false, [false, false, false], 0],
])('with strict %s and a changed line that shards executed %j, exploration exits %i', (strict, executedFlags, exit) => {
  const report = mergeMutated((reports) => {
    for (const [index, shardReport] of reports.entries()) {
      const lines = [{ line: 1, text: 'refund();', changed: true, executed: executedFlags[index] }];
      const changedFiles = [{ ...createChangedFile([]), lines }];
      const exploration = { seed: 1, workflows: [createExploredWorkflow(`type${index}`)], changedFiles, exit: 0 };
      Object.assign(shardReport, { results: [], exploration, shard: { ...shardReport.shard, strict } });
    }
  });
  expect(report.exploration.workflows).toHaveLength(3);
  expect(report.exit).toBe(exit);
});
