import { diffArrays } from 'diff';
import { containsRange, type Node } from '../../static-analysis/nodes.js';
import type { SourceFile } from '../source/source-file.js';
import { appearsPure, isInertStatement, listDeclaredIdentifiers } from '../source/syntax-facts.js';
import { type AstComparer, computeSimilarity } from './ast-comparison.js';
import type { Granularity, Hunk } from './hunk.js';

const MIN_PAIR_SIMILARITY = 0.5;
/** A statement that moves past more rows than this gets a gate at each end, so that those rows are not copied. */
const MAX_COPIED_MOVE_DISTANCE = 3;

export interface DiffContext {
  readonly oldFile: SourceFile;
  readonly newFile: SourceFile;
  readonly comparer: AstComparer;
  readonly granularity: Granularity;
}

/** One row of two statement lists side by side. */
export interface AlignmentRow {
  readonly oldNode?: Node | undefined;
  readonly newNode?: Node | undefined;
  /** The differences inside the row. Undefined if the row itself must go behind a gate. */
  hunks?: readonly Hunk[] | undefined;
}

/** Aligns two statement lists. `diffPair` gives the hunks inside two versions of a statement, if it has any. */
export function alignStatements(
  context: DiffContext,
  oldNodes: readonly Node[],
  newNodes: readonly Node[],
  diffPair: (oldNode: Node, newNode: Node) => readonly Hunk[] | undefined,
): AlignmentRow[] {
  const { comparer, granularity } = context;
  const toSignatures = (nodes: readonly Node[]): string[] => nodes.map((node) => comparer.getSignature(node));
  const [oldQueue, newQueue] = [[...oldNodes], [...newNodes]];
  const rows: AlignmentRow[] = [];
  let [removedNodes, addedNodes]: [Node[], Node[]] = [[], []];
  const flushGap = (): void => {
    rows.push(...pairStatements(context, removedNodes, addedNodes, diffPair));
    [removedNodes, addedNodes] = [[], []];
  };
  for (const { added, removed, count } of diffArrays(toSignatures(oldNodes), toSignatures(newNodes))) {
    if (removed) removedNodes.push(...oldQueue.splice(0, count));
    else if (added) addedNodes.push(...newQueue.splice(0, count));
    else {
      flushGap();
      for (const oldNode of oldQueue.splice(0, count)) rows.push({ oldNode, newNode: newQueue.shift(), hunks: [] });
    }
  }
  flushGap();

  if (granularity === 'range' || granularity === 'tail') {
    const isChanged = ({ oldNode, newNode }: AlignmentRow): boolean =>
      !oldNode || !newNode || !comparer.isEqual(oldNode, newNode);
    const last = granularity === 'tail' ? rows.length - 1 : rows.findLastIndex(isChanged);
    if (rows.some(isChanged)) gateRows(rows, rows.findIndex(isChanged), last);
  }
  gateMovedStatements(context, rows);
  gateDependentStatements(context, rows);
  return rows;
}

function gateRows(rows: readonly AlignmentRow[], from: number, to: number): void {
  for (const row of rows.slice(Math.min(from, to), Math.max(from, to) + 1)) row.hunks = undefined;
}

function listDeclaredNames({ comparer }: DiffContext, statement: Node | undefined): string[] {
  return statement ? listDeclaredIdentifiers(statement).map((identifier) => comparer.getCurrentName(identifier)) : [];
}

/** Between two unchanged statements, finds the removed and added ones that are versions of each other. */
function pairStatements(
  context: DiffContext,
  oldNodes: readonly Node[],
  newNodes: readonly Node[],
  diffPair: (oldNode: Node, newNode: Node) => readonly Hunk[] | undefined,
): AlignmentRow[] {
  const isOnlyPair = oldNodes.length === 1 && newNodes.length === 1;
  const [best] = oldNodes
    .flatMap((oldNode) => newNodes.map((newNode) => ({ oldNode, newNode })))
    .filter(({ oldNode, newNode }) => oldNode.type === newNode.type || isOnlyPair)
    .filter(
      ({ oldNode, newNode }) => `${listDeclaredNames(context, oldNode)}` === `${listDeclaredNames(context, newNode)}`,
    )
    .map((pair) => {
      const similarity = computeSimilarity(
        context.oldFile.getText(pair.oldNode),
        context.newFile.getText(pair.newNode),
      );
      const isSameVariable = listDeclaredNames(context, pair.oldNode).length > 0;
      return { ...pair, similarity: similarity + Number(isOnlyPair || isSameVariable) };
    })
    .filter(({ similarity }) => similarity >= MIN_PAIR_SIMILARITY)
    .sort((a, b) => b.similarity - a.similarity);
  const hunks = best && diffPair(best.oldNode, best.newNode);
  if (!best || !hunks) return listUnpairedRows(context, oldNodes, newNodes);
  const [oldIndex, newIndex] = [oldNodes.indexOf(best.oldNode), newNodes.indexOf(best.newNode)];
  return [
    ...pairStatements(context, oldNodes.slice(0, oldIndex), newNodes.slice(0, newIndex), diffPair),
    { oldNode: best.oldNode, newNode: best.newNode, hunks: isInertStatement(best.newNode) ? [] : hunks },
    ...pairStatements(context, oldNodes.slice(oldIndex + 1), newNodes.slice(newIndex + 1), diffPair),
  ];
}

/** Log calls and new variables that only compute a value need no gate, where they stand at either end. */
function listUnpairedRows(context: DiffContext, oldNodes: readonly Node[], newNodes: readonly Node[]): AlignmentRow[] {
  const oldNames = new Set(oldNodes.flatMap((node) => listDeclaredNames(context, node)));
  const needsGate = (node: Node): boolean => {
    const names = listDeclaredNames(context, node);
    const isNewVariable = names.length > 0 && !names.some((name) => oldNames.has(name));
    return !isInertStatement(node) && !(isNewVariable && appearsPure(context.newFile, node));
  };
  const first = newNodes.some(needsGate) ? newNodes.findIndex(needsGate) : newNodes.length;
  const last = newNodes.findLastIndex(needsGate);
  const newRows = newNodes.map((newNode, index) => ({
    newNode,
    hunks: index < first || index > last ? [] : undefined,
  }));
  const oldRows = oldNodes.every(isInertStatement) ? [] : oldNodes.map((oldNode) => ({ oldNode }));
  return newRows.toSpliced(first, 0, ...(oldRows as never[]));
}

/** Gates a statement's old and new position together with what lies between, so that each order reads as a whole. */
function gateMovedStatements(context: DiffContext, rows: readonly AlignmentRow[]): void {
  for (const [oldIndex, { oldNode, newNode }] of rows.entries()) {
    if (!oldNode || newNode) continue;
    const names = listDeclaredNames(context, oldNode);
    for (const [newIndex, row] of rows.entries()) {
      if (row.oldNode || !row.newNode) continue;
      const isNear = Math.abs(newIndex - oldIndex) <= MAX_COPIED_MOVE_DISTANCE;
      const isRedeclared = listDeclaredNames(context, row.newNode).some((name) => names.includes(name));
      if (isRedeclared || (isNear && context.comparer.isEqual(oldNode, row.newNode)))
        gateRows(rows, oldIndex, newIndex);
    }
  }
}

/** A variable that only one version declares can't leave its side of the gate, so the gate extends to its last use. */
function gateDependentStatements(context: DiffContext, rows: readonly AlignmentRow[]): void {
  const sides = [
    ['oldNode', 'newNode', context.oldFile],
    ['newNode', 'oldNode', context.newFile],
  ] as const;
  for (const [index, row] of rows.entries()) {
    if (row.hunks) continue;
    for (const [side, otherSide, file] of sides) {
      const otherNames = new Set(rows.flatMap((other) => listDeclaredNames(context, other[otherSide])));
      const references = (row[side] ? listDeclaredIdentifiers(row[side]) : [])
        .filter((identifier) => !otherNames.has(context.comparer.getCurrentName(identifier)))
        .flatMap((identifier) => file.scopes.listReferences(identifier));
      const lastUse = rows.findLastIndex(({ [side]: node }) =>
        references.some((reference) => node && containsRange(node, reference)),
      );
      if (lastUse > index) gateRows(rows, index, lastUse);
    }
  }
}
