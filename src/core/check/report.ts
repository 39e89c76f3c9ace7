import type { BuildContents } from '../build.js';
import type { Problem } from '../error.js';
import type { Exploration } from '../exploration/exploration-report.js';
import type { Finding } from '../finding.js';
import type { Shard } from '../shard.js';
import type { ExitCode, Status } from '../status.js';
import type { PatchMarker } from '../steps/step.js';

/** What the baseline's result on the same history says about this one. */
export type Blame =
  /** It fails here and not on the baseline. */
  | 'this-change'
  /** It fails on the baseline too. */
  | 'already-broken'
  /** It is fine here and fails on the baseline, so a plain rollback would leave the run stuck. */
  | 'blocks-rollback';

/** One history on one build. */
export interface Result {
  /** The file, or the run's name on a server. One file may give several results. */
  readonly history: string;
  /** The history's index in a file that contains several. */
  readonly index?: number;
  readonly workflowId: string;
  readonly runId: string;
  readonly workflowType: string;
  readonly events: number;
  readonly build: string;
  /** Set in a project with several workers. */
  readonly worker?: string;
  readonly status: Status;
  readonly findings: readonly Finding[];
  /** The run has not closed. */
  readonly open: boolean;
  /** Its own history ends in a failing workflow task. */
  readonly stuck?: boolean;
  readonly markers?: readonly PatchMarker[];
  readonly blame?: Blame;
  /** The reason of the expectation that accepts this result. */
  readonly expected?: string;
  /** The exit code that this result causes. */
  readonly exit: ExitCode;
}

/** The replay of a history with one step renamed, which must not pass. */
export interface ControlResult {
  readonly history: string;
  readonly step: string;
  readonly status: Status;
}

export interface BuildReport extends BuildContents {
  readonly name: string;
  readonly origin: string;
  readonly revision?: string;
  readonly role: 'checked' | 'baseline' | 'informational';
  readonly ungate?: readonly string[];
  readonly declinePatches?: readonly string[];
  /** The workflow types that it exports. */
  readonly workflowTypes: readonly string[];
  readonly control?: ControlResult;
  /** Why it could not be built. */
  readonly problem?: Problem;
}

/** The outcome of one of the config's expectations. */
export interface ExpectationReport {
  readonly reason: string;
  /** An expectation that lists several builds or patterns has one entry for each. */
  readonly build?: string;
  readonly history?: string;
  /** The results that its build, history pattern and marker select. */
  readonly selected: number;
  /** The selected results that have the expected status and finding. */
  readonly accepted: number;
  /** It no longer happens, which fails the check. */
  readonly stale: boolean;
  /** The id of the break that it accepts. */
  readonly break?: string;
  /** Exploration no longer finds that break, so the entry can be deleted. This does not fail the check. */
  readonly removable?: boolean;
}

/** How much of a server's matching runs a check saw. */
export interface RunSelectionSummary {
  readonly query: string;
  readonly matching: number;
  readonly checked: number;
  /** Runs that Worker Versioning pins to another version. */
  readonly pinned: number;
  /** Runs that retention removed between listing and fetching. */
  readonly gone: number;
  /** Why fewer runs were checked than match. */
  readonly limitedBy?: 'limit' | 'sample' | 'time';
}

/**
 * How much of the project's histories a check saw, which decides what the absence of a failure proves.
 * `given`: the config names no histories, so the given ones may or may not be all.
 */
export type HistoryScope = 'all' | 'given' | 'part';

/** What a shard knows of the whole check. */
export interface ShardMetadata extends Shard {
  /** The scope that one check would have had. */
  readonly scope?: HistoryScope;
  /** A digest of the names of all files, those of other shards included. */
  readonly set?: string;
  /** A digest of everything that a result depends on, besides the history. */
  readonly fingerprint?: string | undefined;
  /** `changed` results and unexecuted changed lines fail the check. */
  readonly strict?: boolean | undefined;
  /** The step that the config names for the control. */
  readonly control?: string | undefined;
}

/** One worker of a project that has several. */
export interface WorkerReport {
  readonly name: string;
  readonly builds: readonly BuildReport[];
  /** Why it was not checked. `no-histories`: it has no history and there is no baseline to explore against. */
  readonly skipped?: 'no-histories';
}

/** The Schedules that start workflows on a worker's task queues. */
export interface ScheduleReport {
  /** One per Schedule and build. `history` is `NAMESPACE/schedules/ID`. */
  readonly results: readonly Result[];
  /** The credentials can't list Schedules. This is a note, and does not affect the exit code. */
  readonly problem?: Problem;
}

/** Everything that a check found. Each reporter is a view of it. */
export interface Report {
  readonly version: 1;
  readonly exit: ExitCode;
  /** With several workers, each entry is the union of the workers' builds of that name. */
  readonly builds: readonly BuildReport[];
  readonly workers?: readonly WorkerReport[];
  /** Sorted by history, then in the order of the builds. */
  readonly results: readonly Result[];
  /** Reasons for exit 2 that belong to no one result. */
  readonly problems: readonly Problem[];
  /** In the order of the config, without those whose build did not run. */
  readonly expectations: readonly ExpectationReport[];
  readonly exploration?: Exploration;
  readonly schedules?: ScheduleReport;
  readonly selection?: RunSelectionSummary;
  readonly shard?: ShardMetadata;
  /** `--bail` stopped the check before every history was replayed. */
  readonly bailed?: boolean;
  readonly durationMs: number;
}
