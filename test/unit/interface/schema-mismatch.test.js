import { expect, test } from 'vitest';
import { findArgumentMismatch, findSchemaMismatch } from '../../../src/core/interface/schema-mismatch.js';
import { createSchemaTable } from '../simulation/schema-builders.js';

const { schemas, addSchema, addLiteral, addUnion, addArray, addObject, createProperties } = createSchemaTable();
const [ANY, STRING, NUMBER, NULL, UNDEFINED, DATE, DURATION] = [
  'any',
  'string',
  'number',
  'null',
  'undefined',
  'date',
  'duration',
].map(addSchema);
const ORDER = addObject({ items: addArray(addObject({ sku: STRING })), 'note?': STRING });
const PAYMENT = addUnion(
  addObject({ status: addLiteral('paid'), receipt: STRING }),
  addObject({ status: addLiteral('declined') }),
);
const TOTALS = addSchema({ kind: 'object', properties: [], additional: NUMBER });
const PAIR = addSchema({ kind: 'tuple', parameters: createProperties({ a: STRING, 'b?': NUMBER }) });
const USER_KEY = addSchema({ kind: 'template', texts: ['user-', ''], parts: [NUMBER] });

test.each([
  ['undefined as any', undefined, ANY],
  ['an extra property', { items: [], extra: 1 }, ORDER],
  ['null for an optional property', { items: [], note: null }, ORDER],
  ['null for undefined in an array', [null], addArray(addUnion(STRING, UNDEFINED))],
  [
    'null without strictNullChecks',
    { id: null },
    addSchema({ kind: 'object', properties: [{ name: 'id', schema: STRING, implicitlyNullable: true }] }),
  ],
  ['a Date as JSON has it', '2024-01-01T00:00:00Z', DATE],
  ['a duration', '5 minutes', DURATION],
  ['a template', 'user-7', USER_KEY],
  ['a union member', { status: 'declined' }, PAYMENT],
  ['a short tuple', ['a'], PAIR],
  ['a long tuple', ['a', 1, true], PAIR],
  ['an array as a structural type', [], addObject({ length: NUMBER })],
])('%s fits', (_, value, schemaId) => {
  expect(findSchemaMismatch(value, schemaId, schemas)).toBeUndefined();
});

test.each([
  [Number.NaN, NUMBER, '', 'number', 'NaN'],
  [undefined, NUMBER, '', 'number', 'undefined'],
  [null, NUMBER, '', 'number', 'null'],
  [undefined, DATE, '', 'Date', 'undefined'],
  [undefined, addUnion(STRING, NULL), '', 'string | null', 'undefined'],
  ['admin-7', USER_KEY, '', `\`user-\${number}\``, 'string'],
  ['text', ORDER, '', '{ items: { sku: … }[]; note?: string }', 'string'],
  [{ items: [{ sku: 'a' }, {}] }, ORDER, 'items[1].sku', 'string', 'undefined'],
  [{ status: 'paid' }, PAYMENT, 'receipt', 'string', 'undefined'],
  [{ status: 'other' }, PAYMENT, '', '{ status: "paid"; receipt: string } | { status: "declined" }', 'object'],
  [{ 'jane@example.com': '5' }, TOTALS, '[*]', 'number', 'string'],
  [{}, addObject({ 'content-type': STRING }), '["content-type"]', 'string', 'undefined'],
  [[], PAIR, '[0]', 'string', 'undefined'],
])('%j does not fit schema %i at "%s"', (value, schemaId, path, expected, actual) => {
  expect(findSchemaMismatch(value, schemaId, schemas)).toEqual({ path, expected, actual });
});

test('a value past the depth limit fits', () => {
  const listId = addSchema({ kind: 'array', element: schemas.length });
  const nest = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 'text');
  expect(findSchemaMismatch(nest(3), listId, schemas)?.path).toBe('[0][0][0]');
  expect(findSchemaMismatch(nest(100_000), listId, schemas)).toBeUndefined();
});

test.each([
  [[{ items: [] }], undefined],
  [[{ items: [] }, 1, 'a', 'b'], undefined],
  [[], { argumentIndex: 0, path: 'order', actual: 'undefined' }],
  [[{}], { argumentIndex: 0, path: 'order.items', actual: 'undefined' }],
  [[{ items: [] }, 1, 'a', 2], { argumentIndex: 3, path: 'arguments[3]', expected: 'string' }],
])('the arguments %j give %j', (values, expected) => {
  const signature = { parameters: createProperties({ order: ORDER, 'count?': NUMBER }), rest: STRING };
  expect(findArgumentMismatch(values, signature, schemas)).toEqual(expected && expect.objectContaining(expected));
});
