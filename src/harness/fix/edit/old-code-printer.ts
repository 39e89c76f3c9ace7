import path from 'node:path/posix';
import {
  containsRange,
  getCalleeName,
  getParent,
  type Identifier,
  isFunction,
  listNodes,
  type Node,
} from '../../static-analysis/nodes.js';
import { isReference } from '../../static-analysis/scopes.js';
import { getDeclaredValue, isConstant, isDestructuring, type TreeComparison } from '../diff/tree-comparison.js';
import type { Declaration, SourceFile, TextRange } from '../source/source-file.js';
import { type Binding, getImportedName, type ImportedName } from '../source/source-tree.js';
import { extractSnippet, type FileEditor, type TextEdit, UnsupportedEditError } from './file-editor.js';
import { type ImportEditor, insertListElement } from './import-editor.js';

const MAX_INLINED_LENGTH = 60;

/** Where old code goes, and which of the declarations that it reads it must see as the baseline had them. */
export interface PrintTarget {
  readonly declaration: Declaration;
  readonly needsOldVersion: (oldBinding: Binding) => boolean;
}

/** Prints the baseline's code for use in a current file, and adds the imports and declarations that it needs there. */
export class OldCodePrinter {
  readonly #comparison: TreeComparison;
  readonly #editor: FileEditor;
  readonly #imports: ImportEditor;
  /** The name of each binding of the baseline that has been added to the file. */
  readonly #restoredNames = new Map<string, string>();

  constructor(comparison: TreeComparison, editor: FileEditor, imports: ImportEditor) {
    this.#comparison = comparison;
    this.#editor = editor;
    this.#imports = imports;
  }

  /** The consecutive `nodes` of `oldFile` as a snippet. `extraEdits` apply too. */
  printNodes(
    oldFile: SourceFile,
    nodes: readonly Node[],
    target: PrintTarget,
    extraEdits: readonly TextEdit[] = [],
  ): string {
    const [first, last] = [nodes[0], nodes.at(-1)];
    if (!first || !last) return '';
    const range = {
      start: first.start,
      end: last.type.endsWith('Statement') ? oldFile.getEndWithComment(last) : last.end,
    };
    const edits = nodes
      .flatMap(listNodes)
      .filter(isReference)
      .filter((identifier) => !extraEdits.some((edit) => containsRange(edit, identifier)))
      .flatMap((identifier) => this.#rewriteReference(oldFile, identifier, range, target) ?? []);
    return extractSnippet(oldFile, range, [...extraEdits, ...edits]);
  }

  /** An expression for the baseline's value of `binding`: the value itself if it is short, or the name of a copy. */
  printOldValue(binding: Binding, target: PrintTarget): string {
    const { declaration } = binding;
    const value = getDeclaredValue(declaration);
    const isInlinable =
      isConstant(declaration) &&
      !isDestructuring(declaration) &&
      /^(Literal|TemplateLiteral|Identifier|(Unary|Binary|Array)Expression)$/.test(value.type) &&
      value.end - value.start <= MAX_INLINED_LENGTH &&
      !listNodes(value).some(({ type }) => /^(Call|New)Expression$/.test(type));
    if (!isInlinable) return this.#copyDeclaration(binding, toLegacyName(binding.name), target);
    const code = this.printNodes(declaration.file, [value], target);
    return /^(Unary|Binary)/.test(value.type) ? `(${code})` : code;
  }

  #rewriteReference(
    oldFile: SourceFile,
    identifier: Identifier,
    printed: TextRange,
    target: PrintTarget,
  ): TextEdit | undefined {
    const declared = oldFile.scopes.findDeclaration(identifier);
    if (!declared) return undefined;
    const parent = getParent(identifier);
    let node: Node = identifier;
    let code = this.#comparison.comparer.getCurrentName(identifier);
    if (oldFile.isTopLevel(declared)) {
      const memberBinding =
        parent.type === 'MemberExpression' && this.#comparison.oldTree.resolveReference(oldFile, parent);
      if (memberBinding) node = parent;
      const binding = memberBinding || this.#comparison.oldTree.resolveReference(oldFile, identifier);
      const importedName = getImportedName(declared);
      code = binding
        ? this.#provideBinding(binding, target, oldFile, importedName, declared.name)
        : this.#provideImport(oldFile, importedName, declared.name);
      if (memberBinding && code === declared.name) return undefined;
    } else if (!containsRange(printed, declared) && !hasLocal(target.declaration, code)) {
      throw new UnsupportedEditError(`the baseline's code reads the variable ${code}, which the current code lacks`);
    }
    if (code === identifier.name) return undefined;
    const isShorthand = parent.type === 'Property' && parent.shorthand;
    // An identifier's range includes its type annotation.
    const end = node === identifier ? identifier.start + identifier.name.length : node.end;
    return { start: node.start, end, text: isShorthand ? `${identifier.name}: ${code}` : code };
  }

  #provideImport(oldFile: SourceFile, importedName: ImportedName | undefined, localName: string): string {
    if (!importedName) return localName;
    const { specifier } = importedName;
    const isRebased = specifier.startsWith('.') && path.dirname(oldFile.path) !== path.dirname(this.#editor.file.path);
    const rebased = isRebased ? this.#toSpecifier(path.join(path.dirname(oldFile.path), specifier)) : specifier;
    return this.#imports.ensureImport({ ...importedName, specifier: rebased }, localName);
  }

  #toSpecifier(modulePath: string): string {
    const relativePath = path.relative(path.dirname(this.#editor.file.path), modulePath);
    return relativePath.startsWith('.') ? relativePath : `./${relativePath}`;
  }

  #provideBinding(
    binding: Binding,
    target: PrintTarget,
    oldFile: SourceFile,
    importedName: ImportedName | undefined,
    localName: string,
  ): string {
    if (target.needsOldVersion(binding)) return this.printOldValue(binding, target);
    const { newTree } = this.#comparison;
    const { file } = this.#editor;
    const current = this.#comparison.findNewBinding(binding);
    if (current?.declaration.file === file) return current.name;
    if (current) {
      const existing = file.scopes
        .listDeclarations(file.program)
        .find(
          (local) =>
            local.name === current.name && newTree.resolveReference(file, local)?.declaration === current.declaration,
        );
      if (existing) return existing.name;
      const isInPlace =
        current.name === binding.name && current.declaration.file.path === binding.declaration.file.path;
      if (importedName && isInPlace) return this.#provideImport(oldFile, importedName, localName);
    }
    return this.#addDestructuredName(binding) ?? this.#copyDeclaration(binding, binding.name, target);
  }

  /** Puts a name back into `const { … } = proxyActivities(…)`. */
  #addDestructuredName({ declaration, name }: Binding): string | undefined {
    const { file } = this.#editor;
    const { comparer } = this.#comparison;
    const oldValue = getDeclaredValue(declaration);
    const candidates = file.declarations.filter(
      (other) => isDestructuring(other) && getCalleeName(getDeclaredValue(other)) === getCalleeName(oldValue),
    );
    const host =
      candidates.find((other) => comparer.isEqual(oldValue, getDeclaredValue(other))) ??
      candidates.find((other) => this.#comparison.findOldDeclaration(other) === declaration);
    const pattern = host?.node.type === 'VariableDeclarator' ? host.node.id : undefined;
    const property = findPatternProperty(declaration, name);
    if (pattern?.type !== 'ObjectPattern' || pattern.properties.length === 0 || !property) return undefined;
    if (host?.names.includes(name)) return name;
    if (file.findDeclarationByName(name)) return undefined;
    return this.#restoredNames.getOrInsertComputed(`pattern ${name}`, () => {
      insertListElement(this.#editor, pattern.properties, declaration.file.getText(property));
      return name;
    });
  }

  #copyDeclaration(binding: Binding, preferredName: string, target: PrintTarget): string {
    const { declaration } = binding;
    const { file: oldFile, node } = declaration;
    const key = `${oldFile.path}\0${binding.name}\0${preferredName}`;
    const knownName = this.#restoredNames.get(key);
    if (knownName) return knownName;
    const editor = this.#editor;
    const name = editor.file.scopes.hasName(preferredName) ? editor.reserveName(preferredName) : preferredName;
    this.#restoredNames.set(key, name);

    let code: string;
    if (node.type === 'VariableDeclarator') {
      const property = findPatternProperty(declaration, binding.name);
      if (isDestructuring(declaration) && !property)
        throw new UnsupportedEditError(`${binding.name} is declared in a nested pattern`);
      const propertyName = property && oldFile.getText(property.key);
      const text = property ? `{ ${propertyName === name ? name : `${propertyName}: ${name}`} }` : name;
      const rename = { start: node.id.start, end: property ? node.id.end : node.id.start + binding.name.length, text };
      const keyword = (getParent(node) as { kind: string }).kind;
      code = `${keyword} ${this.#printDeclaration(declaration, rename, target)}${editor.style.semicolon}`;
    } else if ('id' in node && node.id) {
      code = this.#printDeclaration(declaration, { start: node.id.start, end: node.id.end, text: name }, target);
    } else throw new UnsupportedEditError(`the baseline's ${binding.name} is no named declaration`);

    // A function is hoisted, so it can follow the code that calls it.
    if (isFunction(node)) editor.insertAfter(target.declaration.statement, `\n${code}`);
    else editor.insertBefore(target.declaration.statement, `${code}\n`);
    return name;
  }

  #printDeclaration({ file, node }: Declaration, rename: TextEdit, target: PrintTarget): string {
    const id = (node as { id: Node }).id;
    // The whole identifier is left out of the rewrite, but only its name is replaced.
    const edit = { start: id.start, end: id.end, text: rename.text + file.text.slice(rename.end, id.end) };
    return this.printNodes(file, [node], target, [edit]);
  }
}

function findPatternProperty({ node }: Declaration, name: string): Extract<Node, { type: 'Property' }> | undefined {
  const properties = node.type === 'VariableDeclarator' && node.id.type === 'ObjectPattern' ? node.id.properties : [];
  return properties
    .filter((property) => property.type === 'Property')
    .find(({ value }) => value.type === 'Identifier' && value.name === name);
}

function hasLocal({ file, node }: Declaration, name: string): boolean {
  return listNodes(node).some(
    (inner) => isReference(inner) && inner.name === name && file.scopes.findDeclaration(inner) === inner,
  );
}

function toLegacyName(name: string): string {
  return name === name.toUpperCase() ? `LEGACY_${name}` : `legacy${name[0]?.toUpperCase()}${name.slice(1)}`;
}
