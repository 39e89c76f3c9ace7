import type { Payload } from './history.js';

const utf8 = new TextDecoder();

/** The encodings that the SDK's default converters read. */
const STANDARD_ENCODINGS = new Set(['json/plain', 'binary/null', 'binary/plain', 'json/protobuf', 'binary/protobuf']);

/** A payload that is not JSON, so that only its bytes can be compared. */
export class OpaquePayload {
  readonly encoding: string;
  readonly data: Uint8Array;

  constructor(encoding: string, data: Uint8Array) {
    this.encoding = encoding;
    this.data = data;
  }

  toJSON(): string {
    const start = Array.from(this.data.subarray(0, 16), (byte) => byte.toString(16).padStart(2, '0')).join('');
    return `${this.encoding}, ${this.data.length} bytes: ${start}${this.data.length > 16 ? '…' : ''}`;
  }
}

export function getPayloadEncoding(payload: Payload): string {
  return utf8.decode(payload.metadata?.encoding);
}

export function hasStandardEncoding(payload: Payload): boolean {
  return STANDARD_ENCODINGS.has(getPayloadEncoding(payload));
}

/** The value of a payload: parsed JSON, `undefined`, or `Opaque`. */
export function decodePayloadValue(payload: Payload | null | undefined): unknown {
  if (!payload) return undefined;
  const encoding = getPayloadEncoding(payload);
  if (encoding === 'binary/null') return undefined;
  const data = payload.data ?? new Uint8Array();
  try {
    return encoding.startsWith('json/') ? JSON.parse(utf8.decode(data)) : new OpaquePayload(encoding, data);
  } catch {
    return new OpaquePayload(encoding, data);
  }
}

/** The object or array that `text` contains as JSON, as tool arguments and serialized agent states do. */
export function tryParseJson(text: unknown): object | undefined {
  try {
    return typeof text === 'string' && /^\s*[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

export function areBytesEqual(a: Uint8Array | null | undefined, b: Uint8Array | null | undefined): boolean {
  if (!a?.length || !b?.length) return !a?.length && !b?.length;
  return Buffer.compare(a, b) === 0;
}

/** Compares bytes only. Nearly every pair of steps passes this, so nothing needs to be parsed. */
export function arePayloadsIdentical(a: readonly Payload[], b: readonly Payload[]): boolean {
  return (
    a.length === b.length &&
    a.every(
      (payload, i) =>
        areBytesEqual(payload.data, b[i]?.data) && areBytesEqual(payload.metadata?.encoding, b[i]?.metadata?.encoding),
    )
  );
}

/** Every payload in an event, or in any other message, other than those of headers and search attributes. */
export function* iteratePayloads(message: unknown): Generator<Payload> {
  if (typeof message !== 'object' || message === null || ArrayBuffer.isView(message)) return;
  if (ArrayBuffer.isView((message as Payload).metadata?.encoding)) {
    yield message;
    return;
  }
  for (const [field, value] of Object.entries(message)) {
    if (field !== 'header' && field !== 'headers' && field !== 'searchAttributes') yield* iteratePayloads(value);
  }
}
