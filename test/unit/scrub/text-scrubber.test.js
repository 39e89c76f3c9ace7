import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { TextScrubber } from '../../../src/core/privacy/text-scrubber.js';
import { extractVocabulary } from '../../../src/harness/scrub/code-vocabulary.js';

const code =
  "// Ask Ingrid.\nif (order.tier === 'gold' && order.total > 5_000) charge(`order-for ` + order.name, 0.15);";
const vocabulary = extractVocabulary(code, { sources: ['workflows.ts'], sourcesContent: [code] }, []);
const runStartMs = Date.parse('2026-03-01');
const createScrubber = (options) => new TextScrubber({ key: 'key', vocabulary, runStartMs, ...options });
const scrubValue = (scrubber, value) => JSON.parse(scrubber.scrubJson(JSON.stringify(value)));

test.each([
  ['a name that only a comment has', 'Ingrid', /^[A-Z][a-z]{5}$/],
  ['an address', 'maria.lopez@clinic.org', /^[a-z]{5}\.[a-z]{5}@[a-z]{6}\.[a-z]{3}$/],
  ['a phone number', '06 12 34 56 78', /^(\d\d ){4}\d\d$/],
  ['a phone number with dots', '06.12.34.56.78', /^(\d\d\.){4}\d\d$/],
  ['a card', '4111111111111111', /^\d{16}$/],
  ['a price', '19.99', /^\d\d\.\d\d$/],
  ['a date of birth', '1984-07-23', /^19[78]\d-\d\d-\d\d$/],
  ['a short date', '7/3/85', /^[^7]\/[^3]\/(?!85)\d\d$/],
  ['a date with dots', '23.7.1985', /^(?!23)[01]\d\.[^7]\.(?!1985)\d{4}$/],
  ["a card's expiry", '07/27', /^(?!07)\d\d\/(?!27)\d\d$/],
  ['a date with a month name', '3 Jul 85', /^[^3] [A-Z][a-z]{2} (?!85)\d\d$/],
  ['a date in prose', "July 3rd, '85", /^[A-Z][a-z]{2} [^3]rd, '(?!85)\d\d$/],
  ['an id', '0b1c2d3e-1111-4222-8333-444455556666', /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/],
  ['another script', '山田太郎', /^[a-z]{4}$/],
  ['an id beside a word of the code', 'order-88231', /^order-\d{5}$/],
])('replaces %s, and keeps its shape', (_, text, shape) => {
  expect(createScrubber().scrubText(text)).toMatch(shape);
  expect(createScrubber().scrubText(text)).not.toBe(text);
  expect(createScrubber().scrubText(text)).not.toBe(createScrubber({ key: 'another key' }).scrubText(text));
});

test.each(['gold', '30 days', '1.2.3', '2026-03-02T10:00:00.000Z'])('keeps %s, which a workflow may act on', (text) => {
  expect(createScrubber().scrubText(text)).toBe(text);
});

test('text that a workflow joins or changes in case still matches', () => {
  const scrubber = createScrubber();
  const [first, last, id] = scrubValue(scrubber, ['Maria', 'Lopez', 88231]);
  expect(scrubber.scrubText('order-for MARIA/lopez-88231')).toBe(
    `order-for ${first.toUpperCase()}/${last.toLowerCase()}-${id}`,
  );
});

test('JSON keeps the keys that the code has, at any depth of quoting', () => {
  const scrubbed = scrubValue(createScrubber(), {
    tier: 1,
    maria: JSON.stringify({ name: 'line\nLopez', total: 7351 }),
  });
  expect(JSON.stringify(scrubbed)).toMatch(/^\{"tier":1,"(?!maria)[a-z]{5}":/);
  const { name, total } = JSON.parse(Object.values(scrubbed)[1]);
  expect(`${name} ${total}`).toMatch(/^[a-z]{4}\n(?!Lopez)[A-Z][a-z]{4} (?!7351)\d{4}$/);
});

test('counters, constants of the code and the current time are kept', () => {
  const values = [0, -7, 42, 2.5, 5000, 0.15, runStartMs + 5];
  expect(scrubValue(createScrubber(), values)).toEqual(values);
});

test('keepNumbers keeps a number exactly, in JSON and in text', () => {
  const text = '["9007199254740993",9007199254740993]';
  expect(createScrubber({ keepNumbers: true }).scrubJson(text)).toBe(text);
});

test('any other number is replaced by one of the same format', () => {
  const number = fc.stringMatching(/^-?([1-9]\d{2,50}|[1-9]\d{0,9}\.\d{2,20}|0\.\d{3,20})(e-?\d)?$/);
  const getFormat = (text) => text.replace(/\d/g, '0');
  const property = fc.property(number, fc.string(), (text, key) => {
    const magnitude = Math.abs(Number(text.replace(/e.*/, '')));
    fc.pre(!vocabulary.numbers.has(magnitude) && Math.abs(magnitude - runStartMs) > 4e11);
    const scrubbed = createScrubber({ key }).scrubJson(text);
    expect(JSON.parse(scrubbed)).toBeTypeOf('number');
    expect(scrubbed).not.toBe(text);
    expect(getFormat(scrubbed)).toBe(getFormat(text));
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test("numbers keep their order relative to the code's constants and to each other", () => {
  for (let key = 0; key < 50; key++) {
    const [above, below, card] = scrubValue(createScrubber({ key: `${key}` }), [5001, 4999, 4111111111111111]);
    expect([above > 5000, below < 5000, Number.isSafeInteger(card)]).toEqual([true, true, true]);
  }
  const [balance, amount] = scrubValue(createScrubber(), [731_200, 731_199]);
  expect(balance).toBeGreaterThan(amount);
});

test('no marked word survives, whatever is around it', () => {
  const surrounding = fc.oneof(fc.string(), fc.string({ unit: 'grapheme' }), fc.json());
  const property = fc.property(surrounding, surrounding, (before, after) => {
    const text = `${before}Quillfeather${after}`;
    const scrubbed = createScrubber().scrubJson(JSON.stringify({ [text]: [text] }));
    expect(Object.values(JSON.parse(scrubbed))).toEqual([[expect.any(String)]]);
    expect(scrubbed).not.toMatch(/quillfeather/i);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
