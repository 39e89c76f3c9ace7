// A helper's result depends on its arguments. Each call gets its own copy of the helper's AST, an instance, in which
// the parameters are bound to that call's arguments. An expression then has one meaning, with no environment to pass.
import { findAncestor, isFunction, type Node, walkAst } from '../static-analysis/nodes.js';
import { indexScopes } from './source-files.js';

const MAX_INSTANCE_DEPTH = 6;

export interface InstanceBinding {
  /** The call, or the array element, for which the instance was made. */
  readonly site: Node;
  /** The arguments of a function, or the one value of a loop's variable. */
  readonly values: readonly Node[];
}

const bindingsByInstance = new WeakMap<Node, InstanceBinding>();
const instancesBySite = new WeakMap<Node, Map<Node, Node>>();

/** The instance of a function or a `for...of` statement for `site`; `template` itself if nothing can be bound. */
export function instantiate(template: Node, site: Node, values: readonly Node[]): Node {
  const hasVariables = template.type === 'ForOfStatement' || (isFunction(template) && template.params.length > 0);
  const sites = listSites(site);
  const isRecursive = sites.some(({ start, end }) => start === site.start && end === site.end);
  if (!hasVariables || isRecursive || sites.length >= MAX_INSTANCE_DEPTH) return template;
  if (values.some(({ type }) => type === 'SpreadElement')) return template;
  return instancesBySite
    .getOrInsertComputed(site, () => new Map())
    .getOrInsertComputed(template, () => {
      const instance = cloneAst(template) as Node;
      instance.parent = template.parent as Node;
      walkAst(instance, () => {});
      indexScopes(instance);
      bindingsByInstance.set(instance, { site, values });
      return instance;
    });
}

export function getInstanceBinding(node: Node): InstanceBinding | undefined {
  return bindingsByInstance.get(node);
}

/** The chain of calls that leads to `node`, innermost first. */
export function listSites(node: Node): Node[] {
  const instance = findAncestor(node, (ancestor) => bindingsByInstance.has(ancestor));
  const site = instance && bindingsByInstance.get(instance)?.site;
  return site ? [site, ...listSites(site)] : [];
}

function cloneAst(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof RegExp) return value;
  if (Array.isArray(value)) return value.map(cloneAst);
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, child]) => (key === 'parent' ? [] : [[key, cloneAst(child)]])),
  );
}
