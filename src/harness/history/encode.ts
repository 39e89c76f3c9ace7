// Every history is encoded on its way to core. protobufjs's encoders test each field of a type, 70 for an event, and
// take a tenth of a second to set up. These visit only the fields that a message has, in a third of the time.
import type * as Protobuf from 'protobufjs';
import type { HistoryEvent } from '../../core/history/history.js';
import type { JsonObject } from './json-values.js';
import { type FieldDefinition, HISTORY_TYPE, requireModule, SCHEMA } from './schema.js';

const { Writer }: typeof Protobuf = requireModule('protobufjs/minimal.js');

type FieldWriter<Value = never> = (writer: Protobuf.Writer, value: Value) => unknown;

/** A protobuf `History`. An int64 may be a plain number. */
export function encodeHistory(events: readonly HistoryEvent[]): Uint8Array {
  const writer = Writer.create();
  getMessageWriter(HISTORY_TYPE)(writer, { events });
  return writer.finish();
}

/** A length-prefixed `History`, as core's `pushHistory` expects. */
export function encodeHistoryDelimited(events: readonly HistoryEvent[]): Uint8Array {
  const writer = Writer.create();
  getMessageWriter(HISTORY_TYPE)(writer.fork(), { events });
  return writer.ldelim().finish();
}

const LENGTH_DELIMITED = 2;

/** For each scalar type, the writer of a field with that number. The low three bits of a tag are its wire type. */
const SCALAR_WRITERS: Readonly<Record<string, (id: number) => FieldWriter>> = {
  int32: (id) => (writer, value) => writer.uint32(id << 3).int32(value),
  uint32: (id) => (writer, value) => writer.uint32(id << 3).uint32(value),
  int64: (id) => (writer, value) => writer.uint32(id << 3).int64(value),
  bool: (id) => (writer, value) => writer.uint32(id << 3).bool(value),
  double: (id) => (writer, value) => writer.uint32((id << 3) | 1).double(value),
  float: (id) => (writer, value) => writer.uint32((id << 3) | 5).float(value),
  // JSON can hold half a surrogate pair, which protobufjs would write as bytes that core rejects.
  string: (id) => (writer, value: string) => writer.uint32((id << 3) | LENGTH_DELIMITED).string(value.toWellFormed()),
  bytes: (id) => (writer, value) => writer.uint32((id << 3) | LENGTH_DELIMITED).bytes(value),
};

const messageWriters = new Map<string, FieldWriter<JsonObject>>();

function getMessageWriter(type: string): FieldWriter<JsonObject> {
  let write = messageWriters.get(type);
  if (write) return write;
  const definitions = new Map(Object.entries(SCHEMA[type]?.fields ?? {}));
  const fields = new Map<string, FieldWriter>();
  const compileField = (key: string): FieldWriter => {
    const definition = definitions.get(key);
    const field = definition ? createFieldWriter(definition) : () => {};
    fields.set(key, field);
    return field;
  };
  write = (writer, message) => {
    for (const key of Object.keys(message)) {
      const value = message[key];
      if (value != null) (fields.get(key) ?? compileField(key))(writer, value as never);
    }
    // Decoded fields that only a newer schema names.
    if (message.$unknowns) for (const bytes of message.$unknowns as Uint8Array[]) writer.raw(bytes);
  };
  messageWriters.set(type, write);
  return write;
}

function createFieldWriter({ id, type, rule, keyType }: FieldDefinition): FieldWriter {
  if (keyType) {
    const writeKey = createValueWriter(1, keyType);
    const writeValue = createValueWriter(2, type);
    return (writer, map: JsonObject) => {
      for (const key in map) {
        writeKey(writer.uint32((id << 3) | LENGTH_DELIMITED).fork(), key as never);
        if (map[key] != null) writeValue(writer, map[key] as never);
        writer.ldelim();
      }
    };
  }
  const write = createValueWriter(id, type);
  if (!rule) return write;
  // Every decoder accepts repeated numbers unpacked as well as packed.
  return (writer, list: readonly never[]) => {
    for (const item of list) write(writer, item);
  };
}

function createValueWriter(id: number, type: string): FieldWriter {
  const scalar = SCALAR_WRITERS[SCHEMA[type]?.values ? 'int32' : type];
  if (scalar) return scalar(id);
  const write = /^google\.protobuf\.(Timestamp|Duration)$/.test(type) ? writeTime : getMessageWriter(type);
  return (writer, value) => {
    write(writer.uint32((id << 3) | LENGTH_DELIMITED).fork(), value);
    writer.ldelim();
  };
}

/** A third of all messages are timestamps and durations. */
function writeTime(writer: Protobuf.Writer, { seconds, nanos }: { seconds?: number; nanos?: number }): void {
  if (seconds) writer.uint32(1 << 3).int64(seconds);
  if (nanos) writer.uint32(2 << 3).int32(nanos);
}
