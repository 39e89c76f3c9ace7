import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parseHistories, readSource } from '../../../src/harness/history/read.js';
import { getFixturePath, loadRichHistory, parseJson, readSample } from './samples.js';

const matchProblem = (message) => [
  { code: expect.stringMatching(/^history-/), message: expect.stringMatching(message), next: expect.any(String) },
];

test.each([
  ['cli-table.json', /without --output json/],
  ['cut-short.json', /truncated/],
  ['duplicate-event.json', /Event 6 appears twice/],
  ['empty-file.json', /is empty/],
  ['event-without-attributes.json', /Event 5 .* has no activityTaskScheduledEventAttributes/],
  ['first-page-only.json', /one page of a longer history/],
  ['gap.json', /Event 4 is missing/],
  ['head-missing.json', /begins at event 5/],
  ['no-events.json', /has no events/],
  ['not-protobuf.bin', /does not begin as JSON/],
  ['not-there.json', /can't be read: ENOENT: no such file or directory\.$/],
  ['.', /can't be read: EISDIR/],
])('%s', (name, message) => {
  expect(readSource({ name, file: getFixturePath('broken/histories', name) })).toEqual(matchProblem(message));
});

const pretty = readSample('cli-json.json').toString();

test.each([
  ['a trailing comma', '{\n"events": [\n{"eventId": "1",}\n]}', /not valid JSON on line 3/],
  ['a word that JSON lacks', '{\n"events": [\n{"eventId": NaN,\n"version": "1"}]}', /not valid JSON on line 3/],
  ['a merge conflict', pretty.replace('\n', '\n<<<<<<< HEAD\n'), /on line 2: .* merge conflict/],
  ['text after the JSON', `${pretty}\nResults:`, /not valid JSON on line/],
  ['a last line cut short', readSample('derived-event-per-line.jsonl').subarray(0, -30), /truncated/],
  ['other JSON', '{"name":"x"}', /not a workflow history/],
  ['an empty list', '[]', /empty list/],
  ['a sign-in page', '<!doctype html>', /HTML/],
  ['a Git LFS pointer', 'version https://git-lfs.github.com/spec/v1\n', /Git LFS/],
  ['a zip', Buffer.from('504b0304ff00', 'hex'), /archive/],
  ['UTF-16 with no mark', Buffer.from(pretty, 'utf16le'), /without a byte order mark/],
  ['Windows-1252', Buffer.from(readSample('http-api.json').toString(), 'latin1'), /another encoding/],
  ['gzip cut short', gzipSync(pretty).subarray(0, 200), /gzip data is corrupt or truncated/],
  ['gzip of nothing', gzipSync(''), /is empty/],
  ['binary cut short', readSample('sdk-encode.bin').subarray(0, 5000), /protobuf data is corrupt or truncated/],
])('%s', (_, content, message) => {
  expect(parseHistories(Buffer.from(content))).toEqual(matchProblem(message));
});

test('a syntax error never quotes the file', () => {
  const [{ message }] = parseHistories(Buffer.from('{"events": [hunter2]}'));
  expect(message).toMatch(/^The file is not valid JSON( on line 1)?\.$/);
});

const renumberEvents = (events) => events.map((event, index) => ({ ...event, eventId: `${index + 1}` }));
const getStartAttributes = (events) => events[0].workflowExecutionStartedEventAttributes;
const set = Object.assign;
const parseEdited = (edit) => {
  const { events } = loadRichHistory();
  const result = edit(events);
  return parseJson({ events: Array.isArray(result) ? result : events });
};

test.each([
  [/event 4 comes before event 3/, (e) => e.toSpliced(2, 2, e[3], e[2])],
  [/Events 3 to 5 are missing/, (e) => e.toSpliced(2, 3)],
  [/Entry 3 .* no valid event id/, (e) => delete e[2].eventId],
  [/not with WorkflowExecutionStarted/, (e) => renumberEvents(e.slice(1))],
  [/a second time/, (e) => renumberEvents([e[0], ...e])],
  [/ends a workflow task is missing/, (e) => renumberEvents(e.toSpliced(3, 1))],
  [/has not started/, (e) => renumberEvents(e.toSpliced(2, 1))],
  [/closed the run/, (e) => renumberEvents([...e, e[1]])],
  [/belong to another type/, (e) => set(e[1], { timerFiredEventAttributes: {} })],
  [/Event 2 has no type/, (e) => delete e[1].eventType],
  [/unknown type EVENT_TYPE_NEW/, (e) => set(e[1], { eventType: 'EVENT_TYPE_NEW' })],
  [/unknown type 999/, (e) => set(e[1], { eventType: 999 })],
  [/Event 3 .* has no time/, (e) => delete e[2].eventTime],
  [/no workflow type/, (e) => delete getStartAttributes(e).workflowType],
  [/no task queue/, (e) => delete getStartAttributes(e).taskQueue],
  [/no earlier ActivityTaskScheduled/, (e) => set(e[15].activityTaskCompletedEventAttributes, { scheduledEventId: 2 })],
  [/taskQueue.kind has the unknown value "Nromal"/, (e) => set(getStartAttributes(e).taskQueue, { kind: 'Nromal' })],
  [
    /Entry 1 .*input.payloads.data is not base64/,
    (e) => set(getStartAttributes(e).input.payloads[0], { data: 'not base64!' }),
  ],
  [/workflowTaskTimeout is not a duration/, (e) => set(getStartAttributes(e), { workflowTaskTimeout: '1m' })],
  [/eventTime is not a time/, (e) => set(e[4], { eventTime: '1/2/2027' })],
  [/taskId is not a 64-bit/, (e) => set(e[4], { taskId: '9999999999999999999' })],
  [/attempt is not a 32-bit/, (e) => set(getStartAttributes(e), { attempt: 1.5 })],
  [/Entry 5 in the list of events is not an object/, (e) => e.with(4, null)],
])('%s', (message, edit) => {
  expect(parseEdited(edit)).toEqual(matchProblem(message));
});

test('every prefix of a history is valid, and so are encrypted payloads', () => {
  for (let length = 1; length <= 75; length++) {
    expect(parseEdited((events) => events.slice(0, length))[0].events).toHaveLength(length);
  }
  const file = getFixturePath('broken/histories/encrypted-no-codec.json');
  expect(readSource({ name: 'n', file })).toMatchObject([{ workflowType: 'secret', lossy: false }]);
});

test("a start event without the original run id or a task time-out gets the server's", () => {
  const [{ runId, events }] = parseEdited((e) => {
    delete getStartAttributes(e).originalExecutionRunId;
    delete getStartAttributes(e).workflowTaskTimeout;
  });
  expect(runId).toBe('01a2d750-726e-7519-9aae-6290efcd6388');
  expect(getStartAttributes(events).workflowTaskTimeout.seconds.toNumber()).toBe(10);
});

test('one bad history does not affect the others in its file', () => {
  const good = loadRichHistory();
  expect(parseJson([good, { events: good.events.slice(1) }, good])).toMatchObject([
    { workflowId: 'rich' },
    { message: expect.stringMatching(/^History 2 of 3: .*begins at event 2/) },
    { workflowId: 'rich' },
  ]);
});
