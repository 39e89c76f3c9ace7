import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { CallExpression, Node, SourceFile } from 'typescript/ast';
import * as ast from 'typescript/ast/is';
import type { Program } from 'typescript/sync';
import { DECLARATION_FILE_PATTERN } from './compiler-inputs.js';

export interface NamedCall {
  /** The callee's exported name, also where it is imported under another. */
  readonly functionName: string;
  readonly call: CallExpression;
}

/** Returns a function that finds calls by the callee's name in a program's source files, in order of file and position. */
export function createCallFinder(
  program: Program,
  sourceOverrides: Readonly<Record<string, string>> = {},
): (functionNames: readonly string[]) => NamedCall[] {
  // Fetching a syntax tree costs far more than reading its text, and most files are imported only for their types.
  const sources = program
    .getSourceFileNames()
    .filter((file) => !DECLARATION_FILE_PATTERN.test(file) && !file.endsWith('.json'))
    .toSorted()
    .map((file) => ({ file, text: sourceOverrides[path.resolve(file)] ?? readFileSync(file, 'utf8') }));

  return (functionNames) =>
    sources
      .filter(({ text }) => functionNames.some((name) => text.includes(name)))
      .flatMap(({ file }) => listNamedCalls(program.getSourceFile(file) as SourceFile))
      .filter(({ functionName }) => functionNames.includes(functionName));
}

function listNamedCalls(sourceFile: SourceFile): NamedCall[] {
  const importedNames = new Map<string, string>();
  const calls: CallExpression[] = [];
  const visitNode = (node: Node): void => {
    if (ast.isCallExpression(node)) calls.push(node);
    if (ast.isImportSpecifier(node) || ast.isBindingElement(node)) {
      const { name, propertyName } = node;
      if (name && propertyName && ast.isIdentifier(name) && ast.isIdentifier(propertyName)) {
        importedNames.set(name.text, propertyName.text);
      }
    }
    node.forEachChild(visitNode);
  };
  visitNode(sourceFile);

  return calls.flatMap((call) => {
    const callee = call.expression;
    if (ast.isPropertyAccessExpression(callee)) return { functionName: callee.name.text, call };
    return ast.isIdentifier(callee) ? { functionName: importedNames.get(callee.text) ?? callee.text, call } : [];
  });
}
