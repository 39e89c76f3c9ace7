import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeHistory } from '../../../src/harness/history/encode.js';
import { parseHistories } from '../../../src/harness/history/read.js';
import { serializeHistoryJson } from '../../../src/harness/history/to-json.js';
import { historyArbitrary } from './any-history.js';
import { decodeWithSdk, History, loadRichHistory, parseJson, readSample, rewriteJson, toBase64 } from './samples.js';

const seed = 20_250_131;

/** Respells the keys and the enum values of standard JSON, and leaves map keys and text alone. */
function renameKeys(type, json, { name, enumValue }) {
  if (type?.values) return enumValue(json, type);
  if (!type || typeof json !== 'object') return json;
  const entries = Object.entries(json).map(([key, value]) => {
    const { resolvedType, repeated, map } = type.fields[key].resolve();
    const one = (item) => renameKeys(resolvedType, item, { name, enumValue });
    if (map) return [name(key), Object.fromEntries(Object.entries(value).map(([entry, item]) => [entry, one(item)]))];
    return [name(key), repeated ? value.map(one) : one(value)];
  });
  return Object.fromEntries(entries);
}

const namingStyles = fc.record({
  name: fc.constantFrom(
    (key) => key,
    (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
  ),
  enumValue: fc.constantFrom(
    (name) => name,
    (name, type) => type.values[name],
    (name, type) =>
      name
        .slice(Object.keys(type.values)[0].length - 'UNSPECIFIED'.length)
        .toLowerCase()
        .replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase()),
  ),
});
const shapes = fc.constantFrom(
  (events) => JSON.stringify({ events }, null, 2),
  (events) => JSON.stringify({ history: { events: events.toReversed() }, nextPageToken: null }),
  (events) => JSON.stringify({ items: [{ history: { events } }] }),
  (events) => JSON.stringify([{ events }]),
  (events) => JSON.stringify(events),
  (events) => events.map((item) => `${JSON.stringify(item)}\r\n`).join(''),
);
const encodings = fc.constantFrom(
  (content) => Buffer.from(content),
  (content) => Buffer.from(`\ufeff${content}`),
  (content) => Buffer.from(`\ufeff${content}`, 'utf16le'),
  (content) => gzipSync(content),
);

test('any valid history, in any exact format, reads back the same', () => {
  const property = fc.property(
    historyArbitrary,
    namingStyles,
    shapes,
    encodings,
    (history, spelling, shape, encode) => {
      const standard = JSON.parse(historyToJSON(history));
      const forms = [
        encode(shape(renameKeys(History, standard, spelling).events)),
        History.encode(history).finish(),
        Buffer.from(JSON.stringify(history)),
      ];
      for (const form of forms) {
        const entries = parseHistories(form);
        expect(entries).toMatchObject([{ lossy: false }]);
        expect(decodeWithSdk(entries[0].events)).toEqual(standard);
        expect(JSON.parse(serializeHistoryJson(entries[0].events))).toEqual(standard);
      }
    },
  );
  fc.assert(property, { seed, numRuns: 600 });
});

test('any value in a lossy format reads back as that value', () => {
  const [first] = loadRichHistory().events;
  const lookalike = fc.record({ metadata: fc.jsonValue(), data: fc.jsonValue() }, { requiredKeys: [] });
  const property = fc.property(fc.oneof(fc.jsonValue(), lookalike), fc.boolean(), (value, shorthand) => {
    fc.pre(value !== null);
    const input = shorthand ? [value] : { payloads: [{ metadata: { encoding: 'json/plain' }, data: value }] };
    const attributes = { ...first.workflowExecutionStartedEventAttributes, input };
    const [{ events }] = parseJson([{ ...first, workflowExecutionStartedEventAttributes: attributes }]);
    expect(decodeWithSdk(events).events[0].workflowExecutionStartedEventAttributes.input.payloads).toEqual([
      { metadata: { encoding: toBase64('json/plain') }, data: toBase64(JSON.stringify(value)) },
    ]);
  });
  fc.assert(property, { seed, numRuns: 500 });
});

/** Each entry is a history that the SDK can decode, or a problem that the reader foresaw. */
function expectResultOrMessage(entries) {
  expect(entries.length).toBeGreaterThan(0);
  for (const entry of entries) {
    if (entry.events) expect(History.decode(encodeHistory(entry.events)).events).toHaveLength(entry.events.length);
    else expect(entry).toMatchObject({ code: expect.stringMatching(/^history-/), next: expect.any(String) });
  }
}

test('corrupt bytes give a result or a message', () => {
  const names = [
    'cli-jsonl.jsonl',
    'http-api.json',
    'sdk-encode.bin',
    'derived-cloud-export.bin',
    'derived-gzip.json.gz',
  ];
  const samples = names.map(readSample);
  // Where, how many bytes to drop (0 for as many as are put in), and what to put in.
  const damage = fc.tuple(fc.nat(), fc.oneof(fc.nat(1), fc.nat(40_000)), fc.uint8Array({ maxLength: 3 }));
  const property = fc.property(
    fc.nat(names.length - 1),
    fc.array(damage, { minLength: 1, maxLength: 3 }),
    (index, damages) => {
      let content = samples[index];
      for (const [position, dropped, inserted] of damages) {
        const at = position % (content.length + 1);
        content = Buffer.concat([
          content.subarray(0, at),
          inserted,
          content.subarray(at + (dropped || inserted.length)),
        ]);
      }
      expectResultOrMessage(parseHistories(content));
    },
  );
  fc.assert(property, { seed, numRuns: 1000 });
});

test('any value at any path gives a result or a message', () => {
  const json = { events: loadRichHistory().events.slice(0, 17) };
  let valueCount = 0;
  rewriteJson(json, () => valueCount++);
  const odd = fc.constantFrom('\ud800', '', '-1', 1e300, { low: 1 }, { type: 'Buffer' }, { seconds: 'x' }, [null]);
  const property = fc.property(
    fc.noBias(fc.nat(valueCount - 1)),
    fc.oneof(fc.jsonValue(), odd),
    (targetIndex, other) => {
      let at = 0;
      expectResultOrMessage(parseJson(rewriteJson(json, (_, value) => (at++ === targetIndex ? other : value))));
    },
  );
  fc.assert(property, { seed, numRuns: 1000 });
});
