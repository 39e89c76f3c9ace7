import { describe, expect, test } from 'vitest';
import { findContinuationFaults } from '../../../src/core/continuation/continuation-faults.js';
import { createFaultFinding } from '../../../src/core/continuation/fault-findings.js';

const createHandlers = ({ signal = [], update = [], query = [] } = {}) =>
  Object.fromEntries(
    Object.entries({ signal, update, query }).map(([kind, names]) => [kind, new Map(names.map((name) => [name, 0]))]),
  );
const createCall = (name, input = [], overrides = {}) => ({
  kind: 'activity',
  name,
  input: JSON.stringify(input),
  eventCount: 1,
  ...overrides,
});
const createRun = (overrides) => ({
  events: [{ key: 'signal:approve#1', subject: 'signal', name: 'approve' }],
  prefixEventCount: 0,
  closing: 'complete',
  calls: [],
  handlerFailures: [],
  handlers: createHandlers(),
  answers: new Map(),
  laterSignals: [],
  skippedPatchIds: [],
  ...overrides,
});
const createRuns = (upgraded, baseline, fresh = baseline) => ({
  upgraded: createRun(upgraded),
  baseline: createRun(baseline),
  fresh: createRun(fresh),
});

const STUCK = { closing: undefined, failure: { type: 'TypeError', message: 'Cannot read secret-4711' } };
const OPEN = { closing: undefined };
const CANCELLED = { closing: 'cancelled', events: [{ key: 'cancel#1', subject: 'cancel', name: '' }] };
const createThrown = (kind, type) => ({
  handlerFailures: [{ kind, name: 'total', type, message: 'secret-4711', eventCount: 1 }],
});
const withCalls = (...calls) => ({ calls });
const MISMATCH = withCalls(
  createCall('charge', [null], { mismatch: { path: 'amount', expected: 'number', actual: 'null' } }),
);
const SHIP = createCall('ship', ['a']);
const APPROVE = { handlers: createHandlers({ signal: ['approve'] }) };
const withAnswer = (answer) => ({ answers: new Map([['total', JSON.stringify([answer])]]) });

/** Each row has the upgraded run, the run on the baseline alone, and, if it differs, the run on the new build alone. */
const FAULT_CASES = [
  ['task-fails', 'continuation-fails', STUCK, {}],
  ['handler-throws', 'continuation-fails', createThrown('query', 'Error'), {}],
  ['handler-throws', 'continuation-fails', createThrown('update', 'TypeError'), {}],
  ['workflow-fails', 'continuation-fails', { closing: 'fail' }, {}],
  ['never-finishes', 'never-finishes', OPEN, {}],
  ['input-mismatch', 'step-input-invalid', MISMATCH, withCalls(createCall('charge', [5]))],
  [
    'input-missing',
    'step-input-invalid',
    withCalls(createCall('ship', [{}])),
    withCalls(createCall('ship', [{ id: 'a' }])),
  ],
  ['input-missing', 'step-input-invalid', withCalls(createCall('ship', ['to undefined'])), withCalls(SHIP)],
  ['call-repeated', 'call-repeated', withCalls(SHIP, { ...SHIP }), withCalls(SHIP)],
  ['call-skipped', 'call-skipped', {}, withCalls(SHIP)],
  ['handler-missing', 'handler-missing', {}, APPROVE, {}],
  ['answer-changed', 'query-changed', withAnswer('secret-4711'), withAnswer(1)],
].map(([type, kind, ...runs]) => [type, kind, createRuns(...runs)]);

test.each(FAULT_CASES)('the fault %s is the finding %s, and shows no hidden value', (type, kind, runs) => {
  const faults = findContinuationFaults(runs);
  expect(faults.map((fault) => fault.type)).toEqual([type]);
  const codeNames = new Set(['approve', 'charge', 'ship', 'total']);
  const finding = createFaultFinding(faults[0], runs, { codeNames, lastLocation: {}, workflowLocation: {} });
  expect(finding.kind).toBe(kind);
  expect(JSON.stringify(finding)).not.toContain('4711');
});

test.each([
  ['a task that fails on the baseline too', STUCK, STUCK, {}],
  ['a task that fails in a new run too', STUCK, {}, STUCK],
  ['an update that its validator rejects on purpose', createThrown('update', 'Error'), {}],
  ['a run that stays open on the baseline too', OPEN, OPEN, {}],
  ['an open run whose references closed only by cancellation', OPEN, CANCELLED],
  ['an input that does not fit in a new run either', MISMATCH, withCalls(createCall('charge', [5])), MISMATCH],
  ['another input that lacks nothing', withCalls(createCall('ship', ['b'])), withCalls(SHIP)],
  [
    'a call that the new build makes twice by design',
    withCalls(SHIP, { ...SHIP }),
    withCalls(SHIP),
    withCalls(SHIP, SHIP),
  ],
  ['a call that the new build has removed', {}, withCalls(SHIP), {}],
  ['a signal whose handler is set later', { laterSignals: ['approve'] }, APPROVE],
  ['a signal that a default handler takes', { handlers: createHandlers({ signal: ['*'] }) }, APPROVE],
  ['a run past the limits of the simulator', { ...OPEN, isInconclusive: true }, {}],
])('%s is no fault', (_, ...runs) => {
  expect(findContinuationFaults(createRuns(...runs))).toEqual([]);
});

describe('a finding', () => {
  const createMessage = (upgraded, codeNames) => {
    const runs = createRuns({ ...STUCK, ...upgraded }, {});
    return createFaultFinding(findContinuationFaults(runs)[0], runs, {
      codeNames,
      lastLocation: {},
      workflowLocation: {},
    }).message;
  };

  test('says what happens next, and names the recorded value and the skipped patch', () => {
    const outdatedValues = [
      { role: 'result', name: 'customer', path: 'contact', expected: 'string', actual: 'undefined' },
    ];
    expect(createMessage({ outdatedValues, skippedPatchIds: ['audit'] })).toMatch(
      /^After signal approve: .*TypeError: Cannot read.*result of customer has undefined at contact.*patch "audit"/,
    );
  });

  test('hides a name that is not in the code', () => {
    const events = [{ key: 'signal:user-ann#1', subject: 'signal', name: 'user-ann' }];
    expect(createMessage({ events }, new Set())).not.toContain('user-ann');
  });
});
