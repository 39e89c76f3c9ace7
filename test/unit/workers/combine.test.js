import { describe, expect, test } from 'vitest';
import { combineWorkerReports } from '../../../src/core/check/combine-reports.js';
import { EMPTY_RUN_SET } from '../../../src/core/patches/history-basis.js';
import { combineCoverage, combineLedgers } from '../../../src/core/workers/combine-code-reports.js';
import { combineRehearsalReports } from '../../../src/core/workers/combine-recordings.js';
import { createBuild, createRehearsalReport, createReport, createResult } from '../report/report-builders.js';

const toOutcomes = (...outputs) => outputs.map((output, index) => ({ worker: ['orders', 'billing'][index], output }));
const basis = { build: 'current', histories: 1, sample: false };

describe('checks', () => {
  const combineReports = (reports, options) =>
    combineWorkerReports(toOutcomes(...reports), { durationMs: 1, ...options });
  const createWorkerReport = (build, overrides) =>
    createReport([createResult('a.json')], { builds: [createBuild('current', build)], ...overrides });

  test("one worker's failed build or self-test fails the whole", () => {
    const healthy = createWorkerReport({ control: { history: 'a.json', step: 'ship', status: 'nondeterministic' } });
    const broken = combineReports([
      healthy,
      createWorkerReport({ problem: { code: 'bundle-failed', message: 'No.' } }),
    ]);
    expect([broken.exit, broken.builds[0].problem.message]).toEqual([2, 'Worker billing: No.']);
    const control = { history: 'a.json', step: 'ship', status: 'pass' };
    const untrusted = combineReports([healthy, createWorkerReport({ control })]);
    expect([untrusted.exit, untrusted.problems.map(({ code }) => code)]).toEqual([2, ['control-passed']]);
  });

  test.each([
    [[0, 1], false, false],
    [[0, 0], false, true],
    [[0, 0], true, false],
  ])('an expectation that workers accept %j times, partial %s, is stale: %s', (counts, isPartial, stale) => {
    const reports = counts.map((accepted) =>
      createWorkerReport({}, { expectations: [{ reason: 'known', selected: accepted, accepted, stale: !accepted }] }),
    );
    expect(combineReports(reports, { isPartial })).toMatchObject({ exit: Number(stale), expectations: [{ stale }] });
  });

  test('workers that are all empty exit 2', () => {
    expect(combineReports([createReport([]), createReport([])]).problems).toMatchObject([{ code: 'no-histories' }]);
  });
});

test.each([
  [['deprecate'], ['deprecate'], 'deprecate'],
  [['deprecate'], ['keep', 'no-marker'], 'keep'],
  [['deprecate'], ['keep', 'not-reached'], 'deprecate'],
  [['keep', 'not-reached'], ['keep', 'not-reached'], 'keep'],
  [['remove'], ['restore', 'undeprecated-marker'], 'restore'],
  [['none'], ['remove'], 'remove'],
])('a patch that is %j in one worker and %j in another is %s', (first, second, expectedStep) => {
  const runCount = { open: 1, closed: 0 };
  const runs = { none: runCount, marker: runCount, deprecated: runCount };
  const ledgers = [first, second].map(([next, kind]) => ({
    basis,
    computed: [],
    problems: [],
    patches: [{ id: 'shared', next, calls: [], runs, blockers: kind ? [{ kind }] : [] }],
  }));
  expect(combineLedgers(toOutcomes(...ledgers), { problems: [] })).toMatchObject({
    exit: Number(expectedStep === 'restore'),
    patches: [{ id: 'shared', next: expectedStep, runs: { marker: { open: 2 } } }],
  });
});

test('a shared line is covered if either worker ran it, and the threshold applies to the whole', () => {
  const createCoverage = (...historyCounts) => ({
    ...{ basis, threshold: 60, exit: 1, workflowTypes: [], gates: [], notReplayed: EMPTY_RUN_SET, problems: [] },
    files: [{ file: 'shared.ts', lines: historyCounts.map((histories, index) => ({ line: index + 9, histories })) }],
  });
  expect(combineCoverage(toOutcomes(createCoverage(1, 0, 0), createCoverage(0, 2, 0)), { problems: [] })).toMatchObject(
    {
      exit: 0,
      lines: { covered: 2, total: 3 },
      files: [{ lines: [{ line: 9 }, { line: 10, histories: 2 }, { line: 11 }] }],
    },
  );
});

test('an upgrade breaks if it breaks for any worker', () => {
  const reports = ['works', 'breaks'].map((upgrade) => createRehearsalReport({ text: upgrade, upgrade }));
  const combined = combineRehearsalReports(toOutcomes(...reports));
  expect([combined.exit, combined.verdict.upgrade.status]).toEqual([1, 'breaks']);
  expect(combined.rehearsals).toEqual(reports.flatMap(({ rehearsals }) => rehearsals));
});
