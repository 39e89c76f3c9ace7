import { expect, test } from 'vitest';
import { ExpectationMatcher } from '../../../src/core/check/expectations.js';
import { createBuild, createCounterexample, createExploredWorkflow, createReport } from '../report/report-builders.js';

const status = 'nondeterministic';
const markerExpectation = { marker: 'removed', status, reason: 'these runs are drained first' };
const result = {
  history: 'histories/old/a [1].json',
  build: 'main',
  status,
  exit: 1,
  markers: [{ id: 'removed', deprecated: false }],
  findings: [{ kind: 'gate-removed', patchId: 'removed' }],
};

test.each([
  [true, markerExpectation, result],
  [true, { history: 'histories/old', status }, result],
  [true, { history: './histories/**/*.json', build: ['main', 'other'], status }, result],
  [true, { history: 'histories/old/a [1].json', status }, result],
  [false, markerExpectation, { ...result, findings: [{ kind: 'step-added' }] }],
  [false, markerExpectation, { ...result, findings: [{ kind: 'gate-removed', patchId: 'another' }] }],
  [false, markerExpectation, { ...result, status: 'failed', findings: [{ kind: 'task-failed' }] }],
  [false, { ...markerExpectation, build: 'other' }, result],
  [false, { history: 'histories/new/*', status }, result],
  [false, { finding: 'step-added', status }, result],
  [false, { break: 'order-1a2b' }, result],
])('accepts the result: %s, with %j', (isAccepted, expectation, actualResult) => {
  const matcher = new ExpectationMatcher([{ reason: 'known', ...expectation }]);
  expect(matcher.apply(actualResult).exit).toBe(isAccepted ? 0 : 1);
});

test('a subset of the histories disproves only an expectation that applies to each of them', () => {
  const matcher = new ExpectationMatcher([
    markerExpectation,
    { history: 'histories/**', status, reason: 'some' },
    { history: 'elsewhere', status, reason: 'unseen' },
  ]);
  matcher.apply({ ...result, status: 'pass', findings: [] });
  const listStaleFlags = (scope) => matcher.createReports(['main'], scope).map(({ stale }) => stale);
  expect(listStaleFlags('all')).toEqual([true, true, true]);
  expect(listStaleFlags('part')).toEqual([true, false, false]);
});

test.each([
  [true, {}, {}],
  [undefined, { limitedBy: 'time' }, {}],
  [undefined, {}, { shard: { index: 1, count: 2 } }],
  [undefined, {}, { builds: [createBuild('current')] }],
])('an accepted break that is not found is removable: %s, with %j %j', (removable, explorationFields, reportFields) => {
  const matcher = new ExpectationMatcher(['found', 'gone'].map((id) => ({ break: id, reason: 'known' })));
  const workflows = [createExploredWorkflow('order', { counterexamples: [createCounterexample({ id: 'found' })] })];
  const exploration = { workflows, exit: 0, ...explorationFields };
  const builds = [createBuild('current'), createBuild('main', { role: 'baseline' })];
  const report = createReport([], {
    builds,
    exploration,
    expectations: matcher.createBreakReports(exploration),
    ...reportFields,
  });
  expect(report.exit).toBe(0);
  expect(report.expectations).toEqual([
    { reason: 'known', break: 'found', selected: 1, accepted: 1, stale: false },
    { reason: 'known', break: 'gone', selected: 0, accepted: 0, stale: false, removable },
  ]);
});
