import type { coresdk } from '@temporalio/proto';
import type { Failure } from '../history/history.js';
import type { BundlePosition } from './step.js';

export type Command = coresdk.workflow_commands.IWorkflowCommand;

/** One activation: the jobs that core sent to the workflow, and the commands that it returned. */
export interface ActivationRecord {
  /** The id of the started event of its workflow task. */
  readonly task: number;
  /** The history does not have this task's outcome. */
  readonly live: boolean;
  readonly jobs: readonly coresdk.workflow_activation.IWorkflowActivationJob[];
  readonly commands: readonly Command[];
  readonly stacks?: ReadonlyMap<Command, readonly BundlePosition[]> | undefined;
}

/** One call of `patched` or `deprecatePatch`. */
export interface PatchCall {
  readonly id: string;
  readonly deprecated: boolean;
  /** The call returned true. */
  readonly taken: boolean;
  readonly task: number;
  readonly live: boolean;
  readonly stack?: readonly BundlePosition[] | undefined;
}

export type ReplayVerdict =
  | { readonly type: 'accepted' }
  /** Core's TMPRL1100. */
  | { readonly type: 'rejected'; readonly message: string }
  | {
      readonly type: 'task-failed';
      readonly failure: Failure;
      readonly task: number;
      readonly live: boolean;
      /** The worker is configured to fail the run for this error, so the task is not retried. */
      readonly failsRun?: boolean;
    };

/** The observations of one replay. */
export interface ReplayTrace {
  readonly verdict: ReplayVerdict;
  readonly activations: readonly ActivationRecord[];
  /** The first call for each patch id, and each later call whose result differs from the previous one. */
  readonly patchCalls: readonly PatchCall[];
  /** The signals that still had no handler at the end. */
  readonly unhandledSignals: readonly string[];
  /** The handlers that were set at the end. */
  readonly handlers: { readonly signals: readonly string[]; readonly updates: readonly string[] };
  /** The stacks of commands and patch calls were captured. */
  readonly hasStacks?: boolean;
  /** The source-mapped stack trace of the `continueAsNew` call, if stacks were captured. */
  readonly continueAsNewStackTrace?: string | undefined;
  /** Each activation in protobuf form, after the codecs, if the replay was asked to capture them. */
  readonly encodedActivations?: readonly Uint8Array[] | undefined;
}
