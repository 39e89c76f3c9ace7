// Copies expressions into a new module, with the imports and declarations that they need.
import path from 'node:path';
import { quoteString } from '../../core/findings/patch-advice.js';
import { toRelativePath } from '../paths.js';
import {
  containsRange,
  findAncestor,
  getParent,
  getPropertyName,
  type Identifier,
  isFunction,
  listNodes,
  type Node,
} from '../static-analysis/nodes.js';
import { isReference, isWrite } from '../static-analysis/scopes.js';
import { findBindingOrigin } from './bindings.js';
import {
  applyPatternSteps,
  findCertainMember,
  getImportRequest,
  resolveCalleeName,
  resolveQualifiedName,
  unwrapExpression,
} from './expression-resolution.js';
import { isPathRequest, resolveAlias, TYPESCRIPT_FILE_PATTERN } from './module-resolution.js';
import {
  findDeclaration,
  getCode,
  getSource,
  listReferences,
  resolveModule,
  type SourceFile,
  type UntypedNode,
} from './source-files.js';

const CONNECTING_CALL_PATTERN =
  /^@temporalio\/(worker\.(Worker\.create|NativeConnection\.)|client\.(Connection\.|(Workflow)?Client$))/;
const MUTATING_METHOD_PATTERN = /^(push|unshift|splice|set|add)$/;
const RESOLVING_CALL_PATTERN = /^(require(\.resolve)?|import\.meta\.resolve|(url\.)?URL)$/;

/** Why an expression can't be copied. The message continues a sentence that starts with "it". */
export class UncopyableError extends Error {}

/** Collects the imports and declarations of the module `file`. */
export class ExpressionCopier {
  readonly #file: string;
  /** The code that declares each name, after the code of the names that it uses. */
  #declarations = new Map<string, { readonly code: string; readonly isImport: boolean }>();
  #visited = new Set<Node>();
  usesAwait = false;
  /** The environment variables that the copied code reads. */
  variables = new Set<string>();

  constructor(file: string) {
    this.#file = file;
  }

  get imports(): string[] {
    return this.#listCode(true);
  }

  get declarations(): string[] {
    return this.#listCode(false);
  }

  /** Runs `copy`, and discards what it has collected if it throws. */
  runTransaction<T>(copy: () => T): T {
    const saved = [
      new Map(this.#declarations),
      new Set(this.#visited),
      this.usesAwait,
      new Set(this.variables),
    ] as const;
    try {
      return copy();
    } catch (error) {
      [this.#declarations, this.#visited, this.usesAwait, this.variables] = saved;
      throw error;
    }
  }

  /** The code of `root` for the new module, with the indentation of its first line removed from the others. */
  copyExpression(root: Node): string {
    const { text, file } = getSource(root);
    if (TYPESCRIPT_FILE_PATTERN.test(file) && !TYPESCRIPT_FILE_PATTERN.test(this.#file))
      throw new UncopyableError('is written in TypeScript');
    let [code, offset] = ['', root.start];
    for (const node of listNodes(root)) {
      if (node.start < offset) continue;
      const replacement = this.#copyArgument(node, root) ?? this.#relocateNode(node);
      if (replacement === undefined) this.#copyDependencies(node, root);
      else [code, offset] = [code + text.slice(offset, node.start) + replacement, node.end];
    }
    const margin = /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', root.start) + 1))?.[0] ?? '';
    // The node of a method starts at its parameters.
    const isMethod = root.type === 'FunctionExpression' && !/^(async\s+)?function\b/.test(getCode(root));
    const prefix = isMethod ? `${root.async ? 'async ' : ''}function ` : '';
    return prefix + (code + text.slice(offset, root.end)).replaceAll(`\n${margin}`, '\n');
  }

  #listCode(isImport: boolean): string[] {
    return [
      ...new Set(this.#declarations.values().flatMap((entry) => (entry.isImport === isImport ? [entry.code] : []))),
    ];
  }

  /** For a use of a helper's parameter, the code of the caller's argument. */
  #copyArgument(node: Node, root: Node): string | undefined {
    const argument = resolveArgument(node, root);
    if (!argument) return undefined;
    const code = this.copyExpression(argument);
    const isPrimary = node === root || /^(Identifier|Literal|ArrayExpression|MemberExpression)$/.test(argument.type);
    const key = node !== root && (getParent(node) as UntypedNode).shorthand ? `${getCode(node)}: ` : '';
    return key + (isPrimary ? code : `(${code})`);
  }

  /** The replacement of a node whose meaning depends on the directory of its file. */
  #relocateNode(node: Node): string | undefined {
    if (!/^(Literal|Identifier|MemberExpression)$/.test(node.type)) return undefined;
    const { file, sources } = getSource(node);
    const [directory, parent] = [path.dirname(this.#file), getParent(node)];
    if (directory === path.dirname(file)) return undefined;
    const toRequest = (target: string): string => toRelativePath(directory, target).replace(/^(?!\.\.\/)/, './');

    if (node.type === 'Literal') {
      const request = String(node.value);
      const isRequest =
        parent.type === 'ImportDeclaration' ||
        getImportRequest(parent) ||
        RESOLVING_CALL_PATTERN.test(resolveCalleeName(parent));
      if (!isRequest || path.isAbsolute(request) || URL.canParse(request)) return undefined;
      if (isPathRequest(request) || resolveCalleeName(parent).endsWith('URL'))
        return quoteString(toRequest(path.resolve(file, '..', request)) + (request.endsWith('/') ? '/' : ''));
      const aliased = resolveAlias(request, file, sources.locator);
      const isAliasShared = aliased === resolveAlias(request, this.#file, sources.locator);
      return aliased && !isAliasShared ? quoteString(toRequest(aliased)) : undefined;
    }
    const code = getCode(node);
    if (!/^(__|import\.meta\.)\w+$/.test(code) || resolveQualifiedName(node) !== code) return undefined;
    if (code.endsWith('dirname'))
      return `(${code} + ${quoteString(`/${toRelativePath(directory, path.dirname(file))}`)})`;
    if (/(url|filename)$/.test(code) && !/(URL|createRequire)$/.test(resolveCalleeName(parent))) {
      const request = quoteString(toRequest(file));
      if (code === 'import.meta.url') return `new URL(${request}, import.meta.url).href`;
      return `(${code.replace('filename', 'dirname')} + '/' + ${request})`;
    }
    return undefined;
  }

  #copyDependencies(node: Node, root: Node): void {
    const isInRoot = (other: Node | undefined): boolean => Boolean(other && containsRange(root, other));
    if (CONNECTING_CALL_PATTERN.test(resolveCalleeName(node)))
      throw new UncopyableError('needs a connection to your server');
    if (node.type === 'ThisExpression' && !isInRoot(findAncestor(node, ({ type }) => /^(Function|Class)/.test(type))))
      throw new UncopyableError('uses `this`');
    if (node.type === 'AwaitExpression' && !isInRoot(findAncestor(node, isFunction))) this.usesAwait = true;
    assertDoesNotConnect(resolveModule(getImportRequest(node), node));
    const [, variable] =
      (node.type === 'MemberExpression' && /^process\.env\.(\w+)$/.exec(resolveQualifiedName(node) ?? '')) || [];
    if (variable) this.variables.add(variable);
    const declaration = isReference(node) && findDeclaration(node);
    if (declaration && !isInRoot(declaration)) this.#copyDeclaration(declaration);
  }

  #copyDeclaration(declaration: Identifier): void {
    if (this.#visited.has(declaration)) return;
    this.#visited.add(declaration);
    const { name } = declaration;
    const owner = findAncestor(
      declaration,
      ({ type }) => !/Pattern$|^Property$|^RestElement$|^Import\w*Specifier$/.test(type),
    ) as Node;
    const { type, id, init } = owner as UntypedNode;
    if (type !== 'ImportDeclaration' && (type === 'VariableDeclarator' ? !init : id !== declaration))
      throw new UncopyableError(`depends on \`${name}\`, which gets its value when the worker starts`);
    if (listReferences(declaration).some(isMutation))
      throw new UncopyableError(`depends on \`${name}\`, which other statements change`);

    const code =
      type === 'ImportDeclaration'
        ? this.#copyImport(declaration)
        : type === 'VariableDeclarator'
          ? `const ${this.copyExpression(owner)};`
          : this.copyExpression(owner);
    if ((this.#declarations.get(name)?.code ?? code) !== code)
      throw new UncopyableError(`depends on \`${name}\`, a name that two files use differently`);
    const isRequire =
      init?.type === 'CallExpression' && getImportRequest(init) !== undefined && !findDeclaration(init.callee);
    this.#declarations.set(name, { code, isImport: type === 'ImportDeclaration' || isRequire });
  }

  #copyImport(local: Identifier): string {
    const specifier = getParent(local);
    const { source, importKind, end } = getParent(specifier) as UntypedNode;
    if (importKind !== 'type' && (specifier as UntypedNode).importKind !== 'type')
      assertDoesNotConnect(resolveModule(source.value, local));
    const names = specifier.type === 'ImportSpecifier' ? `{ ${getCode(specifier)} }` : getCode(specifier);
    const attributes = getSource(local).text.slice(source.end, end).replace(/;$/, '');
    return `import ${importKind === 'type' ? 'type ' : ''}${names} from ${this.copyExpression(source)}${attributes};`;
  }
}

/** The caller's expression that `node` reads through a parameter declared outside `root`, if that is certain. */
function resolveArgument(node: Node, root: Node): Node | undefined {
  if (node.type === 'MemberExpression') {
    const [owner, key] = [resolveArgument(unwrapExpression(node.object), root), getPropertyName(node)];
    return owner && key !== undefined ? findCertainMember(owner, key) : undefined;
  }
  const declaration = isReference(node) && findDeclaration(node);
  const origin = declaration && !containsRange(root, declaration) && findBindingOrigin(declaration);
  if (!origin || 'request' in origin || listReferences(declaration).some(isMutation)) return undefined;
  const whole = origin.isArgument ? origin.init : origin.steps.length > 0 && resolveArgument(origin.init, root);
  return whole ? applyPatternSteps(whole, origin.steps, findCertainMember) : undefined;
}

const modulesWithoutConnection = new WeakSet<SourceFile>();

/** Throws if importing `entry` may start a worker or connect to a server. */
function assertDoesNotConnect(entry: SourceFile | undefined): void {
  const modules = new Set(entry ? [entry] : []);
  for (const module of modules) {
    if (modulesWithoutConnection.has(module)) continue;
    const nodes = listNodes(module.program);
    const runsCode = nodes.some(
      (node) => node.type === 'CallExpression' && !findAncestor(node, isFunction) && isStatement(node),
    );
    for (const node of nodes) {
      const isTopLevel = !findAncestor(node, isFunction);
      if ((isTopLevel || runsCode) && CONNECTING_CALL_PATTERN.test(resolveCalleeName(node)))
        throw new UncopyableError(`needs ${path.basename(module.file)}, which may connect when it is loaded`);
      const { source, importKind, exportKind } = node as UntypedNode;
      if (!isTopLevel || importKind === 'type' || exportKind === 'type') continue;
      const imported = resolveModule(source?.value ?? getImportRequest(node), node);
      if (imported) modules.add(imported);
    }
  }
  for (const module of modules) modulesWithoutConnection.add(module);
}

function isStatement(call: Node): boolean {
  return findAncestor(call, ({ type }) => !/^(Await|Unary)Expression$/.test(type))?.type === 'ExpressionStatement';
}

function isMutation(reference: Node): boolean {
  let node = reference;
  while (getParent(node).type === 'MemberExpression' && (getParent(node) as UntypedNode).object === node)
    node = getParent(node);
  const isCallee = (getParent(node) as UntypedNode).callee === node;
  return isWrite(node) || (isCallee && MUTATING_METHOD_PATTERN.test(getPropertyName(node) ?? ''));
}
