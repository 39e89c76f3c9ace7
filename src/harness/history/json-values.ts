import type LongClass from 'long';
import { FieldError } from './history-errors.js';
import { requireModule } from './schema.js';

/** The CommonJS build, which protobufjs loads anyway. */
const Long: typeof LongClass = requireModule('long');
type Long = LongClass;

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Never quotes the value, which may be a payload's. */
export function throwTypeMismatch(expectedType: string): never {
  throw new FieldError(`is not ${expectedType}`);
}

const INTEGER = /^-?\d{1,19}$/;

/** Parses up to nine decimal digits, or returns -1. Several times as fast as a regular expression and `Number`. */
function parseDigits(text: string, start: number, end: number): number {
  let number = 0;
  for (let index = start; index < end; index++) {
    const digit = text.charCodeAt(index) - 48;
    if (digit < 0 || digit > 9) return -1;
    number = number * 10 + digit;
  }
  return end > start ? number : -1;
}

export function readInt64(value: unknown): Long {
  if (typeof value === 'string' && value.length < 10) {
    const small = parseDigits(value, 0, value.length);
    if (small >= 0) return new Long(small, 0);
  }
  if (typeof value === 'string' && INTEGER.test(value)) {
    if (value.length < 16) return Long.fromNumber(+value);
    if (BigInt.asIntN(64, BigInt(value)) === BigInt(value)) return Long.fromString(value);
  }
  if (Number.isSafeInteger(value)) return Long.fromNumber(value as number);
  // A Long as JSON.stringify writes it.
  if (isObject(value) && Number.isInteger(value.low) && Number.isInteger(value.high)) {
    return new Long(value.low as number, value.high as number);
  }
  return throwTypeMismatch('a 64-bit integer');
}

function createIntegerReader(min: number, max: number): (value: unknown) => number {
  return (value) => {
    const number = typeof value === 'string' && INTEGER.test(value) ? +value : (value as number);
    return Number.isInteger(number) && number >= min && number <= max ? number : throwTypeMismatch('a 32-bit integer');
  };
}

export const readInt32 = createIntegerReader(-(2 ** 31), 2 ** 31 - 1);

function readDouble(value: unknown): number {
  if (typeof value === 'number') return value;
  const numeric = typeof value === 'string' && (value === 'NaN' || (value.trim() !== '' && !Number.isNaN(+value)));
  return numeric ? +value : throwTypeMismatch('a number');
}

/** Bytes from base64, or from a Buffer or a Uint8Array as JSON.stringify writes it. */
export function parseBytes(value: unknown): Buffer | undefined {
  if (typeof value === 'string') {
    const bytes = Buffer.from(value, 'base64');
    // Node skips characters that are not base64, which shows in the length.
    return value.length % 4 !== 1 && bytes.length === Buffer.byteLength(value, 'base64') ? bytes : undefined;
  }
  if (!isObject(value)) return undefined;
  const list = value.type === 'Buffer' ? value.data : Object.keys(value).map((_, index) => value[index]);
  return Array.isArray(list) && list.every((byte) => byte === (byte & 255)) ? Buffer.from(list) : undefined;
}

function readBytes(value: unknown): Buffer {
  return parseBytes(value) ?? throwTypeMismatch('base64');
}

export const SCALAR_READERS: Readonly<Record<string, (value: unknown) => unknown>> = {
  string: (value) => (typeof value === 'string' ? value : throwTypeMismatch('a string')),
  bool: (value) => (typeof value === 'boolean' ? value : throwTypeMismatch('true or false')),
  bytes: readBytes,
  int32: readInt32,
  uint32: createIntegerReader(0, 2 ** 32 - 1),
  int64: readInt64,
  double: readDouble,
  float: readDouble,
};

interface SecondsAndNanos {
  readonly seconds: Long;
  readonly nanos: number;
}

const TIMESTAMP = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)$/;
const DURATION = /^-?\d{1,12}(?:\.\d{1,9})?s$/;

/** The nanoseconds of the fraction whose digits lie between two positions. */
function parseNanos(text: string, start: number, end: number): number {
  let nanos = 0;
  for (let index = start; index < start + 9; index++)
    nanos = nanos * 10 + (index < end ? text.charCodeAt(index) - 48 : 0);
  return nanos;
}

// Consecutive events usually share their second, and parsing a date is the slowest step in reading an event.
let lastParsedSecond = { second: '', zone: '', seconds: Long.ZERO };

export function readTimestamp(text: string): SecondsAndNanos {
  if (!TIMESTAMP.test(text)) throwTypeMismatch('a time such as 2025-01-31T12:00:00Z');
  const zone = text.charCodeAt(text.length - 1) === 90 ? 'Z' : text.slice(-6);
  const second = text.slice(0, 19);
  if (second !== lastParsedSecond.second || zone !== lastParsedSecond.zone) {
    const milliseconds = Date.parse(second.replace(' ', 'T') + zone);
    if (Number.isNaN(milliseconds)) throwTypeMismatch('a valid time');
    lastParsedSecond = { second, zone, seconds: Long.fromNumber(milliseconds / 1000) };
  }
  return { seconds: lastParsedSecond.seconds, nanos: parseNanos(text, 20, text.length - zone.length) };
}

export function readDuration(text: string): SecondsAndNanos {
  const wholeSeconds = text.length <= 10 && text.endsWith('s') ? parseDigits(text, 0, text.length - 1) : -1;
  if (wholeSeconds >= 0) return { seconds: new Long(wholeSeconds, 0), nanos: 0 };
  if (!DURATION.test(text)) throwTypeMismatch('a duration such as 1.5s');
  const dot = text.indexOf('.');
  const nanos = dot < 0 ? 0 : parseNanos(text, dot + 1, text.length - 1);
  return { seconds: Long.fromNumber(Number.parseInt(text, 10)), nanos: text[0] === '-' ? -nanos | 0 : nanos };
}
