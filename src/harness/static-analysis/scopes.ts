import { findAncestor, getParent, type Identifier, isFunction, listNodes, type Node } from './nodes.js';

const BLOCK_SCOPE_PATTERN = /^(Block|Switch|For|ForIn|ForOf)Statement$|^StaticBlock$|^Program$/;

/** Whether `node` is a property or a target of a destructuring pattern. */
export function isPatternPart(node: Node): boolean {
  const parent = getParent(node);
  if (node.type === 'Property') return parent.type === 'ObjectPattern';
  if (parent.type === 'Property') return parent.value === node && isPatternPart(parent);
  if (parent.type === 'AssignmentPattern') return parent.left === node;
  return parent.type === 'ArrayPattern' || parent.type === 'RestElement' || parent.type === 'ObjectPattern';
}

/** Whether this occurrence of a variable or a property declares it or assigns to it. */
export function isWrite(node: Node): boolean {
  const parent = getParent(node);
  if (isPatternPart(node) || parent.type === 'UpdateExpression' || getDeclaringScope(node)) return true;
  return /^(AssignmentExpression|For(In|Of)Statement)$/.test(parent.type) && (parent as { left: Node }).left === node;
}

/** The scope in which `identifier` declares its name, if it is a declaration or an import. */
export function getDeclaringScope(identifier: Node): Node | undefined {
  let node = identifier;
  while (isPatternPart(node) || getParent(node).type === 'TSParameterProperty') node = getParent(node);
  const parent = getParent(node);
  const findBlock = (): Node | undefined => findAncestor(parent, ({ type }) => BLOCK_SCOPE_PATTERN.test(type));
  if (parent.type === 'VariableDeclarator' && parent.id === node) {
    const isHoisted = (getParent(parent) as { kind: string }).kind === 'var';
    return isHoisted ? findAncestor(parent, (scope) => isFunction(scope) || scope.type === 'Program') : findBlock();
  }
  if ('id' in parent && parent.id === node) return parent.type.endsWith('Declaration') ? findBlock() : parent;
  if (isFunction(parent) && (parent.params as Node[]).includes(node)) return parent;
  if (parent.type.startsWith('Import') && 'local' in parent && parent.local === node) return findBlock();
  return parent.type === 'CatchClause' && parent.param === node ? parent : undefined;
}

/** Whether `node` names a variable or a type, and not a property, a label or another module's export. */
export function isReference(node: Node): node is Identifier {
  if (node.type !== 'Identifier') return false;
  const parent = getParent(node);
  if (parent.type === 'TSQualifiedName') return parent.right !== node;
  const { key, property, label, meta, imported, exported, computed } = parent as unknown as Record<string, unknown>;
  if ([label, meta, imported, exported].includes(node)) return false;
  return Boolean(computed) || (key !== node && property !== node);
}

/** The variables of one source file. */
export class ScopeIndex {
  readonly #declarations = new Map<Node, Map<string, Identifier>>();
  readonly #identifiers: readonly Identifier[];

  constructor(program: Node) {
    this.#identifiers = listNodes(program).filter(isReference);
    for (const identifier of this.#identifiers) {
      const scope = getDeclaringScope(identifier);
      if (scope)
        this.#declarations.getOrInsertComputed(scope, () => new Map()).getOrInsert(identifier.name, identifier);
    }
  }

  /** The declaration that `name` refers to at `node`. Undefined for a global. */
  findDeclaration(node: Node, name = (node as Identifier).name): Identifier | undefined {
    const scope = findAncestor(node, (ancestor) => Boolean(this.#declarations.get(ancestor)?.has(name)));
    return scope && this.#declarations.get(scope)?.get(name);
  }

  /** The identifiers that `scope` itself declares. */
  listDeclarations(scope: Node): Identifier[] {
    return [...(this.#declarations.get(scope)?.values() ?? [])];
  }

  /** The other occurrences of the variable that `declaration` declares, in source order. */
  listReferences(declaration: Identifier): Identifier[] {
    return this.#identifiers.filter(
      (node) => node.name === declaration.name && node !== declaration && this.findDeclaration(node) === declaration,
    );
  }

  /** Whether any variable or type in the file has this name. */
  hasName(name: string): boolean {
    return this.#identifiers.some((identifier) => identifier.name === name);
  }
}
