import type { temporal } from '@temporalio/proto';
import { formatDuration } from '../duration.js';
import type { Payload } from '../history/history.js';

export type StepKind =
  | 'activity'
  | 'local-activity'
  | 'timer'
  | 'child'
  | 'nexus'
  | 'signal'
  | 'cancel'
  | 'cancel-workflow'
  | 'patch'
  | 'marker'
  | 'search-attributes'
  | 'memo'
  | 'update-accepted'
  | 'update-completed'
  | 'complete'
  | 'fail'
  | 'cancelled'
  | 'continue-as-new';

/** A position in a workflow bundle. `line` is 1-based and `column` is 0-based. */
export interface BundlePosition {
  readonly line: number;
  readonly column: number;
  /** In a stack: this frame is the SDK's handler at the end of an interceptor chain. */
  readonly endsInterceptors?: boolean;
}

export type StepOptions = Readonly<Record<string, string | number | boolean | undefined>>;

/** Payload lists by path. A path that ends in `[]` is an argument list; any other path has one payload. */
export type StepPayloads = Readonly<Record<string, readonly Payload[]>>;

/** One command of a workflow, either read from a history event or issued by a build during replay. */
export interface Step {
  readonly kind: StepKind;
  /** The activity or workflow type, signal or update name, or patch id; for a cancellation, its target's label. */
  readonly name: string;
  /** The activity, timer, workflow or update id; the sequence number of a local activity. */
  readonly id: string;
  /** The id of the WorkflowTaskStarted event of its workflow task. */
  readonly task: number;
  /** With the server's defaults applied. An option is compared only if both steps define it. Durations are in ms. */
  readonly options: StepOptions;
  readonly payloads: StepPayloads;
  /** A failure's message, type and causes. Its details are in `payloads`. */
  readonly failure?: unknown;
  /** Prefixes of the payload paths whose values this step does not know. */
  readonly unknown?: readonly string[];
  /** Recorded steps only. */
  readonly eventId?: number;
  /** Issued in a workflow task that the history has not completed, so no event is expected for it. */
  readonly live?: boolean;
  /** Issued steps only: the command's retry policy, before the server's defaults. */
  readonly retryPolicy?: temporal.api.common.v1.IRetryPolicy | null | undefined;
  /** The call stack that issued it, innermost frame first. Present only if the replay captured stacks. */
  readonly stack?: readonly BundlePosition[];
}

/** A patch marker that a history records. */
export interface PatchMarker {
  readonly id: string;
  readonly deprecated: boolean;
}

/** Golden `path` hashes include these labels, so they must not change. */
const KIND_LABELS: Readonly<Record<StepKind, string>> = {
  activity: 'activity',
  'local-activity': 'local activity',
  timer: 'timer',
  child: 'child workflow',
  nexus: 'Nexus operation',
  signal: 'send signal',
  cancel: 'cancel',
  'cancel-workflow': 'cancel another workflow',
  patch: 'patch',
  marker: 'marker',
  'search-attributes': 'set search attributes',
  memo: 'set memo',
  'update-accepted': 'accept update',
  'update-completed': 'answer update',
  complete: 'complete workflow',
  fail: 'fail workflow',
  cancelled: 'end as cancelled',
  'continue-as-new': 'continue as new',
};

/** Such as "activity charge" or "timer 1s". */
export function formatStepLabel({ kind, name, options }: Step): string {
  return formatKindLabel(kind, kind === 'timer' ? formatDuration(Number(options.duration)) : name);
}

export function formatKindLabel(kind: StepKind, detail: string): string {
  return detail ? `${KIND_LABELS[kind]} ${detail}` : KIND_LABELS[kind];
}

export function isClosingStep({ kind }: Step): boolean {
  return kind === 'complete' || kind === 'fail' || kind === 'cancelled' || kind === 'continue-as-new';
}

/** Whether core compares the step's name during replay. */
export function isNamedCall({ kind }: Step): boolean {
  return kind === 'activity' || kind === 'local-activity' || kind === 'child' || kind === 'nexus';
}

/** The fields of the step that cancels `target`: an activity, a timer or a Nexus operation. */
export function createCancellationFields(target: Step): Pick<Step, 'kind' | 'name' | 'id'> {
  return { kind: 'cancel', name: formatStepLabel(target), id: `${target.kind} ${target.id}` };
}
