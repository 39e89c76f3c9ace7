import type { Problem } from '../error.js';
import type { ExploredWorkflow } from '../exploration/exploration-report.js';
import { type ExitCode, isBreakingStatus } from '../status.js';
import { compareText } from '../text.js';

/**
 * The largest kind of edit in a fix. `alias` keeps a former name, `revert` restores part of an existing gate, and
 * `function` copies the baseline's workflow function.
 */
export type EditKind = 'alias' | 'revert' | 'expression' | 'statement' | 'function';

/** A workflow type whose runs the change breaks. */
export interface WorkflowFix {
  readonly workflowType: string;
  /** Set in a project with several workers. */
  readonly worker?: string;
  /** The first failure of the unedited code. */
  readonly failure: string;
  /** Absent if no edit passed verification. */
  readonly edit?: EditKind;
  /** Absent if the edit needs no gate. */
  readonly patchId?: string;
  /** Why no edit was made. */
  readonly reason?: string;
}

/** How the workers of the fixed code can go back to the baseline. */
export interface RollbackAdvice {
  /** `plain`: deploy the baseline. `decline`: deploy the fixed code with `patchIds` declined. `none`: neither is safe. */
  readonly method: 'plain' | 'decline' | 'none';
  readonly patchIds: readonly string[];
  /** The types whose runs neither way saves. */
  readonly blockingWorkflowTypes: readonly string[];
}

/** Verified edits of source files. */
export interface SourceEdits {
  /** Relative to the working directory. */
  readonly files: readonly string[];
  /** A unified diff of `files`. */
  readonly diff: string;
  readonly written: boolean;
}

export interface FixReport extends SourceEdits {
  readonly version: 1;
  readonly exit: ExitCode;
  /** Sorted by workflow type. */
  readonly workflows: readonly WorkflowFix[];
  /** Absent if nothing was edited. */
  readonly rollback?: RollbackAdvice;
  readonly problems: readonly Problem[];
}

export type RollbackResult = Pick<ExploredWorkflow, 'workflowType' | 'rollbackStatus' | 'rollback'>;

/** The advice that holds for all the explored workflow types. One that is `unchecked` counts as unsafe. */
export function computeRollbackAdvice(results: readonly RollbackResult[]): RollbackAdvice {
  const isSafe = (status: RollbackResult['rollbackStatus']): boolean =>
    status !== undefined && status !== 'error' && status !== 'unchecked' && !isBreakingStatus(status);
  const unsafeResults = results.filter(({ rollbackStatus }) => rollbackStatus && !isSafe(rollbackStatus));
  const blockingResults = unsafeResults.filter(({ rollback }) => !isSafe(rollback?.declined?.status));
  const sortUnique = (texts: readonly string[]): string[] => [...new Set(texts)].sort(compareText);
  return {
    method: unsafeResults.length === 0 ? 'plain' : blockingResults.length === 0 ? 'decline' : 'none',
    patchIds: sortUnique(unsafeResults.flatMap(({ rollback }) => rollback?.declined?.patchIds ?? [])),
    blockingWorkflowTypes: sortUnique(blockingResults.map(({ workflowType }) => workflowType)),
  };
}

/** 0 only if nothing is left to fix, so a diff that was not written is 1. */
export function computeFixExit({ workflows, written, problems }: Omit<FixReport, 'exit'>): ExitCode {
  if (problems.length > 0) return 2;
  return workflows.every(({ edit }) => edit && written) ? 0 : 1;
}
