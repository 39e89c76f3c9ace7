import { describe, expect, test } from 'vitest';
import { findSchemaMismatch } from '../../../src/core/interface/schema-mismatch.js';
import { ChoiceSource } from '../../../src/core/simulation/choices.js';
import { DeclarationIndex } from '../../../src/core/simulation/declarations.js';
import { convertJsonSchema } from '../../../src/core/simulation/json-schema.js';
import { ITERATION, inferKinds, NUMBER_CONVERSION } from '../../../src/core/simulation/untyped-shapes.js';
import { ValueGenerator } from '../../../src/core/simulation/value-generator.js';
import {
  createBuildInterface,
  createChoices,
  createDeclaration,
  createSchemaTable,
  NO_HINTS,
} from './schema-builders.js';

const { schemas, addSchema, addLiteral, addUnion, addArray, addObject, createProperties } = createSchemaTable();
const [STRING, NUMBER, BOOLEAN, NULL, UNDEFINED] = ['string', 'number', 'boolean', 'null', 'undefined'].map(addSchema);
const PAYMENT = addUnion(
  addObject({ status: addLiteral('paid'), receipt: STRING }),
  addObject({ status: addLiteral('review') }),
);
const ORDER = addObject({
  total: NUMBER,
  items: addArray(STRING),
  'coupon?': addUnion(UNDEFINED, STRING),
  payment: PAYMENT,
});
const TREE = addObject({ children: addArray(schemas.length + 1) });
const LINKED_LIST = addObject({ next: addUnion(schemas.length + 1, NULL) });

function generateValue(schemaId, choices = createChoices(), hints = NO_HINTS, schemaTable = schemas) {
  const source = new ChoiceSource(choices);
  return {
    value: new ValueGenerator(source, schemaTable, hints).generateRoot('input', schemaId),
    choices: source.resolved,
  };
}

test.each([
  ['an object with a union and an optional property', ORDER],
  ['a recursive array', TREE],
  ['a recursive union', LINKED_LIST],
  ['a tuple', addSchema({ kind: 'tuple', parameters: createProperties({ a: STRING, 'b?': NUMBER }) })],
  ['a record', addSchema({ kind: 'object', properties: [], additional: BOOLEAN })],
  ['a template', addSchema({ kind: 'template', texts: ['user-', '!'], parts: [NUMBER] })],
])('random values of %s fit their type, vary, and repeat from their choices', (_, schemaId) => {
  const texts = new Set();
  for (let randomSeed = 0; randomSeed < 100; randomSeed++) {
    const { value, choices } = generateValue(schemaId, createChoices({}, { fillProbability: 0.5, randomSeed }));
    expect(findSchemaMismatch(value, schemaId, schemas)).toBeUndefined();
    expect(generateValue(schemaId, choices).value).toEqual(value);
    texts.add(JSON.stringify(value));
  }
  expect(texts.size).toBeGreaterThan(2);
});

test('one choice changes one leaf, and a union member is selected by its discriminant', () => {
  const { value: defaultValue } = generateValue(ORDER);
  expect(defaultValue).toEqual({
    total: 1,
    items: [expect.any(String)],
    payment: { status: 'paid', receipt: expect.any(String) },
  });
  const { value } = generateValue(ORDER, createChoices({ 'input.total': 5001, 'input.payment|': 'review' }));
  expect(value).toEqual({ ...defaultValue, total: 5001, payment: { status: 'review' } });
});

test('a recorded value is reproduced, except where it does not fit the type', () => {
  const recorded = { total: 7, items: ['a', 'b'], coupon: 'FREE', payment: { status: 'review' } };
  const generateFrom = (seed) =>
    generateValue(ORDER, createChoices({}, { seedValues: new Map([['input', seed]]) })).value;
  expect(generateFrom(recorded)).toEqual(recorded);
  expect(generateFrom({ ...recorded, total: 'seven', removed: true })).toEqual({ ...recorded, total: 1 });
});

describe('an untyped value', () => {
  test.each([
    [[], []],
    [['account', 'length'], ['object']],
    [['link'], ['object']],
    [['includes'], ['array', 'string']],
    [[ITERATION], ['array']],
    [['startsWith', '0'], ['string']],
    [[NUMBER_CONVERSION, 'toFixed'], ['number']],
  ])('with the reads %j is one of %j', (reads, expected) => {
    expect(inferKinds(new Set(reads))).toEqual(expected);
  });

  test('has the properties that code has read from it', () => {
    const shapes = new Map([
      ['input', new Set(['flags'])],
      ['input.flags', new Set(['map'])],
    ]);
    expect(generateValue(0, createChoices(), { ...NO_HINTS, shapes }).value).toEqual({ flags: [{}] });
  });
});

test('a JSON Schema with references, enums and nullable types gives values that fit it', () => {
  const toolSchemas = convertJsonSchema({
    type: 'object',
    properties: {
      unit: { enum: ['c', 'f'] },
      days: { type: ['integer', 'null'] },
      place: { $ref: '#/$defs/place' },
      note: {},
    },
    required: ['unit', 'days', 'place'],
    $defs: { place: { type: 'object', properties: { indoor: { type: 'boolean' } }, required: ['indoor'] } },
  });
  const generateFrom = (values) => generateValue(0, createChoices(values), NO_HINTS, toolSchemas).value;
  expect(generateFrom({})).toEqual({ unit: 'c', days: 1, place: { indoor: false } });
  expect(generateFrom({ 'input.unit|': 'f', 'input.days|': 'null' })).toMatchObject({ unit: 'f', days: null });
});

test('a name means the declaration nearest below the workflow, and else one whose name is computed', () => {
  const declareAt = (name, file, line) => createDeclaration(name, { source: { file, line } });
  const signals = [
    declareAt('go', 'other.ts', 11),
    declareAt('go', 'a.ts', 3),
    declareAt('go', 'a.ts', 12),
    declareAt(undefined, 'other.ts', 20),
    declareAt(undefined, 'a.ts', 14),
  ];
  const buildInterface = createBuildInterface({ workflows: [declareAt('order', 'a.ts', 10)], signals });
  const index = new DeclarationIndex(buildInterface, 'order', new Set(['a.ts']));
  expect(index.listDeclarations('signal', 'go')).toEqual([signals[2], signals[1], signals[0]]);
  expect(index.listDeclarations('signal', 'item-7')).toEqual([signals[4]]);
});
