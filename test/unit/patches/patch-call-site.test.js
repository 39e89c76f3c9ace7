import { expect, test } from 'vitest';
import { mayHavePatchId } from '../../../src/core/patches/patch-call-site.ts';

test.each([
  ['a', 'a', true],
  ['a', 'ab', false],
  ['\0', 'anything', true],
  ['a-\0', 'a-', true],
  ['a-\0', 'b-1', false],
  ['a\0a', 'a', false],
  ['a\0-\0z', 'a1-2z', true],
  ['a\0-\0z', 'a12z', false],
  ['a\0\0', 'b', false],
])('the id %j may be %j: %s', (pattern, id, expected) => {
  expect(mayHavePatchId({ id: pattern }, id)).toBe(expected);
});
