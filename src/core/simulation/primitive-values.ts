import type { Random } from './random.js';

/** The operands that comparisons in workflow code have had. */
export interface Dictionary {
  readonly strings: readonly string[];
  readonly numbers: readonly number[];
}

const MAX_NAME_COUNT = 3;
const COMMON_NUMBERS = [0, 0, 1, 2, 2, 3, 3, 4, 5, 7, 10, -1, 100, 1000];

/** Code parses some strings. Their property names tell which, and other text would only make the run fail. */
const FORMATS: readonly (readonly [RegExp, (number: number) => string])[] = [
  [
    /(^(date|time|timestamp|deadline|until)|Date|Time|Timestamp|Deadline|Until|At|_at|_date)$/,
    (day) => new Date(Date.UTC(2026, 6, day)).toISOString(),
  ],
  [/(timeout|delay|interval|duration|period|ttl)$/i, (count) => `${count} minutes`],
  [/email$/i, (number) => `user${number}@example.com`],
  [/(url|uri|endpoint)$/i, (number) => `https://example.com/${number}`],
  [/json$/i, (number) => `{"id":${number}}`],
];

/**
 * A readable string that differs from those of other keys, so that an operand identifies its key, and so that calls
 * which trade places have different inputs. `activity:charge#2.receipt` gives "charge-receipt-2".
 */
export function createDefaultString(key: string, parameterName?: string): string {
  const path = key.replace(/^(\w+:)+|^input/, '');
  const names = [...(path.match(/[A-Za-z_$][\w$]*/g) ?? []), ...(parameterName ? [parameterName] : [])];
  const numbers = Array.from(
    path.matchAll(parameterName ? /#(\d+)|\[(\d+)/g : /#(\d+)|[[.](\d+)/g),
    ([, occurrence, index]) => (occurrence ? Number(occurrence) : Number(index) + 1),
  );
  const format = FORMATS.find(([pattern]) => pattern.test(names.at(-1) ?? ''))?.[1];
  if (format) return format(numbers.reduce((sum, number) => sum + number - 1, 1));
  return (
    [...names.slice(-MAX_NAME_COUNT), ...(numbers.every((number) => number === 1) ? [] : numbers)].join('-') || 'text'
  );
}

export function generateString(random: Random, { strings }: Dictionary, defaultValue: string): string {
  if (strings.length > 0 && random.nextBoolean(0.6)) return random.pickItem(strings);
  return random.pickItem(['', 'same', `${defaultValue}-other`, 'x'.repeat(300)]);
}

/** Integers only, unless the code compares with a fraction: most numbers in workflows are counts. */
export function generateNumber(random: Random, { numbers }: Dictionary): number {
  if (numbers.length > 0 && random.nextBoolean(0.5)) return random.pickItem(numbers) + random.nextInteger(3) - 1;
  return random.nextBoolean(0.7)
    ? random.pickItem(COMMON_NUMBERS)
    : random.nextInteger(10 ** (1 + random.nextInteger(5)));
}
