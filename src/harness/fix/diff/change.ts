import type { Node, NodeOfType } from '../../static-analysis/nodes.js';
import type { Declaration, SourceFile, TextRange } from '../source/source-file.js';
import type { Binding } from '../source/source-tree.js';
import { getHunkRange, type Hunk } from './hunk.js';

interface ChangeBase {
  /** The current declaration that an edit for this change goes into. */
  readonly declaration: Declaration;
}

/** Code inside a function differs. */
export interface HunkChange extends ChangeBase {
  readonly kind: 'hunk';
  readonly hunk: Hunk;
  readonly oldFile: SourceFile;
  /** The hunk edits an existing gate or its old branch, which new runs do not need. */
  readonly isRevertible: boolean;
}

/** A module-level constant has another value. `patched()` can't run at module level, so the gate goes on each read. */
export interface ConstantChange extends ChangeBase {
  readonly kind: 'constant';
  readonly reads: readonly Node[];
  readonly oldBinding: Binding;
  /** The baseline's value of the property that is read, if the constant is an object. */
  readonly oldProperty?: Node | undefined;
}

/** A signal, update or query has another name. */
export interface HandlerRename extends ChangeBase {
  readonly kind: 'handler-rename';
  readonly setHandlerCall: NodeOfType<'CallExpression'>;
  readonly oldName: string;
  /** The baseline's call of `defineSignal`, `defineUpdate` or `defineQuery`. */
  readonly oldDefinition: Node;
  readonly oldFile: SourceFile;
}

export interface WorkflowRename extends ChangeBase {
  readonly kind: 'workflow-rename';
  readonly oldName: string;
  readonly newName: string;
}

/** The last resort: the baseline's whole workflow function, beside the current one. */
export interface FunctionCopy extends ChangeBase {
  readonly kind: 'function-copy';
  readonly oldBinding: Binding;
}

/** One difference between the baseline and the current source that an edit can make compatible. */
export type Change = HunkChange | ConstantChange | HandlerRename | WorkflowRename | FunctionCopy;

export function listChangeRanges(change: Change): readonly TextRange[] {
  switch (change.kind) {
    case 'hunk':
      return [getHunkRange(change.hunk)];
    case 'constant':
      return change.reads;
    case 'handler-rename':
      return [change.setHandlerCall];
    case 'workflow-rename':
    case 'function-copy':
      return [change.declaration.node];
  }
}

/** Changes that one edit makes compatible, under one patch id. */
export interface FixPlan {
  readonly changes: readonly Change[];
  readonly patchId: string;
  /** Restore the baseline's text of revertible hunks, with no new gate. */
  readonly revert?: boolean;
  /** Read the gate into a constant even where it has only one use. */
  readonly readOnce?: boolean;
}
