import type { SinkCall } from '@temporalio/workflow';
import Long from 'long';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { isCloneFailure, isExecutionTimeout } from '../../core/findings/task-failed.js';
import type { ReplayTrace } from '../../core/steps/replay-trace.js';
import { runWithStallTimeout } from '../process/watchdog.js';
import type { Bundle } from './bundle-file.js';
import type { SdkWorker, SdkWorkerClass, WorkflowCreateOptions, WorkflowCreator } from './internals.js';
import type { MainThreadEngine } from './main-thread-engine.js';
import { createFailedCompletion, type ObservedRun, type ReplayEngine } from './replay-engine.js';
import {
  interceptPatchCalls,
  listBundlePositions,
  type ObservedPatchCall,
  observeRun,
  type RunState,
} from './run-observer.js';
import type { LoadedBuild } from './worker-options.js';

const OBSERVATION_SINK = '__replayCheck';
/** The SDK's execution timeout applies to each call into the sandbox, and an activation makes several. */
const STALL_TIMEOUT_FACTOR = 20;
const MIN_STALL_TIMEOUT_MS = 60_000;
/** A timeout counts if the process had a CPU for at least this share of it. */
const MIN_CPU_SHARE = 0.7;
const RETRY_MARGIN = 1.25;
const MAX_TIMEOUT_FACTOR = 20;

/** Runs workflows as a worker with default options does: in the SDK's own worker thread, with none of its code changed. */
export class WorkerThreadEngine implements ReplayEngine {
  readonly #loaded: LoadedBuild;
  readonly #bundle: Bundle;
  readonly #worker: SdkWorker;
  readonly #mainThreadEngine: MainThreadEngine;
  #creator: WorkflowCreator | undefined;
  #timeoutMs = 0;
  /** The most CPU time that one call into the thread has taken in the current replay. */
  #maxCallCpuMs = 0;
  #crashError: ReplayCheckError | undefined;

  constructor(loaded: LoadedBuild, bundle: Bundle, worker: SdkWorker, mainThreadEngine: MainThreadEngine) {
    this.#loaded = loaded;
    this.#bundle = bundle;
    this.#worker = worker;
    this.#mainThreadEngine = mainThreadEngine;
  }

  /**
   * Returns the trace of `replay`, which must run on this engine. The SDK's timeout measures elapsed time, so a timeout
   * for which the thread got too little CPU time is retried with a proportionally longer one.
   */
  async runReplay(replay: () => Promise<ReplayTrace>): Promise<ReplayTrace> {
    const { executionTimeoutMs } = this.#mainThreadEngine.sandbox;
    const trace = await this.#attemptReplay(replay, executionTimeoutMs);
    const { verdict } = trace;
    if (verdict.type !== 'task-failed') return trace;
    if (isCloneFailure(verdict.failure)) verdict.failure.stackTrace = this.#mainThreadEngine.uncloneableCallStackTrace;
    const cpuShare = this.#maxCallCpuMs / executionTimeoutMs;
    if (!isExecutionTimeout(verdict.failure) || cpuShare >= MIN_CPU_SHARE) return trace;

    const factor = Math.min(RETRY_MARGIN / cpuShare, MAX_TIMEOUT_FACTOR);
    const retry = await this.#attemptReplay(replay, Math.round(executionTimeoutMs * factor));
    const hasTimedOut = retry.verdict.type === 'task-failed' && isExecutionTimeout(retry.verdict.failure);
    return hasTimedOut || this.#maxCallCpuMs > executionTimeoutMs ? trace : retry;
  }

  async #attemptReplay(replay: () => Promise<ReplayTrace>, timeoutMs: number): Promise<ReplayTrace> {
    // A thread is reused, unless earlier runs may have left state in it.
    if (timeoutMs !== this.#timeoutMs || this.#mainThreadEngine.hasDetectedLeak) await this.#startThread(timeoutMs);
    this.#maxCallCpuMs = 0;
    const trace = await replay();
    if (this.#crashError) throw this.#crashError;
    return trace;
  }

  async #startThread(timeoutMs: number): Promise<void> {
    await this.#creator?.destroy().catch(() => {});
    this.#timeoutMs = timeoutMs;
    const { sandbox, injectedGlobals } = this.#mainThreadEngine;
    const { filename } = sandbox.sourceMap;
    const { code, map } = this.#bundle;
    const { options, logger } = this.#worker;
    // The prefix shares the bundle's first line, so no line number changes.
    const stubs = injectedGlobals.map((name) => `globalThis.${name} = () => {};`).join('');
    this.#creator = await (this.#loaded.sdk.worker.Worker as unknown as SdkWorkerClass).createWorkflowCreator(
      {
        code: stubs + code + generateObserverCode(filename, code.split('\n').length),
        filename,
        sourceMap: JSON.parse(new TextDecoder().decode(map)),
      },
      {
        ...options,
        debugMode: false,
        isolateExecutionTimeoutMs: timeoutMs,
        workflowThreadPoolSize: 1,
      },
      logger,
    );
  }

  async createRun(options: WorkflowCreateOptions): Promise<ObservedRun> {
    const { ungate, deprecate } = this.#loaded.build;
    const createOptions = { ...options, patchOverrides: { ungate, deprecate } };
    const workflow = await this.#callThread(() => (this.#creator as WorkflowCreator).createWorkflow(createOptions));
    const patchCalls: ObservedPatchCall[] = [];
    let state: RunState = { unhandledSignals: [], handlers: { signals: [], updates: [] }, hasConfiguredFailure: false };
    return {
      activate: (activation) =>
        this.#callThread(async () => {
          const completion = await workflow.activate(activation);
          const sinkCalls = await workflow.getAndResetSinkCalls();
          const [newPatchCalls, newState] = (sinkCalls.at(-1) as SinkCall).args as [ObservedPatchCall[], RunState];
          patchCalls.push(...newPatchCalls);
          state = newState;
          restoreLongs(completion);
          return completion;
        }).catch((error) => createFailedCompletion(activation.runId, error)),
      takePatchCalls: () => patchCalls.splice(0),
      readState: () => state,
      dispose: () => workflow.dispose(),
    };
  }

  async #callThread<T>(call: () => Promise<T>): Promise<T> {
    const startCpuUsage = process.cpuUsage();
    const timeoutMs = Math.min(Math.max(STALL_TIMEOUT_FACTOR * this.#timeoutMs, MIN_STALL_TIMEOUT_MS), 2 ** 31 - 1);
    try {
      return await runWithStallTimeout(timeoutMs, call);
    } catch (error) {
      if ((error as Error).name === 'UnexpectedError')
        this.#crashError = new ReplayCheckError('worker-thread-crashed', getErrorMessage(error));
      throw error;
    } finally {
      const { user, system } = process.cpuUsage(startCpuUsage);
      this.#maxCallCpuMs = Math.max(this.#maxCallCpuMs, (user + system) / 1000);
    }
  }
}

/** A structured clone turns each `Long` in `message` into a plain object. */
function restoreLongs(message: unknown): void {
  if (typeof message !== 'object' || message === null || ArrayBuffer.isView(message)) return;
  if ('low' in message && 'high' in message && 'unsigned' in message) Object.setPrototypeOf(message, Long.prototype);
  else for (const value of Object.values(message)) restoreLongs(value);
}

/** Code to append to a bundle. It observes each run, and sends the observations out as the last sink call. */
function generateObserverCode(filename: string, lastLine: number): string {
  return `
;__TEMPORAL__ = ((bundle, interceptPatchCalls, observeRun, listBundlePositions) => {
  function captureStack() {
    // Error is frozen, but Node looks prepareStackTrace up through the context's global.
    const OriginalError = Error;
    globalThis.Error = { prepareStackTrace: (_, sites) => sites };
    const sites = new OriginalError().stack;
    globalThis.Error = OriginalError;
    return listBundlePositions(sites, ${JSON.stringify(filename)}, ${lastLine});
  }
  function initRuntime(options) {
    bundle.api.initRuntime({ ...options, registeredActivityNames: { has: () => true } });
    const activator = globalThis.__TEMPORAL_ACTIVATOR__;
    const observer = observeRun(activator, captureStack);
    interceptPatchCalls(activator, options.patchOverrides, observer.onPatchCall);
    const takeSinkCalls = activator.getAndResetSinkCalls.bind(activator);
    activator.getAndResetSinkCalls = () => [
      ...takeSinkCalls(),
      { ifaceName: '${OBSERVATION_SINK}', args: [observer.takePatchCalls(), observer.readState()], workflowInfo: { unsafe: {} } },
    ];
  }
  return { ...bundle, api: { ...bundle.api, initRuntime } };
})(__TEMPORAL__, ${interceptPatchCalls}, ${observeRun}, ${listBundlePositions});
`;
}
