import { type CallExpression, type Node, NodeFlags, SyntaxKind } from 'typescript/ast';
import * as ast from 'typescript/ast/is';
import { type Checker, SymbolFlags, type Type, type Symbol as TypeScriptSymbol } from 'typescript/sync';

/** Ends a chain of constants that refer to each other. */
const MAX_REFERENCE_COUNT = 20;
const MAX_STRING_COUNT = 100;

/** The symbol that a name or property access refers to, through imports and re-exports. */
export function resolveSymbol(checker: Checker, node: Node): TypeScriptSymbol | undefined {
  const symbol = ast.isShorthandPropertyAssignment(node)
    ? checker.getShorthandAssignmentValueSymbol(node)
    : checker.getSymbolAtLocation(ast.isElementAccessExpression(node) ? node.argumentExpression : node);
  return symbol && resolveAlias(checker, symbol);
}

export function resolveAlias(checker: Checker, symbol: TypeScriptSymbol): TypeScriptSymbol {
  return symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** Follows constants, imports, properties and type assertions to the expression that creates the value. */
export function resolveInitializer(checker: Checker, expression: Node): Node {
  let node = expression;
  for (let count = 0; count < MAX_REFERENCE_COUNT; count++) {
    const next = getReferencedNode(checker, node);
    if (!next) break;
    node = next;
  }
  return node;
}

function getReferencedNode(checker: Checker, node: Node): Node | undefined {
  if (
    ast.isParenthesizedExpression(node) ||
    ast.isAsExpression(node) ||
    ast.isSatisfiesExpression(node) ||
    ast.isNonNullExpression(node) ||
    ast.isExportAssignment(node)
  ) {
    return node.expression;
  }
  if (ast.isVariableDeclaration(node)) return node.parent.flags & NodeFlags.Const ? node.initializer : undefined;
  if (ast.isPropertyAssignment(node) || ast.isPropertyDeclaration(node)) return node.initializer;
  // CommonJS: `exports.name = value`.
  if (ast.isBinaryExpression(node) && node.operatorToken.kind === SyntaxKind.EqualsToken) return node.right;
  if (ast.isBindingElement(node)) {
    const key = node.propertyName ?? node.name;
    const property =
      key && ast.isIdentifier(key) ? checker.getTypeAtLocation(node.parent).getProperty(key.text) : undefined;
    return property?.valueDeclaration?.resolve();
  }
  const isReference =
    ast.isIdentifier(node) ||
    ast.isPropertyAccessExpression(node) ||
    ast.isElementAccessExpression(node) ||
    ast.isShorthandPropertyAssignment(node);
  return isReference ? resolveSymbol(checker, node)?.valueDeclaration?.resolve() : undefined;
}

/** The strings of a literal type or of a union of them. Empty for any other type. */
export function getStringLiterals(type: Type | undefined): string[] {
  const members = type?.isUnionType() ? type.getTypes() : type ? [type] : [];
  return members.every((member) => member.isStringLiteralType()) ? members.map(({ value }) => value) : [];
}

/** The strings that an expression can evaluate to. Empty when they are not known before run time. */
export function evaluateStrings(checker: Checker, expression: Node | undefined, depth = 0): string[] {
  if (!expression || depth > MAX_REFERENCE_COUNT) return [];
  const literals = getStringLiterals(checker.getTypeAtLocation(expression));
  if (literals.length > 0) return literals;

  const node = resolveInitializer(checker, expression);
  const evaluate = (operand: Node): string[] => evaluateStrings(checker, operand, depth + 1);
  if (ast.isBinaryExpression(node) && node.operatorToken.kind === SyntaxKind.PlusToken) {
    return concatenateStrings(evaluate(node.left), evaluate(node.right));
  }
  if (ast.isTemplateExpression(node)) {
    return node.templateSpans.reduce(
      (prefixes, span) =>
        concatenateStrings(concatenateStrings(prefixes, evaluate(span.expression)), [span.literal.text]),
      [node.head.text],
    );
  }
  return node === expression ? [] : getStringLiterals(checker.getTypeAtLocation(node));
}

function concatenateStrings(prefixes: readonly string[], suffixes: readonly string[]): string[] {
  if (prefixes.length * suffixes.length > MAX_STRING_COUNT) return [];
  return prefixes.flatMap((prefix) => suffixes.map((suffix) => prefix + suffix));
}

/** The node that declares a property of an expression's value, such as `name: 'x'` in an options object. */
export function findPropertyDeclaration(
  checker: Checker,
  expression: Node | undefined,
  name: string,
): Node | undefined {
  const node = expression && resolveInitializer(checker, expression);
  if (!node || !ast.isObjectLiteralExpression(node)) return undefined;
  return checker.getTypeAtLocation(node).getProperty(name)?.valueDeclaration?.resolve();
}

/** The call that creates an expression's value, if it is a call of one of `functionNames`. */
export function findCreatingCall(
  checker: Checker,
  expression: Node | undefined,
  functionNames: readonly string[],
): { call: CallExpression; functionName: string } | undefined {
  const call = expression && resolveInitializer(checker, expression);
  if (!call || !ast.isCallExpression(call)) return undefined;
  const functionName = resolveSymbol(checker, call.expression)?.name ?? '';
  return functionNames.includes(functionName) ? { call, functionName } : undefined;
}
