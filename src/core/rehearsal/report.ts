import type { Report } from '../check/report.js';
import type { Problem } from '../error.js';
import type { ExitCode } from '../status.js';

/** The ways to switch the workers of a run, in the order that they are rehearsed. */
export const DIRECTIONS = ['upgrade', 'rollback', 'decline', 'roll-forward'] as const;

export type Direction = (typeof DIRECTIONS)[number];

/** A moment at which a run has nothing to do until something happens. */
export interface WaitingPoint {
  /** Counts from 1 along the scenario's run. */
  readonly index: number;
  /** "activity charge", "signal approve", "timer 30d". */
  readonly waitingFor: string;
  /** The scenario's named holds at this point. */
  readonly holds: readonly string[];
}

/** How a workflow, a query or an update ended. `value` is left out where it came through a codec. */
export interface CallOutcome {
  readonly type: 'completed' | 'failed' | 'cancelled' | 'terminated' | 'timed-out' | 'stopped';
  readonly value?: unknown;
  /** The failure's message. */
  readonly message?: string;
}

/** What a query, an update or a function step returned. */
export interface StepResponse extends CallOutcome {
  /** Counts from 1 among the scenario's steps. */
  readonly step: number;
  /** "query status", "update addItem". */
  readonly label: string;
}

export interface FailedTask {
  readonly build: string;
  readonly workflowType: string;
  readonly eventId: number;
  readonly message: string;
}

/** One live run of a scenario, with its children and continued runs. */
export interface RunReport {
  readonly scenario: string;
  /** The builds that executed it, in order. */
  readonly builds: readonly string[];
  /** `stuck`: a workflow task fails. `unfinished`: no task fails, but the scenario can't reach its end. */
  readonly outcome: 'finished' | 'stuck' | 'unfinished';
  /** Why it is unfinished. */
  readonly reason?: string;
  readonly result?: CallOutcome;
  readonly answers: readonly StepResponse[];
  readonly failedTasks: readonly FailedTask[];
  /** The patch ids whose markers it carries. */
  readonly markers: readonly string[];
  /** The patch ids for which `patched()` returned false, and later true in the same run. */
  readonly switchedGates: readonly string[];
  /** Its histories, as the results of `RehearsalReport.replay` name them. */
  readonly histories: readonly string[];
}

/** One scenario, switched at one waiting point, in one direction. */
export interface SwitchReport extends RunReport {
  readonly direction: Direction;
  readonly point: WaitingPoint;
  /** The build whose result and `answers` this run matches, ignoring values that differ between runs. Absent if it did not finish. */
  readonly matches?: 'both' | 'from' | 'to' | 'neither';
  /** What failed, live or in replay, one sentence each. The rehearsal passed if there is none. */
  readonly faults: readonly string[];
  /** What fails only a strict rehearsal. */
  readonly warnings: readonly string[];
}

/** A scenario from start to end on one build. */
export interface ReferenceRunReport extends RunReport {
  readonly role: 'from' | 'to' | 'declining';
  readonly points: readonly WaitingPoint[];
}

/** Whether one direction works. */
export interface DirectionVerdict {
  /** `not-needed`: there is no patch to decline, or no run to roll forward. `unavailable`: the SDK has no callback. `incomplete`: nothing broke, but `problems` kept part of it from being rehearsed. */
  readonly status: 'works' | 'breaks' | 'not-needed' | 'unavailable' | 'incomplete';
  /** Faults that belong to no waiting point, such as a finished run that does not replay. */
  readonly faults: readonly { readonly scenario: string; readonly message: string }[];
}

/** Everything that a rehearsal found. */
export interface RehearsalReport {
  readonly version: 1;
  readonly exit: ExitCode;
  readonly from: string;
  readonly to: string;
  /** The build that declines patches. `unreached` are those of its patches that no scenario reaches. */
  readonly declining?: {
    readonly build: string;
    readonly patches: readonly string[];
    readonly unreached: readonly string[];
  };
  readonly verdict: Readonly<Record<Direction, DirectionVerdict>>;
  /** The requirements beyond a safe upgrade, a working rollback and a working roll forward. */
  readonly demands: { readonly plainRollback: boolean; readonly strict: boolean };
  readonly runs: readonly ReferenceRunReport[];
  /** Sorted by scenario, direction and waiting point. */
  readonly rehearsals: readonly SwitchReport[];
  /** Scenarios that are limited to other builds. */
  readonly skipped: readonly string[];
  /** Every history that the rehearsal made, on each of its builds. Its `exit` does not decide this report's. */
  readonly replay: Report;
  /** The files that were kept on request, relative to the project. */
  readonly kept: readonly string[];
  /** Why the rehearsal is incomplete. They cause exit 2, except a missing fake after a point at which the upgrade breaks. */
  readonly problems: readonly Problem[];
  readonly durationMs: number;
}
