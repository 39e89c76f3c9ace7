import type { SchemaId, ValueSchema } from '../interface/build-interface.js';

interface JsonSchema {
  readonly $ref?: string;
  readonly type?: string | readonly string[];
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly JsonSchema[];
  readonly oneOf?: readonly JsonSchema[];
  readonly items?: JsonSchema;
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly required?: readonly string[];
}

/** Converts the JSON Schema of a tool's parameters or an agent's output. The root has the id 0. */
export function convertJsonSchema(root: unknown): ValueSchema[] {
  const schemas: ValueSchema[] = [];
  const ids = new Map<JsonSchema, SchemaId>();

  const addSchema = (schema: JsonSchema = {}): SchemaId => {
    const knownId = ids.get(schema);
    if (knownId !== undefined) return knownId;
    const id = schemas.push({ kind: 'any' }) - 1;
    ids.set(schema, id);
    schemas[id] = convertSchema(schema);
    return id;
  };
  const createUnion = (members: readonly JsonSchema[]): ValueSchema => ({
    kind: 'union',
    members: members.map((member) => addSchema(member)),
  });
  const convertSchema = (schema: JsonSchema): ValueSchema => {
    const { $ref, type } = schema;
    if ($ref) {
      const [, ...path] = $ref.split('/');
      return createUnion([path.reduce((parent, name) => Object(parent)[name], root) as JsonSchema]);
    }
    if (schema.const === null) return { kind: 'null' };
    if (schema.const !== undefined) return { kind: 'literal', value: schema.const as string };
    const members = schema.enum?.map((value) => ({ const: value })) ?? schema.anyOf ?? schema.oneOf;
    if (members) return createUnion(members);
    if (typeof type === 'object') return createUnion(type.map((name) => ({ ...schema, type: name })));
    if (type === 'array') return { kind: 'array', element: addSchema(schema.items) };
    if (type === 'integer') return { kind: 'number' };
    if (type === 'string' || type === 'number' || type === 'boolean' || type === 'null') return { kind: type };
    if (type !== 'object') return { kind: 'string' };
    const properties = Object.entries(schema.properties ?? {}).map(([name, property]) => ({
      name,
      schema: addSchema(property),
      optional: !schema.required?.includes(name),
    }));
    return { kind: 'object', properties };
  };
  addSchema(Object(root));
  return schemas;
}
