import type { Declaration } from '../fix/source/source-file.js';
import type { SourceTree } from '../fix/source/source-tree.js';
import { listNodes, type Node } from '../static-analysis/nodes.js';

/**
 * The workflow types that are not in `usedTypes`, and that no used type can call, start or continue as, directly or
 * through others. A type whose source is not in `tree` is never listed.
 */
export function findUnusedWorkflowTypes(
  tree: SourceTree,
  workflowTypes: readonly string[],
  usedTypes: Iterable<string>,
): string[] {
  const declarationsByType = new Map(workflowTypes.map((type) => [type, tree.findWorkflow(type)?.declaration]));
  const neededTypes = new Set(
    Iterator.from(usedTypes).map((type) => (declarationsByType.has(type) ? type : 'default')),
  );
  const scannedDeclarations = new Set<Declaration>();
  // The set grows while it is iterated.
  for (const neededType of neededTypes) {
    if (!declarationsByType.has(neededType)) continue;
    const workflow = tree.findWorkflow(neededType);
    const reachable = tree.listReachableDeclarations(workflow);
    const nodes = [...reachable.difference(scannedDeclarations)].flatMap(({ node }) => listNodes(node));
    const stringNodes = nodes.filter(({ type }) => /Literal$|^BinaryExpression$/.test(type));
    for (const declaration of reachable) scannedDeclarations.add(declaration);
    for (const [type, declaration] of declarationsByType) {
      // Two names of one function do not need each other.
      const isReferenced = declaration && declaration !== workflow?.declaration && reachable.has(declaration);
      if (isReferenced || stringNodes.some((node) => mayBeTypeName(node, type))) neededTypes.add(type);
    }
  }
  return workflowTypes.filter((type) => type !== 'default' && !neededTypes.has(type) && declarationsByType.get(type));
}

/** Whether `node` is `type` as a string, or begins to build it, as `orderV${version}` and `'orderV' + version` do. */
function mayBeTypeName(node: Node, type: string): boolean {
  if (node.type === 'Literal') return node.value === type;
  const prefix =
    node.type === 'TemplateLiteral'
      ? node.quasis[0]?.value.cooked
      : node.type === 'BinaryExpression' && node.left.type === 'Literal' && node.left.value;
  return typeof prefix === 'string' && prefix !== '' && type.startsWith(prefix);
}
