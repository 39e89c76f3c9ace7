import { findAncestor, getParent, getPropertyName, isFunction, type Node, walkAst } from './nodes.js';
import { parseUnlinked } from './parser.js';

/** One module of a webpack bundle. */
export interface BundleModule {
  /** webpack's id: the module's path, relative to the directory in which webpack ran. */
  readonly id: string;
  /** The offsets of the module's function in the bundle. */
  readonly start: number;
  readonly end: number;
  /** The ids of the modules that it requires, each once. */
  readonly imports: readonly string[];
}

/**
 * Lists the modules of a workflow bundle in the order of its text. The entry point that the SDK generates is no module.
 * It parses the whole bundle, so cache the result with the bundle.
 */
export function listBundleModules(code: string): BundleModule[] {
  const modules: (Omit<BundleModule, 'imports'> & { readonly requests: Set<string> })[] = [];
  // The walk is depth first, so the latest module is the only one that can hold a node.
  walkAst(parseUnlinked('bundle.js', code).program, (node) => {
    const current = modules.at(-1);
    if (current && node.start >= current.start && node.end <= current.end) {
      for (const id of getRequestedIds(node)) current.requests.add(id);
    } else if (isModuleDefinition(node)) {
      modules.push({
        id: getPropertyName(node) ?? '',
        start: node.value.start,
        end: node.value.end,
        requests: new Set(),
      });
    }
  });
  const ids = new Set(modules.map(({ id }) => id));
  return modules
    .map(({ requests, ...module }) => ({ ...module, imports: [...requests.intersection(ids)].sort() }))
    .sort((a, b) => a.start - b.start);
}

/**
 * The strings that may be module ids: arguments of `__webpack_require__` and its helpers, under whatever name a
 * minifier gave it, and the values in the table of a context module, which webpack writes for a dynamic import.
 */
function getRequestedIds(node: Node): string[] {
  const operands =
    node.type === 'CallExpression'
      ? node.arguments
      : node.type === 'Property'
        ? [node.value]
        : node.type === 'ArrayExpression'
          ? node.elements
          : [];
  return operands.flatMap((operand) =>
    operand?.type === 'Literal' && typeof operand.value === 'string' ? operand.value : [],
  );
}

/** The module table is at the top of webpack's bootstrap function. A package may hold a bundle of its own, deeper in. */
export function isModuleDefinition(node: Node): node is Extract<Node, { type: 'Property' }> {
  if (node.type !== 'Property' || !isFunction(node.value)) return false;
  const table = getParent(node);
  const bootstrapFunction = getParent(table).type === 'VariableDeclarator' && findAncestor(table, isFunction);
  return Boolean(bootstrapFunction && !findAncestor(bootstrapFunction, isFunction));
}
