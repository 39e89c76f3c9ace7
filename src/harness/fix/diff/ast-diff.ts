import { isDeepStrictEqual } from 'node:util';
import {
  type FunctionNode,
  findAncestor,
  getParent,
  getPropertyName,
  isFunction,
  type Node,
  type NodeOfType,
} from '../../static-analysis/nodes.js';
import { isReference, isWrite } from '../../static-analysis/scopes.js';
import { isLoop, isStatement, toStatementList, unwrapTypeSyntax } from '../source/syntax-facts.js';
import { isNode, listFields } from './ast-comparison.js';
import type { Hunk } from './hunk.js';
import { alignStatements, type DiffContext } from './statement-alignment.js';

/** The smallest hunks that turn `oldNode` into `newNode`. Undefined if only an ancestor can be gated. */
export function diffNodes(context: DiffContext, oldNode: Node, newNode: Node): readonly Hunk[] | undefined {
  if (context.comparer.isEqual(oldNode, newNode)) return [];
  const hunks = diffChildren(context, unwrapTypeSyntax(oldNode), unwrapTypeSyntax(newNode));
  const ownFunction = findAncestor(newNode, isFunction);
  const directHunks = hunks?.filter(
    ({ kind, newNodes }) => kind === 'expression' && findAncestor(newNodes[0] as Node, isFunction) === ownFunction,
  );
  // Two gates in one expression are harder to read than one gate around it.
  const isScattered = (directHunks?.length ?? 0) > 1 && !hasBody(newNode);
  if (hunks && !isScattered) return hunks;
  if (context.granularity !== 'expression' || !canGateExpression(newNode)) return undefined;
  return [{ kind: 'expression', oldNodes: [oldNode], newNodes: [newNode] }];
}

function hasBody(node: Node): boolean {
  return isLoop(node) || /^(If|Block|Try|Switch)Statement$|^(SwitchCase|CatchClause)$/.test(node.type);
}

/** Whether `patched(id) ? new : old` can replace `node`, and reads well there. */
function canGateExpression(node: Node): boolean {
  const parent = getParent(node);
  if (node.type === 'Identifier' ? !isReference(node) : !/Expression$|Literal$/.test(node.type)) return false;
  if (isWrite(node) || (parent.type === 'Property' && (parent.shorthand || parent.method || parent.key === node))) {
    return false;
  }
  if ('callee' in parent && parent.callee === node) return false;
  if (parent.type === 'MemberExpression') return parent.property === node;
  return !/^(Await|Chain|TaggedTemplate|TS\w+)Expression$|^(ExpressionStatement|SwitchCase)$/.test(parent.type);
}

function diffChildren(context: DiffContext, oldNode: Node, newNode: Node): readonly Hunk[] | undefined {
  if (isFunction(oldNode) && isFunction(newNode)) return diffFunctions(context, oldNode, newNode);
  if (oldNode.type !== newNode.type || oldNode.type === 'Identifier') return undefined;
  switch (newNode.type) {
    case 'BlockStatement':
      return diffBodies(context, oldNode, newNode);
    case 'IfStatement':
      return diffIfStatements(context, oldNode as typeof newNode, newNode);
    case 'ClassBody':
      return diffClassBodies(context, oldNode as typeof newNode, newNode);
  }
  const oldFields = new Map(listFields(oldNode));
  const newFields = listFields(newNode);
  if (oldFields.size !== newFields.length) return undefined;
  return concatenateHunks(
    newFields.map(([key, value]) => {
      const oldValue = oldFields.get(key);
      if (key === 'body' && isLoop(newNode)) return diffBodies(context, oldValue as Node, value as Node);
      if (key === 'consequent' && newNode.type === 'SwitchCase') {
        return diffStatements(context, oldValue as Node[], value as Node[], newNode);
      }
      return diffFields(context, oldValue, value);
    }),
  );
}

function concatenateHunks(parts: readonly (readonly Hunk[] | undefined)[]): Hunk[] | undefined {
  return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}

function diffFields(context: DiffContext, oldValue: unknown, newValue: unknown): readonly Hunk[] | undefined {
  if (isNode(oldValue) && isNode(newValue)) return diffNodes(context, oldValue, newValue);
  if (!Array.isArray(oldValue) || !Array.isArray(newValue)) {
    return isDeepStrictEqual(oldValue, newValue) ? [] : undefined;
  }
  if (oldValue.length !== newValue.length) return undefined;
  return concatenateHunks(newValue.map((element, index) => diffFields(context, oldValue[index], element)));
}

function diffFunctions(
  context: DiffContext,
  oldNode: FunctionNode,
  newNode: FunctionNode,
): readonly Hunk[] | undefined {
  const isNested = findAncestor(newNode, isFunction) !== undefined;
  const keepsParameters = oldNode.params.every((parameter, index) => {
    const newParameter = newNode.params[index];
    return newParameter && context.comparer.isEqual(parameter, newParameter);
  });
  if (isNested && !keepsParameters) return undefined;
  const [oldBody, newBody] = [oldNode.body as Node, newNode.body as Node];
  const hunks = isStatement(oldBody) || isStatement(newBody) ? undefined : diffNodes(context, oldBody, newBody);
  return hunks ?? diffBodies(context, oldBody, newBody);
}

function diffIfStatements(
  context: DiffContext,
  oldNode: NodeOfType<'IfStatement'>,
  newNode: NodeOfType<'IfStatement'>,
): readonly Hunk[] | undefined {
  const oldNodes = toStatementList(oldNode.alternate);
  const missingElse: Hunk = { kind: 'statements', oldNodes, newNodes: [], container: newNode, isMissingElse: true };
  return concatenateHunks([
    diffNodes(context, oldNode.test, newNode.test),
    diffBodies(context, oldNode.consequent, newNode.consequent),
    newNode.alternate
      ? diffBodies(context, oldNode.alternate, newNode.alternate)
      : oldNode.alternate
        ? [missingElse]
        : [],
  ]);
}

/** A member that only one version has makes no difference until other code uses it. */
function diffClassBodies(
  context: DiffContext,
  oldNode: NodeOfType<'ClassBody'>,
  newNode: NodeOfType<'ClassBody'>,
): readonly Hunk[] | undefined {
  const getKey = (member: Node): string => `${'kind' in member && member.kind} ${getPropertyName(member)}`;
  const oldMembers = new Map(oldNode.body.map((member) => [getKey(member), member]));
  return newNode.body.flatMap((member) => diffNodes(context, oldMembers.get(getKey(member)) ?? member, member) ?? []);
}

function diffBodies(context: DiffContext, oldBody: Node | null, newBody: Node): Hunk[] {
  return diffStatements(context, toStatementList(oldBody), toStatementList(newBody), newBody);
}

function diffStatements(
  context: DiffContext,
  oldNodes: readonly Node[],
  newNodes: readonly Node[],
  container: Node,
): Hunk[] {
  const rows = alignStatements(context, oldNodes, newNodes, (oldNode, newNode) =>
    isStatement(oldNode) && isStatement(newNode) ? diffNodes(context, oldNode, newNode) : undefined,
  );
  // A body without braces has no room for a statement beside it.
  const hasBraces = container.type === 'BlockStatement' || container.type === 'SwitchCase';
  if (!hasBraces && rows.some(({ hunks }) => !hunks)) return [{ kind: 'statements', oldNodes, newNodes, container }];

  return rows.flatMap((row, index): readonly Hunk[] => {
    if (row.hunks) return row.hunks;
    if (index > 0 && !rows[index - 1]?.hunks) return [];
    const length = rows.slice(index).findIndex(({ hunks }) => hunks);
    const end = length < 0 ? rows.length : index + length;
    const gatedRows = rows.slice(index, end);
    return [
      {
        kind: 'statements',
        oldNodes: gatedRows.flatMap(({ oldNode }) => oldNode ?? []),
        newNodes: gatedRows.flatMap(({ newNode }) => newNode ?? []),
        container,
        previous: rows[index - 1]?.newNode,
        next: rows[end]?.newNode,
      },
    ];
  });
}
