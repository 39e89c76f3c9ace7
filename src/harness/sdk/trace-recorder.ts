import type { ActivationRecord, PatchCall, ReplayTrace, ReplayVerdict } from '../../core/steps/replay-trace.js';
import type { Activation, Completion } from './internals.js';
import type { ObservedRun } from './replay-engine.js';
import type { ObservedCommand } from './run-observer.js';

/** Collects the `ReplayTrace` of one replay. */
export class TraceRecorder {
  /** Absent until the run is created. */
  run: ObservedRun | undefined;
  /** The first task failure. */
  failure: ReplayVerdict | undefined;
  readonly activations: ActivationRecord[] = [];
  readonly #patchCalls: PatchCall[] = [];
  readonly #withStacks: boolean;

  constructor(withStacks: boolean) {
    this.#withStacks = withStacks;
  }

  /** Returns the completion to send to core. */
  recordActivation(activation: Activation, completion: Completion): Completion {
    const { runId, jobs, historyLength: task } = activation;
    const { successful, failed } = completion;
    const live = !activation.isReplaying;
    const commands: readonly ObservedCommand[] = successful?.commands ?? [];
    const stacks = this.#withStacks
      ? new Map(commands.map((command) => [command, command.replayCheckStack ?? []]))
      : undefined;
    this.activations.push({ task, live, jobs, commands, stacks });
    for (const call of this.run?.takePatchCalls() ?? []) this.#patchCalls.push({ ...call, task, live });

    if (failed) {
      this.recordFailure(activation, completion);
      return { runId, failed };
    }
    if (!live) return { runId, successful };
    const runFailure = commands.find((command) => command.failWorkflowExecution)?.failWorkflowExecution?.failure;
    if (runFailure && this.run?.readState().hasConfiguredFailure)
      this.failure ??= { type: 'task-failed', failure: runFailure, task, live, failsRun: true };
    // Core would keep a live task open for a local activity, which no one is going to run.
    const serverCommands = commands.filter(
      (command) => !command.scheduleLocalActivity && !command.requestCancelLocalActivity,
    );
    return { runId, successful: { ...successful, commands: serverCommands } };
  }

  recordFailure({ historyLength: task, isReplaying }: Activation, { failed }: Completion): void {
    this.failure ??= { type: 'task-failed', failure: failed?.failure ?? {}, task, live: !isReplaying };
  }

  createTrace(verdict: ReplayVerdict): ReplayTrace {
    const { unhandledSignals = [], handlers, continueAsNewStackTrace } = this.run?.readState() ?? {};
    return {
      verdict,
      activations: this.activations,
      patchCalls: this.#patchCalls,
      unhandledSignals,
      handlers: handlers ?? { signals: [], updates: [] },
      continueAsNewStackTrace,
      hasStacks: this.#withStacks,
    };
  }
}
