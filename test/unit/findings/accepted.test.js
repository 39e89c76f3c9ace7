import { describe, expect, test } from 'vitest';
import { compareWithBaseline } from '../../../src/core/findings/baseline-comparison.js';
import { diagnoseReplay } from '../../../src/core/findings/diagnose.js';
import { normalizeActivityOptions } from '../../../src/core/steps/step-options.js';
import { COMPLETE, createActivity, createContext, createStep, createTimer, encodePayload } from './contexts.js';

const notify = (input, ...lines) => createActivity('notify', input, ...lines);
const ship = createActivity('ship', 1, 9);
const diagnose = (recorded, replayed, fields) => diagnoseReplay(createContext('accepted', recorded, replayed, fields));
const listKinds = (findings) => findings.map(({ kind }) => kind);
const createResult = (value) => createStep('complete', '', { payloads: { result: [encodePayload(value)] } });

test.each([
  ['equal steps', [notify('a'), COMPLETE], [notify('a'), COMPLETE], []],
  ['a step of an unfinished task', [notify('a')], [notify('a'), { ...ship, live: true }], []],
  ['a different input', [notify('a')], [notify('b')], ['input-changed']],
  ['a counter that starts at 1', [notify(0), notify(1)], [notify(1), notify(2)], ['input-changed']],
  ['a different duration', [createTimer(1000)], [createTimer(2000)], ['options-changed']],
  ['a different result', [createResult(1)], [createResult(2)], ['result-changed']],
  ['swapped calls', [notify('a'), notify('b')], [notify('b'), notify('a')], ['calls-swapped']],
  ['a step before a wait', [notify('a')], [notify('a'), ship], ['step-unrecorded']],
  ['a return before a wait', [notify('a')], [notify('a'), COMPLETE], ['step-unrecorded']],
  ['a step in an earlier task', [ship], [{ ...ship, task: 3 }], ['step-too-early']],
  ['a different name', [ship], [notify(1)], ['rename-unnoticed']],
  ['a different timer id', [createTimer(1)], [{ ...createTimer(1), id: '2' }], ['rename-unnoticed']],
])('%s', (_, recorded, replayed, kinds) => {
  expect(listKinds(diagnose(recorded, replayed))).toEqual(kinds);
});

test.each([
  ['a waiting run', [notify('a')], [notify('x', 4), notify('a', 5)], 'calls-swapped'],
  ['a waiting run, with numbers', [notify(1)], [notify(0, 4), notify(1, 5)], 'step-unrecorded'],
  ['a pending call', [notify('a'), notify('b')], [notify('x', 4), notify('a', 5)], 'calls-swapped'],
  ['a loop of equal calls', [notify(1), notify(1)], [notify(1, 4), notify(1, 5), notify(1, 5)], 'step-unrecorded'],
])('an inserted call is blamed in %s', (_, recorded, replayed, kind) => {
  const findings = diagnose(recorded, replayed);
  expect(findings[0].kind).toBe(kind);
  expect(new Set(findings.map(({ source }) => source.line))).toEqual(new Set([4]));
});

test.each([
  [[1, 2, 3], [1, 2, 3], []],
  [[1, 2, 3], undefined, []],
  [[1, 5, 4], [1, 2, 3], [expect.stringMatching(/\(9\.0\.0\) recorded core flags 4, 5,/)]],
])('the core flags %j on an SDK that knows %j', (flags, knownFlags, messages) => {
  const findings = diagnose([], [], {
    history: {
      events: [{}, {}, {}, { workflowTaskCompletedEventAttributes: { sdkMetadata: { sdkVersion: '9.0.0' } } }],
    },
    recording: { coreFlags: new Map(flags.map((flag) => [flag, 3])) },
    knownCoreFlags: knownFlags && new Set(knownFlags),
  });
  expect(findings.map(({ message }) => message)).toEqual(messages);
});

describe("a namespace's default retry policy", () => {
  const call = (retryPolicy) =>
    createStep('activity', 'ship', { options: normalizeActivityOptions({ retryPolicy }, 'orders', 0), retryPolicy });
  const CUSTOM = { initialInterval: { seconds: 5 }, maximumInterval: { seconds: 50 }, maximumAttempts: 7 };

  test.each([
    ['every unset call recorded it', [CUSTOM, CUSTOM], [undefined, undefined], {}, ['retry-policy-unset']],
    [
      'the namespace is known to be standard',
      [CUSTOM],
      [undefined],
      { hasStandardRetryDefaults: true },
      ['options-changed'],
    ],
    ['another call recorded the standard', [{}, CUSTOM], [undefined, undefined], {}, ['options-changed']],
    ['the build sets the field', [{ maximumAttempts: 7 }], [{ maximumAttempts: 3 }], {}, ['options-changed']],
    [
      'one call recorded another value',
      [{ maximumAttempts: 7 }, { maximumAttempts: 3 }, { maximumAttempts: 7 }],
      [undefined, undefined, undefined],
      {},
      ['options-changed', 'retry-policy-unset'],
    ],
  ])('%s', (_, recorded, replayed, tolerance, kinds) => {
    expect(listKinds(diagnose(recorded.map(call), replayed.map(call), { tolerance }))).toEqual(kinds);
  });

  test.each([
    [undefined, []],
    [{ maximumAttempts: 7 }, [{ kind: 'options-changed', differences: [{ path: 'options.retry.maximumAttempts' }] }]],
  ])('a baseline with the policy %j decides', (baselinePolicy, expected) => {
    const baseline = { name: 'main', findings: diagnose([call(CUSTOM)], [call(baselinePolicy)]) };
    expect(compareWithBaseline(diagnose([call(CUSTOM)], [call(undefined)]), baseline)).toMatchObject(expected);
  });
});
