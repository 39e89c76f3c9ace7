import type { coresdk } from '@temporalio/proto';
import type { Payload } from '../history/history.js';

export type ActivationInput = coresdk.workflow_activation.IWorkflowActivation;
export type ActivationResult = coresdk.workflow_completion.IWorkflowActivationCompletion;
export type MessageKind = 'signal' | 'update' | 'query';

/** The names of the handlers of each kind, with the number of parameters of each. `*` is a default handler. */
export type Handlers = Readonly<Record<MessageKind, ReadonlyMap<string, number>>>;

export const DEFAULT_HANDLER = '*';

/** One run of a build's code in the SDK's sandbox, with no core behind it. */
export interface WorkflowInstance {
  /** The first activation creates the run. */
  activate(activation: ActivationInput): Promise<ActivationResult>;
  getHandlers(): Handlers;
  /** The signals that have no handler yet. */
  listBufferedSignals(): string[];
}

/** The build's payload converter. */
export interface PayloadConversion {
  toPayload(value: unknown): Payload;
  fromPayload(payload: Payload): unknown;
}

/** The key of the payload metadata that lists a payload's untyped objects, as JSON of `UntypedLocation[]`. */
export const UNTYPED_METADATA_KEY = 'replay-check-untyped';

export interface UntypedLocation {
  readonly path: readonly string[];
  readonly key: string;
}
