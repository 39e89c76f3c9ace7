// The private parts of the SDK that this directory depends on. sdk-versions.test.js covers each supported version.
import type { Logger } from '@temporalio/common';
import type { coresdk } from '@temporalio/proto';
import type { SinkCall, WorkflowInfo } from '@temporalio/workflow';

export type Activation = coresdk.workflow_activation.WorkflowActivation;
export type Completion = coresdk.workflow_completion.IWorkflowActivationCompletion;

/** The state of one run, inside the sandbox. */
export interface Activator {
  readonly info: WorkflowInfo;
  readonly moduleCache: ReadonlyMap<string, unknown>;
  readonly bufferedSignals: readonly coresdk.workflow_activation.ISignalWorkflow[];
  readonly signalHandlers: ReadonlyMap<string, unknown>;
  readonly sinkCalls: SinkCall[];
  readonly updateHandlers: ReadonlyMap<string, unknown>;
  pushCommand(command: coresdk.workflow_commands.IWorkflowCommand, complete?: boolean): void;
  patchInternal(id: string, deprecated: boolean, ...rest: unknown[]): boolean;
  handleWorkflowFailure(error: unknown): unknown;
  /** Absent in an SDK that has no `workflowFailureErrorTypes`. */
  isConfiguredFailureException?(error: unknown): boolean;
}

export interface SdkWorkflow {
  /** Absent for a workflow in a worker thread. */
  readonly activator: Activator;
  activate(activation: Activation): Promise<Completion>;
  getAndResetSinkCalls(): Promise<SinkCall[]>;
  dispose(): Promise<void>;
}

export interface WorkflowCreateOptions {
  readonly info: WorkflowInfo;
}

export interface WorkflowCreator {
  isolateExecutionTimeoutMs: number | undefined;
  registeredActivityNames: Pick<ReadonlySet<string>, 'has'>;
  /** The context that all runs share. Absent with `reuseV8Context: false`. */
  readonly _context?: Record<PropertyKey, unknown>;
  /** The descriptors of the globals that each run starts with. */
  readonly pristineObj?: PropertyDescriptorMap;
  createWorkflow(options: WorkflowCreateOptions): Promise<SdkWorkflow>;
  destroy(): Promise<void>;
}

/** The SDK's `Worker` class, with its protected static method. */
export interface SdkWorkerClass {
  new (): object;
  createWorkflowCreator(
    bundle: { code: string; filename: string; sourceMap: object },
    options: object,
    logger: Logger,
  ): Promise<WorkflowCreator>;
}

export interface GlobalHandlers {
  setPromiseHook(): void;
  overridePrepareStackTrace(): void;
  addWorkflowBundle(): Promise<void>;
}

/** A replay `Worker`, as `constructReplayWorker` returns it. */
export interface SdkWorker {
  readonly options: { taskQueue: string; namespace: string };
  readonly logger: Logger;
  workflowCreator: WorkflowCreator;
  readonly nativeWorker: {
    pollWorkflowActivation(): Promise<Buffer>;
    completeWorkflowActivation(completion: Buffer): Promise<void>;
  };
  handleActivation(
    state: unknown,
    input: { activation: Activation; synthetic: boolean },
  ): Promise<{ state: unknown; output: { completion: Uint8Array } }>;
  /** Derives the run's `WorkflowInfo`, and passes it to `workflowCreator`. */
  createWorkflow(
    activation: Activation,
    job: coresdk.workflow_activation.IInitializeWorkflow,
  ): Promise<{ workflow: SdkWorkflow }>;
  processSinkCalls(): Promise<void>;
}

export interface CoreBridge {
  readonly native: { pushHistory(pusher: unknown, workflowId: string, history: Buffer): Promise<void> };
}
