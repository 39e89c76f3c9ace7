import { expect, test } from 'vitest';
import { z } from 'zod';
import { applyConstraints } from '../../../src/core/agents/schema-constraints.js';

const item = z.object({ count: z.int().min(1), unit: z.enum(['kg', 'g']) });

test.each([
  ['an integer', z.int().min(1).max(5), [-3, 2.5, 99]],
  ['exclusive bounds', z.number().gt(0).lt(1), [0, 1]],
  ['a multiple', z.number().min(7).multipleOf(5), [0, 12]],
  ['a length', z.string().min(3).max(4), ['', 'abcdef']],
  [
    'formats',
    z.object({ id: z.uuid(), to: z.email(), at: z.iso.datetime(), on: z.url() }),
    [{ id: '', to: '', at: '', on: '' }],
  ],
  ['a nullable value', z.int().positive().nullable(), [0.5, null]],
  ['an array length', z.array(item).min(2).max(2), [[], Array(3).fill({ count: 0, unit: 'g' })]],
  ['a reference', z.object({ a: item, b: item }), [{ a: { count: 0, unit: 'g' }, b: { count: 1.5, unit: 'g' } }]],
])('values are adjusted to %s', (_, type, values) => {
  const schema = z.toJSONSchema(type, { reused: 'ref' });
  for (const value of values) expect(type.safeParse(applyConstraints(value, schema)).error).toBeUndefined();
});

test('a valid value is unchanged', () => {
  const value = [{ count: 3, unit: 'g' }];
  expect(applyConstraints(value, z.toJSONSchema(z.array(item)))).toEqual(value);
});
