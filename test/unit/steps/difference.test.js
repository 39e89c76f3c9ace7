import { expect, test } from 'vitest';
import { findMismatches } from '../../../src/core/steps/difference.js';
import { compileIgnorePatterns } from '../../../src/core/steps/ignored-paths.js';
import { createActivity, createTimer, createTolerance } from '../findings/contexts.js';

const listPaths = (name, recorded, replayed, tolerance) =>
  findMismatches(createActivity(name, recorded), createActivity(name, replayed), createTolerance(tolerance)).map(
    ({ path }) => path,
  );
const ignore = (...patterns) => ({ ignored: compileIgnorePatterns(patterns) });

test.each([
  ['key order', { a: 1, b: 2 }, { b: 2, a: 1 }, {}, []],
  ['a nested value', { a: [1, { b: 2 }] }, { a: [1, { b: 3 }] }, {}, ['input[0].a[1].b']],
  ['a missing key', { a: null }, {}, {}, ['input[0].a']],
  ['a missing key in a lossy format', { a: null }, {}, { lossy: true }, []],
  ['an inherited key', { constructor: 1 }, {}, {}, ['input[0].constructor']],
  ['stack frames', 'Error\n    at a (x.js:1:1)', 'Error\n    at b (y.js:2:2)', {}, []],
  ['a run id from before a reset', 'run/old', 'run/new', { runIds: { former: ['old'], current: 'new' } }, []],
  ['a value inside JSON text', '{"turn":1}', '{"turn":2}', {}, ['input[0].turn']],
  ['key order inside JSON text', '{"a":1,"b":2}', '{"b":2,"a":1}', {}, ['input[0]']],
  ['an ignored path', { at: { ms: 1 }, n: 1 }, { at: { ms: 2 }, n: 2 }, ignore('input[*].at'), ['input[0].n']],
  ['a path ignored at any depth', { a: { at: 1 } }, { a: { at: 2 } }, ignore('sign:**.at'), []],
  ['a path ignored for another activity', { at: 1 }, { at: 2 }, ignore('other:**.at'), ['input[0].at']],
  ['a state version', '{"$schemaVersion":"1.8","turn":1}', '{"$schemaVersion":"1.9","turn":1}', {}, []],
  ['a state', '{"$schemaVersion":"1.8","turn":1}', '{"$schemaVersion":"1.9","turn":2}', {}, ['input[0].turn']],
])('%s', (_, recorded, replayed, tolerance, paths) => {
  expect(listPaths('sign', recorded, replayed, tolerance)).toEqual(paths);
});

test('version-dependent fields of an OpenAI Agents request are ignored', () => {
  const createInput = (request, tool) => ({ request: { tools: [{ name: 'a', parameters: {}, ...tool }], ...request } });
  const newer = createInput({ toolsExplicitlyProvided: true }, { deferLoading: false, parameters: { $schema: 'x' } });
  expect(listPaths('invokeModelStreamActivity', createInput(), newer)).toEqual([]);
  expect(listPaths('invokeModelActivity', createInput(), createInput({}, { name: 'b' }))).toEqual([
    'input[0].request.tools[0].name',
  ]);
  expect(listPaths('other', createInput(), newer)).toHaveLength(3);
});

test("the AI SDK's user-agent header is ignored, and other headers are not", () => {
  const [older, newer] = ['7.0.59', '7.1.25'].map((version) => ({
    options: { headers: { 'user-agent': `ai/${version}`, 'x-version': version } },
  }));
  expect(listPaths('invokeModelStreaming', older, newer)).toEqual(['input[0].options.headers.x-version']);
  expect(listPaths('invokeEmbeddingModel', older.options, newer.options)).toEqual(['input[0].headers.x-version']);
});

test.each([
  ['the requested duration', { timerCapMs: 53, timerDurationsMs: { 1: 60_000 } }, 60_000, []],
  ['a longer duration', { timerCapMs: 53, timerDurationsMs: { 1: 60_000 } }, 90_000, [60_000]],
  ['a shorter duration', { timerCapMs: 53, timerDurationsMs: { 1: 60_000 } }, 53, [60_000]],
  ['a timer that was not shortened', { timerCapMs: 53, timerDurationsMs: { 2: 60_000 } }, 60_000, [53]],
  ['a golden without requested durations', { timerCapMs: 53 }, 90_000, []],
  ['a history that is no golden', {}, 90_000, [53]],
])('a recorded 53 ms timer and %s', (_, tolerance, duration, recordedValues) => {
  const mismatches = findMismatches({ ...createTimer(53), id: '1' }, createTimer(duration), createTolerance(tolerance));
  expect(mismatches.map(({ recorded }) => recorded)).toEqual(recordedValues);
});
