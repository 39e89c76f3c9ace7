import { type Identifier, isFunction, listNodes, type Node } from '../../static-analysis/nodes.js';
import type { SourceFile } from '../source/source-file.js';
import { unwrapTypeSyntax } from '../source/syntax-facts.js';

/** Keys that have no effect at run time. */
const IGNORED_KEYS = new Set([
  ...['parent', 'start', 'end', 'raw', 'shorthand', 'directive', 'definite', 'declare', 'accessibility', 'readonly'],
  ...['typeAnnotation', 'typeArguments', 'typeParameters', 'returnType', 'superTypeArguments', 'implements'],
]);

/** The keys of `node` that have an effect at run time, with their values. */
export function listFields(node: Node): [string, unknown][] {
  // TypeScript's AST spells out the defaults that JavaScript's omits.
  const isDefault = (key: string, value: unknown): boolean => key !== 'value' && (value === null || value === false);
  return Object.entries(node).filter(([key, value]) => !IGNORED_KEYS.has(key) && !isDefault(key, value));
}

export function isNode(value: unknown): value is Node {
  return typeof (value as Node | undefined)?.type === 'string';
}

/** How alike two pieces of code are, from 0 to 1: the Dice coefficient of their words. */
export function computeSimilarity(oldText: string, newText: string): number {
  const [oldWords, newWords] = [new Set(oldText.match(/[\w$]+/g)), new Set(newText.match(/[\w$]+/g))];
  return (2 * oldWords.intersection(newWords).size) / (oldWords.size + newWords.size || 1);
}

/** Compares the baseline's nodes with the current ones, apart from layout, comments, types and renamed variables. */
export class AstComparer {
  readonly #signatures = new Map<Node, string>();
  readonly #newNames = new Map<Node, string>();

  isEqual(oldNode: Node, newNode: Node): boolean {
    return this.getSignature(oldNode) === this.getSignature(newNode);
  }

  /** The name that an identifier of the baseline has in the current code. */
  getCurrentName(identifier: Identifier): string {
    return this.#newNames.get(identifier) ?? identifier.name;
  }

  /** A string that is equal for equal nodes. */
  getSignature(node: Node): string {
    return this.#signatures.getOrInsertComputed(node, () => {
      const inner = unwrapTypeSyntax(node);
      if (inner.type === 'Identifier') return this.getCurrentName(inner);
      if (inner.type === 'BlockStatement' && inner.body.length === 1) return this.getSignature(inner.body[0] as Node);
      return `(${listFields(inner).map(([key, value]) => `${key}:${this.#formatField(value)}`)})`;
    });
  }

  /** Records that the variable which `declaration` declares in `oldFile` is now called `newName`. */
  addRename(oldFile: SourceFile, declaration: Identifier, newName: string): void {
    for (const identifier of [declaration, ...oldFile.scopes.listReferences(declaration)]) {
      this.#newNames.set(identifier, newName);
    }
    this.#signatures.clear();
  }

  /** Finds the parameters and local variables that two versions of a declaration only name differently. */
  detectLocalRenames(oldFile: SourceFile, oldRoot: Node, newRoot: Node): void {
    const [oldLocals, newLocals] = [listLocals(oldRoot), listLocals(newRoot)];
    const listNames = (root: Node): Set<string> =>
      new Set(listNodes(root).flatMap((node) => (node.type === 'Identifier' ? node.name : [])));
    const oldNames = listNames(oldRoot);
    const newNames = new Set(newLocals.map(({ identifier }) => identifier.name));
    const addedLocals = new Set(newLocals.filter(({ identifier }) => !oldNames.has(identifier.name)));
    for (const local of oldLocals.filter(({ identifier }) => !newNames.has(identifier.name))) {
      const match = addedLocals
        .values()
        .find(({ role, value }) => role === local.role && (!value || this.isEqual(local.value as Node, value)));
      if (!match) continue;
      addedLocals.delete(match);
      this.addRename(oldFile, local.identifier, match.identifier.name);
    }
  }

  #formatField(value: unknown): string {
    if (Array.isArray(value)) return `[${value.map((element) => this.#formatField(element))}]`;
    if (isNode(value)) return this.getSignature(value);
    return typeof value === 'bigint' ? `${value}n` : JSON.stringify(value);
  }
}

interface LocalVariable {
  readonly identifier: Identifier;
  /** Only variables of one role, and with equal values, can be versions of each other. */
  readonly role: string;
  readonly value?: Node;
}

function listLocals(root: Node): LocalVariable[] {
  return listNodes(root).flatMap((node): LocalVariable[] => {
    if (isFunction(node)) {
      const depth = node === root ? 'outer' : 'inner';
      return node.params.flatMap((identifier, index) =>
        identifier.type === 'Identifier' ? { identifier, role: `${depth} parameter ${index}` } : [],
      );
    }
    if (node.type === 'CatchClause' && node.param?.type === 'Identifier')
      return [{ identifier: node.param, role: 'error' }];
    if (node === root || node.type !== 'VariableDeclarator' || node.id.type !== 'Identifier') return [];
    return [
      node.init ? { identifier: node.id, role: 'variable', value: node.init } : { identifier: node.id, role: 'unset' },
    ];
  });
}
