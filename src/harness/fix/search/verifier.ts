import type { RollbackResult } from '../../../core/fix/fix-report.js';

/** The edited text of source files, by path relative to the build's root. */
export type EditedTexts = ReadonlyMap<string, string>;

/** A line of source that a failure points to. */
export interface FailureLocation {
  readonly file: string;
  readonly line: number;
}

export interface RunFailure {
  readonly message: string;
  readonly locations: readonly FailureLocation[];
}

/** What the edited code does for one workflow type. */
export interface WorkflowVerification {
  /** A given history or a generated run of the baseline fails. Lines are those of the unedited source. */
  readonly oldRunFailure?: RunFailure | undefined;
  /** How new runs differ from those of the unedited code. */
  readonly newRunDifference?: string | undefined;
  /** No new run could be generated, or the type is excluded from exploration. */
  readonly areNewRunsUnchecked?: boolean | undefined;
  readonly rollback?: RollbackResult | undefined;
}

/** Tests edits without touching the user's files. */
export interface Verifier {
  /** The type errors that the unedited code does not have. */
  findNewTypeErrors(texts: EditedTexts): Promise<(FailureLocation & { readonly message: string })[]>;
  /** Resolves to a message if the edited code can't be built. */
  verifyRuns(
    texts: EditedTexts,
    workflowTypes: readonly string[],
    newPatchIds: readonly string[],
  ): Promise<ReadonlyMap<string, WorkflowVerification> | string>;
}
