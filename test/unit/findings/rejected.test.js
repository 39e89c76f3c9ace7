import { describe, expect, test } from 'vitest';
import { diagnoseReplay } from '../../../src/core/findings/diagnose.js';
import {
  COMPLETE,
  createActivity,
  createChild,
  createContext,
  createPatch,
  createStep,
  createTimer,
  encodePayload,
} from './contexts.js';

const UUIDS = ['1', '2', '3'].map((digit) => `${digit.repeat(8)}-aaaa-4bbb-8ccc-dddddddddddd`);
const notify = (input, ...lines) => createActivity('notify', input, ...lines);
const [reserve, charge, ship] = ['reserve', 'charge', 'ship'].map((name, index) => createActivity(name, 1, 21 + index));
const repeat = (count, createElement) => Array.from({ length: count }, (_, index) => createElement(index));
const diagnose = (recorded, replayed, fields) =>
  diagnoseReplay(createContext('rejected', recorded, replayed, fields))[0];
const createPatchCall = (id, taken) => ({ id, taken, task: 8, stack: [{ line: 7, column: 0 }] });

test.each([
  ['a timer before a recorded step', [reserve, charge], [reserve, createTimer(1000, 5)], {}, 'step-added', 5],
  ['a step after the last one', [reserve, COMPLETE], [reserve, ship], {}, 'step-added', 23],
  ['a new step, by lookahead', [charge, ship], [reserve], { lookahead: [reserve, charge] }, 'step-added', 21],
  ['a new name, by lookahead', [charge, ship], [reserve], { lookahead: [reserve, ship] }, 'step-renamed', 21],
  ['a new loop', [ship, COMPLETE], [reserve], { lookahead: [reserve, reserve] }, 'step-added', 21],
  ['a longer loop', [reserve, ship], [reserve, reserve], { lookahead: [reserve, reserve] }, 'step-added', 21],
  ['a new name in a loop', [ship, ship], [reserve], { lookahead: [reserve, reserve] }, 'step-renamed', 21],
  ['a removed loop', [...repeat(50, () => [reserve, createTimer(1)]).flat(), ship], [ship], {}, 'step-removed', 23],
  ['a new order', [reserve, charge, ship], [charge, reserve], {}, 'steps-reordered', 22],
  ['a skipped step', [reserve, charge, ship], [reserve, ship], {}, 'step-removed', 23],
  ['a new wait', [reserve, charge], [reserve], {}, 'step-removed', 21],
  ['an early return', [reserve, charge], [reserve, COMPLETE], {}, 'ends-early', 21],
  ['a wait in place of the end', [reserve, COMPLETE], [reserve], {}, 'ends-differently', 21],
  ['a local activity', [reserve], [{ ...reserve, kind: 'local-activity' }], {}, 'step-made-local', 21],
  ['a new child id', [createChild('pack', 'a')], [createChild('pack', 'b', 5)], {}, 'step-id-changed', 5],
  ['a new sequence number', [reserve], [{ ...reserve, id: '2' }], {}, 'step-id-changed', 21],
  ['a new random id', [createChild('pack', UUIDS[0])], [createChild('pack', UUIDS[1], 5)], {}, 'random-shifted', 5],
  ['a removed patch', [createPatch('p'), ship], [ship], {}, 'gate-removed', 23],
  [
    'a renamed patch',
    [createPatch('p'), ship],
    [charge],
    { trace: { patchCalls: [createPatchCall('q', false)] } },
    'gate-renamed',
    7,
  ],
  [
    'a moved patch',
    [reserve, createPatch('p')],
    [reserve, ship],
    { trace: { patchCalls: [createPatchCall('p', false)] } },
    'gate-moved',
    7,
  ],
  [
    'an update with no handler',
    [createStep('update-accepted', 'add', { id: 'u' })],
    [],
    { trace: { activations: [{ commands: [{ updateResponse: { protocolInstanceId: 'u', rejected: {} } }] }] } },
    'update-renamed',
    1,
  ],
])('%s', (_, recorded, replayed, fields, kind, line) => {
  const finding = diagnose(recorded, replayed, fields);
  expect(finding).toMatchObject({ kind, source: { line } });
  // The only code in the advice is the command that generates a verified edit.
  expect(finding.fix.split('  ').slice(1)).toEqual(['replay-check fix --against git:REF']);
});

test('a rejection that no rule explains keeps the SDK message, and advises no patch', () => {
  const finding = diagnose([reserve], [reserve, ship]);
  expect(finding).toMatchObject({ kind: 'nondeterminism', sdkMessage: '[TMPRL1100] Nondeterminism error' });
  expect(finding.timeline.at(-1)).toEqual({ replayed: 'activity ship', marked: true });
  expect(finding.fix).not.toMatch(/patch|replay-check fix/);
});

describe('a call inserted or removed among calls of the same activity', () => {
  const withFreshId = (index, to, line) => notify({ to, id: UUIDS[index] }, line);

  test.each([
    ['before one call', [notify('customer'), ship], [notify('warehouse', 4), notify('customer', 5)], 4, 10],
    ['before the last call', [notify('customer'), COMPLETE], [notify('warehouse', 4), notify('customer', 5)], 4, 10],
    ['before a patch', [notify('a'), createPatch('p')], [notify('x', 4), notify('a', 5)], 4, 10],
    [
      'in the middle of a long sequence',
      [...repeat(3000, (index) => notify(index)), ship],
      repeat(3000, (index) => notify(index, 5)).toSpliced(1500, 0, notify('new', 4)),
      4,
      15_010,
    ],
    [
      'twenty times, before a long sequence',
      [...repeat(50, (index) => notify(index)), ship],
      [...repeat(20, (index) => notify(`new ${index}`, 4)), ...repeat(31, (index) => notify(index, 5))],
      4,
      10,
    ],
    ['with a timer', [notify('a'), createTimer(5), ship], [notify('x', 4), createTimer(5, 5), notify('a', 6)], 4, 10],
    ['in a batch', [notify('a'), ship], [notify('x', 4), notify('y', 5), notify('a', 6), ship], 4, 10],
    [
      'with a fresh id in each input',
      [withFreshId(0, 'a'), ship],
      [withFreshId(0, 'x', 4), withFreshId(1, 'a', 5)],
      4,
      10,
    ],
    ['with UUIDs as data', [notify(UUIDS[0]), ship], [notify(UUIDS[1], 4), notify(UUIDS[0], 5)], 4, 10],
    [
      'after an unrelated change of input',
      [notify('a'), notify('b'), ship],
      [notify('A', 3), notify('x', 4), notify('b', 5)],
      4,
      20,
    ],
    ['through a helper function', [notify('a'), ship], [notify('x', 30, 4), notify('a', 30, 5)], 4, 10],
    ['as a timer', [createTimer(60_000), ship], [createTimer(1000, 4), createTimer(60_000, 5)], 4, 10],
    [
      'with equal input, before a loop',
      [...repeat(40, () => notify('a')), ship],
      [notify('a', 4), ...repeat(40, () => notify('a', 5))],
      4,
      410,
    ],
    ['after the old call', [notify('a'), ship], [notify('a', 4), notify('x', 5)], 5, 20],
  ])('inserted %s', (_, recorded, replayed, line, eventId) => {
    expect(diagnose(recorded, replayed)).toMatchObject({ kind: 'step-added', source: { line }, eventId });
  });

  test('the timeline has a gap for the inserted call', () => {
    expect(diagnose([notify('a'), ship], [notify('x'), notify('a')]).timeline).toEqual([
      { replayed: 'activity notify', marked: true },
      { eventId: 10, recorded: 'activity notify', replayed: 'activity notify' },
      { eventId: 20, recorded: 'activity ship' },
    ]);
  });

  test('two identical calls are both named', () => {
    const { message } = diagnose([notify('a'), ship], [notify('a', 4), notify('a', 5)]);
    expect(message).toContain('workflows.ts:4 and workflows.ts:5 have the same input');
  });

  test.each([
    ['before another step', [notify('x'), notify('a'), ship], [notify('a', 5), ship]],
    ['before the end', [notify('x'), notify('a'), COMPLETE], [notify('a', 5), COMPLETE]],
    ['before a wait', [notify('x'), notify('a')], [notify('a', 5)]],
  ])('removed %s', (_, recorded, replayed) => {
    expect(diagnose(recorded, replayed)).toMatchObject({ kind: 'step-removed', eventId: 10, source: { line: 5 } });
  });

  test('swapped calls do not take the blame for a later step', () => {
    const finding = diagnose([notify('a'), notify('b'), ship], [notify('b', 4), notify('a', 5), createTimer(1, 6)]);
    expect(finding).toMatchObject({ kind: 'step-added', eventId: 30, source: { line: 6 } });
  });
});

test('an added continueAsNew is located at its call', () => {
  const trace = { continueAsNewStackTrace: 'ContinueAsNew\n    at order (workflows.ts:12:7)' };
  const finding = diagnose([reserve, charge], [reserve, createStep('continue-as-new', 'order')], { trace });
  expect(finding).toMatchObject({ kind: 'ends-early', source: { line: 12 } });
  expect(finding.fix).toContain('continueAsNew');
});

describe('the cause of a different id or name', () => {
  const diagnoseIds = (recordedId, replayedId, fields) =>
    diagnose([createChild('pack', recordedId)], [createChild('pack', replayedId)], fields);

  test('a shifted random sequence names every consumer of random values', () => {
    expect(diagnoseIds(UUIDS[0], UUIDS[1]).message).toMatch(/interceptors.*query handlers.*validators/);
  });

  test('a UUID from a payload is not a random value', () => {
    const activations = [{ jobs: [{ initializeWorkflow: { arguments: [encodePayload(UUIDS)] } }] }];
    expect(diagnoseIds(UUIDS[0], UUIDS[1], { trace: { activations } }).kind).toBe('step-id-changed');
  });

  test('a reset changes an id that contains the run id', () => {
    const tolerance = { runIds: { former: [UUIDS[0]], current: UUIDS[1] } };
    const finding = diagnoseIds(`pack-${UUIDS[0]}`, `pack-${UUIDS[1]}`, { tolerance });
    expect(finding).toMatchObject({ kind: 'step-id-changed', message: expect.stringContaining('a reset') });
    expect(finding.fix).not.toMatch(/patch|replay-check fix/);
  });

  test.each([
    ['n', { pack: 'n' }, 'A minifier'],
    ['n', {}, 'A minifier'],
    ['packV2', { pack: 'packV2' }, 'exported under a different name'],
    ['packV2', { pack: 'pack', packV2: 'packV2' }, 'calls packV2 instead'],
    ['go', { go: 'go' }, 'calls go instead'],
  ])('the child type %s with the exports %j', (name, exports, message) => {
    const workflowFunctionNames = new Map(Object.entries(exports));
    const finding = diagnose([createChild('pack', 'a')], [createChild(name, 'a')], { workflowFunctionNames });
    expect(finding).toMatchObject({ kind: 'step-renamed', message: expect.stringContaining(message) });
    expect(finding.fix.includes('patched')).toBe(message.endsWith('instead'));
  });

  test('a call site that has the old name points to an interceptor', () => {
    const source = { file: 'workflows.ts', line: 3, excerpt: { start: 3, lines: ['await activities.charge(1);'] } };
    const locator = { locateStack: () => ({ source }) };
    expect(diagnose([charge], [reserve], { locator }).message).toContain('outbound interceptor');
  });
});

test('a step before a recorded patch is offered as the cause only if it is not the patched step', () => {
  expect(diagnose([createPatch('p'), ship], [createTimer(1000)]).message).toContain('timer 1s was added before it');
  expect(diagnose([createPatch('p'), ship], [ship]).message).not.toContain('added');
});
