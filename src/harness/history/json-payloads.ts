import type { Payload } from '../../core/history/history.js';
import { stringifyJson } from './json-text.js';
import { isObject, type JsonObject, parseBytes } from './json-values.js';
import { setEntry } from './unknown-fields.js';

/** What the payloads read so far show about the format of one history. */
export interface PayloadFormatState {
  /** The HTTP API's shorthand: a payload is replaced by its value. */
  shorthand: boolean;
  /** The web UI's readable download: a payload keeps its shape, with metadata and data decoded. */
  readable: boolean;
  /** A payload with base64 metadata has `data` that is not base64, or `encodingDecoded`: see ui-decoded-payloads.ts. */
  mayHaveDecodedData: boolean;
  /** Objects that were read as payloads, but are user values if the history is in shorthand. */
  readonly ambiguous: [payload: Payload, json: JsonObject][];
}

export function createPayloadFormatState(): PayloadFormatState {
  return { shorthand: false, readable: false, mayHaveDecodedData: false, ambiguous: [] };
}

const ENCODING = /^[\w.+-]+\/[\w./+-]+$/;
const JSON_PLAIN = Buffer.from('json/plain');

/** Decoded encoding names, or null for text that is not one. A history uses very few. */
const encodings = new Map<unknown, Buffer | null>();

function decodeEncodingName(json: unknown): Buffer | null {
  let encoding = encodings.get(json);
  if (encoding === undefined) {
    const bytes = parseBytes(json);
    encoding = bytes && /^[ -~]+$/.test(bytes.toString('latin1')) ? bytes : null;
    if (typeof json === 'string' && json.length < 100 && encodings.size < 100) encodings.set(json, encoding);
  }
  return encoding;
}

/** Reads a payload in standard, shorthand or readable format. `readStandard` is the schema's reader, which reports corruption. */
export function readPayload(
  json: unknown,
  formatState: PayloadFormatState,
  readStandard: (json: unknown) => unknown,
): Payload {
  if (!isObject(json)) return parseShorthandPayload(json, formatState);
  const { metadata, data } = json;
  const name = isObject(metadata) ? metadata.encoding : undefined;
  const encoding = name === undefined ? null : decodeEncodingName(name);
  const keys = Object.keys(json);

  if (encoding && keys.length === 2 && Object.keys(metadata as object).length === 1) {
    const bytes = typeof data === 'string' && parseBytes(data);
    if (bytes) return { metadata: { encoding }, data: bytes };
  }

  const onlyPayloadKeys = keys.every((key) => /^(metadata|data|external_?payloads)$/i.test(key));
  if (encoding && ENCODING.test(encoding.toString())) {
    formatState.mayHaveDecodedData ||=
      'encodingDecoded' in (metadata as object) || (data != null && !(typeof data === 'string' && parseBytes(data)));
    const payload = readStandard(json) as Payload;
    if (!onlyPayloadKeys) formatState.ambiguous.push([payload, json]);
    return payload;
  }
  if (!onlyPayloadKeys) return parseShorthandPayload(json, formatState);

  let payload: Payload;
  if (!encoding && typeof name === 'string' && ENCODING.test(name)) {
    payload = parseReadablePayload(metadata as JsonObject, data);
    formatState.readable = true;
  } else if (hasOnlyByteValues(metadata, data)) payload = readStandard(json) as Payload;
  else return parseShorthandPayload(json, formatState);
  formatState.ambiguous.push([payload, json]);
  return payload;
}

/** Call it after every payload is read, when the format is known. */
export function resolveAmbiguousPayloads(formatState: PayloadFormatState): void {
  if (!formatState.shorthand) return;
  for (const [payload, json] of formatState.ambiguous) {
    for (const key of Reflect.ownKeys(payload)) Reflect.deleteProperty(payload, key);
    Object.assign(payload, parseShorthandPayload(json, formatState));
  }
}

function hasOnlyByteValues(metadata: unknown, data: unknown): boolean {
  if (metadata != null && !(isObject(metadata) && Object.values(metadata).every(parseBytes))) return false;
  return data == null || (typeof data === 'string' && parseBytes(data) !== undefined);
}

function parseShorthandPayload(value: unknown, formatState: PayloadFormatState): Payload {
  formatState.shorthand = true;
  if (value === null) return { metadata: { encoding: Buffer.from('binary/null') } };
  if (isObject(value) && typeof value._protoMessageType === 'string') {
    const { _protoMessageType: messageType, ...message } = value;
    return parseReadablePayload({ encoding: 'json/protobuf', messageType }, message);
  }
  return { metadata: { encoding: JSON_PLAIN }, data: Buffer.from(stringifyJson(value)) };
}

function parseReadablePayload(readable: JsonObject, data: unknown): Payload {
  const metadata = {};
  for (const [key, value] of Object.entries(readable)) {
    setEntry(metadata, key, Buffer.from(typeof value === 'string' ? value : stringifyJson(value)));
  }
  if (data === undefined || readable.encoding === 'binary/null') return { metadata };
  return { metadata, data: Buffer.from(stringifyJson(data)) };
}
