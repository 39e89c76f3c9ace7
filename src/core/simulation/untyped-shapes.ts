/** For each untyped value, by generalized key, the properties that workflow code has read from it. */
export type UntypedShapes = ReadonlyMap<string, ReadonlySet<string>>;

/** Reads that are no property: iteration, and conversion to a primitive. */
export const ITERATION = '@@iterator';
export const NUMBER_CONVERSION = '@@number';
export const STRING_CONVERSION = '@@string';

/** The choices for an untyped value that are no string or number. */
export const UNTYPED_LABELS = { object: '{}', array: '[]', true: 'true', false: 'false', null: 'null' } as const;

/** Reads that the SDK, a converter or `await` makes of any value. */
const INCIDENTAL_READS = new Set(['then', 'toJSON', 'constructor', 'valueOf', 'toString', '__proto__', 'prototype']);
/** Methods of `String.prototype` whose names are common property names. */
const HTML_METHODS = new Set(['link', 'anchor', 'big', 'blink', 'bold', 'fixed', 'small', 'strike', 'sub', 'sup']);

export function isIncidentalRead(property: string): boolean {
  return INCIDENTAL_READS.has(property);
}

export type UntypedKind = 'object' | 'array' | 'string' | 'number';

/** The kinds of value that support all of `reads`, likeliest first. Empty when nothing is known. */
export function inferKinds(reads: ReadonlySet<string> | undefined): UntypedKind[] {
  if (!reads?.size) return [];
  const isIndex = (name: string): boolean => /^\d+$/.test(name);
  const supportsAll = (prototype: object, extras: readonly string[]): boolean =>
    reads
      .values()
      .every(
        (name) =>
          extras.includes(name) ||
          (name in prototype && !(name in Object.prototype) && !HTML_METHODS.has(name)) ||
          (isIndex(name) && 'length' in prototype),
      );
  const kinds: UntypedKind[] = [];
  if (reads.isSubsetOf(new Set([STRING_CONVERSION]))) return ['string', 'number'];
  if (supportsAll(Number.prototype, [NUMBER_CONVERSION, STRING_CONVERSION])) kinds.push('number');
  if (supportsAll(Array.prototype, [ITERATION, STRING_CONVERSION])) kinds.push('array');
  if (supportsAll(String.prototype, [STRING_CONVERSION])) kinds.push('string');
  return kinds.length > 0 ? kinds : ['object'];
}
