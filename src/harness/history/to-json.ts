// protobufjs's JSON writer tests every field of a type, 70 for an event. These writers visit only the fields that are set.
import type { HistoryEvent } from '../../core/history/history.js';
import { toNumber } from '../../core/history/proto-values.js';
import type { JsonObject } from './json-values.js';
import { type FieldDefinition, HISTORY_TYPE, SCHEMA, type TypeDefinition } from './schema.js';
import { getUnknownFields, setEntry } from './unknown-fields.js';

type JsonWriter = (value: never) => unknown;
type SecondsAndNanos = { readonly seconds?: Parameters<typeof toNumber>[0]; readonly nanos?: number | null };

/**
 * Standard Temporal JSON, with a final line feed. `lossy` adds the key `lossyPayloads`, which other tools ignore, so
 * that payloads from a lossy format are not later treated as exact.
 */
export function serializeHistoryJson(events: readonly HistoryEvent[], { lossy = false } = {}): string {
  const json = getWriter(HISTORY_TYPE)({ events } as never) as JsonObject;
  return `${JSON.stringify(lossy ? { ...json, lossyPayloads: true } : json, null, 2)}\n`;
}

const writeUnchanged: JsonWriter = (value) => value;
const writeFloat: JsonWriter = (value: number) => (Number.isFinite(value) ? value : String(value));

const writers = new Map<string, JsonWriter>(
  Object.entries({
    string: writeUnchanged,
    bool: writeUnchanged,
    int32: writeUnchanged,
    uint32: writeUnchanged,
    int64: String,
    float: writeFloat,
    double: writeFloat,
    bytes: (bytes: Uint8Array) => (Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes)).toString('base64'),
    'google.protobuf.Timestamp': formatTimestamp,
    'google.protobuf.Duration': formatDuration,
  }),
);

function getWriter(type: string): JsonWriter {
  return writers.getOrInsertComputed(type, () => {
    const definition = SCHEMA[type] ?? {};
    if (!definition.values) return createMessageWriter(definition);
    const names = new Map(Object.entries(definition.values).map(([name, value]) => [value, name]));
    return (value: number) => names.get(value) ?? value;
  });
}

function createMessageWriter({ fields = {}, oneofs = {} }: TypeDefinition): JsonWriter {
  const oneofFields = new Set(Object.values(oneofs).flatMap(({ oneof }) => oneof));
  const fieldWriters = new Map<string, JsonWriter>();
  const getFieldId = (key: string): number => fields[key]?.id ?? 0;
  const compileField = (key: string): JsonWriter =>
    Object.hasOwn(fields, key) ? createFieldWriter(fields[key] as FieldDefinition, oneofFields.has(key)) : () => {};
  return (message: JsonObject) => {
    const json: JsonObject = {};
    for (const key of Object.keys(message).sort((a, b) => getFieldId(a) - getFieldId(b))) {
      if (message[key] == null) continue;
      const value = fieldWriters.getOrInsertComputed(key, compileField)(message[key] as never);
      if (value !== undefined) json[key] = value;
    }
    for (const [key, value] of getUnknownFields(message)) setEntry(json, key, value);
    return json;
  };
}

/** The writer returns undefined for a value that protobuf JSON omits: an empty collection or an implicit default. */
function createFieldWriter({ type, rule, keyType }: FieldDefinition, isInOneof: boolean): JsonWriter {
  const write = getWriter(type);
  if (keyType) {
    return (map: Record<string, never>) => {
      const entries = Object.entries(map).map(([key, value]) => [key, write(value ?? ({} as never))]);
      return entries.length > 0 ? Object.fromEntries(entries) : undefined;
    };
  }
  if (rule) return (list: never[]) => (list.length > 0 ? list.map((item) => write(item)) : undefined);
  if (isInOneof || SCHEMA[type]?.fields) return write;
  const defaultJson = type === 'int64' ? '0' : '';
  return (value) => {
    const json = value ? write(value) : defaultJson;
    return json === defaultJson ? undefined : json;
  };
}

/** Consecutive events usually share their second, and formatting a date is slow. */
let lastFormattedSecond = { seconds: Number.NaN, text: '' };

function formatTimestamp(timestamp: SecondsAndNanos): string {
  const seconds = toNumber(timestamp.seconds);
  if (seconds !== lastFormattedSecond.seconds)
    lastFormattedSecond = { seconds, text: new Date(seconds * 1000).toISOString().slice(0, -5) };
  return `${lastFormattedSecond.text}${formatFraction(timestamp.nanos ?? 0)}Z`;
}

function formatDuration(duration: SecondsAndNanos): string {
  const [seconds, nanos] = [toNumber(duration.seconds), duration.nanos ?? 0];
  return `${seconds < 0 || nanos < 0 ? '-' : ''}${Math.abs(seconds)}${formatFraction(Math.abs(nanos))}s`;
}

/** 0, 3, 6 or 9 digits, as protobuf JSON specifies. */
function formatFraction(nanos: number): string {
  if (nanos === 0) return '';
  const digitCount = nanos % 1e6 === 0 ? 3 : nanos % 1e3 === 0 ? 6 : 9;
  return `.${String(1e9 + nanos).slice(1, 1 + digitCount)}`;
}
