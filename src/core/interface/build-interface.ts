/** An index into `BuildInterface.schemas`. Schemas refer to each other by index, so that recursive types are plain data. */
export type SchemaId = number;

export interface PropertySchema {
  readonly name: string;
  readonly schema: SchemaId;
  readonly optional: boolean;
  /** The project compiles without `strictNullChecks`, so `null` is valid here although `schema` does not list it. */
  readonly implicitlyNullable?: true;
}

/** A declared TypeScript type, before any payload converter. `any` also stands for `unknown` and for unreadable types. */
export type ValueSchema =
  | { readonly kind: 'any' | 'never' | 'undefined' | 'null' | 'boolean' | 'number' | 'string' | 'bigint' }
  /** `duration` is the SDK's `Duration` string, such as "5 minutes". `bytes` is a `Uint8Array`. */
  | { readonly kind: 'date' | 'duration' | 'bytes' }
  | { readonly kind: 'literal'; readonly value: string | number | boolean }
  /** A template literal type: `texts` has one more element than `parts`. */
  | { readonly kind: 'template'; readonly texts: readonly string[]; readonly parts: readonly SchemaId[] }
  | { readonly kind: 'array' | 'set'; readonly element: SchemaId }
  | ({ readonly kind: 'tuple' } & ParameterList)
  /** `additional` is the value type of an index signature. Methods are left out. */
  | { readonly kind: 'object'; readonly properties: readonly PropertySchema[]; readonly additional?: SchemaId }
  | { readonly kind: 'map'; readonly key: SchemaId; readonly value: SchemaId }
  | { readonly kind: 'union'; readonly members: readonly SchemaId[] };

export interface ParameterList {
  readonly parameters: readonly PropertySchema[];
  /** The element type of a rest parameter. */
  readonly rest?: SchemaId;
}

/** A workflow, activity, child workflow, Nexus operation, signal, update or query, as the code declares it. */
export interface Declaration extends ParameterList {
  /** The name on the wire; `service.operation` for Nexus. Absent when it is computed at run time. */
  readonly name?: string;
  /** The awaited return type. */
  readonly result: SchemaId;
  /**
   * The function of a workflow, the `setHandler` call of a handler, or the proxy or call of any other declaration.
   * `file` is relative to the build's root, with forward slashes.
   */
  readonly source: { readonly file: string; readonly line: number };
}

/** The declared types of a build. One name can have several declarations, in different files or as overloads. */
export interface BuildInterface {
  readonly schemas: readonly ValueSchema[];
  /** The exported functions of the workflows module that can be workflows: no classes, and no synchronous helpers. */
  readonly workflows: readonly Declaration[];
  /**
   * The exports that are known not to be workflows. An export that is in neither list has no readable type, as when its
   * module does not resolve, and may be a workflow.
   */
  readonly nonWorkflowExports: readonly string[];
  /** The members of each `proxyActivities` and `proxyLocalActivities` type. */
  readonly activities: readonly Declaration[];
  /** The members of `activities` in the worker options. Activities that a plugin registers are not listed. */
  readonly activityImplementations: readonly Declaration[];
  readonly children: readonly Declaration[];
  readonly nexusOperations: readonly Declaration[];
  readonly signals: readonly Declaration[];
  readonly updates: readonly Declaration[];
  readonly queries: readonly Declaration[];
}

/** The interface of a build that has no source to read, such as a prebuilt bundle. */
export const EMPTY_BUILD_INTERFACE: BuildInterface = {
  schemas: [],
  workflows: [],
  nonWorkflowExports: [],
  activities: [],
  activityImplementations: [],
  children: [],
  nexusOperations: [],
  signals: [],
  updates: [],
  queries: [],
};
