import { expect, test } from 'vitest';
import { abbreviateEvents, describeEvent } from '../../../src/core/exploration/describe-run.js';
import { findRunDifference } from '../../../src/core/exploration/run-difference.js';

/** Each step is `TASK KIND NAME CONTENTS`. */
function createTrace(steps, overrides = {}) {
  const digests = steps.map((text) => {
    const [task, kind, name, contents = 0] = text.split(' ');
    return { task: Number(task), label: `${kind} ${name}`, id: '', contents: Number(contents) };
  });
  return { steps: digests, bufferedSignals: [], lastTask: 9, ...overrides };
}

const FAILURE = { type: 'TypeError', task: 3, source: { file: 'a.ts', line: 7 } };

test.each([
  ['another step', ['3 activity a'], ['3 activity b'], {}, 'activity a becomes activity b', true],
  ['a missing step', ['3 activity a'], [], {}, 'activity a becomes nothing', true],
  ['a step in an earlier task', ['9 activity a'], ['3 activity a'], {}, 'nothing becomes activity a', true],
  ['a replay that throws', ['3 activity a'], [], { failure: FAILURE }, 'TypeError at a.ts:7', true],
  ['another input', ['3 activity a 1'], ['3 activity a 2'], {}, 'activity a changes', false],
  [
    'swapped inputs',
    ['3 activity a 1', '3 activity a 2'],
    ['3 activity a 2', '3 activity a 1'],
    {},
    'activity a moves',
    false,
  ],
  ['a missing marker', ['3 patch p', '3 activity a'], ['3 activity a'], {}, 'patch p goes', false],
  ['a signal with no handler', [], [], { bufferedSignals: ['approve'] }, 'signal approve is buffered', false],
])('%s is a difference', (_, recorded, replayed, overrides, signature, isStructural) => {
  expect(findRunDifference(createTrace(recorded), createTrace(replayed, overrides))).toEqual({
    signature,
    isStructural,
  });
});

test('equal steps are no difference, and neither is a signal that both builds buffer', () => {
  const trace = createTrace(['3 patch p', '3 activity a 1', '9 timer t'], { bufferedSignals: ['early'] });
  expect(findRunDifference(trace, structuredClone(trace))).toBeUndefined();
});

test('a difference in the closing task has a signature of its own', () => {
  const run = createTrace([], { closing: 'complete' });
  expect(findRunDifference(run, createTrace(['9 activity a'])).signature).toBe(
    'nothing becomes activity a when closing',
  );
});

test.each([
  [{ subject: 'ship', outcome: 'fails' }, undefined, 'ship fails'],
  [{ subject: 'charge', outcome: 'completes' }, { status: 'review' }, 'charge returns {"status":"review"}'],
  [{ subject: 'signal', name: 'add' }, [1, 'a'], 'signal add(1, "a")'],
  [{ subject: 'cancel', name: '' }, undefined, 'the workflow is cancelled'],
])('the event %j with %j is described', (event, value, expected) => {
  expect(describeEvent({ key: 'key', ...event }, { values: new Map([['key', value]]), labels: new Map() })).toBe(
    expected,
  );
});

test('repeated events are joined, and the middle of a long run is omitted', () => {
  expect(abbreviateEvents([...'xaabcbcbcy'])).toEqual(['x', 'a', 'a', 'b and c (3 times)', 'y']);
  const abbreviated = abbreviateEvents(Array.from({ length: 100 }, (_, index) => String(index)));
  expect([abbreviated[0], abbreviated[12], abbreviated.at(-1)]).toEqual(['0', '76 more events', '99']);
});
