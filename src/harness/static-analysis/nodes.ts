import type { ArrowFunctionExpression, Function as FunctionSyntax, Node } from 'oxc-parser';

export type { Node };
export type NodeOfType<Type extends Node['type']> = Extract<Node, { type: Type }>;
export type Identifier = NodeOfType<'Identifier'>;
export type FunctionNode = ArrowFunctionExpression | FunctionSyntax;

/** The parent of any node but the program, once `walkAst` has visited it. */
export function getParent(node: Node): Node {
  return node.parent as Node;
}

/** Whether `node` is a function with a body: an overload signature is not. */
export function isFunction(node: Node): node is FunctionNode {
  return /^(Arrow)?Function/.test(node.type);
}

/** The nearest ancestor of `node` that satisfies `predicate`. */
export function findAncestor(node: Node, predicate: (node: Node) => boolean): Node | undefined {
  let ancestor = getParent(node);
  while (ancestor && !predicate(ancestor)) ancestor = getParent(ancestor);
  return ancestor;
}

/** Visits `root` and its descendants, parents first, and sets each `parent`. `visit` returns false to skip a subtree. */
export function walkAst(root: Node, visit: (node: Node) => unknown): void {
  // Generated code has expressions that nest deeper than the call stack.
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (visit(node) === false) continue;
    for (const key in node) {
      const value = key === 'parent' ? undefined : (node as unknown as Record<string, Node | Node[]>)[key];
      if (typeof value !== 'object') continue;
      for (const child of Array.isArray(value) ? value : [value]) {
        if (!child?.type) continue;
        child.parent = node;
        pending.push(child);
      }
    }
  }
}

/** `root` and its descendants, in source order. */
export function listNodes(root: Node): Node[] {
  const nodes: Node[] = [];
  walkAst(root, (node) => nodes.push(node));
  return nodes.sort((a, b) => a.start - b.start);
}

/** The name of the property that `node` reads or defines, unless it is computed at run time. */
export function getPropertyName(node: Node): string | undefined {
  const key = node.type === 'MemberExpression' ? node.property : 'key' in node ? node.key : undefined;
  if (key?.type === 'Literal') return String(key.value);
  const isNamed = key?.type === 'Identifier' || key?.type === 'PrivateIdentifier';
  return isNamed && !(node as { computed: boolean }).computed ? key.name : undefined;
}

/** The name of the function or method that `node` calls: `f` for both `f()` and `a.f()`. */
export function getCalleeName(node: Node): string | undefined {
  if (node.type !== 'CallExpression') return undefined;
  return node.callee.type === 'Identifier' ? node.callee.name : getPropertyName(node.callee);
}

/** Whether the text of `outer` contains that of `inner`. */
export function containsRange(outer: Pick<Node, 'start' | 'end'>, inner: Pick<Node, 'start' | 'end'>): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}
