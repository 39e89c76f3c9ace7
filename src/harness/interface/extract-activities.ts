import type { CallExpression, Node } from 'typescript/ast';
import * as ast from 'typescript/ast/is';
import type { Checker, Type } from 'typescript/sync';
import type { Declaration } from '../../core/interface/build-interface.js';
import { findPropertyDeclaration, resolveAlias, resolveInitializer } from './constant-evaluation.js';
import {
  convertSignature,
  createDeclarations,
  type ExtractionContext,
  type FunctionSchema,
  findExportAssignment,
} from './declarations.js';

interface ActivityMember {
  readonly name: string;
  readonly schema: FunctionSchema;
  readonly node: Node | undefined;
}

/** `searchedNames` holds the functions whose calls were already read, so that a recursive wrapper is read once. */
export function extractActivities(
  context: ExtractionContext,
  functionNames: readonly string[] = ['proxyActivities', 'proxyLocalActivities'],
  searchedNames = new Set(functionNames),
): Declaration[] {
  const { checker } = context;
  const wrapperNames: string[] = [];
  const membersByTypeId = new Map<number, ActivityMember[]>();
  const declarations = context.findCalls(functionNames).flatMap(({ call }) => {
    const type = getProxiedType(checker, call);
    if (type.isTypeParameter()) {
      // In `function createProxy<T>() { return proxyActivities<T>(…) }` the types are at the calls of `createProxy`.
      const wrapperName = getDeclaringFunctionName(type);
      if (wrapperName && !searchedNames.has(wrapperName)) wrapperNames.push(wrapperName);
      if (wrapperName) searchedNames.add(wrapperName);
    }
    const members = membersByTypeId.getOrInsertComputed(type.id, () => listActivityMembers(context, type));
    return members.flatMap(({ name, schema }) => createDeclarations(context, [name], schema, call));
  });
  return wrapperNames.length > 0
    ? [...declarations, ...extractActivities(context, wrapperNames, searchedNames)]
    : declarations;
}

/** The type argument of a proxy, or else the type that an annotation or an assertion gives its result. */
function getProxiedType(checker: Checker, call: CallExpression): Type {
  const { parent } = call;
  const typeNode =
    call.typeArguments?.[0] ??
    (ast.isVariableDeclaration(parent) || ast.isAsExpression(parent) ? parent.type : undefined);
  return typeNode ? checker.getTypeFromTypeNode(typeNode) : checker.getTypeAtLocation(call);
}

function getDeclaringFunctionName(typeParameter: Type): string | undefined {
  const owner = typeParameter.getSymbol()?.declarations[0]?.resolve()?.parent;
  const named = owner && (ast.isArrowFunction(owner) || ast.isFunctionExpression(owner)) ? owner.parent : owner;
  const name =
    named && (ast.isFunctionDeclaration(named) || ast.isVariableDeclaration(named) || ast.isMethodDeclaration(named))
      ? named.name
      : undefined;
  return name && ast.isIdentifier(name) ? name.text : undefined;
}

function listActivityMembers(context: ExtractionContext, type: Type): ActivityMember[] {
  return type.getApparentProperties().flatMap((symbol) =>
    context.checker
      .getTypeOfSymbol(symbol)
      .getNonNullableType()
      .getCallSignatures()
      .map((signature) => ({
        name: symbol.name,
        schema: convertSignature(context, signature),
        node: signature.declaration?.resolve(),
      })),
  );
}

/** The activities of a worker options module, whose default export is the options or a function that returns them. */
export function extractActivityImplementations(context: ExtractionContext, workerOptionsPath: string): Declaration[] {
  const { checker } = context;
  const moduleSymbol = checker.getSymbolOfSourceFile(workerOptionsPath);
  const exportSymbol =
    (moduleSymbol && checker.getMemberInModuleExports(moduleSymbol, 'default')) ?? findExportAssignment(moduleSymbol);
  const symbol = exportSymbol && resolveAlias(checker, exportSymbol);
  const declaration = symbol?.valueDeclaration?.resolve();
  if (!symbol || !declaration) return [];

  const exportedType = checker.getTypeOfSymbol(symbol);
  const optionsType = checker.getAwaitedType(exportedType.getCallSignatures()[0]?.getReturnType() ?? exportedType);
  // The annotation `WorkerOptions` widens `activities` to `object`. The object literal still has the members.
  const literalTypes = listResultExpressions(resolveInitializer(checker, declaration)).map((expression) => {
    const property = findPropertyDeclaration(checker, expression, 'activities');
    return property && checker.getTypeAtLocation(resolveInitializer(checker, property));
  });
  const members = [optionsType && checker.getTypeOfPropertyOfType(optionsType, 'activities'), ...literalTypes]
    .values()
    .map((type) => (type ? listActivityMembers(context, type.getNonNullableType()) : []))
    .find(({ length }) => length > 0);
  return (members ?? []).flatMap(({ name, schema, node }) =>
    createDeclarations(context, [name], schema, node ?? declaration),
  );
}

/** What the top-level statements of a function return. Any other node is its own result. */
function listResultExpressions(node: Node): Node[] {
  if (!ast.isArrowFunction(node) && !ast.isFunctionDeclaration(node) && !ast.isFunctionExpression(node)) return [node];
  if (!node.body) return [];
  if (!ast.isBlock(node.body)) return [node.body];
  return node.body.statements.flatMap((statement) => (ast.isReturnStatement(statement) && statement.expression) || []);
}
