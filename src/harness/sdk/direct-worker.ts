import type { Context } from 'node:vm';
import type { PayloadConverter } from '@temporalio/common';
import type * as Proto from '@temporalio/proto';
import type { Payload } from '../../core/history/history.js';
import {
  type ActivationInput,
  type ActivationResult,
  DEFAULT_HANDLER,
  type Handlers,
  type PayloadConversion,
  type WorkflowInstance,
} from '../../core/simulation/workflow-instance.js';
import type { Bundle } from './bundle-file.js';
import type { Activation, Activator, SdkWorker, SdkWorkflow, WorkflowCreateOptions } from './internals.js';
import { createFailedCompletion } from './replay-engine.js';
import { RunIsolation } from './run-isolation.js';
import { observeRun } from './run-observer.js';
import { createSandbox, createUnsupportedSdkError, type Sandbox } from './sandbox.js';
import type { LoadedBuild } from './worker-options.js';

type HandlerMap = ReadonlyMap<string, { readonly handler?: (...args: unknown[]) => unknown }>;

interface HandlerState {
  readonly signalHandlers: HandlerMap;
  readonly updateHandlers: HandlerMap;
  readonly queryHandlers: HandlerMap;
  readonly defaultSignalHandler?: unknown;
  readonly defaultUpdateHandler?: unknown;
  readonly defaultQueryHandler?: unknown;
  payloadConverter: PayloadConverter;
}

/** The SDK's own queries, such as `__stack_trace`. */
const RESERVED_NAME_PREFIX = '__';

export interface InstanceOptions {
  readonly taskQueue: string;
  readonly namespace: string;
  /** Record the stack of each command. */
  readonly withStacks?: boolean | undefined;
  /** Decides each call of `patched()`. `callPatched` is the SDK's. */
  onPatched(id: string, callPatched: () => boolean): boolean;
  /** May replace each value that the workflow decodes. */
  onDecoded(value: unknown, payload: Payload): unknown;
  /** Called before each activation. */
  onActivation(): void;
}

export interface DirectInstance extends WorkflowInstance, AsyncDisposable {
  /** 1 for a pinned workflow, 2 for one that upgrades, 0 where its definition does not say. */
  readonly versioningBehavior: number;
}

/** Runs workflows in the SDK's sandbox on activations that the caller makes. No core, codec, activity or sink runs. */
export class DirectWorker {
  readonly sandbox: Sandbox;
  readonly #loaded: LoadedBuild;
  readonly #activationType: typeof Proto.coresdk.workflow_activation.WorkflowActivation;
  #worker!: SdkWorker;
  #uncheckedRunCount = 0;
  /** The functions that the workflows module exports, once a run has loaded it. */
  #workflows: Record<string, unknown> = {};

  constructor(loaded: LoadedBuild, bundle: Bundle, onContext: (context: Context) => void) {
    this.#loaded = loaded;
    this.#activationType =
      loaded.sdk.require<typeof Proto>('@temporalio/proto').coresdk.workflow_activation.WorkflowActivation;
    this.sandbox = createSandbox(loaded, bundle, {
      plainGlobals: true,
      onContext,
      onImport: (workflows) => {
        this.#workflows = workflows;
      },
    });
  }

  get converter(): PayloadConversion {
    return (this.#worker.options as unknown as { loadedDataConverter: { payloadConverter: PayloadConversion } })
      .loadedDataConverter.payloadConverter;
  }

  async start(): Promise<void> {
    const { activities, nexusServices, sinks, dataConverter, ...options } = this.sandbox.options;
    const { constructReplayWorker } = this.sandbox.Worker as unknown as {
      constructReplayWorker?(options: object): Promise<[SdkWorker, unknown]>;
    };
    if (!constructReplayWorker) throw createUnsupportedSdkError(this.#loaded, 'constructReplayWorker is missing');
    const { payloadConverterPath, failureConverterPath } = dataConverter ?? {};
    const [worker] = await constructReplayWorker.call(this.sandbox.Worker, {
      ...options,
      taskQueue: 'replay',
      dataConverter: { payloadConverterPath, failureConverterPath },
    });
    const isolation = new RunIsolation(worker.workflowCreator, () => this.sandbox.createWorkflowCreator(worker));
    let creator: SdkWorker['workflowCreator'] | undefined;
    const createWorkflow = async (createOptions: WorkflowCreateOptions): Promise<SdkWorkflow> => {
      if (!creator || this.#uncheckedRunCount++ < 2 || isolation.hasDetectedLeak)
        creator = await isolation.getCleanCreator();
      creator.registeredActivityNames = { has: () => true };
      const workflow = await creator.createWorkflow(createOptions);
      isolation.inspectRun(workflow);
      return workflow;
    };
    worker.workflowCreator = { createWorkflow } as SdkWorker['workflowCreator'];
    this.#worker = worker;
  }

  /**
   * Undoes what earlier batches did to shared state, so that no batch depends on the process that runs it. It is checked
   * again after the batch's first run. Checking before every run would cost a sixth of the time.
   */
  startBatch(): void {
    this.#uncheckedRunCount = 0;
  }

  /** The `length` of a workflow function, once any run has been created. */
  getParameterCount(workflowType: string): number | undefined {
    const workflow = this.#workflows[workflowType];
    return typeof workflow === 'function' ? workflow.length : undefined;
  }

  encodeActivation(activation: ActivationInput): Uint8Array {
    return this.#activationType.encode(activation).finish();
  }

  decodeActivation(bytes: Uint8Array): ActivationInput {
    return this.#activationType.decode(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
  }

  createInstance(options: InstanceOptions): DirectInstance {
    let workflow: SdkWorkflow | undefined;
    let versioningBehavior = 0;
    const getState = (): HandlerState | undefined => workflow?.activator as unknown as HandlerState | undefined;

    const activate = async (input: ActivationInput): Promise<ActivationResult> => {
      const activation = this.#activationType.fromObject(input) as Activation;
      options.onActivation();
      try {
        workflow ??= await this.#createWorkflow(activation, options);
        const completion = await workflow.activate(activation);
        workflow.activator.sinkCalls.length = 0;
        versioningBehavior ||= completion.successful?.versioningBehavior ?? 0;
        return completion;
      } catch (error) {
        return createFailedCompletion(activation.runId, error);
      }
    };
    return {
      activate,
      get versioningBehavior() {
        return versioningBehavior;
      },
      getHandlers: (): Handlers => {
        const state = getState();
        return {
          signal: listHandlers(state?.signalHandlers, state?.defaultSignalHandler),
          update: listHandlers(state?.updateHandlers, state?.defaultUpdateHandler),
          query: listHandlers(state?.queryHandlers, state?.defaultQueryHandler),
        };
      },
      listBufferedSignals: () =>
        Array.from(workflow?.activator.bufferedSignals ?? [], ({ signalName }) => signalName ?? ''),
      [Symbol.asyncDispose]: async () => workflow?.dispose().catch(() => {}),
    };
  }

  async #createWorkflow(activation: Activation, options: InstanceOptions): Promise<SdkWorkflow> {
    const { taskQueue, namespace, withStacks } = options;
    Object.assign(this.#worker.options, { taskQueue, namespace });
    const initializeJob = activation.jobs.find((job) => job.initializeWorkflow)?.initializeWorkflow;
    const created = await this.#worker.createWorkflow(activation, initializeJob as never);
    const { workflow } = created as unknown as { workflow: SdkWorkflow };
    const activator = workflow.activator as Activator & Pick<HandlerState, 'payloadConverter'>;
    if (withStacks) observeRun(activator, () => this.sandbox.sourceMap.captureStack());

    const { patchInternal, payloadConverter } = activator;
    activator.patchInternal = (id, deprecated, ...rest) => {
      const callPatched = (): boolean => patchInternal.call(activator, id, deprecated, ...rest);
      return deprecated ? callPatched() : options.onPatched(id, callPatched);
    };
    const fromPayload: PayloadConverter['fromPayload'] = (payload, ...rest) =>
      options.onDecoded(payloadConverter.fromPayload(payload, ...rest), payload) as never;
    activator.payloadConverter = Object.create(payloadConverter, {
      toPayload: { value: payloadConverter.toPayload.bind(payloadConverter) },
      fromPayload: { value: fromPayload },
    });
    return workflow;
  }
}

function listHandlers(handlers: HandlerMap | undefined, defaultHandler: unknown): Map<string, number> {
  const parameterCounts = new Map<string, number>();
  for (const [name, { handler }] of handlers ?? [])
    if (!name.startsWith(RESERVED_NAME_PREFIX)) parameterCounts.set(name, handler?.length ?? 0);
  if (defaultHandler) parameterCounts.set(DEFAULT_HANDLER, 1);
  return parameterCounts;
}
