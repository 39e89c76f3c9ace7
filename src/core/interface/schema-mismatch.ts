import type { ParameterList, PropertySchema, SchemaId, ValueSchema } from './build-interface.js';
import { formatSchema } from './format-schema.js';

/** Where a value does not fit its declared type. It holds no text of the value, so it is safe for hidden payloads. */
export interface SchemaMismatch {
  /** `items[0].sku`; empty for the value itself. A key of an index signature is payload data, and appears as `[*]`. */
  readonly path: string;
  /** The declared type, in TypeScript syntax. */
  readonly expected: string;
  /** The type of the value: `undefined`, `null`, `NaN`, `string`, `array`, `object`, … */
  readonly actual: string;
}

export interface ArgumentMismatch extends SchemaMismatch {
  /** The zero-based index of the argument. `path` starts with the parameter's name. */
  readonly argumentIndex: number;
}

/** Past either limit the rest of a value counts as fitting. Recursive unions could otherwise take exponential time. */
const MAX_DEPTH = 100;
const MAX_COMPARISON_COUNT = 200_000;

type FailedComparison = { readonly path: string; readonly schemaId: SchemaId; readonly value: unknown };
type ObjectSchema = Extract<ValueSchema, { kind: 'object' }>;

/**
 * The first path at which a decoded payload value does not fit a schema. In doubt there is no mismatch: extra
 * properties and elements fit, and so does any defined value for a type whose encoding depends on the payload converter.
 */
export function findSchemaMismatch(
  value: unknown,
  schemaId: SchemaId,
  schemas: readonly ValueSchema[],
): SchemaMismatch | undefined {
  const failure = createComparator(schemas).compareValue(value, schemaId, '', 0);
  return failure && describeFailure(failure, schemas);
}

/** The first argument that does not fit its parameter. A missing argument is `undefined`; surplus arguments fit. */
export function findArgumentMismatch(
  values: readonly unknown[],
  { parameters, rest }: ParameterList,
  schemas: readonly ValueSchema[],
): ArgumentMismatch | undefined {
  const { compareProperty } = createComparator(schemas);
  for (const [argumentIndex, parameter] of expandParameters({ parameters, rest }, values.length).entries()) {
    const failure = compareProperty(values[argumentIndex], parameter, parameter.name, 0);
    if (failure) return { ...describeFailure(failure, schemas), argumentIndex };
  }
  return undefined;
}

/** The parameters, followed by one for each value that the rest parameter takes. */
function expandParameters({ parameters, rest }: ParameterList, valueCount: number): readonly PropertySchema[] {
  if (rest === undefined) return parameters;
  return Array.from(
    { length: Math.max(valueCount, parameters.length) },
    (_, index) => parameters[index] ?? { name: `arguments[${index}]`, schema: rest, optional: false },
  );
}

function describeFailure({ path, schemaId, value }: FailedComparison, schemas: readonly ValueSchema[]): SchemaMismatch {
  return { path, expected: formatSchema(schemaId, schemas), actual: getValueType(value) };
}

function getValueType(value: unknown): string {
  if (value === null || Number.isNaN(value)) return String(value);
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Whether the value has the schema's outer type. Properties and elements are not compared. */
function hasOuterType(value: unknown, schema: ValueSchema): boolean {
  switch (schema.kind) {
    case 'any':
    case 'never':
    case 'union':
      return true;
    case 'undefined':
      // JSON encodes `undefined` in an array as `null`.
      return value === undefined || value === null;
    case 'null':
    case 'boolean':
    case 'number':
    case 'string':
      return getValueType(value) === schema.kind;
    case 'literal':
      return value === schema.value;
    case 'template':
      return (
        typeof value === 'string' &&
        value.startsWith(schema.texts[0] ?? '') &&
        value.endsWith(schema.texts.at(-1) ?? '')
      );
    case 'duration':
      return typeof value === 'string';
    case 'array':
    case 'tuple':
      return Array.isArray(value);
    case 'object':
      // Structural typing lets a string or an array stand for `{ length: number }`.
      return (
        getValueType(value) === 'object' ||
        (Array.isArray(value) && schema.properties.length === 0) ||
        (value != null && schema.properties.length > 0 && schema.properties.every(({ name }) => name in Object(value)))
      );
    case 'bigint':
    case 'date':
    case 'bytes':
    case 'set':
    case 'map':
      return value !== undefined;
  }
}

function createComparator(schemas: readonly ValueSchema[]) {
  let comparisonCount = 0;

  function compareValue(value: unknown, schemaId: SchemaId, path: string, depth: number): FailedComparison | undefined {
    const schema = schemas[schemaId];
    if (!schema || depth > MAX_DEPTH || ++comparisonCount > MAX_COMPARISON_COUNT) return undefined;
    if (!hasOuterType(value, schema)) return { path, schemaId, value };

    switch (schema.kind) {
      case 'array':
        return compareElements(value as unknown[], { parameters: [], rest: schema.element }, path, depth);
      case 'tuple':
        return compareElements(value as unknown[], schema, path, depth);
      case 'object':
        return compareObject(value as Record<string, unknown>, schema, path, depth);
      case 'union': {
        const failures: FailedComparison[] = [];
        for (const memberId of schema.members.filter((id) => isCandidateMember(value, id))) {
          const failure = compareValue(value, memberId, path, depth + 1);
          if (!failure) return undefined;
          failures.push(failure);
        }
        return failures.length === 1 ? failures[0] : { path, schemaId, value };
      }
      default:
        return undefined;
    }
  }

  /** Whether a union member has the value's outer type and discriminant, so that a mismatch inside it is the cause. */
  function isCandidateMember(value: unknown, memberId: SchemaId): boolean {
    const member = schemas[memberId] ?? { kind: 'any' };
    if (!hasOuterType(value, member)) return false;
    if (member.kind !== 'object') return true;
    return member.properties.every(
      (property) =>
        schemas[property.schema]?.kind !== 'literal' ||
        !compareProperty((value as Record<string, unknown>)[property.name], property, '', 0),
    );
  }

  function compareProperty(value: unknown, property: PropertySchema, path: string, depth: number) {
    if (value === undefined && property.optional) return undefined;
    if (value === null && (property.optional || property.implicitlyNullable)) return undefined;
    return compareValue(value, property.schema, path, depth + 1);
  }

  function compareElements(values: readonly unknown[], list: ParameterList, path: string, depth: number) {
    for (const [index, element] of expandParameters(list, values.length).entries()) {
      const failure = compareProperty(values[index], element, `${path}[${index}]`, depth);
      if (failure) return failure;
    }
    return undefined;
  }

  function compareObject(value: Record<string, unknown>, schema: ObjectSchema, path: string, depth: number) {
    for (const property of schema.properties) {
      const failure = compareProperty(value[property.name], property, appendProperty(path, property.name), depth);
      if (failure) return failure;
    }
    if (schema.additional === undefined) return undefined;
    const declaredNames = new Set(schema.properties.map(({ name }) => name));
    for (const [key, entry] of Object.entries(value)) {
      if (declaredNames.has(key) || entry === undefined) continue;
      const failure = compareValue(entry, schema.additional, `${path}[*]`, depth + 1);
      if (failure) return failure;
    }
    return undefined;
  }

  return { compareValue, compareProperty };
}

function appendProperty(path: string, name: string): string {
  if (!/^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name)) return `${path}[${JSON.stringify(name)}]`;
  return path ? `${path}.${name}` : name;
}
