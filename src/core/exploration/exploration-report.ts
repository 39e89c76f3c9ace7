import type { Finding } from '../finding.js';
import type { ExitCode, Status } from '../status.js';

/** The smallest generated run that shows one difference between two builds. */
export interface Counterexample {
  /** Stable across seeds and unrelated edits. `expect: [{ break: id }]` accepts it. */
  readonly id: string;
  readonly status: Status;
  /** The workflow's arguments as JSON text, comma-separated. */
  readonly input: string;
  /** What happened in the run, in order: "reserve completes", "signal approve", "ship fails". */
  readonly events: readonly string[];
  /** The findings of an ordinary check of its history. */
  readonly findings: readonly Finding[];
  /** The history that `--out` saved, relative to the working directory. */
  readonly file?: string;
  /** The reason of the expectation that accepts it. */
  readonly expected?: string;
}

/** Runs of the checked build, replayed on the baseline. */
export interface RollbackExploration {
  readonly counterexample?: Counterexample;
  /** The patches that only the checked build calls, and the status when its workers decline them. */
  readonly declined?: { readonly patchIds: readonly string[]; readonly status: Status };
}

/** One workflow type of one build, explored against one baseline. */
export interface ExploredWorkflow {
  readonly workflowType: string;
  readonly build: string;
  /** Set when the project has several workers. */
  readonly worker?: string;
  /** Absent when the build was explored against itself. */
  readonly baseline?: string;
  /** Runs of the baseline, on this build. `unchecked` has a `reason`. */
  readonly status: Status;
  /** Runs of this build, on the baseline. It never causes exit 1. */
  readonly rollbackStatus?: Status;
  readonly runCount: number;
  readonly pathCount: number;
  /** The `file` of the first counterexample. */
  readonly counterexample?: string;
  /** The findings of all counterexamples. */
  readonly findings: readonly Finding[];
  /** Worst first. */
  readonly counterexamples: readonly Counterexample[];
  readonly rollback?: RollbackExploration;
  /** Why no run of the baseline was generated. `new`: the baseline does not export the type. */
  readonly skipped?: 'unchanged' | 'pinned' | 'excluded' | 'new';
  /** Why the type is `unchecked` or `error`. */
  readonly reason?: string;
  /** Observations that are no break of this change, such as a run that fails on the baseline too. */
  readonly notes: readonly string[];
  /** The statements and branches that the type can reach in this build, and those that a run executed. */
  readonly branches?: { readonly executed: number; readonly total: number };
  readonly exit: ExitCode;
}

export interface ChangedLine {
  readonly line: number;
  readonly text: string;
  /** Whether a history or a generated run executed it. Absent for unchanged context and lines with no code. */
  readonly executed?: boolean;
  /** False for the context around a change. */
  readonly changed: boolean;
}

/** A source file of a build's workflow code that differs from the baseline's. */
export interface ChangedFile {
  readonly build: string;
  /** Relative to the build's project directory. */
  readonly file: string;
  readonly lines: readonly ChangedLine[];
}

export interface Exploration {
  readonly seed: number;
  /** Sorted by workflow type, then in the order of the builds. */
  readonly workflows: readonly ExploredWorkflow[];
  readonly changedFiles: readonly ChangedFile[];
  /** `--time-budget` ended the search before the run budget did. */
  readonly limitedBy?: 'time';
  /** The worst of the workflows' exit codes; with `--strict`, 1 if a changed line was not executed. */
  readonly exit: ExitCode;
}
