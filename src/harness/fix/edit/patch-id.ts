import { findAncestor, getCalleeName, getParent, listNodes, type Node } from '../../static-analysis/nodes.js';
import type { Change, HunkChange } from '../diff/change.js';
import { isInertStatement, isLoop, isPatchCall, isStatement, listPatchIds } from '../source/syntax-facts.js';

/** Calls that say nothing about what a change is for. */
const GENERIC_CALL_PATTERN =
  /^(all|allSettled|any|race|then|catch|finally|map|filter|forEach|push|slice|shift|includes|startsWith|endsWith|nonCancellable|get[A-Z]\w*(Day|Date|Time|Hours))$/;

export function splitWords(name: string): string[] {
  return (name.match(/\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{N}+|\p{L}+/gu) ?? []).map((word) => word.toLowerCase());
}

/** A readable id for the change, such as `place-order-add-audit`. It may be in use already. */
export function suggestPatchId(change: Change): string {
  const [functionName = 'workflow'] = change.declaration.names;
  return splitWords(`${functionName} ${describeChange(change)}`).join('-');
}

function describeChange(change: Change): string {
  if (change.kind === 'hunk') return describeHunk(change);
  return change.kind === 'constant' ? `change ${change.declaration.file.getText(change.reads[0] as Node)}` : 'rewrite';
}

/** The names that `nodes` call, those that are awaited or returned first. */
function listCallNames(nodes: readonly Node[]): string[] {
  const isStep = (node: Node): boolean => /^(AwaitExpression|ReturnStatement)$/.test(getParent(node).type);
  return nodes
    .filter((node) => !isInertStatement(node))
    .flatMap(listNodes)
    .filter((node) => !isPatchCall(node))
    .sort((a, b) => Number(isStep(b)) - Number(isStep(a)))
    .flatMap((node) => getCalleeName(node) ?? [])
    .filter((name) => !GENERIC_CALL_PATTERN.test(name));
}

function describeHunk({ hunk }: HunkChange): string {
  const [node] = hunk.newNodes;
  const owner = node && hunk.kind === 'expression' ? findAncestor(node, isStatement) : undefined;
  if (owner?.type === 'IfStatement') return `${listCallNames([owner.consequent])[0] ?? ''} condition`;
  if (owner && isLoop(owner)) return `${listCallNames([(owner as { body: Node }).body])[0] ?? ''} loop`;

  const [oldNames, newNames] = [listCallNames(hunk.oldNodes), listCallNames(hunk.newNodes)];
  const count = (names: readonly string[], name: string): number => names.filter((other) => other === name).length;
  const added = newNames.find((name) => count(newNames, name) > count(oldNames, name));
  const removed = oldNames.find((name) => count(oldNames, name) > count(newNames, name));
  if (added && removed) return `replace ${removed} with ${added}`;
  if (added) return `add ${added}`;
  if (removed) return `remove ${removed}`;
  const hasNode = (type: RegExp): boolean => hunk.newNodes.flatMap(listNodes).some((inner) => type.test(inner.type));
  if (hunk.oldNodes.length === 0 && hasNode(/^(Return|Throw|Break|Continue)Statement$/)) return 'add early exit';
  if (node?.type === 'IfStatement' && hunk.newNodes.length === 1) return `${newNames[0] ?? ''} condition`;
  if (newNames.length > 1) return `reorder ${[...new Set(newNames)].slice(0, 2).join(' ')}`;
  return `change ${newNames[0] ?? listCallNames(owner ? [owner] : [])[0] ?? 'logic'}`;
}

/**
 * The id of a gate that the user has added to the same function around the same call: the change is then a call site
 * that the gate misses. `isReleased` tells whether the baseline has an id.
 */
export function findIncompleteGate(change: Change, isReleased: (id: string) => boolean): string | undefined {
  if (change.kind !== 'hunk') return undefined;
  const { file, node: root } = change.declaration;
  const [name] = listCallNames([...change.hunk.newNodes, ...change.hunk.oldNodes]);
  return listNodes(root)
    .filter((node) => node.type === 'IfStatement' || node.type === 'ConditionalExpression')
    .filter((gate) => name !== undefined && listCallNames([gate]).includes(name))
    .flatMap(({ test }) => listPatchIds(file, [test]))
    .find(
      (id) =>
        /^[\w.:-]+$/.test(id) &&
        file.text.match(/['"][\w.:-]+['"]/g)?.some((literal) => literal.slice(1, -1) === id) &&
        !isReleased(id),
    );
}
