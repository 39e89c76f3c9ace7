import type { PropertySchema, SchemaId, ValueSchema } from './build-interface.js';

const MAX_DEPTH = 2;
const MAX_LISTED_MEMBERS = 6;
const TYPE_NAMES = { date: 'Date', duration: 'Duration', bytes: 'Uint8Array' } as const;

/** A schema in TypeScript syntax, such as `{ id: string; total?: number }`. Deep and long types are abbreviated. */
export function formatSchema(schemaId: SchemaId, schemas: readonly ValueSchema[], depth = 0): string {
  const schema = schemas[schemaId] ?? { kind: 'any' };
  const formatNested = (id: SchemaId): string => (depth < MAX_DEPTH ? formatSchema(id, schemas, depth + 1) : '…');
  const formatElement = (id: SchemaId): string =>
    schemas[id]?.kind === 'union' ? `(${formatNested(id)})` : formatNested(id);
  const formatProperty = ({ name, optional, schema: id }: PropertySchema): string =>
    `${name}${optional ? '?' : ''}: ${formatNested(id)}`;

  switch (schema.kind) {
    case 'date':
    case 'duration':
    case 'bytes':
      return TYPE_NAMES[schema.kind];
    case 'literal':
      return JSON.stringify(schema.value);
    case 'template':
      return `\`${schema.texts[0]}${schema.parts.map((id, index) => `\${${formatNested(id)}}${schema.texts[index + 1]}`).join('')}\``;
    case 'array':
      return `${formatElement(schema.element)}[]`;
    case 'set':
      return `Set<${formatNested(schema.element)}>`;
    case 'map':
      return `Map<${formatNested(schema.key)}, ${formatNested(schema.value)}>`;
    case 'tuple': {
      const elements = schema.parameters.map(({ schema: id, optional }) => formatNested(id) + (optional ? '?' : ''));
      if (schema.rest !== undefined) elements.push(`...${formatElement(schema.rest)}[]`);
      return `[${joinMembers(elements, ', ')}]`;
    }
    case 'object': {
      const members = schema.properties.map(formatProperty);
      if (schema.additional !== undefined) members.push(`[key: string]: ${formatNested(schema.additional)}`);
      return members.length > 0 ? `{ ${joinMembers(members, '; ')} }` : '{}';
    }
    case 'union':
      return joinMembers(
        schema.members.map((id) => formatSchema(id, schemas, depth)),
        ' | ',
      );
    default:
      return schema.kind;
  }
}

function joinMembers(members: readonly string[], separator: string): string {
  return (members.length > MAX_LISTED_MEMBERS ? [...members.slice(0, MAX_LISTED_MEMBERS), '…'] : members).join(
    separator,
  );
}
