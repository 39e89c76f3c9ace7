import { asRecord, asRecordArray, asString, type JsonRecord } from './messages.js';

/** A valid value for each string format that structured outputs support. */
const FORMAT_EXAMPLES: Readonly<Record<string, string>> = {
  'date-time': '2030-01-01T00:00:00Z',
  date: '2030-01-01',
  time: '00:00:00',
  duration: 'PT1H',
  email: 'user@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
};

/**
 * Adjusts `value`, which has the shape of `schema`, to that schema's bounds, lengths and formats. An agent validates a
 * model's output, so a value outside them would reach only its error path. `pattern` is not applied.
 */
export function applyConstraints(value: unknown, schema: unknown, root: unknown = schema): unknown {
  const constraints = selectSchema(value, asRecord(schema), root);
  if (constraints.enum !== undefined || constraints.const !== undefined) return value;
  const getBound = (keyword: string, fallback: number): number =>
    typeof constraints[keyword] === 'number' ? constraints[keyword] : fallback;

  if (typeof value === 'number') {
    const isInteger = [constraints.type].flat().includes('integer');
    const step = getBound('multipleOf', isInteger ? 1 : 0);
    const margin = step || 1e-6;
    const minimum = Math.max(getBound('minimum', -Infinity), getBound('exclusiveMinimum', -Infinity) + margin);
    const maximum = Math.min(getBound('maximum', Infinity), getBound('exclusiveMaximum', Infinity) - margin);
    const clamped = Math.min(Math.max(value, minimum), maximum);
    const rounded = step ? Math.floor(clamped / step) * step : clamped;
    return rounded < minimum ? rounded + step : rounded;
  }
  if (typeof value === 'string') {
    const format = asString(constraints.format) ?? '';
    if (Object.hasOwn(FORMAT_EXAMPLES, format)) return FORMAT_EXAMPLES[format];
    return value.padEnd(getBound('minLength', 0), 'x').slice(0, getBound('maxLength', Infinity));
  }
  if (Array.isArray(value)) {
    const length = Math.min(Math.max(value.length, getBound('minItems', 0)), getBound('maxItems', Infinity));
    return Array.from({ length }, (_, index) =>
      applyConstraints(
        value.length > 0 ? value[index % value.length] : createMinimalValue(asRecord(constraints.items), root),
        constraints.items,
        root,
      ),
    );
  }
  if (typeof value !== 'object' || value === null) return value;
  const properties = asRecord(constraints.properties);
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [key, applyConstraints(child, properties[key], root)]),
  );
}

/** Follows `$ref`, and selects the only member of a union that has the type of `value`. Empty if there are several. */
function selectSchema(value: unknown, schema: JsonRecord, root: unknown): JsonRecord {
  const resolved = resolveReference(schema, root);
  const members = asRecordArray(resolved.anyOf ?? resolved.oneOf).map((member) => resolveReference(member, root));
  if (members.length === 0) return resolved;
  const type = Array.isArray(value) ? 'array' : typeof value;
  const matches = members.filter((member) => (member.type === 'integer' ? 'number' : member.type) === type);
  return matches.length === 1 ? asRecord(matches[0]) : {};
}

function resolveReference(schema: JsonRecord, root: unknown): JsonRecord {
  const path = asString(schema.$ref)?.split('/').slice(1);
  return path ? asRecord(path.reduce((parent, key) => asRecord(parent)[key], root)) : schema;
}

/** An element for an empty array that must have some. */
function createMinimalValue(itemSchema: JsonRecord, root: unknown): unknown {
  const schema = resolveReference(itemSchema, root);
  if (schema.const !== undefined) return schema.const;
  if (Array.isArray(schema.enum)) return schema.enum[0];
  const [member] = asRecordArray(schema.anyOf ?? schema.oneOf);
  if (member) return createMinimalValue(member, root);
  const [type] = [schema.type].flat();
  if (type !== 'object')
    return { number: 0, integer: 0, boolean: false, array: [], null: null, string: '' }[String(type)];
  const required = Array.isArray(schema.required) ? schema.required : [];
  return Object.fromEntries(
    required.map((key) => [key, createMinimalValue(asRecord(asRecord(schema.properties)[key]), root)]),
  );
}
