import type { ChoiceRecord, RunFeedback, TaskFailure } from '../exploration/generated-run.js';
import type { CodeLocation } from '../findings/diagnosis-context.js';
import type { ArgumentMismatch } from '../interface/schema-mismatch.js';
import type { RunChoices } from '../simulation/choices.js';
import type { Closing } from '../simulation/events/command-events.js';
import type { RunEvent } from '../simulation/run-driver.js';
import type { Handlers } from '../simulation/workflow-instance.js';

/** The activations of a history, as its workflow received them. */
export interface RunPrefix {
  readonly activations: readonly Uint8Array[];
  readonly taskQueue: string;
  readonly namespace: string;
}

export interface ObservationRequest {
  /** Without it, a new run starts. */
  readonly prefix?: RunPrefix | undefined;
  readonly choices: RunChoices;
  /** The run may have this many events, if its choices allow fewer. */
  readonly minEventLimit?: number | undefined;
  /** Locate each call in the source, and compare the recorded values with the declared types. It is slower. */
  readonly withDetail?: boolean | undefined;
}

/** A call of an activity, a child workflow or a Nexus operation, or the next run of continue-as-new. */
export interface ObservedCall extends CodeLocation {
  readonly kind: 'activity' | 'child' | 'nexus' | 'workflow';
  readonly name: string;
  /** JSON text of the arguments. */
  readonly input: string;
  /** The number of events before it. Absent for a call in the prefix. */
  readonly eventCount?: number | undefined;
  readonly mismatch?: ArgumentMismatch | undefined;
}

/** A query or an update that threw. */
export interface HandlerFailure extends TaskFailure {
  readonly kind: 'query' | 'update';
  readonly name: string;
  readonly eventCount: number;
}

/** A value of the prefix that does not fit the build's type for it. */
export interface OutdatedValue {
  readonly role: 'input' | 'result' | 'argument';
  /** The workflow type, call, signal or update. */
  readonly name: string;
  readonly path: string;
  readonly expected: string;
  readonly actual: string;
}

/** What one run did on one build, before and after the end of its prefix. */
export interface RunObservation extends ChoiceRecord {
  readonly feedback: RunFeedback;
  readonly events: readonly RunEvent[];
  readonly prefixEventCount: number;
  /** The prefix itself failed, or the run left the simulator's limits. Such a run shows nothing. */
  readonly isInconclusive: boolean;
  readonly closing: Closing | undefined;
  readonly failure: TaskFailure | undefined;
  readonly calls: readonly ObservedCall[];
  readonly handlerFailures: readonly HandlerFailure[];
  /** The handlers, and the answers of the queries as JSON text, at the end of the prefix. */
  readonly handlers: Handlers;
  readonly answers: ReadonlyMap<string, string>;
  /** The signals that had a handler at any later point. */
  readonly laterSignals: readonly string[];
  /** The patches for which `patched()` was false in the prefix. */
  readonly skippedPatchIds: readonly string[];
  /** The last statement of user code that ran. */
  readonly lastProbe: number | undefined;
  /** With detail: choices that repeat the prefix in a new run. */
  readonly recordedChoices?: RunChoices | undefined;
  readonly outdatedValues?: readonly OutdatedValue[] | undefined;
}
