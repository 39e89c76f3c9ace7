import type { PayloadCodec } from '@temporalio/common';
import type * as Proto from '@temporalio/proto';
import type { WorkerOptions } from '@temporalio/worker';
import type { WorkflowInfo } from '@temporalio/workflow';
import { ReplayCheckError } from '../../core/error.js';
import { extractCoreReason } from '../../core/findings/sdk-message.js';
import { EventType } from '../../core/history/event-type.js';
import type { History } from '../../core/history/history.js';
import type { ReplayTrace, ReplayVerdict } from '../../core/steps/replay-trace.js';
import { encodeHistoryDelimited } from '../history/encode.js';
import { reportProgress } from '../process/watchdog.js';
import type { Bundle } from './bundle-file.js';
import type { Activation, CoreBridge, SdkWorker, SdkWorkflow, WorkflowCreateOptions } from './internals.js';
import { MainThreadEngine } from './main-thread-engine.js';
import { ReplayCodecs, toBuffer } from './replay-codecs.js';
import { createFailedCompletion, type ReplayEngine } from './replay-engine.js';
import { createUnsupportedSdkError } from './sandbox.js';
import type { SourceMap } from './source-map.js';
import { TraceRecorder } from './trace-recorder.js';
import type { LoadedBuild } from './worker-options.js';
import { WorkerThreadEngine } from './worker-thread-engine.js';

export interface ReplayOptions {
  readonly namespace: string;
  /** Capture the stack of each command and patch call. */
  readonly withStacks?: boolean | undefined;
  /** Fill in the trace's `encodedActivations`. */
  readonly captureActivations?: boolean | undefined;
}

/** The state of the replay in progress. */
interface ReplayState {
  readonly history: History;
  readonly engine: ReplayEngine;
  readonly withStacks: boolean;
  readonly recorder: TraceRecorder;
  readonly encodedActivations: Uint8Array[] | undefined;
  /** The SDK's handler transforms payloads. Where there is nothing to transform, it would only copy each message. */
  readonly usesSdkHandler: boolean;
  sdkState?: unknown;
  workflow?: SdkWorkflow;
  hasCreationFailed?: boolean;
}

/**
 * The SDK's replay worker, driven one activation at a time. Core gives the verdict, and the SDK's sandbox runs the
 * workflow. The SDK's polling pipeline is omitted, so no activity, sink or Nexus handler can run.
 */
export class ReplayWorker {
  readonly sourceMap: SourceMap;
  readonly codecs: ReplayCodecs;
  readonly #loaded: LoadedBuild;
  readonly #bundle: Bundle;
  readonly #proto: typeof Proto.coresdk;
  readonly #mainThreadEngine: MainThreadEngine;
  #workerThreadEngine: WorkerThreadEngine | undefined;
  #functionNames: ReadonlyMap<string, string> = new Map();
  #worker!: SdkWorker;
  #historyPusher: unknown;
  #state!: ReplayState;

  constructor(loaded: LoadedBuild, bundle: Bundle, extraCodecs: readonly PayloadCodec[]) {
    const { payloadCodecs = [], externalStorage } = loaded.options.dataConverter ?? {};
    this.#loaded = loaded;
    this.#bundle = bundle;
    this.#proto = loaded.sdk.require<typeof Proto>('@temporalio/proto').coresdk;
    this.#mainThreadEngine = new MainThreadEngine(loaded, bundle);
    this.sourceMap = this.#mainThreadEngine.sandbox.sourceMap;
    this.codecs = new ReplayCodecs(loaded.sdk, [...payloadCodecs, ...extraCodecs], externalStorage);
  }

  /** The functions that the workflows module exports, once a replay has loaded it. */
  get workflows(): ReadonlyMap<string, unknown> {
    return this.#mainThreadEngine.workflows;
  }

  /** The `name` of each of `workflows`, which a minifier changes. */
  get workflowFunctionNames(): ReadonlyMap<string, string> {
    if (this.#functionNames.size !== this.workflows.size)
      this.#functionNames = new Map(
        [...this.workflows].map(([type, workflow]) => [type, (workflow as () => void).name]),
      );
    return this.#functionNames;
  }

  /** Whether the latest replay loaded the workflows module. */
  get isImported(): boolean {
    return this.#mainThreadEngine.hasImported || Boolean(this.#state.recorder.run);
  }

  /** Resolves once the SDK has accepted the bundle and the options, inside the plugins' `runWorker` hooks. */
  async start(): Promise<void> {
    const { sandbox } = this.#mainThreadEngine;
    const { activities, nexusServices, sinks, dataConverter, ...options } = sandbox.options;
    const { constructReplayWorker } = sandbox.Worker as unknown as {
      constructReplayWorker?(options: Partial<WorkerOptions>): Promise<[SdkWorker, unknown]>;
    };
    if (!constructReplayWorker) throw createUnsupportedSdkError(this.#loaded, 'constructReplayWorker is missing');
    const [worker, historyPusher] = await constructReplayWorker.call(sandbox.Worker, {
      ...options,
      taskQueue: 'replay',
      dataConverter: { ...dataConverter, payloadCodecs: this.codecs.decodeOnlyCodecs },
    });
    if (typeof worker.handleActivation !== 'function' || typeof worker.createWorkflow !== 'function')
      throw createUnsupportedSdkError(this.#loaded, 'handleActivation or createWorkflow is missing');
    this.#worker = worker;
    this.#historyPusher = historyPusher;
    this.#mainThreadEngine.attach(worker);
    worker.workflowCreator = { createWorkflow: this.#createWorkflow.bind(this) } as SdkWorker['workflowCreator'];
    worker.processSinkCalls = async () => {};

    const started = Promise.withResolvers<void>();
    const runForever = (): Promise<void> => new Promise(() => started.resolve());
    const runWorker = (this.#loaded.options.plugins ?? []).reduceRight(
      (next, plugin) => (plugin.runWorker ? () => plugin.runWorker?.(worker as never, next) as Promise<void> : next),
      runForever,
    );
    await Promise.race([started.promise, runWorker()]);
  }

  /** Loads the workflows module with no history, to fill in `workflows`. Rejects if it does not load. */
  async importWorkflows(): Promise<void> {
    if (this.workflows.size > 0) return;
    const info = { workflowType: '', workflowId: '', runId: '', unsafe: {} } as WorkflowInfo;
    const options = { info, randomnessSeed: [0, 0, 0, 0, 0, 0, 0, 0], now: 0, failureExceptionTypeNames: [] };
    try {
      await (await this.#mainThreadEngine.createRun(options, false)).dispose();
    } catch (error) {
      // No workflow has the empty type, so the SDK throws unless there is a default export.
      if (!this.#mainThreadEngine.hasImported) throw error;
    }
  }

  /** Replays in the current thread. If that is inconclusive, the SDK's worker thread replays again, and it decides. */
  async replay(history: History, options: ReplayOptions): Promise<ReplayTrace> {
    const mainThreadEngine = this.#mainThreadEngine;
    mainThreadEngine.isInconclusive = false;
    const trace = await this.#replayOnEngine(mainThreadEngine, history, options);
    if (!mainThreadEngine.isInconclusive) return trace;

    this.#workerThreadEngine ??= new WorkerThreadEngine(this.#loaded, this.#bundle, this.#worker, mainThreadEngine);
    const engine = this.#workerThreadEngine;
    return engine.runReplay(() => this.#replayOnEngine(engine, history, { ...options, withStacks: true }));
  }

  async #replayOnEngine(
    engine: ReplayEngine,
    history: History,
    { namespace, withStacks = false, captureActivations }: ReplayOptions,
  ): Promise<ReplayTrace> {
    const { nativeWorker, options } = this.#worker;
    const { WorkflowActivation } = this.#proto.workflow_activation;
    const { WorkflowActivationCompletion } = this.#proto.workflow_completion;
    const recorder = new TraceRecorder(withStacks);
    const encodedActivations = captureActivations ? [] : undefined;
    const usesSdkHandler =
      this.codecs.active || history.events.some(({ eventType }) => eventType === EventType.NexusOperationScheduled);
    this.#state = { history, engine, withStacks, recorder, encodedActivations, usesSdkHandler };
    // The SDK's replayer invents both, and workflows branch on them.
    Object.assign(options, { taskQueue: history.taskQueue, namespace });

    const { native } = this.#loaded.sdk.require<CoreBridge>('@temporalio/core-bridge');
    await native.pushHistory(this.#historyPusher, history.workflowId, toBuffer(encodeHistoryDelimited(history.events)));
    for (;;) {
      const bytes = await nativeWorker.pollWorkflowActivation();
      // As in the SDK's worker, so that payloads are plain Uint8Arrays.
      const activation = WorkflowActivation.decode(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
      reportProgress();
      const eviction = activation.jobs.find((job) => job.removeFromCache)?.removeFromCache;
      if (eviction) {
        await recorder.run?.dispose().catch(() => {});
        await nativeWorker.completeWorkflowActivation(
          toBuffer(WorkflowActivationCompletion.encodeDelimited({ runId: activation.runId, successful: {} }).finish()),
        );
        return { ...recorder.createTrace(this.#getVerdict(eviction)), encodedActivations };
      }
      const completion = await (usesSdkHandler
        ? this.#activateWithSdk(activation)
        : this.#activateDirectly(activation));
      // Core responds with the next activation. If it refuses the completion, the unhandled rejection ends the process.
      void nativeWorker.completeWorkflowActivation(toBuffer(completion));
    }
  }

  async #activateDirectly(activation: Activation): Promise<Uint8Array> {
    const { WorkflowActivationCompletion } = this.#proto.workflow_completion;
    const state = this.#state;
    try {
      const startJob = activation.jobs[0]?.initializeWorkflow ?? {};
      state.workflow ??= (await this.#worker.createWorkflow(activation, startJob)).workflow;
      return WorkflowActivationCompletion.encodeDelimited(await state.workflow.activate(activation)).finish();
    } catch (error) {
      if (!state.workflow && !state.hasCreationFailed) throw error;
      if (error instanceof ReplayCheckError) throw error;
      const completion = createFailedCompletion(activation.runId, error);
      state.recorder.recordFailure(activation, completion);
      return WorkflowActivationCompletion.encodeDelimited(completion).finish();
    }
  }

  async #activateWithSdk(activation: Activation): Promise<Uint8Array> {
    const state = this.#state;
    const { recorder } = state;
    const previousCount = recorder.activations.length;
    const { state: sdkState, output } = await this.#worker.handleActivation(state.sdkState, {
      activation,
      synthetic: false,
    });
    state.sdkState = sdkState;
    const completion = this.#proto.workflow_completion.WorkflowActivationCompletion.decodeDelimited(output.completion);
    const hasRunWorkflowCode = recorder.activations.length > previousCount || state.hasCreationFailed;
    if (completion.failed) {
      recorder.recordFailure(activation, completion);
      if (!hasRunWorkflowCode) this.codecs.recordSdkFailure(completion.failed.failure ?? {});
    } else if (!hasRunWorkflowCode) throw createUnsupportedSdkError(this.#loaded, 'its commands were not captured');
    return output.completion;
  }

  async #createWorkflow(options: WorkflowCreateOptions): Promise<Omit<SdkWorkflow, 'activator'>> {
    const state = this.#state;
    const { history, engine, withStacks, recorder, encodedActivations } = state;
    // Core identifies a run by its original id. After a reset, a worker receives the new one.
    const info = { ...options.info, runId: history.runId || options.info.runId };
    const run = await engine.createRun({ ...options, info }, withStacks).catch((error) => {
      state.hasCreationFailed = true;
      throw error;
    });
    recorder.run = run;
    const { WorkflowActivation } = this.#proto.workflow_activation;
    return {
      async activate(activation) {
        encodedActivations?.push(new Uint8Array(WorkflowActivation.encode(activation).finish()));
        return recorder.recordActivation(activation, await run.activate(activation));
      },
      getAndResetSinkCalls: async () => [],
      dispose: run.dispose,
    };
  }

  #getVerdict({ reason, message }: Proto.coresdk.workflow_activation.IRemoveFromCache): ReplayVerdict {
    const { EvictionReason } = this.#proto.workflow_activation.RemoveFromCache;
    const { failure, activations } = this.#state.recorder;
    // Core's replayer hides the failure of a live task, so a failure is taken from the completion.
    if (failure) return failure;
    const { task = 0, live = false } = activations.at(-1) ?? {};
    if (reason === EvictionReason.LANG_REQUESTED && activations.length > 0) return { type: 'accepted' };
    const coreReason = extractCoreReason(message ?? '');
    if (reason === EvictionReason.NONDETERMINISM) return { type: 'rejected', message: coreReason };
    if (reason === EvictionReason.LANG_FAIL)
      return { type: 'task-failed', failure: { message: coreReason }, task, live };
    throw new ReplayCheckError(
      'core-failed',
      `The SDK's core could not replay this history (${EvictionReason[reason ?? 0]}): ${coreReason}`,
    );
  }
}
