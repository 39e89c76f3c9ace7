import { isObject, type JsonObject } from './json-values.js';

/** The key under which a message parsed from JSON keeps what the schema lacks: a newer server's fields and enum names. */
const UNKNOWN = Symbol('unknown fields');

type MessageWithUnknownFields = { [UNKNOWN]?: [string, unknown][]; $unknowns?: readonly Uint8Array[] };

export function addUnknownField(message: object, key: string, value: unknown): void {
  const holder: MessageWithUnknownFields = message;
  holder[UNKNOWN] ??= [];
  holder[UNKNOWN].push([key, value]);
}

export function getUnknownFields(message: object): readonly [string, unknown][] {
  return (message as MessageWithUnknownFields)[UNKNOWN] ?? [];
}

/** Whether protobuf bytes had fields that the schema does not name, so that JSON can't hold them. */
export function hasUnknownProtobufFields(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasUnknownProtobufFields);
  if (!isObject(value) || value instanceof Uint8Array) return false;
  return (
    Array.isArray((value as MessageWithUnknownFields).$unknowns) || Object.values(value).some(hasUnknownProtobufFields)
  );
}

/** An assignment that treats `__proto__` as an ordinary key. */
export function setEntry(object: object, key: string, value: unknown): void {
  if (key !== '__proto__') (object as JsonObject)[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}
