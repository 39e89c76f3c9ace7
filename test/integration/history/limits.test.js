import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { encodeHistory } from '../../../dist/harness/history/encode.js';
import { MAX_FILE_BYTES, MAX_HISTORIES, MAX_VALUES } from '../../../dist/harness/history/limits.js';
import { parseHistories } from '../../../dist/harness/history/read.js';
import { createProject, runCli } from '../../project.js';
import { loadRichHistory, parseJson } from '../../unit/history/samples.js';

const limitHeap = (megabytes) => ({ env: { NODE_OPTIONS: `--max-old-space-size=${megabytes}` } });

const createStartEvent = (attributes) => ({
  eventId: 1,
  eventType: 1,
  workflowExecutionStartedEventAttributes: { workflowType: { name: 'w' }, taskQueue: { name: 'q' }, ...attributes },
});
const failures = (depth) => (depth === 1 ? { message: 'm' } : { cause: failures(depth - 1) });
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const serializeWithNesting = (attributes, depth) =>
  JSON.stringify([createStartEvent(attributes)]).replace('"HERE"', nested(depth));

test('input past a limit is refused, within a small heap', async () => {
  const deepFailure = createStartEvent({ continuedFailure: failures(99) });
  const cases = {
    'large.json': ['', /The file is larger than the limit of 256 MiB/],
    'bomb.json.gz': [Buffer.concat(Array(4000).fill(gzipSync(Buffer.alloc(2 ** 20)))), /decompressed file .* 256 MiB/],
    'brackets.json': ['['.repeat(30e6), /limit of 2000 levels/],
    'deep.json': [nested(100_000), /limit of 2000 levels/],
    'deep-payload.json': [serializeWithNesting({ input: ['HERE'] }, 2001), /limit of 2000 levels/],
    'deep-unknown.json': [serializeWithNesting({ novelty: 'HERE' }, 100_000), /limit of 2000 levels/],
    'deep-failure.json': [JSON.stringify([deepFailure]), /limit of 100 levels/],
    'deep-failure.bin': [encodeHistory([deepFailure]), /limit of 100 levels/],
    'values.json': [`{"events":[${'{},'.repeat(MAX_VALUES)}{}]}`, /limit of 10,000,000 values/],
    'values.bin': [Buffer.alloc(4 * MAX_VALUES, Buffer.from([0x0a, 0x02, 0x08, 0x01])), /limit of 10,000,000 values/],
    'histories.jsonl': ['{"events":[]}\n'.repeat(MAX_HISTORIES + 1), /limit of 100,000 histories/],
  };
  const files = Object.fromEntries(Object.entries(cases).map(([name, [content]]) => [`in/${name}`, content]));
  const directory = createProject({ files, modules: null });
  fs.truncateSync(path.join(directory, 'in/large.json'), MAX_FILE_BYTES + 1);

  const { exitCode, stderr } = await runCli(directory, ['convert', 'in', '--out', 'out'], limitHeap(200));
  for (const [name, [, message]] of Object.entries(cases)) {
    expect(stderr.split('\n').find((line) => line.startsWith(`error: in/${name}:`)) ?? stderr, name).toMatch(message);
  }
  expect(exitCode).toBe(2);
});

test('nesting up to the limits is read', () => {
  expect(parseHistories(Buffer.from(serializeWithNesting({ input: ['HERE'] }, 1990)))).toMatchObject([{ lossy: true }]);
  const [{ events }] = parseJson([createStartEvent({ continuedFailure: failures(98) })]);
  expect(parseHistories(encodeHistory(events))).toMatchObject([{ workflowType: 'w' }]);
});

test('the longest history that a server keeps converts within 400 MB of heap', async () => {
  const { events } = loadRichHistory();
  const signal = events.find((event) => event.workflowExecutionSignaledEventAttributes);
  signal.workflowExecutionSignaledEventAttributes.input = events[8].activityTaskScheduledEventAttributes.input;
  const long = [events[0], ...Array.from({ length: 51_199 }, (_, index) => ({ ...signal, eventId: `${index + 2}` }))];
  const directory = createProject({ files: { 'long.json': JSON.stringify({ events: long }, null, 2) }, modules: null });
  const { exitCode, stdout } = await runCli(directory, ['convert', 'long.json'], limitHeap(400));
  expect(exitCode).toBe(0);
  const converted = JSON.parse(stdout).events;
  expect([converted.length, converted.at(-1)]).toEqual([51_200, long.at(-1)]);
});

test('a large payload is one value, in JSON and in binary', () => {
  const data = Buffer.alloc(MAX_VALUES + 1, '[{",');
  const payload = { metadata: { encoding: btoa('binary/plain') }, data: data.toString('base64') };
  const [{ events }] = parseJson([createStartEvent({ memo: { fields: { large: payload } } })]);
  const [history] = parseHistories(encodeHistory(events));
  expect(data.equals(history.events[0].workflowExecutionStartedEventAttributes.memo.fields.large.data)).toBe(true);
});
