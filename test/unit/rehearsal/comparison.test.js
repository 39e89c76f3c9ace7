import { expect, test } from 'vitest';
import { findCallCountMismatches } from '../../../src/core/rehearsal/activity-calls.js';
import { compareRunOutputs } from '../../../src/core/rehearsal/comparison.js';
import { findNewPatches } from '../../../src/core/rehearsal/new-patches.js';
import { computeShortenedDuration, isShortenedDuration } from '../../../src/core/steps/shortened-duration.js';
import { createPointLabels } from '../../../src/report/view-model/rehearsal-summary.js';

const createRun = (value, ...answers) => ({
  result: { type: 'completed', value },
  answers: answers.map((answer, index) => ({ step: index + 1, label: 'query q', type: 'completed', value: answer })),
});
const varyingIds = ['a', 'b'].map((id) => ({ id, n: 1 }));

test.each([
  ['the same everywhere', 1, [1], [1], 'both'],
  ["the old build's", 1, [1], [2], 'from'],
  ["the new build's", 2, [1], [2], 'to'],
  ['a mix', [1, 2], [[1, 1]], [[2, 2]], 'neither'],
  ['another, where both builds agree', 3, [1, 1], [1, 1], 'neither'],
  ['a field that varies', { id: 'c', n: 1 }, varyingIds, [2], 'from'],
  ['a wrong field beside one that varies', { id: 'c', n: 5 }, varyingIds, [2], 'neither'],
  ['a missing field', { id: 'c' }, varyingIds, [2], 'neither'],
  ['a word that varies', 'paid c', ['paid a', 'paid b'], ['paid d', 'paid e'], 'both'],
  ['a wrong word beside one that varies', 'lost c', ['paid a', 'paid b'], ['paid d', 'paid e'], 'neither'],
  ['another type, where the value varies', undefined, [1, 2], [3, 4], 'neither'],
])('a result that is %s', (_, value, from, to, matches) => {
  const createRuns = (values) => values.map((sample) => createRun(sample));
  const mismatches = matches === 'neither' ? [{ name: 'result', isFault: true }] : [];
  expect(compareRunOutputs(createRun(value), createRuns(from), createRuns(to))).toEqual({ matches, mismatches });
});

test("a query response may be the old build's or a mix, unless both builds agree on it or it is a new failure", () => {
  const references = [[createRun('old', 'old')], [createRun('new', 'new')]];
  const name = 'response to step 1 (query q)';
  expect(compareRunOutputs(createRun('new', 'old'), ...references)).toEqual({ matches: 'to', mismatches: [] });
  expect(compareRunOutputs(createRun('new', 'mix'), ...references).mismatches).toEqual([{ name, isFault: false }]);
  const failed = { ...createRun('new'), answers: [{ step: 1, label: 'query q', type: 'failed', message: 'No.' }] };
  expect(compareRunOutputs(failed, ...references).mismatches).toEqual([{ name, isFault: true }]);
  const agreeing = [createRun(1, 'same')];
  expect(compareRunOutputs(createRun(1, 'other'), agreeing, agreeing).mismatches).toEqual([{ name, isFault: true }]);
});

const UUIDS = ['1', '2', '3', '4'].map((digit) => `${digit.repeat(8)}-aaaa-4bbb-8ccc-dddddddddddd`);

test.each([
  ['the calls of either build', ['a', 'b'], [['a']], [['a', 'b']], []],
  ['a repeated call', ['a', 'a'], [['a']], [['b', 'a']], ['repeated']],
  ['a repeated call with a random id', UUIDS.slice(0, 2), [[UUIDS[2]]], [[UUIDS[3]]], ['repeated']],
  ['a call that one build repeats too', ['a', 'a'], [['a']], [['a', 'a']], []],
  ['a skipped call', ['a'], [['a', 'b']], [['b', 'a']], ['skipped']],
  ['a call that only one build makes', ['a'], [['a', 'b']], [['a', 'c']], []],
  ['a new input', ['c'], [['a']], [['b']], []],
  ['a count that varies on one build', ['a', 'a', 'a'], [['a'], ['a', 'a']], [['a']], []],
  ['a call that is cancelled in one run', [], [['cancelled']], [['cancelled']], []],
  ['a build with no finished run', ['a', 'a'], [['a']], [], []],
])('activity call counts: %s', (_, inputs, from, to, expectedKinds) => {
  const createCalls = (values) =>
    values.map((value) => ({ name: 'notify', args: [value], isSettled: value !== 'cancelled' }));
  expect(findCallCountMismatches(createCalls(inputs), [from.map(createCalls), to.map(createCalls)])).toEqual(
    expectedKinds.map((kind) => ({ name: 'notify', kind })),
  );
});

test('the new patches are those that are active on the new build and not on the old one', () => {
  const createBuild = ({ patched = [], deprecated = [], declinedInConfig = [], called = [], declinedInRun = [] }) => ({
    inCode: { patched, deprecated },
    declinedPatches: declinedInConfig,
    runs: [{ calledPatches: called, declinedPatches: declinedInRun }],
  });
  const from = createBuild({
    patched: ['old', 'off'],
    deprecated: ['aged'],
    declinedInConfig: ['off'],
    called: ['step-1'],
  });
  const to = createBuild({
    patched: ['old', 'off', 'aged', 'new', 'disabled'],
    called: ['step-1', 'step-2'],
    declinedInRun: ['disabled'],
  });
  expect(findNewPatches(from, to)).toEqual(['new', 'off', 'step-2']);
});

test('only a shortened duration is recognized as one', () => {
  expect([0, 53, 54, 1800].map(computeShortenedDuration)).toEqual([53, 53, 153, 1853]);
  expect([53, 253, 1853, 250, 1000, 1953].filter((ms) => isShortenedDuration(ms, 1853))).toEqual([53, 253, 1853]);
  expect(isShortenedDuration(53, undefined)).toBe(false);
});

test('a waiting point keeps its label in a direction that only some runs take', () => {
  const createSwitch = (direction, index) => ({
    scenario: 's',
    direction,
    builds: ['new'],
    point: { index, waitingFor: 'call' },
  });
  const switches = [createSwitch('rollback', 1), createSwitch('rollback', 2), createSwitch('roll-forward', 2)];
  expect(switches.map((report) => createPointLabels(switches).get(report))).toEqual(['call', 'call #2', 'call #2']);
});
