import {
  containsRange,
  getCalleeName,
  getParent,
  getPropertyName,
  type Identifier,
  isFunction,
  listNodes,
  type Node,
  walkAst,
} from '../../static-analysis/nodes.js';
import { getDeclaringScope, isReference } from '../../static-analysis/scopes.js';
import type { SourceFile } from './source-file.js';

const TYPE_WRAPPER_PATTERN = /^TS(As|Satisfies|NonNull|Instantiation)Expression$|^TSTypeAssertion$/;
const PURE_GLOBAL_PATTERN = /^(Array|BigInt|Boolean|Date|JSON|Map|Math|Number|Object|Set|String|parseInt|parseFloat)$/;
const MUTATING_METHOD_PATTERN = /^(add|assign|clear|delete|pop|push|random|reverse|set|shift|sort|splice|unshift)$/;

/** `node` without `as`, `satisfies` and `!`. */
export function unwrapTypeSyntax(node: Node): Node {
  return TYPE_WRAPPER_PATTERN.test(node.type) ? unwrapTypeSyntax((node as { expression: Node }).expression) : node;
}

export function isStatement({ type }: Node): boolean {
  return type.endsWith('Statement') || type.endsWith('Declaration');
}

export function isLoop({ type }: Node): boolean {
  return /^(For|ForIn|ForOf|While|DoWhile)Statement$/.test(type);
}

/** Whether `node` is one of a list of statements, so that another can be put beside it. */
export function isListedStatement(node: Node): boolean {
  return isStatement(node) && /^(BlockStatement|SwitchCase|StaticBlock)$/.test(getParent(node)?.type);
}

/** The statements of a block, or else the one statement or arrow function body. */
export function toStatementList(body: Node | null | undefined): Node[] {
  if (!body) return [];
  return body.type === 'BlockStatement' ? body.body : [body];
}

/** The names that `statement` adds to the enclosing scope. */
export function listDeclaredIdentifiers(statement: Node): Identifier[] {
  if (!statement.type.endsWith('Declaration')) return [];
  return listNodes(statement)
    .filter(isReference)
    .filter((identifier) => {
      const scope = getDeclaringScope(identifier);
      return scope && !containsRange(statement, scope);
    });
}

/** The leftmost identifier of `a.b().c`. */
function getRootIdentifier(node: Node): Identifier | undefined {
  const inner = unwrapTypeSyntax(node);
  if (inner.type === 'MemberExpression') return getRootIdentifier(inner.object);
  if (inner.type === 'CallExpression') return getRootIdentifier(inner.callee);
  return inner.type === 'Identifier' ? inner : undefined;
}

/** Whether `node` appears to compute a value and nothing else. A wrong guess only costs a candidate edit. */
export function appearsPure(file: SourceFile, root: Node): boolean {
  let isPure = true;
  walkAst(root, (node) => {
    if (/^(Await|Assignment|Update|Yield|TaggedTemplate)Expression$/.test(node.type)) isPure = false;
    if (node.type === 'CallExpression' || node.type === 'NewExpression') {
      const owner = getRootIdentifier(node.callee);
      const declared = owner && file.scopes.findDeclaration(owner);
      const isMethodOfLocal = declared && !file.isTopLevel(declared) && node.callee.type === 'MemberExpression';
      isPure &&= Boolean(isMethodOfLocal || (!declared && PURE_GLOBAL_PATTERN.test(owner?.name ?? '')));
      isPure &&= !MUTATING_METHOD_PATTERN.test(getPropertyName(node.callee) ?? '');
    }
    // A callback may run at once, but a function that is only stored does not.
    return !isFunction(node) || getParent(node).type === 'CallExpression';
  });
  return isPure;
}

/** Whether `statement` only writes a log entry or declares a type. */
export function isInertStatement(statement: Node): boolean {
  if (/^TS(Interface|TypeAlias)Declaration$|^EmptyStatement$/.test(statement.type)) return true;
  const call = statement.type === 'ExpressionStatement' ? statement.expression : undefined;
  if (call?.type !== 'CallExpression' || call.callee.type !== 'MemberExpression') return false;
  const { object } = call.callee;
  return /^(log|logger|console)$/.test(object.type === 'Identifier' ? object.name : (getPropertyName(object) ?? ''));
}

export function isPatchCall(node: Node): boolean {
  return /^(patched|deprecatePatch)$/.test(getCalleeName(node) ?? '');
}

/** The ids of the `patched` and `deprecatePatch` calls in `nodes`, as source text if they are no string literals. */
export function listPatchIds(file: SourceFile, nodes: readonly Node[]): string[] {
  return nodes.flatMap(listNodes).flatMap((node) => {
    const id = node.type === 'CallExpression' && isPatchCall(node) ? node.arguments[0] : undefined;
    return id ? (id.type === 'Literal' ? String(id.value) : file.getText(id)) : [];
  });
}
