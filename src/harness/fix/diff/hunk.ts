import type { Node } from '../../static-analysis/nodes.js';
import type { TextRange } from '../source/source-file.js';

/** An expression that differs between the baseline and the current code. */
export interface ExpressionHunk {
  readonly kind: 'expression';
  readonly oldNodes: readonly [Node];
  readonly newNodes: readonly [Node];
}

/** Consecutive statements that differ. Either list can be empty, and an arrow function's body counts as a statement. */
export interface StatementHunk {
  readonly kind: 'statements';
  readonly oldNodes: readonly Node[];
  readonly newNodes: readonly Node[];
  /** The current block, `case` or body without braces that holds them, or the `if` statement that has lost its `else`. */
  readonly container: Node;
  readonly isMissingElse?: boolean;
  /** The current statements before and after the hunk. */
  readonly previous?: Node | undefined;
  readonly next?: Node | undefined;
}

export type Hunk = ExpressionHunk | StatementHunk;

/**
 * How much code a hunk covers at least: the expression that differs, the statement, everything from a function's first
 * difference to its last, or everything from the first difference to the function's end.
 */
export type Granularity = 'expression' | 'statement' | 'range' | 'tail';

/** The hunk's range in the current file; empty, at the place of the old statements, if it has no current node. */
export function getHunkRange(hunk: Hunk): TextRange {
  const [first, last] = [hunk.newNodes[0], hunk.newNodes.at(-1)];
  if (first && last) return { start: first.start, end: last.end };
  const { previous, next, container } = hunk as StatementHunk;
  const offset = next?.start ?? previous?.end ?? container.end - 1;
  return { start: offset, end: offset };
}
