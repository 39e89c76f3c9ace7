import { types } from 'node:util';
import { promiseHooks } from 'node:v8';
import type { SinkCall } from '@temporalio/workflow';
import { getFailureText } from '../../core/findings/task-failed.js';
import type { Failure } from '../../core/history/history.js';
import type { Bundle } from './bundle-file.js';
import type { Completion, SdkWorker, SdkWorkflow, WorkflowCreateOptions } from './internals.js';
import { createFailedCompletion, type ObservedRun, type ReplayEngine } from './replay-engine.js';
import { RunIsolation } from './run-isolation.js';
import { observeRun, type RunObserver } from './run-observer.js';
import { createSandbox, IS_DEBUGGED, type Sandbox } from './sandbox.js';
import type { LoadedBuild } from './worker-options.js';

/** A worker captures a stack for each promise, which takes 35 to 60 µs. This engine does not. */
const PROMISE_HOOK_COST_MS = 0.1;
/** The share of the execution timeout above which an estimate of a call's duration is not trusted. */
const MAX_TIMEOUT_SHARE = 0.2;
const STACK_OVERFLOW_MESSAGE = 'Maximum call stack size exceeded';

/**
 * Runs workflows in the current thread. It differs from a worker in speed, in stack size, and in that sink calls cross
 * no thread boundary. It sets `isInconclusive` when a run's outcome could depend on one of these.
 */
export class MainThreadEngine implements ReplayEngine {
  readonly sandbox: Sandbox;
  /** Describes the latest run. */
  isInconclusive = false;
  /** The stack trace of the latest run's first sink call that can't be cloned. */
  uncloneableCallStackTrace: string | undefined;
  /** The latest run loaded the workflows module. */
  hasImported = false;
  /** The functions that the workflows module exports, once a run has loaded it. */
  workflows: ReadonlyMap<string, unknown> = new Map();
  /** The globals that this tool defines in a context, such as coverage probes. */
  injectedGlobals: readonly string[] = [];
  #isolation: RunIsolation | undefined;
  #observer: RunObserver | undefined;
  #promiseCount = 0;
  #cpuUsageAtCreation = process.threadCpuUsage();

  constructor(loaded: LoadedBuild, bundle: Bundle) {
    this.sandbox = createSandbox(loaded, bundle, {
      onContext: (context) => {
        this.injectedGlobals = Object.getOwnPropertyNames(context).filter((name) => name.startsWith('__replayCheck'));
      },
      onImport: (exports) => {
        this.hasImported = true;
        if (this.workflows.size > 0) return;
        this.workflows = new Map(Object.entries(exports).filter(([, value]) => isCallable(value)));
      },
      onPatchCall: (_, call) => this.#observer?.onPatchCall(call),
    });
  }

  get hasDetectedLeak(): boolean {
    return Boolean(this.#isolation?.hasDetectedLeak);
  }

  /** Takes over the workflow creator of `worker`, which must be an instance of `sandbox.Worker`. */
  attach(worker: SdkWorker): void {
    this.#isolation = new RunIsolation(worker.workflowCreator, () => this.sandbox.createWorkflowCreator(worker));
    promiseHooks.onInit(() => {
      this.#promiseCount++;
    });
  }

  async createRun(options: WorkflowCreateOptions, withStacks: boolean): Promise<ObservedRun> {
    const isolation = this.#isolation as RunIsolation;
    const creator = await isolation.getCleanCreator();
    // A live task checks that its local activities are registered, which is not a question of replay.
    creator.registeredActivityNames = { has: () => true };
    this.hasImported = false;
    this.uncloneableCallStackTrace = undefined;
    this.#cpuUsageAtCreation = process.threadCpuUsage();
    let workflow: SdkWorkflow;
    try {
      workflow = await this.#measureCall(() => creator.createWorkflow(options));
    } catch (error) {
      this.isInconclusive ||= hasStackOverflow(createFailedCompletion('', error));
      throw error;
    }
    isolation.inspectRun(workflow);
    const { activator } = workflow;
    const { sourceMap } = this.sandbox;
    this.#observer = observeRun(activator, withStacks ? () => sourceMap.captureStack() : undefined);
    // A worker's clone error has no frame of the call that caused it.
    activator.sinkCalls.push = (call: SinkCall) => {
      if (!isCloneable(call)) this.uncloneableCallStackTrace ??= new Error().stack;
      return Array.prototype.push.call(activator.sinkCalls, call);
    };

    return {
      ...this.#observer,
      activate: async (activation) => {
        const completion = await this.#measureCall(() => workflow.activate(activation));
        this.isInconclusive ||= hasStackOverflow(completion) || !activator.sinkCalls.every(isCloneable);
        activator.sinkCalls.length = 0;
        return completion;
      },
      dispose: () => workflow.dispose(),
    };
  }

  /** Estimates how long the synchronous part of `call` would take on a worker. */
  #measureCall<T>(call: () => T): T {
    const startTime = performance.now();
    const startPromiseCount = this.#promiseCount;
    const result = call();
    const hookCostMs = (this.#promiseCount - startPromiseCount) * PROMISE_HOOK_COST_MS;
    const budgetMs = this.sandbox.executionTimeoutMs * MAX_TIMEOUT_SHARE - hookCostMs;
    if (performance.now() - startTime > budgetMs && !IS_DEBUGGED) {
      // On a busy machine, elapsed time alone would send ordinary runs to the worker thread.
      const { user, system } = process.threadCpuUsage(this.#cpuUsageAtCreation);
      this.isInconclusive ||= (user + system) / 1000 > budgetMs;
    }
    return result;
  }
}

/** The SDK calls a workflow without `new`, so an exported class is never one. */
function isCallable(value: unknown): boolean {
  return typeof value === 'function' && !/^class\b/.test(Function.prototype.toString.call(value));
}

/** A worker sends each sink call to its main thread, with the run's `WorkflowInfo`. A clone error fails the task. */
function isCloneable({ args, workflowInfo: { memo, lastResult, lastFailure } }: SinkCall): boolean {
  const values = [...args, memo, lastResult, lastFailure];
  try {
    // The SDK's own log calls, two for each run, are flat. Cloning them would take longer than an activation.
    if (!values.every(isFlatData)) structuredClone(values);
    return true;
  } catch {
    return false;
  }
}

function isFlatData(value: unknown): boolean {
  if (isCloneablePrimitive(value)) return true;
  const isOrdinaryObject = !types.isProxy(value) && Object.prototype.toString.call(value) === '[object Object]';
  return isOrdinaryObject && Object.values(value as object).every(isCloneablePrimitive);
}

function isCloneablePrimitive(value: unknown): boolean {
  return Object(value) !== value && typeof value !== 'symbol';
}

function hasStackOverflow({ failed, successful }: Completion): boolean {
  return failed
    ? isStackOverflow(failed.failure)
    : (successful?.commands ?? []).some((command) =>
        isStackOverflow(command.failWorkflowExecution?.failure ?? command.updateResponse?.rejected),
      );
}

function isStackOverflow(failure: Failure | null | undefined): boolean {
  if (!failure) return false;
  return getFailureText(failure).message.includes(STACK_OVERFLOW_MESSAGE) || isStackOverflow(failure.cause);
}
