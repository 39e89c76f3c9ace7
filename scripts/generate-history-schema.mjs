// Writes the protobuf definitions that a history can reach. The reader runs beside a build's own SDK, where a second
// @temporalio/proto would clash with the first, and would take a hundred times as long to load.
import { mkdirSync, writeFileSync } from 'node:fs';
import proto from '@temporalio/proto';

const schema = {};
const nameOf = (type) => type.fullName.slice(1);

function add(type) {
  const name = nameOf(type);
  if (name in schema) return;
  if (type.values) {
    schema[name] = { values: { ...type.values } };
    return;
  }
  const definition = { fields: {} };
  schema[name] = definition;
  for (const field of type.fieldsArray.toSorted((a, b) => a.id - b.id)) {
    const { resolvedType, id, repeated, map, keyType, partOf } = field.resolve();
    definition.fields[field.name] = {
      id,
      type: resolvedType ? nameOf(resolvedType) : field.type,
      ...(repeated && { rule: 'repeated' }),
      ...(map && { keyType }),
    };
    // A oneof matters only to a scalar, whose default value it keeps. Each one slows decoding down.
    if (partOf && !resolvedType?.fields) {
      definition.oneofs = { ...definition.oneofs, [partOf.name]: { oneof: partOf.oneof } };
    }
    if (resolvedType) add(resolvedType);
  }
}

const { History } = proto.temporal.api.history.v1;
add(History);

// The SDK does not ship temporal.api.export.v1, the format of Temporal Cloud's export.
const EXPORT = 'temporal.api.export.v1';
schema[`${EXPORT}.WorkflowExecution`] = { fields: { history: { id: 1, type: nameOf(History) } } };
schema[`${EXPORT}.WorkflowExecutions`] = {
  fields: { items: { id: 1, type: `${EXPORT}.WorkflowExecution`, rule: 'repeated' } },
};

const outputDirectory = new URL('../dist/harness/history/', import.meta.url);
mkdirSync(outputDirectory, { recursive: true });
writeFileSync(new URL('schema.json', outputDirectory), JSON.stringify(schema));
