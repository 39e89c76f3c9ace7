import path from 'node:path';
import type { Node } from 'typescript/ast';
import type { Checker, Signature, Symbol as TypeScriptSymbol } from 'typescript/sync';
import type { Declaration, ParameterList } from '../../core/interface/build-interface.js';
import type { createCallFinder } from './find-calls.js';
import type { SchemaBuilder } from './schema-builder.js';

export interface ExtractionContext {
  readonly checker: Checker;
  readonly builder: SchemaBuilder;
  readonly findCalls: ReturnType<typeof createCallFinder>;
  readonly root: string;
}

export type FunctionSchema = Omit<Declaration, 'name' | 'source'>;

/** One declaration for each name, or one without a name when none is known. */
export function createDeclarations(
  { root }: ExtractionContext,
  names: readonly string[],
  schema: FunctionSchema,
  node: Node,
): Declaration[] {
  const sourceFile = node.getSourceFile();
  const source = {
    file: path.relative(root, sourceFile.fileName).replaceAll(path.sep, '/'),
    line: sourceFile.getLineAndCharacterOfPosition(node.getStart()).line + 1,
  };
  return names.length > 0 ? names.map((name) => ({ name, ...schema, source })) : [{ ...schema, source }];
}

export function convertSignature({ builder }: ExtractionContext, signature: Signature | undefined): FunctionSchema {
  const parameterList: ParameterList = signature
    ? builder.convertParameters(signature)
    : { parameters: [], rest: builder.addType(undefined) };
  return { ...parameterList, result: builder.addAwaitedType(signature?.getReturnType()) };
}

/** The symbol of `module.exports = …` or `export = …`, if the module has one. */
export function findExportAssignment(moduleSymbol: TypeScriptSymbol | undefined): TypeScriptSymbol | undefined {
  return moduleSymbol
    ?.getExports()
    .values()
    .find(({ name }) => name === 'export=');
}
