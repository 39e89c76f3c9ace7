import { getCalleeName, getParent, listNodes, type Node, type NodeOfType } from '../../static-analysis/nodes.js';
import type { Declaration, SourceFile } from '../source/source-file.js';
import type { SourceTree } from '../source/source-tree.js';
import { unwrapTypeSyntax } from '../source/syntax-facts.js';
import type { HandlerRename } from './change.js';
import { getDeclaredValue, type TreeComparison } from './tree-comparison.js';

const MAX_ALIAS_DEPTH = 8;

interface FileNode {
  readonly file: SourceFile;
  readonly node: Node;
}

interface Handler {
  readonly setHandlerCall: NodeOfType<'CallExpression'>;
  readonly definition: FileNode;
  readonly kind: string;
  readonly name: string;
}

/** The handlers that `oldDeclaration` sets and that `declaration` sets under another name. */
export function findHandlerRenames(
  { oldTree, newTree }: TreeComparison,
  oldDeclaration: Declaration,
  declaration: Declaration,
): HandlerRename[] {
  const [oldHandlers, newHandlers] = [listHandlers(oldTree, oldDeclaration), listHandlers(newTree, declaration)];
  const subtract = (handlers: readonly Handler[], others: readonly Handler[]): Handler[] =>
    handlers.filter(({ kind, name }) => !others.some((other) => other.kind === kind && other.name === name));
  const addedByKind = Map.groupBy(subtract(newHandlers, oldHandlers), ({ kind }) => kind);
  const getBodyText = ({ file }: Declaration, { setHandlerCall }: Handler): string =>
    file.getText(setHandlerCall.arguments[1] ?? setHandlerCall);
  return subtract(oldHandlers, newHandlers).flatMap((old): HandlerRename[] => {
    const candidates = addedByKind.get(old.kind) ?? [];
    const sameBodyIndex = candidates.findIndex(
      (added) => getBodyText(declaration, added) === getBodyText(oldDeclaration, old),
    );
    const [added] = candidates.splice(Math.max(sameBodyIndex, 0), 1);
    if (!added) return [];
    const { file: oldFile, node: oldDefinition } = old.definition;
    return [
      {
        kind: 'handler-rename',
        declaration,
        setHandlerCall: added.setHandlerCall,
        oldName: old.name,
        oldDefinition,
        oldFile,
      },
    ];
  });
}

function listHandlers(tree: SourceTree, { file, node: root }: Declaration): Handler[] {
  return listNodes(root).flatMap((setHandlerCall): Handler[] => {
    if (setHandlerCall.type !== 'CallExpression' || getCalleeName(setHandlerCall) !== 'setHandler') return [];
    const definition = resolveValue(tree, { file, node: setHandlerCall.arguments[0] ?? setHandlerCall });
    const kind = getCalleeName(definition.node) ?? '';
    if (definition.node.type !== 'CallExpression' || !/^define(Signal|Update|Query)$/.test(kind)) return [];
    const name = resolveValue(tree, { ...definition, node: definition.node.arguments[0] ?? definition.node }).node;
    return name.type === 'Literal' ? [{ setHandlerCall, definition, kind, name: String(name.value) }] : [];
  });
}

/** Follows variables and imports to the expression that gives the value. */
function resolveValue(tree: SourceTree, { file, node: wrapped }: FileNode, depth = 0): FileNode {
  const node = unwrapTypeSyntax(wrapped);
  if (depth > MAX_ALIAS_DEPTH) return { file, node };
  const declaration = tree.resolveReference(file, node)?.declaration;
  if (declaration)
    return resolveValue(tree, { file: declaration.file, node: getDeclaredValue(declaration) }, depth + 1);
  const local = node.type === 'Identifier' ? file.scopes.findDeclaration(node) : undefined;
  const declarator = local && getParent(local);
  return declarator?.type === 'VariableDeclarator' && declarator.init
    ? resolveValue(tree, { file, node: declarator.init }, depth + 1)
    : { file, node };
}
