// The JSON Schemas: those of the reports from their TypeScript types, and the config's from its zod schema.
// `node scripts/schemas.mjs` builds the project and writes them to schemas/.
import { realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { API, ModuleKind, SymbolFlags, TypeFlags } from 'typescript/sync';
import { z } from 'zod';

const root = path.resolve(import.meta.dirname, '..');
const DRAFT = 'http://json-schema.org/draft-07/schema#';
const REPORTS = [
  { name: 'report', file: 'src/core/check/report.ts', type: 'Report' },
  { name: 'rehearsal', file: 'src/core/rehearsal/report.ts', type: 'RehearsalReport' },
];

/** @returns {Promise<Record<string, object>>} Each schema, by its file's name. */
export async function generateSchemas() {
  const { configSchema } = await import('../dist/core/config/config.js');
  const files = REPORTS.map(({ file }) => path.join(root, file));
  using api = new API({ cwd: root });
  const options = { strict: true, module: ModuleKind.NodeNext, lib: ['lib.esnext.d.ts'], types: [] };
  const { checker } = api.createProgram(files, options).getProject();
  const reports = REPORTS.map(({ name, type }, index) => {
    const symbol = checker.getMemberInModuleExports(checker.getSymbolOfSourceFile(files[index]), type);
    const schema = createJsonSchema(checker.getDeclaredTypeOfSymbol(symbol), checker);
    return [`${name}.schema.json`, { $schema: DRAFT, title: `replay-check ${name}`, ...schema }];
  });
  const config = z.toJSONSchema(configSchema, { target: 'draft-7', io: 'input', unrepresentable: 'any' });
  return {
    ...Object.fromEntries(reports),
    'config.schema.json': { $schema: DRAFT, title: 'replay-check config', ...config },
  };
}

/**
 * Objects stay open, since a later release may add keys to a report without a new `version`.
 * @param {import('typescript/sync').Type} rootType
 * @param {import('typescript/sync').Checker} checker
 */
function createJsonSchema(rootType, checker) {
  const definitions = {};
  const getDescription = (symbol) => {
    const description = symbol?.getDocumentationComment(checker).replace(/\s+/g, ' ');
    return description ? { description } : {};
  };
  const convertObject = (type) => {
    const valueType = type.getStringIndexType();
    if (valueType) return { type: 'object', additionalProperties: convertType(valueType) };
    const members = type.getProperties();
    const required = members.filter(({ flags }) => !(flags & SymbolFlags.Optional)).map(({ name }) => name);
    const properties = members.map((member) => [
      member.name,
      { ...getDescription(member), ...convertType(checker.getTypeOfSymbol(member)) },
    ]);
    return { type: 'object', required, properties: Object.fromEntries(properties) };
  };
  const convertType = (type) => {
    const members = (type.isUnionType() ? type.getTypes() : [type]).filter(
      ({ flags }) => !(flags & TypeFlags.Undefined),
    );
    const haveFlag = (flag) => members.every(({ flags }) => flags & flag);
    if (haveFlag(TypeFlags.BooleanLiteral)) return { type: 'boolean' };
    // The compiler's own order depends on which file it read first.
    if (haveFlag(TypeFlags.Literal)) return { enum: members.map(({ value }) => value).sort() };
    if (members.length > 1) return { anyOf: members.map(convertType) };
    const [member] = members;
    if (haveFlag(TypeFlags.Unknown)) return {};
    if (haveFlag(TypeFlags.String | TypeFlags.Number | TypeFlags.Null)) return { type: checker.typeToString(member) };
    if (checker.isArrayType(member)) return { type: 'array', items: convertType(member.getNumberIndexType()) };
    if (member.isTupleType()) return { type: 'array', items: checker.getTypeArguments(member).map(convertType) };
    if (!haveFlag(TypeFlags.Object | TypeFlags.Intersection)) {
      throw new Error(`The type ${checker.typeToString(member)} has no JSON Schema.`);
    }
    if (!member.isClassOrInterface()) return convertObject(member);
    const symbol = member.getSymbol();
    if (!(symbol.name in definitions)) {
      // The placeholder ends the recursion of a type that refers to itself.
      definitions[symbol.name] = {};
      definitions[symbol.name] = { ...getDescription(symbol), ...convertObject(member) };
    }
    return { $ref: `#/definitions/${symbol.name}` };
  };
  return { ...getDescription(rootType.getSymbol()), ...convertObject(rootType), definitions };
}

if (realpathSync(process.argv[1]) === import.meta.filename) {
  await import('./build.mjs');
  for (const [name, schema] of Object.entries(await generateSchemas())) {
    writeFileSync(path.join(root, 'schemas', name), `${JSON.stringify(schema, undefined, 2)}\n`);
  }
}
