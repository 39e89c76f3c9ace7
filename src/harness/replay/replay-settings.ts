import type { CodecServer } from './remote-codec.js';

/** The settings for all histories that a build replays. */
export interface ReplaySettings {
  /** Patterns of the payload and option paths that may differ. */
  readonly ignore?: readonly string[] | undefined;
  /** The name of the step that the self-test renames, if the history has it. */
  readonly control?: string | undefined;
  readonly showPayloads?: boolean | undefined;
  readonly remoteCodec?: CodecServer | undefined;
}

export interface AnalyzeOptions {
  /** Run the self-test: rename a recorded step before the replay. */
  readonly control?: boolean;
  /** Add the explanation, and the source location of each patch call. */
  readonly detail?: boolean;
  /** Add the turns, steps and tool calls of an agent workflow. */
  readonly agentEvents?: boolean;
  /** Add `capture`, from which a run can be continued. */
  readonly captureActivations?: boolean;
  /** Add `summary`: with `pending` only for an open run, and with `shapes` grouped by the shapes of payloads too. */
  readonly summarize?: 'pending' | 'steps' | 'shapes';
}

/** The input of a replay's workflow code. */
export interface ActivationCapture {
  /** Each `WorkflowActivation` in protobuf form, after the codecs. The final eviction is omitted. */
  readonly activations: readonly Uint8Array[];
  readonly taskQueue: string;
  readonly namespace: string;
  /** Reports must not show the values of these payloads. */
  readonly hidesValues: boolean;
}
