// One `Worker.create` in a helper or a loop can create many workers. This lists it once for each.
import path from 'node:path';
import { findAncestor, getCalleeName, getParent, isFunction, listNodes, type Node } from '../static-analysis/nodes.js';
import { guardRecursion, listPossibleValues, listReturnValues, resolveDefinition } from './expression-resolution.js';
import { getInstanceBinding, instantiate } from './instances.js';
import { getSource, type UntypedNode } from './source-files.js';

const ITERATION_METHOD_PATTERN = /^(map|flatMap|forEach)$/;
const FILTER_METHOD_PATTERN = /^(filter|slice|sort|toSorted|reverse)$/;

/** `node` in each instance of the functions and loops around it. A function with no known caller stays unbound. */
export const listContexts = guardRecursion(
  (node) => [node],
  (node): Node[] => {
    const owner = findAncestor(
      node,
      (ancestor) => ancestor.type === 'ForOfStatement' || (isFunction(ancestor) && ancestor.params.length > 0),
    );
    if (!owner || getInstanceBinding(owner)) return [node];
    return listContexts(owner)
      .flatMap((template) => {
        const instances = listInstances(template);
        return instances.length > 0 ? instances : template;
      })
      .flatMap((instance) => listNodes(instance).find((copy) => isSameRange(copy, node)) ?? []);
  },
);

function isSameRange(a: Node, b: Node): boolean {
  return a.type === b.type && a.start === b.start && a.end === b.end;
}

function listInstances(template: Node): Node[] {
  const parent: UntypedNode = getParent(template);
  if (template.type === 'ForOfStatement') return instantiateForElements(template, template.right);
  if (ITERATION_METHOD_PATTERN.test(getCalleeName(parent as Node) ?? '') && parent.callee.object)
    return instantiateForElements(template, parent.callee.object);
  return findCalls(template)
    .flatMap((call) => listContexts(call))
    .map((call) => instantiate(template, call, (call as UntypedNode).arguments));
}

function instantiateForElements(template: Node, array: Node): Node[] {
  return listElements(array).map((element) => (element ? instantiate(template, element, [element]) : template));
}

/** The elements that an array expression may have. Undefined stands for any number of unknown ones. */
export const listElements = guardRecursion(
  () => [],
  (array): (Node | undefined)[] =>
    listPossibleValues(array).flatMap((node) => {
      if (node.type === 'ArrayExpression')
        return node.elements.flatMap((item) =>
          item?.type === 'SpreadElement' ? listElements(item.argument) : (item ?? []),
        );
      const [method = '', { callee, arguments: [callback] = [] }] = [getCalleeName(node), node as UntypedNode];
      if (FILTER_METHOD_PATTERN.test(method) && callee.object) return listElements(callee.object);
      const mapper = method === 'map' && callee.object && callback && resolveDefinition(callback);
      if (!mapper || !isFunction(mapper)) return [undefined];
      return instantiateForElements(mapper, callee.object).flatMap(listReturnValues);
    }),
);

/** The calls of a named function, in its own file and in those that may import it. */
function findCalls(callee: Node): Node[] {
  const name: string | undefined = ((callee as UntypedNode).id ?? (getParent(callee) as UntypedNode).id)?.name;
  if (!name) return [];
  const { file, program, sources } = getSource(callee);
  const { dir, name: stem } = path.parse(file);
  // Parsing every file that contains a short name, such as "run", would be slow.
  const importers =
    name.length >= 10 ? sources.search(name) : [stem, path.basename(dir)].flatMap((text) => sources.search(name, text));
  const programs = new Set([program, ...importers.flatMap((importer) => sources.read(importer)?.program ?? [])]);
  return [...programs]
    .flatMap(listNodes)
    .filter(
      (node) => node.type === 'CallExpression' && mayCall(node, name) && resolveDefinition(node.callee) === callee,
    );
}

/** Whether the callee has this name, or may be an import that renames it. Resolving any other would parse its module. */
function mayCall(call: Node, name: string): boolean {
  return getCalleeName(call) === name || getSource(call).text.includes(`${name} as ${getCalleeName(call)}`);
}
