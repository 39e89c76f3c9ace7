import type { BundleIndex } from './bundle-index.js';
import { findAncestor, getParent, getPropertyName, type Node, walkAst } from './nodes.js';
import { isWrite } from './scopes.js';

/**
 * The exported names from which a node can be reached, by way of the top-level statements that refer to each other.
 * It errs towards too many. Undefined means that any workflow may reach it.
 */
export function findReachingExports(bundleIndex: BundleIndex, start: Node): string[] | undefined {
  const names = new Set<string>();
  const statements = new Set<Node>();
  const references = new Set([start]);
  const addName = (name: string): void => {
    if (!names.has(name))
      for (const access of bundleIndex.getPropertyAccesses(name)) if (!isWrite(access)) references.add(access);
    names.add(name);
  };

  for (const reference of references) {
    const exported = bundleIndex.getExportName(
      findAncestor(reference, (node) => bundleIndex.getExportName(node) !== undefined),
    );
    if (exported !== undefined) {
      addName(exported);
      continue;
    }
    const statement = findAncestor(reference, (node) => {
      const owner = getParent(node) && getParent(getParent(node));
      return Boolean(owner) && bundleIndex.isModule(owner);
    });
    if (!statement) return undefined;
    if (statements.has(statement)) continue;
    statements.add(statement);

    const targets = getAssignmentTargets(statement);
    // A statement that is run for its effect may register the code anywhere.
    if (targets.length === 0) return undefined;
    for (const target of targets) {
      if (target.type === 'Identifier')
        for (const targetReference of bundleIndex.getReferences(target)) references.add(targetReference);
      else if (isExport(target)) addName(getPropertyName(target) as string);
      else return undefined;
    }
  }
  return names.has('default') || names.has('interceptors') ? undefined : [...names].sort();
}

/** The variables and properties that a top-level statement gives a value. */
function getAssignmentTargets(statement: Node): Node[] {
  if (statement.type === 'FunctionDeclaration' || statement.type === 'ClassDeclaration') return [statement.id as Node];
  if (statement.type === 'ExpressionStatement' && statement.expression.type === 'AssignmentExpression') {
    const { left, right } = statement.expression;
    return getPropertyName(left) === 'exports' && right.type === 'ObjectExpression' ? right.properties : [left];
  }
  const targets: Node[] = [];
  for (const { id } of statement.type === 'VariableDeclaration' ? statement.declarations : []) {
    walkAst(id, (node) => void (node.type === 'Identifier' && isWrite(node) && targets.push(node)));
  }
  return targets;
}

function isExport(target: Node): boolean {
  if (getPropertyName(target) === undefined) return false;
  if (target.type !== 'MemberExpression') return true;
  return (target.object.type === 'Identifier' ? target.object.name : getPropertyName(target.object)) === 'exports';
}
