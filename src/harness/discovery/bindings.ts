// Where a variable gets its value.
import { getParent, getPropertyName, type Identifier, isFunction, type Node } from '../static-analysis/nodes.js';
import { isWrite } from '../static-analysis/scopes.js';
import { getInstanceBinding } from './instances.js';
import { getSource, listReferences, type UntypedNode } from './source-files.js';

/** One level of a destructuring pattern: a property to read, or a default for an undefined value. */
export type PatternStep = { readonly key: string } | { readonly defaultValue: Node };

/** A module or an expression, and the steps that lead from it to the variable. */
export type BindingOrigin = { readonly steps: readonly PatternStep[] } & (
  | { readonly request: string }
  | { readonly init: Node; readonly isArgument: boolean }
);

/** Undefined for a variable that is reassigned, and for a parameter outside an instance. */
export function findBindingOrigin(declaration: Identifier): BindingOrigin | undefined {
  let node: UntypedNode = declaration;
  if (node.parent.type.startsWith('Import')) {
    const { type, imported, parent } = node.parent;
    const key = type === 'ImportDefaultSpecifier' ? 'default' : (imported?.name ?? imported?.value);
    return { request: parent.source.value, steps: key ? [{ key }] : [] };
  }

  const steps: PatternStep[] = [];
  while (/^(AssignmentPattern|Property)$/.test(node.parent.type)) {
    const { parent } = node;
    const key = getPropertyName(parent);
    if (parent.type === 'Property' && key === undefined) return undefined;
    steps.unshift(key === undefined ? { defaultValue: parent.right } : { key });
    node = key === undefined ? parent : parent.parent;
  }
  const owner = getParent(node as Node);
  const statement: UntypedNode | undefined = owner.type === 'VariableDeclarator' ? getParent(owner) : undefined;
  if (statement?.kind !== 'const' && listReferences(declaration).some(isWrite)) return undefined;
  if (owner.type === 'VariableDeclarator' && owner.init) return { init: owner.init, isArgument: false, steps };

  const index = isFunction(owner) ? (owner.params as unknown[]).indexOf(node) : 0;
  const binding = getInstanceBinding(statement?.parent.left === statement && statement ? statement.parent : owner);
  if (!binding || index < 0) return undefined;
  return { init: binding.values[index] ?? getSource(declaration).sources.undefinedNode, isArgument: true, steps };
}
