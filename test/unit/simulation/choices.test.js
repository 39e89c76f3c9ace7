import { expect, test } from 'vitest';
import { ChoiceSource, generalizeKey } from '../../../src/core/simulation/choices.js';
import { createChoices } from './schema-builders.js';

const OUTCOMES = ['completes', 'fails', 'times out'];
const KEY = 'outcome:activity:poll#2';

test('a generalized key has a wildcard for each occurrence and index', () => {
  expect(generalizeKey('activity:v2#3.items[10].sku')).toBe('activity:v2#*.items[*].sku');
});

test.each([
  ['the first label by default', {}, undefined, 'completes'],
  ['a recorded value over the default', {}, 'fails', 'fails'],
  ['a wildcard over a recorded value', { 'outcome:activity:poll#*': 'times out' }, 'fails', 'times out'],
  ['an exact key over a wildcard', { 'outcome:activity:poll#*': 'fails', [KEY]: 'completes' }, undefined, 'completes'],
  ['the default for a value that is not possible here', { [KEY]: 'is cancelled' }, undefined, 'completes'],
])('a choice is %s, and its resolved choices repeat it', (_, values, seedValue, expected) => {
  const source = new ChoiceSource(createChoices(values));
  expect(source.select(KEY, OUTCOMES, seedValue)).toBe(expected);
  expect(new ChoiceSource(source.resolved).select(KEY, OUTCOMES, seedValue)).toBe(expected);
});

test('a random choice depends on its key and the seed, and not on the choices before it', () => {
  const keys = Array.from({ length: 40 }, (_, index) => `key${index}`);
  const selectAll = (order, randomSeed) => {
    const source = new ChoiceSource(createChoices({}, { fillProbability: 1, randomSeed }));
    return Object.fromEntries(order.map((key) => [key, source.select(key, OUTCOMES)]));
  };
  expect(selectAll(keys.toReversed(), 1)).toEqual(selectAll(keys, 1));
  expect(selectAll(keys, 2)).not.toEqual(selectAll(keys, 1));
  expect(new Set(Object.values(selectAll(keys, 1)))).toEqual(new Set(OUTCOMES));
});
