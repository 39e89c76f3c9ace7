import { expect, test } from 'vitest';
import { diagnoseReplay } from '../../../src/core/findings/diagnose.js';
import { Redactor } from '../../../src/core/privacy/redaction.js';
import {
  createActivity,
  createChild,
  createContext,
  createStep,
  createTimer,
  encodePayload,
} from '../findings/contexts.js';

const CODE = `
  /** Written by alice. */
  // Reviewed by bob.
  const { charge } = proxyActivities({ taskQueue: 'orders-v2', startToCloseTimeout: '5 minutes' });
  await sleep(3 * 3_600_000);
  await charge({ balances, byId, unitPrice, line1, com, failure, id, user }, 42);
  throw new Error('no such user');`;
const PAYLOADS = [{ ssn: '987-65-4321', name: 'Alice Smith', diagnosis: 'Failure', age: 42, visits: { carol: 1 } }];
const redactor = new Redactor(PAYLOADS, CODE);

test.each([
  ['redactName', 'charge', 'charge'],
  ['redactName', 'orders-v2', 'orders-v2'],
  ['redactName', 'id-987654321', 'id-‹hidden›'],
  ['redactName', 'user-htimsecila', 'user-‹hidden›'],
  ['redactName', 'user-failure', 'user-‹hidden›'],
  ['redactName', 'id-4-3', 'id-‹hidden›'],
  ['redactKey', 'unitPrice', 'unitPrice'],
  ['redactKey', 'alice', '‹hidden›'],
  ['redactKey', 'bob', '‹hidden›'],
  ['redactKey', 'user.com', '‹hidden›'],
  ['redactRecordedName', 'refundOrder2', 'refundOrder2'],
  ['redactRecordedName', 'notifyAliceSmith', '‹hidden›'],
  ['redactRecordedName', 'approve-carol', 'approve-‹hidden›'],
  ['redactRecordedName', 'approve-smi', 'approve-‹hidden›'],
  ['redactRecordedName', 'approve-1234', 'approve-‹hidden›'],
  ['redactErrorText', 'no such user ALICE (987654321)', 'no such user ‹hidden›)'],
  [
    'redactErrorText',
    "Cannot read properties of undefined (reading 'byId')",
    "Cannot read properties of undefined (reading 'byId')",
  ],
  [
    'redactSdkMessage',
    "[TMPRL1100] Nondeterminism error: Activity id of scheduled event 'charge' does not match activity id of activity command 'id-o'brien'",
    "[TMPRL1100] Nondeterminism error: Activity id of scheduled event 'charge' does not match activity id of activity command 'id-‹hidden›'",
  ],
  [
    'redactSdkMessage',
    'Timer machine does not handle this event: event 11 (ActivityTaskScheduled) for change 4321',
    'Timer machine does not handle this event: event 11 (ActivityTaskScheduled) for change ‹hidden›',
  ],
])('%s(%j)', (method, text, expected) => {
  expect(redactor[method](text)).toBe(expected);
});

test.each([
  [300_000, true],
  [10_800_000, true],
  [0, true],
  [42, false],
  [42_000, false],
])('isCodeNumber(%d)', (value, expected) => {
  expect(redactor.isCodeNumber(value)).toBe(expected);
});

test('a path shows only the keys that are in the code', () => {
  const createInput = (value) => ({
    balances: { 'alice@x.com': value, carol: value },
    byId: { 'u-4711': [{ unitPrice: value }] },
    line1: value,
  });
  const [recorded, replayed] = [1, 2].map((value) => [createActivity('charge', createInput(value))]);
  expect(diagnoseReplay(createContext('accepted', recorded, replayed, { redactor }))[0].differences).toEqual([
    { path: 'input[0].balances.‹hidden›' },
    { path: 'input[0].balances.‹hidden›' },
    { path: 'input[0].byId.‹hidden›[0].unitPrice' },
    { path: 'input[0].line1' },
  ]);
});

const DERIVED = 'htimsecila';
const charge = createActivity('charge', 1);
const withOptions = (options) => ({ ...charge, options });
const createMemo = (key) => createStep('memo', key, { payloads: { [`memo.${key}`]: [encodePayload(1)] } });

test.each([
  ['an activity type', 'rejected', [charge], [createActivity(DERIVED, 1)]],
  ['an activity id', 'rejected', [charge], [{ ...charge, id: DERIVED }]],
  ['a child id', 'rejected', [createChild('pack', 'a')], [createChild('pack', DERIVED)]],
  ['a signal name', 'rejected', [charge], [createStep('signal', DERIVED)]],
  ['a new memo key', 'rejected', [charge], [createMemo(DERIVED)]],
  ['a recorded memo key', 'accepted', [createMemo(DERIVED)], [createMemo('user')]],
  ['a timer duration', 'rejected', [charge], [createTimer(777)]],
  ['a task queue', 'accepted', [withOptions({ taskQueue: 'a' })], [withOptions({ taskQueue: DERIVED })]],
  [
    'a fairness key',
    'accepted',
    [withOptions({ 'priority.fairnessKey': DERIVED })],
    [withOptions({ 'priority.fairnessKey': 'a' })],
  ],
  ['a timeout', 'accepted', [withOptions({ heartbeatTimeout: 0 })], [withOptions({ heartbeatTimeout: 777 })]],
  ['a handler name', 'accepted', [], [], { unhandledSignals: ['go'], handlers: { signals: [DERIVED] } }],
])('%s that is derived from a payload is in no finding', (_, verdict, recorded, replayed, trace) => {
  const report = (fields) =>
    JSON.stringify(diagnoseReplay(createContext(verdict, recorded, replayed, { trace, ...fields })));
  expect(report({})).toMatch(/htimsecila|777/);
  expect(report({ redactor })).not.toMatch(/htimsecila|777/);
});

test('options from the code keep their values', () => {
  const [recorded, replayed] = [0, 300_000].map((heartbeatTimeout) => [withOptions({ heartbeatTimeout })]);
  expect(diagnoseReplay(createContext('accepted', recorded, replayed, { redactor }))[0].differences).toEqual([
    { path: 'options.heartbeatTimeout', recorded: 'none', replayed: '5m' },
  ]);
});
