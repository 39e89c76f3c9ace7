import {
  containsRange,
  findAncestor,
  getCalleeName,
  getParent,
  getPropertyName,
  isFunction,
  listNodes,
  type Node,
} from '../../static-analysis/nodes.js';
import type { Declaration } from '../source/source-file.js';
import type { Binding, BindingReference } from '../source/source-tree.js';
import { isPatchCall, listPatchIds, unwrapTypeSyntax } from '../source/syntax-facts.js';
import { diffNodes } from './ast-diff.js';
import type { Change, ConstantChange, HunkChange } from './change.js';
import { findHandlerRenames } from './handler-renames.js';
import { type Granularity, getHunkRange, type Hunk } from './hunk.js';
import { getDeclaredValue, isConstant, type TreeComparison } from './tree-comparison.js';

/** Lists the differences between the two source trees that a workflow type can reach. */
export class ChangeFinder {
  readonly comparison: TreeComparison;
  readonly #changes = new Map<Granularity, Map<Declaration, Change[]>>();

  constructor(comparison: TreeComparison) {
    this.comparison = comparison;
  }

  /** The current function of a workflow type, also if the current code exports it under another name. */
  findWorkflow(workflowType: string): Binding | undefined {
    const { oldTree, newTree } = this.comparison;
    const oldBinding = oldTree.findWorkflow(workflowType);
    return newTree.findWorkflow(workflowType) ?? (oldBinding && this.comparison.findNewBinding(oldBinding));
  }

  listReachableDeclarations(workflowType: string): Set<Declaration> {
    return this.comparison.newTree.listReachableDeclarations(this.findWorkflow(workflowType));
  }

  /** The changes inside a current declaration, in source order. Equal arguments give the same objects. */
  listChanges(declaration: Declaration, granularity: Granularity): readonly Change[] {
    return this.#changes
      .getOrInsertComputed(granularity, () => new Map())
      .getOrInsertComputed(declaration, () => this.#findChanges(declaration, granularity));
  }

  findWorkflowRename(oldName: string): Change | undefined {
    const workflow = this.comparison.newTree.findWorkflow(oldName) ? undefined : this.findWorkflow(oldName);
    return workflow && { kind: 'workflow-rename', declaration: workflow.declaration, oldName, newName: workflow.name };
  }

  createFunctionCopy(workflowType: string): Change | undefined {
    const oldBinding = this.comparison.oldTree.findWorkflow(workflowType);
    const declaration = this.findWorkflow(workflowType)?.declaration;
    const canCopy =
      oldBinding &&
      declaration &&
      isFunction(getDeclaredValue(declaration)) &&
      this.comparison.hasChanged(oldBinding, () => true);
    return canCopy ? { kind: 'function-copy', declaration, oldBinding } : undefined;
  }

  #findChanges(declaration: Declaration, granularity: Granularity): Change[] {
    const old = this.comparison.findOldDeclaration(declaration);
    // A new function can read a changed constant too, as when a helper is extracted.
    if (!old) return this.#findConstantChanges(declaration);
    const context = { oldFile: old.file, newFile: declaration.file, comparer: this.comparison.comparer, granularity };
    const renames = findHandlerRenames(this.comparison, old, declaration);
    const hunks = (diffNodes(context, getDeclaredValue(old), getDeclaredValue(declaration)) ?? [])
      .filter((hunk) => hunk.kind === 'statements' || findAncestor(hunk.newNodes[0], isFunction))
      .filter((hunk) => renames.length === 0 || !isHandlerName(hunk))
      .map((hunk): HunkChange => {
        const currentIds = listPatchIds(declaration.file, [declaration.node]);
        const dropsGate = listPatchIds(old.file, listOldContext(hunk)).some((id) => !currentIds.includes(id));
        const deprecatesGate = hunk.newNodes
          .flatMap(listNodes)
          .some((node) => getCalleeName(node) === 'deprecatePatch');
        const isRevertible =
          dropsGate || deprecatesGate || isInOldBranch(hunk.newNodes[0] ?? (hunk as { container: Node }).container);
        return { kind: 'hunk', declaration, hunk, oldFile: old.file, isRevertible };
      });
    return [...renames, ...hunks, ...this.#findConstantChanges(declaration)];
  }

  #findConstantChanges(declaration: Declaration): ConstantChange[] {
    const { comparison } = this;
    const changes = comparison.newTree.listReferences(declaration).flatMap((reference): ConstantChange[] => {
      const oldBinding = comparison.findOldBinding(reference);
      const isGateable = findAncestor(reference.node, isFunction) && !isInType(reference.node);
      if (!oldBinding || !isGateable || !comparison.hasChanged(oldBinding, isConstant)) return [];
      const value = getDeclaredValue(reference.declaration);
      if (getCalleeName(value)?.startsWith('define')) return [];
      const read = this.#narrowToProperty(reference, oldBinding);
      return read ? [{ kind: 'constant', declaration, oldBinding, ...read }] : [];
    });
    const byValue = Map.groupBy(changes, ({ reads }) => declaration.file.getText(reads[0] as Node));
    return [...byValue.values()].map((group) => ({
      ...(group[0] as ConstantChange),
      reads: group.flatMap(({ reads }) => reads),
    }));
  }

  /** For `LIMITS.attempts`, that member and its old value. Undefined if that property is unchanged. */
  #narrowToProperty(
    reference: BindingReference,
    oldBinding: Binding,
  ): Pick<ConstantChange, 'reads' | 'oldProperty'> | undefined {
    let read = reference.node;
    let [oldValue, newValue] = [getDeclaredValue(oldBinding.declaration), getDeclaredValue(reference.declaration)];
    for (let member = getParent(read); member.type === 'MemberExpression'; member = getParent(member)) {
      const name = getPropertyName(member);
      const [oldProperty, newProperty] = [findPropertyValue(oldValue, name), findPropertyValue(newValue, name)];
      if (member.object !== read || !oldProperty || !newProperty) break;
      [read, oldValue, newValue] = [member, oldProperty, newProperty];
    }
    if (read === reference.node) return { reads: [read] };
    const isUnchanged = oldValue.type === 'Literal' && this.comparison.comparer.isEqual(oldValue, newValue);
    return isUnchanged ? undefined : { reads: [read], oldProperty: oldValue };
  }
}

function findPropertyValue(object: Node, name: string | undefined): Node | undefined {
  if (object.type === 'CallExpression' && getCalleeName(object) === 'freeze' && object.arguments[0]) {
    return findPropertyValue(unwrapTypeSyntax(object.arguments[0]), name);
  }
  const properties: Node[] = object.type === 'ObjectExpression' ? object.properties : [];
  const property = properties.findLast((candidate) => name !== undefined && getPropertyName(candidate) === name);
  return property?.type === 'Property' ? unwrapTypeSyntax(property.value) : undefined;
}

function isInType(node: Node): boolean {
  return /^TS(TypeQuery|TypeReference|QualifiedName)$/.test(getParent(node).type);
}

/** The hunk's old nodes, or the whole call if the hunk is a patch id. */
export function listOldContext({ oldNodes }: Hunk): Node[] {
  return oldNodes.map((node) => (isPatchCall(getParent(node)) ? getParent(node) : node));
}

/** Whether the hunk lies in the definition that is passed to `setHandler`. */
function isHandlerName(hunk: Hunk): boolean {
  if (hunk.kind !== 'expression') return false;
  const call = findAncestor(hunk.newNodes[0], (node) =>
    /^(setHandler|define(Signal|Update|Query))$/.test(getCalleeName(node) ?? ''),
  );
  const definition = call?.type === 'CallExpression' ? call.arguments[0] : undefined;
  return definition !== undefined && containsRange(definition, getHunkRange(hunk));
}

/** Whether only runs without some patch's marker execute `node`. */
function isInOldBranch(node: Node): boolean {
  const gate = findAncestor(node, (ancestor) => {
    if (ancestor.type !== 'IfStatement' && ancestor.type !== 'ConditionalExpression') return false;
    const { test, consequent, alternate } = ancestor;
    const isNegated = test.type === 'UnaryExpression' && test.operator === '!';
    const oldBranch = isNegated ? consequent : alternate;
    return isPatchCall(isNegated ? test.argument : test) && oldBranch !== null && containsRange(oldBranch, node);
  });
  // An `if (patched(id))` that has lost its `else`.
  return gate !== undefined || (node.type === 'IfStatement' && isPatchCall(node.test));
}
