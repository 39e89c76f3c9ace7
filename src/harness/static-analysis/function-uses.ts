import type { CallExpression } from 'oxc-parser';
import type { BundleIndex } from './bundle-index.js';
import { type FunctionNode, findAncestor, getParent, getPropertyName, isFunction, type Node } from './nodes.js';
import { isWrite } from './scopes.js';
import { StaticEvaluator } from './static-evaluator.js';

/** A call of a function, or an expression that passes it to code that is not analyzed. */
export interface FunctionUse {
  readonly node: Node;
  /** Absent where it is passed on. */
  readonly arguments?: readonly Node[];
  /** False for a method of that name on an object that could be anything. */
  readonly certain: boolean;
}

/** Follows a function through variables, properties, exports and imports to each of its uses. */
export function findFunctionUses(bundleIndex: BundleIndex, target: FunctionNode): FunctionUse[] {
  const visited = new Set<Node>();

  const followProperty = (name: string | undefined, origin: Node, certain: boolean): FunctionUse[] => {
    if (name === undefined) return [{ node: origin, certain }];
    return bundleIndex.getPropertyAccesses(name).flatMap((access) => {
      if (access.type !== 'Property' && isWrite(access)) return [];
      const evaluator = new StaticEvaluator(bundleIndex);
      const values =
        access.type === 'Property' ? evaluator.evaluateAssignment(access.value) : evaluator.evaluate(access);
      const isTarget = values.some((value) => value.kind === 'object' && value.node === target);
      if (!isTarget && values.length > 0 && values.every(({ kind }) => kind !== 'unknown')) return [];
      return access.type === 'Property' ? followAssignment(access.value, isTarget) : followValue(access, isTarget);
    });
  };

  const followAssignment = (assignmentTarget: Node, certain: boolean): FunctionUse[] => {
    if (assignmentTarget.type === 'AssignmentPattern') return followAssignment(assignmentTarget.left, certain);
    if (assignmentTarget.type === 'Identifier') {
      return bundleIndex
        .getReferences(assignmentTarget)
        .flatMap((reference) => (isWrite(reference) ? [] : followValue(reference, certain)));
    }
    if (getPropertyName(assignmentTarget) !== 'exports')
      return followProperty(getPropertyName(assignmentTarget), assignmentTarget, certain);
    const module = findAncestor(assignmentTarget, (node) => bundleIndex.isModule(node));
    return bundleIndex.requires.flatMap((call) =>
      bundleIndex.getRequiredModule(call) === module ? followValue(call, certain) : [],
    );
  };

  const followValue = (node: Node, certain: boolean): FunctionUse[] => {
    if (visited.has(node)) return [];
    visited.add(node);
    const parent = getParent(node);
    const exported = bundleIndex.getExportName(
      parent.type === 'ReturnStatement' ? findAncestor(parent, isFunction) : parent,
    );
    if (exported !== undefined) return followProperty(exported, node, certain);
    // Any object may have data under the same name.
    const escapingUses = certain ? [{ node, certain }] : [];
    switch (parent.type) {
      case 'CallExpression': {
        if (parent.callee === node) return [{ node: parent, arguments: parent.arguments, certain }];
        const key = parent.arguments[1];
        const name = key?.type === 'Literal' ? String(key.value) : '';
        return bundleIndex.getPropertyDefinitions(name).some(({ value }) => value === node)
          ? followProperty(name, node, certain)
          : escapingUses;
      }
      case 'MemberExpression': {
        const call = getParent(parent) as CallExpression;
        const method = call.callee === parent && getPropertyName(parent);
        if (method === 'call') return [{ node: call, arguments: call.arguments.slice(1), certain }];
        if (method === 'bind' && call.arguments.length <= 1) return followValue(call, certain);
        return method === 'bind' || method === 'apply' ? escapingUses : [];
      }
      case 'SequenceExpression':
      case 'ConditionalExpression':
      case 'LogicalExpression':
      case 'ChainExpression':
        return followValue(parent, certain);
      case 'VariableDeclarator':
        return followAssignment(parent.id, certain);
      case 'AssignmentExpression':
        return [...followAssignment(parent.left, certain), ...followValue(parent, certain)];
      case 'AssignmentPattern':
        return followAssignment(parent.left, certain);
      case 'Property':
      case 'PropertyDefinition':
      case 'MethodDefinition':
        return followProperty(getPropertyName(parent), node, certain);
      case 'BinaryExpression':
      case 'UnaryExpression':
      case 'IfStatement':
      case 'ExpressionStatement':
        return [];
      default:
        return escapingUses;
    }
  };

  const byName = target.id ? followAssignment(target.id, true) : [];
  return target.type === 'FunctionDeclaration' ? byName : [...byName, ...followValue(target, true)];
}
