import type { Scenario } from '../../core/config/scenario.js';
import type { ScenarioRun } from '../../core/rehearsal/scenario-run.js';
import type { TimerPlan } from '../../core/scenario/timer-schedule.js';
import type { WorkerVariant } from './live-build.js';

/** Which builds execute a run, and when. */
export interface WorkerSwitchPlan {
  /** The variant that starts the run. */
  readonly variant: WorkerVariant;
  /** By index of a waiting point, the variant that takes over there. */
  readonly switches?: ReadonlyMap<number, WorkerVariant>;
  /** The variant that takes over if the run gets stuck after a switch. */
  readonly recoveryVariant?: WorkerVariant;
  /**
   * Keeps the activity tasks of one waiting point queued until after its switch, so that the next build executes them.
   * The run stops when one of them fails, unless `expectedFailures` has its name.
   */
  readonly queuedActivities?: { readonly pointIndex: number; readonly expectedFailures: readonly string[] };
}

export interface DriverOptions extends WorkerSwitchPlan {
  readonly scenario: Scenario;
  readonly timerPlan: TimerPlan;
  readonly pathReplacements: ReadonlyMap<string, string>;
  /** Returns an error message, or a placeholder if payloads are hidden. */
  readonly redactMessage: (message?: string) => string;
  readonly signal: AbortSignal;
}

/** Why a driver has stopped. */
export type DriverResult =
  | { readonly type: 'finished' | 'stopped' | 'stuck' }
  | { readonly type: 'unfinished'; readonly reason: string; readonly cause?: ScenarioRun['cause'] }
  /** The scenario must be run again from its start, with other timers shortened. */
  | { readonly type: 'restart'; readonly timerPlan: TimerPlan };
