import { expect, test } from 'vitest';
import { describeUnclaimedFailures, getExplorationOutcome, getTestOutcome } from '../../../src/vitest/test-outcome.js';
import {
  createBuild,
  createCounterexample,
  createExplorationReport,
  createExploredWorkflow,
  createFailure,
  createReport,
  createResult,
} from '../report/report-builders.js';

test('every failure of the check fails a test or the suite', () => {
  const control = { history: 'a.json', step: 'reserve', status: 'pass' };
  const builds = [createBuild('current', { control })];
  const report = createReport([createResult('a.json'), createFailure('late.json')], { builds });
  expect(describeUnclaimedFailures(report, [{ history: 'a.json' }])).toMatch(/be trusted.*late.json has no test/s);
  expect(getTestOutcome(report, { history: 'deleted.json' }).outcome).toBe('fail');
  const pair = createReport([createResult('a.json', { index: 0 }), createFailure('a.json', { index: 1 })]);
  expect(getTestOutcome(pair, { history: 'a.json' }).outcome).toBe('fail');
});

test("another worker's history is skipped", () => {
  expect(getTestOutcome(createReport([]), { history: 'a.json' }, true).outcome).toBe('skip');
});

test('the exploration test fails on a break, and if exploration did not run', async () => {
  const broken = createExploredWorkflow('order', { counterexamples: [createCounterexample()] });
  expect(await getExplorationOutcome(createExplorationReport([broken]))).toEqual({
    outcome: 'fail',
    text: expect.stringContaining('order'),
  });
  expect((await getExplorationOutcome(createExplorationReport([createExploredWorkflow('order')]))).outcome).toBe(
    'pass',
  );
  expect((await getExplorationOutcome(createReport([]))).outcome).toBe('fail');
});
