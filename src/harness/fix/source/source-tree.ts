import path from 'node:path/posix';
import {
  getCalleeName,
  getParent,
  getPropertyName,
  type Identifier,
  listNodes,
  type Node,
  type NodeOfType,
} from '../../static-analysis/nodes.js';
import { isReference } from '../../static-analysis/scopes.js';
import { type Declaration, SourceFile } from './source-file.js';

/** A top-level name. */
export interface Binding {
  readonly declaration: Declaration;
  readonly name: string;
}

/** A node in a declaration that reads a top-level name: an identifier, or a member of an imported namespace. */
export interface BindingReference extends Binding {
  readonly node: Node;
}

export interface ImportedName {
  readonly specifier: string;
  /** The exported name, `default`, or `*` for the namespace. */
  readonly imported: string;
  readonly isType: boolean;
}

/** What `declaration` imports, if it is the local name of an import. */
export function getImportedName(declaration: Identifier): ImportedName | undefined {
  const node = getParent(declaration);
  const statement = getParent(node);
  if (statement?.type !== 'ImportDeclaration') return undefined;
  const isNamed = node.type === 'ImportSpecifier';
  return {
    specifier: statement.source.value,
    imported: isNamed ? getModuleExportName(node.imported) : node.type === 'ImportDefaultSpecifier' ? 'default' : '*',
    isType: statement.importKind === 'type' || (isNamed && node.importKind === 'type'),
  };
}

export function getModuleExportName(node: NodeOfType<'ExportSpecifier'>['exported']): string {
  return node.type === 'Identifier' ? node.name : node.value;
}

function stripExtension(file: string): string {
  return file.replace(/\.[cm]?[jt]sx?$/, '').replace(/\/index$|^index$/, '') || '.';
}

/** The user's modules in one build, with the references between their declarations. */
export class SourceTree {
  /** The path of the workflows module. */
  readonly entryPath: string;
  readonly #texts: ReadonlyMap<string, string>;
  readonly #files = new Map<string, SourceFile | undefined>();
  readonly #references = new Map<Declaration, readonly BindingReference[]>();
  readonly #wholeModules = new Map<Declaration, readonly SourceFile[]>();

  /** `texts` holds each module by its path relative to the build's root. */
  constructor(texts: ReadonlyMap<string, string>, entryPath: string) {
    this.#texts = texts;
    this.entryPath = entryPath;
  }

  /** Undefined for a file that is not in the build, or that only the user's own loader can parse. */
  getFile(filePath: string): SourceFile | undefined {
    return this.#files.getOrInsertComputed(filePath, () => {
      const text = this.#texts.get(filePath);
      try {
        return text === undefined ? undefined : new SourceFile(filePath, text);
      } catch {
        return undefined;
      }
    });
  }

  listFiles(): SourceFile[] {
    return [...this.#texts.keys()].flatMap((filePath) => this.getFile(filePath) ?? []);
  }

  containsText(text: string): boolean {
    return this.#texts.values().some((content) => content.includes(text));
  }

  findWorkflow(workflowType: string): Binding | undefined {
    const entry = this.getFile(this.entryPath);
    return entry && this.findExport(entry, workflowType);
  }

  /** Follows re-exports to the declaration that `file` exports as `name`. */
  findExport(file: SourceFile, name: string, visited = new Set<string>()): Binding | undefined {
    const key = `${file.path}\0${name}`;
    if (visited.has(key)) return undefined;
    visited.add(key);
    const declaration = file.findDeclarationByName(name);
    if (declaration && /^Export|^ExpressionStatement$/.test(declaration.statement.type)) return { declaration, name };
    for (const statement of file.program.body) {
      if (statement.type !== 'ExportNamedDeclaration') continue;
      const local = statement.specifiers.find(({ exported }) => getModuleExportName(exported) === name)?.local;
      if (!local) continue;
      if (!statement.source) return this.resolveReference(file, local);
      return this.#findImport(file, statement.source.value, getModuleExportName(local), visited);
    }
    for (const statement of file.program.body) {
      if (statement.type !== 'ExportAllDeclaration' || statement.exported) continue;
      const binding = this.#findImport(file, statement.source.value, name, visited);
      if (binding) return binding;
    }
    return undefined;
  }

  /** The top-level name that an identifier, or a member of an imported namespace, refers to. */
  resolveReference(file: SourceFile, node: Node): Binding | undefined {
    const identifier = node.type === 'MemberExpression' ? node.object : node;
    const declared = identifier.type === 'Identifier' ? file.scopes.findDeclaration(identifier) : undefined;
    if (!declared || !file.isTopLevel(declared)) return undefined;
    const importedName = getImportedName(declared);
    if ((importedName?.imported === '*') !== (node !== identifier)) return undefined;
    if (importedName) {
      const name = node === identifier ? importedName.imported : getPropertyName(node);
      return name === undefined ? undefined : this.#findImport(file, importedName.specifier, name);
    }
    const declaration = file.findDeclarationByName(declared.name);
    return declaration && { declaration, name: declared.name };
  }

  listReferences(declaration: Declaration): readonly BindingReference[] {
    return this.#references.getOrInsertComputed(declaration, () =>
      listNodes(declaration.node).flatMap((node) => {
        const isCandidate = isReference(node) || node.type === 'MemberExpression';
        const binding = isCandidate ? this.resolveReference(declaration.file, node) : undefined;
        return binding && binding.declaration !== declaration ? { ...binding, node } : [];
      }),
    );
  }

  /** The declarations that a workflow type can execute. It errs towards too many. */
  listReachableDeclarations(workflow: Binding | undefined): Set<Declaration> {
    const allDeclarations = this.listFiles().flatMap(({ declarations }) => declarations);
    if (!workflow) return new Set(allDeclarations);
    const interceptors = allDeclarations.filter(({ names }) => names.includes('interceptors'));
    const reachable = new Set([workflow.declaration, ...interceptors]);
    for (const declaration of reachable) {
      for (const reference of this.listReferences(declaration)) reachable.add(reference.declaration);
      for (const sibling of declaration.file.declarations) if (sibling.names.length === 0) reachable.add(sibling);
      for (const loaded of this.#wholeModules.getOrInsertComputed(declaration, () =>
        this.#listWholeModules(declaration),
      )) {
        for (const other of loaded.declarations) reachable.add(other);
      }
    }
    return reachable;
  }

  /** The modules of which `declaration` may use any export: through `require`, `import()` or a namespace value. */
  #listWholeModules({ file, node: root }: Declaration): SourceFile[] {
    return listNodes(root).flatMap((node) => {
      let specifier: unknown;
      if (node.type === 'ImportExpression' && node.source.type === 'Literal') specifier = node.source.value;
      else if (node.type === 'CallExpression' && getCalleeName(node) === 'require') {
        specifier = node.arguments[0]?.type === 'Literal' && node.arguments[0].value;
      } else if (isReference(node) && getPropertyName(getParent(node)) === undefined) {
        const declared = file.scopes.findDeclaration(node);
        const importedName = declared && getImportedName(declared);
        specifier = importedName?.imported === '*' && !importedName.isType && importedName.specifier;
      }
      return typeof specifier === 'string' ? this.#listModuleCandidates(file, specifier).slice(0, 1) : [];
    });
  }

  #findImport(file: SourceFile, specifier: string, name: string, visited = new Set<string>()): Binding | undefined {
    for (const candidate of this.#listModuleCandidates(file, specifier)) {
      const binding = this.findExport(candidate, name, visited);
      if (binding) return binding;
    }
    return undefined;
  }

  /**
   * The modules that `specifier` may name, likeliest first. Only the bundler knows aliases and workspace packages, so
   * those match by their last path segment. A wrong match costs a candidate edit, which verification rejects.
   */
  #listModuleCandidates(file: SourceFile, specifier: string): SourceFile[] {
    if (specifier.startsWith('@temporalio/')) return [];
    const paths = [...this.#texts.keys()];
    const isRelative = specifier.startsWith('.');
    const target = stripExtension(isRelative ? path.join(path.dirname(file.path), specifier) : specifier);
    const segments = target.split('/').map((segment) => segment.replace(/^[@#~]/, ''));
    const countSharedSegments = (filePath: string): number =>
      segments.filter((segment) => stripExtension(filePath).split('/').includes(segment)).length;
    const matches = isRelative
      ? paths.filter((filePath) => stripExtension(filePath) === target)
      : paths
          .filter((filePath) =>
            stripExtension(filePath)
              .split('/')
              .includes(segments.at(-1) as string),
          )
          .sort((a, b) => countSharedSegments(b) - countSharedSegments(a) || a.length - b.length);
    return matches.flatMap((filePath) => this.getFile(filePath) ?? []);
  }
}
