import { getCalleeName, isFunction, type Node } from '../../static-analysis/nodes.js';
import type { Declaration, SourceFile } from '../source/source-file.js';
import type { Binding, SourceTree } from '../source/source-tree.js';
import { unwrapTypeSyntax } from '../source/syntax-facts.js';
import { AstComparer, computeSimilarity } from './ast-comparison.js';

const MIN_RENAME_SIMILARITY = 0.6;

/** The initial value of a variable, or else the declaration itself. */
export function getDeclaredValue({ node }: Declaration): Node {
  return node.type === 'VariableDeclarator' && node.init ? unwrapTypeSyntax(node.init) : node;
}

/** Whether `declaration` is a `const` that holds no function and no class. */
export function isConstant(declaration: Declaration): boolean {
  const value = getDeclaredValue(declaration);
  if (declaration.node.type === 'TSEnumDeclaration') return true;
  const isConst =
    declaration.node.type === 'VariableDeclarator' && (declaration.node.parent as { kind: string }).kind === 'const';
  return isConst && !isFunction(value) && value.type !== 'ClassExpression';
}

/** The baseline's source beside the current source: which declarations are versions of each other, and which differ. */
export class TreeComparison {
  readonly oldTree: SourceTree;
  readonly newTree: SourceTree;
  readonly comparer = new AstComparer();
  readonly #newBindings = new Map<Declaration, Map<string, Binding>>();
  readonly #oldBindings = new Map<Declaration, Map<string, Binding>>();
  readonly #oldStatements = new Map<Declaration, Declaration>();

  constructor(oldTree: SourceTree, newTree: SourceTree) {
    this.oldTree = oldTree;
    this.newTree = newTree;
    const filePairs = oldTree.listFiles().flatMap((oldFile) => {
      const newFile = newTree.getFile(oldFile.path === oldTree.entryPath ? newTree.entryPath : oldFile.path);
      return newFile ? [[oldFile, newFile] as const] : [];
    });
    for (const [oldFile, newFile] of filePairs) this.#pairByName(oldFile.declarations, newFile.declarations);
    // What is left has moved to another file, or has another name.
    this.#pairByName(...([oldTree, newTree].map(listDeclarations) as [Declaration[], Declaration[]]));
    for (const [oldFile, newFile] of filePairs) {
      this.#pairRenamed(oldFile, newFile);
      this.#pairUnnamed(oldFile, newFile);
    }
    for (const declaration of listDeclarations(newTree)) {
      const old = this.findOldDeclaration(declaration);
      if (old && old.file.getText(old.node) !== declaration.file.getText(declaration.node)) {
        this.comparer.detectLocalRenames(old.file, old.node, declaration.node);
      }
    }
  }

  findNewBinding({ declaration, name }: Binding): Binding | undefined {
    return this.#newBindings.get(declaration)?.get(name);
  }

  findOldBinding({ declaration, name }: Binding): Binding | undefined {
    return this.#oldBindings.get(declaration)?.get(name);
  }

  findOldDeclaration(declaration: Declaration): Declaration | undefined {
    return (
      this.#oldStatements.get(declaration) ?? this.#oldBindings.get(declaration)?.values().next().value?.declaration
    );
  }

  /**
   * Whether a binding of the baseline has changed, itself or through what it reads. With `isFollowed`, only the
   * declarations that satisfy it count.
   */
  hasChanged(
    binding: Binding,
    isFollowed: (declaration: Declaration) => boolean,
    visited = new Set<Declaration>(),
  ): boolean {
    const { declaration } = binding;
    if (visited.has(declaration) || !isFollowed(declaration) || /^TS(Interface|TypeAlias)/.test(declaration.node.type))
      return false;
    visited.add(declaration);
    const current = this.findNewBinding(binding);
    if (!current) return false;
    const [oldValue, newValue] = [getDeclaredValue(declaration), getDeclaredValue(current.declaration)];
    // Activity options may change freely.
    if (getCalleeName(oldValue)?.startsWith('proxy')) return getCalleeName(oldValue) !== getCalleeName(newValue);
    if (!this.comparer.isEqual(oldValue, newValue)) return true;
    return this.oldTree
      .listReferences(declaration)
      .some((reference) => this.hasChanged(reference, isFollowed, visited));
  }

  #addPair(oldBinding: Binding, newBinding: Binding): void {
    this.#newBindings.getOrInsertComputed(oldBinding.declaration, () => new Map()).set(oldBinding.name, newBinding);
    this.#oldBindings.getOrInsertComputed(newBinding.declaration, () => new Map()).set(newBinding.name, oldBinding);
  }

  #listUnpaired(declarations: readonly Declaration[]): Binding[] {
    return declarations
      .flatMap((declaration) => declaration.names.map((name) => ({ declaration, name })))
      .filter((binding) => binding.declaration.file.findDeclarationByName(binding.name) === binding.declaration)
      .filter((binding) => !this.findNewBinding(binding) && !this.findOldBinding(binding));
  }

  #pairByName(oldDeclarations: readonly Declaration[], newDeclarations: readonly Declaration[]): void {
    const isSameFile =
      oldDeclarations[0]?.file === oldDeclarations.at(-1)?.file &&
      newDeclarations[0]?.file === newDeclarations.at(-1)?.file;
    const candidates = Map.groupBy(this.#listUnpaired(newDeclarations), ({ name }) => name);
    for (const oldBinding of this.#listUnpaired(oldDeclarations)) {
      const [match, ...others] = candidates.get(oldBinding.name) ?? [];
      // Many files destructure the same activity names.
      const canMatch = isSameFile || !isDestructuring(oldBinding.declaration);
      if (match && others.length === 0 && canMatch && !this.findOldBinding(match)) this.#addPair(oldBinding, match);
    }
  }

  #pairRenamed(oldFile: SourceFile, newFile: SourceFile): void {
    const listCandidates = ({ declarations }: SourceFile): Binding[] =>
      this.#listUnpaired(declarations).filter(({ declaration }) => !isDestructuring(declaration));
    const getBodyText = ({ declaration }: Binding): string => {
      const value = getDeclaredValue(declaration);
      return declaration.file.getText(isFunction(value) ? (value.body as Node) : value);
    };
    const pairs = listCandidates(oldFile)
      .flatMap((old) => listCandidates(newFile).map((current) => ({ old, current })))
      .filter(({ old, current }) => isConstant(old.declaration) === isConstant(current.declaration))
      .map((pair) => ({ ...pair, similarity: computeSimilarity(getBodyText(pair.old), getBodyText(pair.current)) }))
      .sort((a, b) => b.similarity - a.similarity);
    for (const { old, current, similarity } of pairs) {
      if (similarity < MIN_RENAME_SIMILARITY || this.findNewBinding(old) || this.findOldBinding(current)) continue;
      this.#addPair(old, current);
      const identifier = oldFile.scopes.findDeclaration(old.declaration.statement, old.name);
      if (identifier) this.comparer.addRename(oldFile, identifier, current.name);
    }
  }

  /** Statements that run for their effect correspond by position, as long as their number is the same. */
  #pairUnnamed(oldFile: SourceFile, newFile: SourceFile): void {
    const [oldStatements, newStatements] = [oldFile, newFile].map(({ declarations }) =>
      declarations.filter(({ names }) => names.length === 0),
    ) as [Declaration[], Declaration[]];
    if (oldStatements.length !== newStatements.length) return;
    for (const [index, statement] of newStatements.entries())
      this.#oldStatements.set(statement, oldStatements[index] as Declaration);
  }
}

function listDeclarations(tree: SourceTree): Declaration[] {
  return tree.listFiles().flatMap(({ declarations }) => declarations);
}

export function isDestructuring({ node }: Declaration): boolean {
  return node.type === 'VariableDeclarator' && node.id.type !== 'Identifier';
}
