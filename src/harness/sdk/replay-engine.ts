import type { Activation, Completion, WorkflowCreateOptions } from './internals.js';
import type { RunObserver } from './run-observer.js';

/** One run in a sandbox. */
export interface ObservedRun extends Pick<RunObserver, 'takePatchCalls' | 'readState'> {
  activate(activation: Activation): Promise<Completion>;
  dispose(): Promise<void>;
}

/** Executes the workflow code of a replay, one run at a time. */
export interface ReplayEngine {
  /** Rejects if the bundle does not load or does not export the run's type. */
  createRun(options: WorkflowCreateOptions, withStacks: boolean): Promise<ObservedRun>;
}

/** Returns the completion with which the SDK's worker reports an `error` from outside the workflow's promise chain. */
export function createFailedCompletion(runId: string, error: unknown): Completion {
  const { name, message = String(error), stack } = Object(error) as Partial<Error>;
  return { runId, failed: { failure: { message, stackTrace: stack, applicationFailureInfo: { type: name } } } };
}
