import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import proto from '@temporalio/proto';
import { describe, expect, test } from 'vitest';
import { EventType, getEventTypeName } from '../../../src/core/history/event-type.js';
import { createAlternativeReadings } from '../../../src/core/history/lossy-payloads.js';
import { encodeHistory, encodeHistoryDelimited } from '../../../src/harness/history/encode.js';
import { parseHistories, readSource } from '../../../src/harness/history/read.js';
import { serializeHistoryJson } from '../../../src/harness/history/to-json.js';
import {
  decodeWithSdk,
  getFixturePath,
  History,
  loadRichHistory,
  normalizeWithSdk,
  parseJson,
  readSample,
  rewriteJson,
  toBase64,
} from './samples.js';

const expected = JSON.parse(fs.readFileSync(getFixturePath('forms/expected.json')));
const rich = normalizeWithSdk(loadRichHistory());
const SHORTHAND = ['http-api.json', 'derived-http-api-unwrapped.json'];

describe('file formats', () => {
  test.each(Object.entries(expected))('%s', (name, counts) => {
    const histories = parseHistories(readSample(name));
    expect(histories.map((history) => history.events?.length).sort((a, b) => a - b)).toEqual(counts);
    const history = histories.find(({ events }) => events.length === 75);
    if (!history) return;
    expect(history).toMatchObject({
      workflowType: 'rich',
      taskQueue: 'q',
      workflowId: 'rich',
      runId: '01a2d750-726e-7519-9aae-6290efcd6388',
      lossy: [...SHORTHAND, 'ui-download-readable.json'].includes(name),
    });
    if (!SHORTHAND.includes(name)) expect(decodeWithSdk(history.events)).toEqual(rich);
  });

  test('shorthand loses only the order of keys, and null against undefined', () => {
    const values = (json) =>
      rewriteJson(json, (_, value) => {
        if (value?.metadata?.encoding === toBase64('binary/null')) return null;
        if (value?.metadata?.encoding !== toBase64('json/plain')) return value;
        const data = JSON.parse(Buffer.from(value.data, 'base64'));
        return data === null ? null : { ...value, data };
      });
    const [{ events }] = parseHistories(readSample('http-api.json'));
    expect(values(decodeWithSdk(events))).toEqual(values(rich));
  });

  test('a reset run has its own id, and keeps the cause that old servers spell differently', () => {
    const [{ runId, events }] = parseHistories(readSample('derived-reset-old-enums.json'));
    expect(runId).toBe('59ad92ab-0d95-47b5-bcbe-0656af8021e8');
    expect(decodeWithSdk(events).events[3].workflowTaskFailedEventAttributes.cause).toMatch(/_CAUSE_RESET_WORKFLOW$/);
  });

  const pretty = readSample('cli-json.json').toString();
  const { events } = loadRichHistory();
  const decoded = History.decode(readSample('sdk-encode.bin'));
  const page = (from, to, nextPageToken) =>
    JSON.stringify({ history: { events: events.slice(from, to) }, nextPageToken });
  test.each(
    Object.entries({
      'Windows line ends': pretty.replaceAll('\n', '\r\n'),
      'tabs and blank lines': `\n\n\n${JSON.stringify({ events }, null, '\t')}\n\n`,
      'a line feed and a brace, as binary can begin': `\n${pretty}`,
      'big-endian UTF-16': Buffer.from(`\ufeff${pretty}`, 'utf16le').swap16(),
      'gzip of UTF-16': gzipSync(Buffer.from(`\ufeff${pretty}`, 'utf16le')),
      'gzip of binary': gzipSync(readSample('sdk-encode.bin')),
      'indented events in a row, from jq': events.map((event) => JSON.stringify(event, null, 2)).join('\n'),
      'pages in a row, each with a byte order mark': `\ufeff${page(0, 30, 'abcd')}\r\n\ufeff${page(30, 75, '')}`,
      'a whole history with a page token': page(0, 75, 'abcd'),
      'Longs and Buffers as objects': JSON.stringify(History.toObject(decoded)),
      'every default written out': JSON.stringify(
        History.toObject(decoded, { json: true, defaults: true, bytes: String }),
      ),
      'times with a space': pretty.replaceAll('-02T16', '-02 16'),
      'times with an offset': pretty.replace(/T16(:51:[\d.]+)Z/g, 'T18$1+02:00'),
    }),
  )('%s', (_, content) => {
    const histories = parseHistories(Buffer.from(content));
    expect(histories).toMatchObject([{ lossy: false }]);
    expect(decodeWithSdk(histories[0].events)).toEqual(rich);
  });

  test('binary whose first event has the length that spells a brace', () => {
    const attributes = { workflowType: { name: 'x'.repeat(108) }, taskQueue: { name: 'q' } };
    const bytes = encodeHistory([{ eventId: 1, eventType: 1, workflowExecutionStartedEventAttributes: attributes }]);
    expect(Buffer.from(bytes).toString('latin1', 0, 2)).toBe('\n{');
    expect(parseHistories(bytes)).toMatchObject([{ taskQueue: 'q' }]);
  });
});

describe('payloads', () => {
  const read = (input) => {
    const [first] = loadRichHistory().events;
    first.workflowExecutionStartedEventAttributes.input = input;
    const [{ events, lossy }] = parseJson([first]);
    const { payloads } = events[0].workflowExecutionStartedEventAttributes.input;
    return {
      lossy,
      payloads: payloads.map(({ metadata, data }) => [metadata?.encoding?.toString(), data?.toString()]),
    };
  };

  test('values that look like payloads are values in shorthand', () => {
    const values = [{}, { data: 'abcd' }, { metadata: { encoding: 'text/html' }, data: 'x' }, { metadata: {} }, [], 0];
    const payloads = values.map((value) => ['json/plain', JSON.stringify(value)]);
    expect(read(values)).toEqual({ lossy: true, payloads });
    expect(read({ payloads: values })).toEqual({ lossy: true, payloads });
  });

  test("a custom converter's payloads stay exact", () => {
    const payloads = [{ data: toBase64('raw') }, { metadata: { encoding: toBase64('mine') }, data: toBase64('x') }];
    expect(read({ payloads })).toEqual({
      lossy: false,
      payloads: [
        [undefined, 'raw'],
        ['mine', 'x'],
      ],
    });
  });

  test('shorthand for nothing and for protobuf JSON', () => {
    expect(read([null, { _protoMessageType: 'a.B', n: 1 }]).payloads).toEqual([
      ['binary/null', undefined],
      ['json/protobuf', '{"n":1}'],
    ]);
  });

  test('a readable encoding that is also valid base64', () => {
    const payloads = [{ metadata: { encoding: 'binary/plain' }, data: 12 }];
    expect(read({ payloads })).toEqual({ lossy: true, payloads: [['binary/plain', '12']] });
  });

  test('a lossy history is still known as such after conversion', () => {
    const [history] = parseHistories(readSample('http-api.json'));
    expect(parseHistories(Buffer.from(serializeHistoryJson(history.events, history)))).toMatchObject([{ lossy: true }]);
  });
});

describe('what a newer server adds', () => {
  test('JSON fields, enum names and events that may be ignored are read, and written back', () => {
    const json = loadRichHistory();
    json.events.pop();
    json.events[0].workflowExecutionStartedEventAttributes.taskQueue.kind = 'TASK_QUEUE_KIND_NEW';
    json.events[0].workflowExecutionStartedEventAttributes.input.payloads[0].checksum = 7;
    json.events[1] = { ...json.events[1], ...JSON.parse('{"novelty":{"a":[1]},"__proto__":{"b":2}}') };
    json.events.push({
      eventId: '75',
      eventType: 'EVENT_TYPE_NEW',
      workerMayIgnore: true,
      newEventAttributes: { a: 1 },
    });
    const [{ events, lossy }] = parseJson(json);
    expect(lossy).toBe(false);
    expect(JSON.parse(serializeHistoryJson(events))).toEqual(json);
    expect(decodeWithSdk(events).events[74]).toEqual({ eventId: '75', workerMayIgnore: true });
  });

  test('binary fields reach core', () => {
    const history = History.decode(readSample('sdk-encode.bin'));
    const field = Buffer.from([0xf8, 0x7f, 0x2a]);
    history.events[1].$unknowns = [field];
    const [{ events }] = parseHistories(History.encode(history).finish());
    expect(Buffer.from(encodeHistory(events)).includes(field)).toBe(true);
  });
});

test('hand-made events may use plain numbers', () => {
  const events = [
    { eventId: 2 ** 40, version: -24, eventTime: { seconds: 5, nanos: 7 }, taskId: undefined, links: null },
  ];
  const json = { eventId: `${2 ** 40}`, version: '-24', eventTime: '1970-01-01T00:00:05.000000007Z' };
  expect(decodeWithSdk(events)).toEqual({ events: [json] });
  expect(JSON.parse(serializeHistoryJson(events))).toEqual({ events: [json] });
  expect(History.decodeDelimited(encodeHistoryDelimited(events))).toEqual(History.decode(encodeHistory(events)));
});

test("a source's metadata overrides the events, and the envelope supplies a missing workflow id", () => {
  const source = { name: 'n', bytes: readSample('sdk-encode.bin'), workflowId: 'w', runId: 'r', lossy: true };
  expect(readSource(source)).toMatchObject([{ workflowId: 'w', runId: 'r', lossy: true, workflowType: 'rich' }]);
  const history = loadRichHistory();
  delete history.events[0].workflowExecutionStartedEventAttributes.workflowId;
  expect(parseJson([history, { workflowId: 'beside', history }])).toMatchObject([
    { workflowId: '' },
    { workflowId: 'beside' },
  ]);
});

test('EventType equals the schema', () => {
  const screaming = (name) => `EVENT_TYPE${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
  const { values } = proto.temporal.api.history.v1.HistoryEvent.fields.eventType.resolve().resolvedType;
  expect(Object.fromEntries(Object.entries(EventType).map(([name, type]) => [screaming(name), type]))).toEqual({
    ...values,
  });
  expect([getEventTypeName(17), getEventTypeName(999)]).toEqual(['TimerStarted', undefined]);
});

describe('a web UI download with decoded data and base64 metadata', () => {
  const createPayload = (data, marked, encoding = 'json/plain') => ({
    metadata: { encoding: toBase64(encoding), ...(marked && { encodingDecoded: encoding }) },
    data,
  });
  const readInput = (payloads) => {
    const [first] = loadRichHistory().events;
    const { workflowType, taskQueue } = first.workflowExecutionStartedEventAttributes;
    const attributes = { workflowType, taskQueue, input: { payloads } };
    const [{ events, lossy }] = parseJson([{ ...first, workflowExecutionStartedEventAttributes: attributes }]);
    const parsed = events[0].workflowExecutionStartedEventAttributes.input.payloads;
    expect(parsed.flatMap(({ metadata }) => Object.keys(metadata))).not.toContain('encodingDecoded');
    return { lossy, data: parsed.map(({ data }) => data?.toString()) };
  };

  test.each([
    [true, ['paid']],
    [true, ['', null, 7, {}, toBase64('{"page":2}')]],
    [false, ['paid', { total: 5 }, toBase64('12')]],
    [false, ['paid', 'two words']],
    [false, [{}]],
    [false, [[]]],
  ])('with encodingDecoded %s: %j', (marked, values) => {
    expect(readInput(values.map((value) => createPayload(value, marked)))).toEqual({
      lossy: true,
      data: values.map((value) => JSON.stringify(value)),
    });
  });

  test('payloads that the UI did not decode stay exact', () => {
    const binary = createPayload(toBase64('raw'), true, 'binary/plain');
    const absent = createPayload(null, true, 'binary/null');
    expect(readInput([createPayload(5, true, 'json/protobuf'), binary, absent]).data).toEqual(['5', 'raw', undefined]);
    expect(readInput([createPayload(toBase64('"paid"'), true)])).toEqual({ lossy: false, data: ['"paid"'] });
  });
});

describe('alternative readings of payload shorthand', () => {
  const listReadings = (input) => {
    const [first] = loadRichHistory().events;
    const { workflowType, taskQueue } = first.workflowExecutionStartedEventAttributes;
    const attributes = { workflowType, taskQueue, input };
    const [history] = parseJson([{ ...first, workflowExecutionStartedEventAttributes: attributes }]);
    const original = decodeWithSdk(history.events);
    const readings = createAlternativeReadings(history);
    expect(decodeWithSdk(history.events)).toEqual(original);
    return readings.map(({ events }) =>
      events[0].workflowExecutionStartedEventAttributes.input.payloads.map(({ data }) => String(data)).join(),
    );
  };

  test.each([
    [[null, 1], ['null,1']],
    [[[{ a: 1, b: 2, c: 3 }]], ['[{"c":3,"b":2,"a":1}]', '[{"b":2,"c":3,"a":1}]']],
    [[{ b: 1, a: 2 }, { only: null }, { 9: 1, 10: 2 }, 'text'], []],
    [{ payloads: [{ metadata: { encoding: toBase64('json/plain') }, data: toBase64('{"a":1,"b":2}') }] }, []],
  ])('of %j', (input, readings) => expect(listReadings(input)).toEqual(readings));
});
