// The search and the shrinker, on a function of choices in place of a workflow.
import { describe, expect, test } from 'vitest';
import { COUNT_BUCKET_COUNT } from '../../../src/core/exploration/generated-run.js';
import { listOperandMutations } from '../../../src/core/exploration/operand-mutations.js';
import { assignChoices, Search } from '../../../src/core/exploration/search.js';
import { shrinkRun } from '../../../src/core/exploration/shrink.js';
import { ChoiceSource } from '../../../src/core/simulation/choices.js';
import { ValueGenerator } from '../../../src/core/simulation/value-generator.js';
import { createChoices, createSchemaTable, NO_HINTS } from '../simulation/schema-builders.js';

const { schemas, addSchema, addObject, addArray } = createSchemaTable();
const [STRING, NUMBER] = ['string', 'number'].map(addSchema);
const ORDER = addObject({ total: NUMBER, country: STRING, note: STRING, items: addArray(NUMBER) });

/** Its last branch needs `total === 48611`, then `country === 'NZ'`, then a failure: too rare for random values. */
function executeProgram(choices, hints = NO_HINTS) {
  const source = new ChoiceSource(choices);
  const order = new ValueGenerator(source, schemas, hints).generateRoot('input', ORDER);
  const comparisons = [];
  const isEqual = (left, right) =>
    comparisons.push({ site: comparisons.length, kind: 'order', left, right }) && left === right;
  const conditions = [
    () => isEqual(order.total, 48_611),
    () => isEqual(order.country, 'NZ'),
    () => source.select('outcome:activity:ship#1', ['completes', 'fails']) === 'fails',
  ];
  const depth = [...conditions, () => false].findIndex((condition) => !condition());
  const probes = Uint32Array.from({ length: depth + 1 }, (_, probe) => probe * COUNT_BUCKET_COUNT);
  const feedback = { probes, outcomes: new Uint32Array(), comparisons, reads: [], patchIds: [] };
  return {
    draws: source.draws,
    choices: source.resolved,
    eventKeys: [],
    isAtEventLimit: false,
    feedback,
    order,
    isTargetReached: depth === 3,
  };
}

function searchProgram(seed, runCount) {
  const search = new Search({
    seed,
    names: new Set(['total', 'country', 'NZ']),
    changedProbes: [],
    generateMatch: () => undefined,
  });
  const runs = [];
  while (runs.length < runCount) {
    for (const choices of search.takeBatch(8)) {
      const run = executeProgram(choices, search.hints);
      search.recordRun(run, [run.feedback]);
      runs.push(run);
    }
  }
  return { runs, search };
}

test.each([1, 2, 3])('operands lead the search through nested conditions, with seed %i', (seed) => {
  const { runs, search } = searchProgram(seed, 80);
  expect(runs.some(({ isTargetReached }) => isTargetReached)).toBe(true);
  expect(search.paths.size).toBe(4);
});

test('the seed alone decides the sequence of runs', () => {
  const listInputs = (seed) => searchProgram(seed, 80).runs.map(({ order }) => order);
  expect(listInputs(1)).toEqual(listInputs(1));
  expect(listInputs(2)).not.toEqual(listInputs(1));
});

test('shrinking keeps only the choices that the difference needs', async () => {
  const needed = { 'input.total': 48_611, 'input.country': 'NZ', 'outcome:activity:ship#1': 'fails' };
  const original = executeProgram(
    createChoices({ ...needed, 'input.note': 'x', 'input.items.length': 40, 'input.items[3]': 9 }),
  );
  const findFirstMatch = async (candidates) =>
    candidates.map((choices) => executeProgram(choices)).find((run) => run.isTargetReached);
  expect(Object.fromEntries((await shrinkRun(original, 4, findFirstMatch)).choices.values)).toEqual(needed);
});

test('a wildcard replaces the choices that it stands for', () => {
  const { values } = assignChoices(createChoices({ 'a#1': 'x', 'a#2': 'y', 'b#1': 'z' }), [['a#*', 'w']]);
  expect(Object.fromEntries(values)).toEqual({ 'b#1': 'z', 'a#*': 'w' });
});

describe('the mutations for a comparison', () => {
  const draws = [
    { key: 'input.price', kind: 'number', value: 20 },
    { key: 'input.email', kind: 'string', value: 'Ann@example.com' },
    { key: 'input.tier|', kind: 'label', value: 'basic', labels: ['basic', 'gold'] },
    { key: 'startTime', kind: 'setting', value: 1.78e12 },
    { key: 'eventLimit', kind: 'setting', value: 30 },
  ];
  test.each([
    [
      'both sides of a threshold',
      { left: 20, right: 5000 },
      [
        ['input.price', 4999],
        ['input.price', 5000],
        ['input.price', 5001],
      ],
    ],
    ['a choice on the right', { left: 5000, right: 20 }, [['input.price', 5000]]],
    ['a factor of a product', { left: 60, right: 900 }, [['input.price', 300]]],
    ['a normalized string', { left: 'ann@example.com', right: 'root' }, [['input.email', 'root']]],
    ['the length of a string', { left: 15, right: 3 }, [['input.email', 'xxxx']]],
    ['a union member', { left: 'basic', right: 'gold' }, [['input.tier|', 'gold']]],
    [
      'a match of a pattern',
      { kind: 'pattern', left: 'Ann@example.com', right: '^vip' },
      [['input.email', 'match of ^vip']],
    ],
    [
      'an untyped value',
      { left: 'activity:lookUp#1.state', right: 'blocked', isLeftKey: true },
      [['activity:lookUp#1.state', 'blocked']],
    ],
    ['a start time past a date', { left: 1.78e12, right: 1.79e12 }, [['startTime', 1.79e12 + 1000]]],
    ['a longer run for a counter', { left: 30, right: 100 }, [['eventLimit', 102]]],
  ])('include %s', (_, comparison, expected) => {
    const mutations = listOperandMutations(
      { site: 0, kind: 'order', ...comparison },
      { draws, isAtEventLimit: true },
      (pattern) => `match of ${pattern}`,
    );
    expect(mutations).toEqual(expect.arrayContaining(expected));
  });
});
