import type { HistoryEvent } from '../../core/history/history.js';
import { createInvalidHistoryError, FieldError } from './history-errors.js';
import {
  createPayloadFormatState,
  type PayloadFormatState,
  readPayload,
  resolveAmbiguousPayloads,
} from './json-payloads.js';
import { stringifyJson } from './json-text.js';
import {
  isObject,
  type JsonObject,
  readDuration,
  readInt32,
  readTimestamp,
  SCALAR_READERS,
  throwTypeMismatch,
} from './json-values.js';
import { createTooDeepError, MAX_MESSAGE_DEPTH } from './limits.js';
import { EVENT_TYPE, type FieldDefinition, SCHEMA } from './schema.js';
import { encodeUiDecodedPayloads } from './ui-decoded-payloads.js';
import { addUnknownField, setEntry } from './unknown-fields.js';

/** Converts JSON to the value of a field. Returns undefined for an enum name that only a newer server knows. */
type JsonFieldReader = (json: unknown, formatState: PayloadFormatState, depth: number) => unknown;

/** Message types with a second JSON representation. `readFields` reads the ordinary one, field by field. */
const READER_OVERRIDES: Readonly<Record<string, (readFields: JsonFieldReader) => JsonFieldReader>> = {
  'google.protobuf.Timestamp': (readFields) => (json, formatState, depth) =>
    typeof json === 'string' ? readTimestamp(json) : readFields(json, formatState, depth),
  'google.protobuf.Duration': (readFields) => (json, formatState, depth) =>
    typeof json === 'string' ? readDuration(json) : readFields(json, formatState, depth),
  'temporal.api.common.v1.Payload': (readFields) => (json, formatState, depth) =>
    readPayload(json, formatState, (standard) => readFields(standard, formatState, depth)),
  'temporal.api.common.v1.Payloads': (readFields) => (json, formatState, depth) => {
    // Older servers write null for a marker's empty detail.
    if (!Array.isArray(json)) return readFields(json ?? {}, formatState, depth);
    formatState.shorthand = true;
    return readFields({ payloads: json }, formatState, depth);
  },
};

/** Parses events in any supported naming style and payload format, in the order given. */
export function parseJsonEvents(list: readonly unknown[]): { events: HistoryEvent[]; lossy: boolean } {
  const formatState = createPayloadFormatState();
  try {
    const parsed = readEvents(list, formatState);
    if (!formatState.mayHaveDecodedData || formatState.shorthand) return parsed;
  } catch (error) {
    if (!formatState.mayHaveDecodedData) throw error;
  }
  const isDecoded = encodeUiDecodedPayloads(list);
  const { events, lossy } = readEvents(list, createPayloadFormatState());
  return { events, lossy: lossy || isDecoded };
}

function readEvents(list: readonly unknown[], formatState: PayloadFormatState): ReturnType<typeof parseJsonEvents> {
  const readEvent = getReader(EVENT_TYPE);
  const events: HistoryEvent[] = [];
  try {
    for (const json of list) events.push(readEvent(json, formatState, 1) as HistoryEvent);
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    const subject = error.path.length > 0 ? `: ${error.path.join('.')}` : '';
    throw createInvalidHistoryError(`Entry ${events.length + 1} in the list of events${subject} ${error.message}.`);
  }
  resolveAmbiguousPayloads(formatState);
  return { events, lossy: formatState.shorthand || formatState.readable };
}

const readers = new Map<string, JsonFieldReader>(Object.entries(SCALAR_READERS));

function getReader(type: string): JsonFieldReader {
  let reader = readers.get(type);
  if (!reader) {
    const { fields, values } = SCHEMA[type] ?? {};
    if (values) reader = createEnumReader(values);
    else if (fields) reader = createMessageReader(fields);
    else throw new Error(`The history schema has no reader for ${type}.`);
    reader = READER_OVERRIDES[type]?.(reader) ?? reader;
    readers.set(type, reader);
  }
  return reader;
}

/** Returns the same string for camelCase, snake_case, PascalCase and SCREAMING_CASE. */
function normalizeName(name: string): string {
  return name.replaceAll('_', '').toLowerCase();
}

function createMessageReader(definitions: Readonly<Record<string, FieldDefinition>>): JsonFieldReader {
  // Filled lazily: a history uses few of the schema's fields, in one naming style.
  const fields = new Map<string, { readonly name: string; readonly read: JsonFieldReader }>();
  const byNormalizedName = new Map(Object.entries(definitions).map((entry) => [normalizeName(entry[0]), entry]));
  const compileField = (key: string) => {
    const entry = byNormalizedName.get(normalizeName(key));
    if (!entry) return undefined;
    const field = { name: entry[0], read: createFieldReader(entry[1]) };
    if (fields.size < 1000) fields.set(key, field);
    return field;
  };

  return (json, formatState, depth) => {
    if (!isObject(json)) return throwTypeMismatch('an object');
    if (depth > MAX_MESSAGE_DEPTH) throw createTooDeepError(MAX_MESSAGE_DEPTH);
    const message: JsonObject = {};
    for (const key in json) {
      const value = json[key];
      if (value === null) continue;
      const field = fields.get(key) ?? compileField(key);
      let result: unknown;
      try {
        result = field?.read(value, formatState, depth + 1);
      } catch (error) {
        if (error instanceof FieldError) error.path.unshift(key);
        throw error;
      }
      if (field && result !== undefined) message[field.name] = result;
      else {
        // Only to enforce the limit on nesting.
        stringifyJson(value);
        addUnknownField(message, field?.name ?? key, value);
      }
    }
    return message;
  };
}

function createFieldReader({ type, rule, keyType }: FieldDefinition): JsonFieldReader {
  const read = getReader(type);
  if (keyType) {
    return (json, formatState, depth) => {
      if (!isObject(json)) return throwTypeMismatch('an object');
      const map = {};
      for (const key in json) setEntry(map, key, read(json[key], formatState, depth));
      return map;
    };
  }
  if (!rule) return read;
  return (json, formatState, depth) => {
    if (!Array.isArray(json)) return throwTypeMismatch('a list');
    const list = json.map((item) => read(item, formatState, depth));
    return list.includes(undefined) ? undefined : list;
  };
}

/** Accepts `RETRY_STATE_IN_PROGRESS`, the `InProgress` of servers before 1.23, and numbers. */
function createEnumReader(values: Readonly<Record<string, number>>): JsonFieldReader {
  const byName = new Map<unknown, number>(Object.entries(values));
  const prefix = (Object.keys(values)[0] ?? '').replace(/UNSPECIFIED$/, '');
  const byNormalizedName = new Map<string, number>();
  for (const [name, value] of Object.entries(values)) {
    byNormalizedName.set(normalizeName(name), value).set(normalizeName(name.slice(prefix.length)), value);
  }
  return (json) => {
    if (typeof json !== 'string') return readInt32(json);
    const value = byName.get(json) ?? byNormalizedName.get(normalizeName(json));
    // Workers ignore values that a newer server has added. Any other name is corruption, and may replace a value that matters.
    if (value !== undefined || json.startsWith(prefix)) return value;
    throw new FieldError(`has the unknown value ${JSON.stringify(json.slice(0, 80))}`);
  };
}
