import type { Problem } from '../error.js';
import type { History, Payload } from './history.js';

export const LOSSY_PAYLOADS_PROBLEM: Problem = {
  code: 'lossy-payloads',
  message:
    'The replay depends on the order of object keys, or on null versus undefined, in a payload. This file was saved with payload shorthand, which preserves neither.',
  next: 'Export it again: temporal workflow show --workflow-id ID --output json, or add noPayloadShorthand to the query of the HTTP API.',
};

/** Returns `payload` itself if it has no other reading. */
type PayloadRewriter = (payload: Payload) => Payload;

const REWRITERS: readonly PayloadRewriter[] = [
  replaceUndefinedWithNull,
  createKeyReorderer((keys) => keys.toReversed()),
  createKeyReorderer((keys) => [...keys.slice(1), ...keys.slice(0, 1)]),
];

/**
 * Other histories that the HTTP API's shorthand would have saved as the same file: it sorts object keys, and writes
 * both null and undefined as null. A failure that occurs identically on all of them is not caused by the format.
 */
export function createAlternativeReadings(history: History): History[] {
  if (!history.lossy) return [];
  return REWRITERS.map((rewriter) => rewritePayloads(history.events, rewriter))
    .filter((events) => events !== history.events)
    .map((events) => ({ ...history, events }));
}

/** Copies only the messages that contain a rewritten payload. */
function rewritePayloads<Value>(value: Value, rewriter: PayloadRewriter): Value {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (ArrayBuffer.isView((value as Payload).metadata?.encoding)) return rewriter(value) as Value;
  let copy: Value | undefined;
  for (const [key, child] of Object.entries(value)) {
    const rewritten = rewritePayloads(child, rewriter);
    if (rewritten === child) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as Value;
    Object.defineProperty(copy, key, { value: rewritten });
  }
  return copy ?? value;
}

function hasEncoding({ metadata }: Payload, encoding: string): boolean {
  return Buffer.from(metadata?.encoding ?? []).toString() === encoding;
}

function replaceUndefinedWithNull(payload: Payload): Payload {
  if (!hasEncoding(payload, 'binary/null')) return payload;
  return { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('null') };
}

function createKeyReorderer(reorderKeys: (keys: string[]) => string[]): PayloadRewriter {
  const reviveValue = (_key: string, value: unknown): unknown => {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    // JavaScript enumerates integer keys first, whatever their order in the JSON.
    const keys = Object.keys(value).filter((key) => !/^(0|[1-9]\d*)$/.test(key));
    // Unsorted keys show that the format preserved their order.
    if (keys.join() !== keys.toSorted().join()) return value;
    return { ...Object.fromEntries(reorderKeys(keys).map((key) => [key, undefined])), ...value };
  };
  return (payload) => {
    if (!hasEncoding(payload, 'json/plain')) return payload;
    const text = Buffer.from(payload.data ?? []).toString();
    try {
      const reordered = JSON.stringify(JSON.parse(text, reviveValue));
      return reordered === text ? payload : { ...payload, data: Buffer.from(reordered) };
    } catch {
      // Invalid JSON was not saved as shorthand.
      return payload;
    }
  };
}
