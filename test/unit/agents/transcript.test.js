// Agent runs, derived from the examples' recorded histories.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { findDialect } from '../../../src/core/agents/dialect.js';
import { deriveAgentEvents } from '../../../src/core/agents/events.js';
import { createAgentTranscript } from '../../../src/core/agents/model-results.js';
import { extractRecordedSteps } from '../../../src/core/steps/recorded-steps.js';
import { parseHistories } from '../../../src/harness/history/read.js';
import { createActivity, encodePayload } from '../findings/contexts.js';

const FIXTURES = path.resolve(import.meta.dirname, '../../../fixtures');
const MIXED_TOOLS = 'agents/upgrades/histories/current/mixedTools.*';

function readTranscript(pattern, { showValues = true, editEvent = () => {} } = {}) {
  const [file] = fs.globSync(pattern, { cwd: FIXTURES });
  const [history] = parseHistories(fs.readFileSync(path.join(FIXTURES, file)));
  history.events.forEach(editEvent);
  const recording = extractRecordedSteps(history);
  const transcript = createAgentTranscript(history, recording, showValues);
  return {
    labels: recording.steps.flatMap((step) => transcript.formatLabel(step) ?? []),
    events: deriveAgentEvents(history, recording, transcript),
  };
}

test('a nested agent belongs to its turn, and concurrent agents are separate turns', () => {
  const { events } = readTranscript(MIXED_TOOLS);
  const listTypes = (predicate) => events.filter(predicate).map(({ type }) => type);
  expect(listTypes(({ type }) => type.startsWith('turn.'))).toEqual(['turn.started', 'turn.ended']);
  const toolEnds = events.filter(({ type }) => type === 'tool.ended');
  expect(Object.fromEntries(toolEnds.map(({ tool, kind, finished }) => [tool, [kind, finished]]))).toEqual({
    expert: ['agent', true],
    double: ['inline', true],
    fetchValue: ['activity', true],
  });
  expect(listTypes(({ parentCallId }) => parentCallId)).toEqual(['step.started', 'step.ended']);
  expect(readTranscript('agents/upgrades/histories/current/twoAgents.*').labels).toEqual([
    'turn 1, step 1: model call small',
    'turn 2, step 1: model call small',
  ]);
});

test.each([
  ['as-written/approved.??????.json', true],
  ['as-written/approved.paused.*', false],
  ['published/nested-failure.*', false],
  ['as-written/nested-failure.*', true],
])('%s is one turn, with finished = %s', (pattern, isFinished) => {
  const { events } = readTranscript(`agents/as-written/histories/${pattern}`);
  expect(events.filter(({ type }) => type === 'turn.ended')).toMatchObject([{ finished: isFinished }]);
});

test('names that occur only in payloads are hidden with the payload values', () => {
  const text = JSON.stringify(readTranscript(MIXED_TOOLS, { showValues: false }));
  expect(text).not.toMatch(/small|expert|double/);
  expect(text).toContain('fetchValue');
});

test.each([
  [null],
  [7],
  [[]],
  [{ request: { input: [null, 3], handoffs: 'x' } }],
  [{ output: [null, { type: 'function_call' }] }],
])('a model call with the unexpected payload %j is still labelled', (value) => {
  const editEvent = ({ activityTaskScheduledEventAttributes: call, activityTaskCompletedEventAttributes: end }) => {
    if (call) call.input.payloads = [encodePayload(value)];
    if (end) end.result.payloads = [encodePayload(value)];
  };
  const { labels } = readTranscript('agents/upgrades/histories/current/simple.*', { editEvent });
  expect(labels[0]).toBe('turn 1, step 1: model call');
});

test('a generateText call of the AI SDK is one turn', () => {
  const { labels, events } = readTranscript('ai-sdk/upgrade/histories/previous/forecast.*');
  expect(labels).toEqual([
    'turn 1, step 1: model call small',
    'turn 1, step 1: tool getWeather',
    'turn 1, step 2: model call small',
  ]);
  expect(events.at(-1)).toMatchObject({ type: 'turn.ended', turn: 1, finished: true });
});

test("an application's own activity named invokeModel is not a model call", () => {
  expect(findDialect([createActivity('invokeModel', { modelId: 'a', body: 'b' })])).toBeUndefined();
});
