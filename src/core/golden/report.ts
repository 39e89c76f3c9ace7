import type { Result } from '../check/report.js';
import type { Problem } from '../error.js';
import type { CallOutcome } from '../rehearsal/report.js';
import type { ExitCode } from '../status.js';

/** One history of one scenario on one build. */
export interface RecordedHistoryReport {
  readonly build: string;
  readonly scenario: string;
  readonly hold?: string | undefined;
  readonly run?: string | undefined;
  /**
   * `unchanged`: a golden passes and takes the same path. With `check`, a history that would be `added` is
   * `outdated` if its slot has an older golden, and `missing` otherwise.
   * `rejected`: it, or another history of its scenario, does not replay.
   */
  readonly state: 'unchanged' | 'added' | 'missing' | 'outdated' | 'rejected';
  /** Relative to the project. Absent if no golden is equivalent to it. */
  readonly file?: string;
  /** Its replay on its own build, unless that passes. `elsewhere`: it fails only under another time zone and locale. */
  readonly replay?: Result & { readonly elsewhere: boolean };
}

export interface RecordReport {
  readonly version: 1;
  readonly exit: ExitCode;
  /** Nothing was written. */
  readonly check: boolean;
  readonly runs: readonly { readonly build: string; readonly scenario: string; readonly result?: CallOutcome }[];
  readonly histories: readonly RecordedHistoryReport[];
  /** Scenarios that could not be recorded. */
  readonly problems: readonly Problem[];
}

export interface RetireReport {
  readonly version: 1;
  /** The goldens that match, relative to the project. */
  readonly files: readonly string[];
  /** They were deleted. Otherwise they were only listed. */
  readonly removed: boolean;
  /** How many goldens do not match. */
  readonly others: number;
}
