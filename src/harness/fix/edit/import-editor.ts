import { getCalleeName, getPropertyName, type Node } from '../../static-analysis/nodes.js';
import { getImportedName, type ImportedName } from '../source/source-tree.js';
import { formatString } from './code-style.js';
import type { FileEditor } from './file-editor.js';

/** Adds `text` to the elements of an import list or an object pattern: in order if they are sorted, else at the end. */
export function insertListElement(editor: FileEditor, elements: readonly Node[], text: string): void {
  const { file } = editor;
  const toSortKey = (code: string): string => code.replace(/^type /, '').toLowerCase();
  const keys = elements.map((element) => toSortKey(file.getText(element)));
  const isSorted = keys.every((key, index) => index === 0 || (keys[index - 1] as string) <= key);
  const next = isSorted ? elements[keys.findIndex((key) => key > toSortKey(text))] : undefined;
  const last = elements.at(-1) as Node;
  const separator =
    file.getLineStart(last.start) + file.getIndentation(last.start).length === last.start ? ',\n' : ', ';
  if (next ?? last.type === 'RestElement') editor.insert((next ?? last).start, text + separator);
  else editor.insert(last.end, separator + text, last);
}

/** Adds imports to a file, in the form that the file already uses. */
export class ImportEditor {
  readonly #editor: FileEditor;
  readonly #addedNames = new Map<string, string>();

  constructor(editor: FileEditor) {
    this.#editor = editor;
  }

  /** Returns the expression that refers to the import. */
  ensureImport(importedName: ImportedName, preferredName = importedName.imported): string {
    return this.#addedNames.getOrInsertComputed(
      `${importedName.specifier}\0${importedName.imported}`,
      () =>
        this.#findImport(importedName) ??
        this.#findRequire(importedName) ??
        this.#addImport(importedName, preferredName),
    );
  }

  #findImport({ specifier, imported, isType }: ImportedName): string | undefined {
    const { scopes, program } = this.#editor.file;
    const imports = scopes.listDeclarations(program).flatMap((local) => {
      const existing = getImportedName(local);
      return existing?.specifier === specifier && (isType || !existing.isType)
        ? { ...existing, local: local.name }
        : [];
    });
    const namespace = imports.find((existing) => existing.imported === '*');
    const exact = imports.find((existing) => existing.imported === imported);
    return exact?.local ?? (namespace && `${namespace.local}.${imported}`);
  }

  #listRequires(): { readonly id: Node; readonly specifier: unknown; readonly statement: Node }[] {
    return this.#editor.file.declarations.flatMap(({ node, statement }) => {
      if (node.type !== 'VariableDeclarator' || node.init?.type !== 'CallExpression') return [];
      const [argument] = node.init.arguments;
      const isRequire = getCalleeName(node.init) === 'require' && argument?.type === 'Literal';
      return isRequire ? { id: node.id, specifier: argument.value, statement } : [];
    });
  }

  #findRequire({ specifier, imported }: ImportedName): string | undefined {
    const id = this.#listRequires().find((existing) => existing.specifier === specifier)?.id;
    if (id?.type === 'Identifier') return `${id.name}.${imported}`;
    if (id?.type !== 'ObjectPattern' || id.properties.length === 0) return undefined;
    const property = id.properties.find((existing) => getPropertyName(existing) === imported);
    if (property?.type === 'Property') return this.#editor.file.getText(property.value);
    const local = this.#reserveLocalName(imported);
    insertListElement(this.#editor, id.properties, local === imported ? local : `${imported}: ${local}`);
    return local;
  }

  #reserveLocalName(name: string): string {
    return this.#editor.file.scopes.hasName(name) ? this.#editor.reserveName(name) : name;
  }

  #addImport({ specifier, imported, isType }: ImportedName, preferredName: string): string {
    const editor = this.#editor;
    const { file, style } = editor;
    const local = this.#reserveLocalName(preferredName);
    const isNamed = imported !== '*' && imported !== 'default';
    const element = local === imported ? local : `${imported} as ${local}`;
    const statements = file.program.body.filter((statement) => statement.type === 'ImportDeclaration');
    const existing = statements
      .filter(({ source, importKind }) => source.value === specifier && (isType || importKind !== 'type'))
      .findLast(({ specifiers }) => specifiers.some(({ type }) => type === 'ImportSpecifier'));
    if (isNamed && existing) {
      const elements = existing.specifiers.filter(({ type }) => type === 'ImportSpecifier');
      insertListElement(editor, elements, isType && existing.importKind !== 'type' ? `type ${element}` : element);
      return local;
    }

    const source = formatString(specifier, style);
    const isCommonJs = !file.program.body.some(({ type }) => /^(Import|Export)/.test(type));
    const clause = isNamed ? `{ ${element} }` : imported === '*' ? `* as ${local}` : local;
    const code = isCommonJs
      ? `const ${isNamed ? clause.replace(' as ', ': ') : local} = require(${source})${style.semicolon}`
      : `import ${isType ? 'type ' : ''}${clause} from ${source}${style.semicolon}`;
    // Packages come before the project's own modules.
    const firstRelative = specifier.startsWith('.')
      ? undefined
      : statements.find(({ source }) => source.value.startsWith('.'));
    const last = statements.at(-1) ?? this.#listRequires().at(-1)?.statement;
    if (firstRelative) editor.insert(firstRelative.start, `${code}\n`);
    else if (last) editor.insertAfter(last, code);
    else
      editor.insertBefore(
        file.program.body.find((statement) => !('directive' in statement && statement.directive)) as Node,
        `${code}\n`,
      );
    return local;
  }
}
