import { EMPTY_BUILD_INTERFACE } from '../../../src/core/interface/build-interface.js';

export const NO_HINTS = { dictionary: { strings: [], numbers: [] }, shapes: new Map() };

/** A schema table, and functions that add to it. In `members`, a key that ends in `?` is optional. */
export function createSchemaTable() {
  const schemas = [{ kind: 'any' }];
  const addSchema = (schema) => schemas.push(typeof schema === 'string' ? { kind: schema } : schema) - 1;
  const createProperties = (members) =>
    Object.entries(members).map(([key, schema]) => ({
      name: key.replace('?', ''),
      schema,
      optional: key.endsWith('?'),
    }));
  return {
    schemas,
    addSchema,
    createProperties,
    addLiteral: (value) => addSchema({ kind: 'literal', value }),
    addUnion: (...members) => addSchema({ kind: 'union', members }),
    addArray: (element) => addSchema({ kind: 'array', element }),
    addObject: (members) => addSchema({ kind: 'object', properties: createProperties(members) }),
  };
}

export function createDeclaration(name, overrides = {}) {
  return { name, parameters: [], result: 0, source: { file: 'workflows.ts', line: 1 }, ...overrides };
}

export function createBuildInterface(overrides = {}) {
  return { ...EMPTY_BUILD_INTERFACE, schemas: [{ kind: 'any' }], ...overrides };
}

export function createChoices(values = {}, overrides = {}) {
  return { values: new Map(Object.entries(values)), ...overrides };
}
