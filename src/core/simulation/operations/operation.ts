import type { coresdk } from '@temporalio/proto';
import type { Failure, Payload } from '../../history/history.js';
import type { EventLog } from '../events/event-log.js';

export type Job = coresdk.workflow_activation.IWorkflowActivationJob;

export type Outcome =
  'completes' | 'fails' | 'times out' | 'is cancelled' | 'is terminated' | 'starts' | 'fails to start' | 'fires';

export type CallKind = 'activity' | 'child' | 'nexus';

/** A call whose result the simulator generates. */
export interface Call {
  readonly kind: CallKind;
  readonly name: string;
  readonly key: string;
  readonly input: readonly Payload[];
}

/** What an operation needs of its run. */
export interface OperationContext {
  readonly log: EventLog;
  readonly namespace: string;
  /** `activity:charge#2` for the second call with that kind and name. */
  createKey(kind: string, name: string): string;
  /** Adds a job to the next activation. */
  addJob(job: Job): void;
  generateResult(call: Call): Payload;
  /** An application failure. `mayBeRetryable` is false where only a non-retryable one ends the call. */
  generateFailure(key: string, mayBeRetryable: boolean): Failure;
}

/** Something that a run waits for. Its methods append the server's events and add core's jobs. */
export interface Operation {
  readonly key: string;
  /** What a report calls it: "charge", "timer 1h". */
  readonly label: string;
  /** When a timer fires. Other operations can end at any time. */
  readonly fireTimeMs?: number;
  /** The time by which the server ends it. */
  readonly deadlineMs?: number | undefined;
  /** A local activity ends within its workflow task. */
  readonly isLocal?: boolean;
  /** What can happen to it by the time `latestMs`, the usual outcome first. */
  listOutcomes(latestMs: number): Outcome[];
  /** Returns whether it is still pending. */
  resolve(outcome: Outcome): boolean;
  /** Handles the workflow's command to cancel it. Returns whether it is still pending. */
  cancel(): boolean;
  /** Notes that a recorded history has started it. */
  markStarted?(): void;
}

// Values of temporal.api.enums.v1.RetryState and TimeoutType.
export const RetryState = { NonRetryable: 2, Timeout: 3, MaximumAttempts: 4, PolicyNotSet: 5, CancelRequested: 7 };
export const TimeoutType = { StartToClose: 1, ScheduleToStart: 2, ScheduleToClose: 3, Heartbeat: 4 };

export const CANCELLED_FAILURE: Failure = { canceledFailureInfo: {} };

export function createTimeoutFailure(timeoutType: number): Failure {
  return { message: 'Timed out', source: 'Server', timeoutFailureInfo: { timeoutType } };
}
