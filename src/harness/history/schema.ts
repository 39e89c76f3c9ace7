import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Protobuf from 'protobufjs';

export interface FieldDefinition {
  readonly id: number;
  /** A scalar type, or a key of the schema. */
  readonly type: string;
  readonly rule?: 'repeated';
  /** Present on maps, whose keys are all strings. */
  readonly keyType?: string;
}

export interface TypeDefinition {
  readonly fields?: Readonly<Record<string, FieldDefinition>>;
  readonly oneofs?: Readonly<Record<string, { readonly oneof: string[] }>>;
  readonly values?: Readonly<Record<string, number>>;
}

export const HISTORY_TYPE = 'temporal.api.history.v1.History';
export const EVENT_TYPE = 'temporal.api.history.v1.HistoryEvent';

/** Messages and enums by their full names, as scripts/generate-history-schema.mjs wrote them. The path also resolves from src/. */
export const SCHEMA: Readonly<Record<string, TypeDefinition>> = JSON.parse(
  readFileSync(new URL('../../../dist/harness/history/schema.json', import.meta.url), 'utf8'),
);

/** Loads a CommonJS dependency lazily: the reader is synchronous, and most files need no dependency. */
export const requireModule = createRequire(import.meta.url);

let root: Protobuf.Root | undefined;

/** A type of the reader's own protobufjs root, which no SDK in the same process can see. */
export function getMessageType(name: string): Protobuf.Type {
  if (!root) {
    const { Root }: typeof Protobuf = requireModule('protobufjs/light.js');
    root = new Root();
    // Sorted, a message comes before the types that are nested in it.
    for (const fullName of Object.keys(SCHEMA).sort()) {
      const dot = fullName.lastIndexOf('.');
      root.define(fullName.slice(0, dot)).addJSON({ [fullName.slice(dot + 1)]: SCHEMA[fullName] as Protobuf.IType });
    }
  }
  return root.lookupType(name);
}
