import type * as Protobuf from 'protobufjs';
import { createTooDeepError, createTooManyError, MAX_MESSAGE_DEPTH, MAX_VALUES } from './limits.js';
import { type FieldDefinition, SCHEMA } from './schema.js';

const LENGTH_DELIMITED = 2;

/** Throws for a message with more than `MAX_VALUES` values, before decoding allocates memory. */
export function enforceValueLimit(reader: Protobuf.Reader, type: string): void {
  // Each value takes at least a byte.
  if (reader.len <= MAX_VALUES) return;
  countValues(reader, getNestedFields({ id: 0, type }) ?? {}, reader.len, 0);
  reader.pos = 0;
}

function countValues(reader: Protobuf.Reader, fields: FieldsById, end: number, depth: number): number {
  if (depth > 2 * MAX_MESSAGE_DEPTH) throw createTooDeepError(MAX_MESSAGE_DEPTH);
  let values = 0;
  while (reader.pos < end) {
    const tag = reader.uint32();
    const field = fields[tag >>> 3];
    const start = reader.pos;
    const nested = field && (tag & 7) === LENGTH_DELIMITED ? getNestedFields(field) : undefined;
    if (nested) {
      const length = reader.uint32();
      values += 1 + countValues(reader, nested, reader.pos + length, depth + 1);
    } else {
      reader.skipType(tag & 7);
      // A packed list has up to one number a byte.
      values += field?.rule && field.type !== 'string' ? reader.pos - start : 1;
    }
    if (values > MAX_VALUES) throw createTooManyError(MAX_VALUES, 'values');
  }
  return values;
}

type FieldsById = Readonly<Record<number, FieldDefinition>>;

const nestedFieldsCache = new Map<FieldDefinition, FieldsById | undefined>();

/** The fields of a field's message. An entry of a map is a message too, with the value as its second field. */
function getNestedFields(field: FieldDefinition): FieldsById | undefined {
  if (!nestedFieldsCache.has(field)) {
    const fields = field.keyType ? { value: { id: 2, type: field.type } } : SCHEMA[field.type]?.fields;
    nestedFieldsCache.set(field, fields && Object.fromEntries(Object.values(fields).map((inner) => [inner.id, inner])));
  }
  return nestedFieldsCache.get(field);
}
