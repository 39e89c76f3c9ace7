// The source text of these functions is also appended to the bundle that the SDK's worker thread runs.
// They must therefore refer to nothing outside their own bodies.
import type { Build } from '../../core/build.js';
import type { Command, PatchCall, ReplayTrace } from '../../core/steps/replay-trace.js';
import type { BundlePosition } from '../../core/steps/step.js';
import type { Activator } from './internals.js';

export type PatchCallResult = Pick<PatchCall, 'id' | 'deprecated' | 'taken'>;
export type ObservedPatchCall = Omit<PatchCall, 'task' | 'live'>;

/** The stack is a property of the command, so that it survives a structured clone. The protobuf encoder ignores it. */
export type ObservedCommand = Command & { replayCheckStack?: readonly BundlePosition[] };

export interface RunState extends Pick<ReplayTrace, 'unhandledSignals' | 'handlers' | 'continueAsNewStackTrace'> {
  /** An error matched `workflowFailureErrorTypes` or `failureExceptionTypes`, so it failed the run, not the task. */
  readonly hasConfiguredFailure: boolean;
}

export interface RunObserver {
  onPatchCall(call: PatchCallResult): void;
  /** Returns the calls since the last invocation, except those that repeat the previous result for their id. */
  takePatchCalls(): ObservedPatchCall[];
  readState(): RunState;
}

/** Applies a build's `ungate` and `deprecate`. Every `patched` and `deprecatePatch` call ends in `patchInternal`. */
export function interceptPatchCalls(
  activator: Activator,
  { ungate = [], deprecate = [] }: Pick<Build, 'ungate' | 'deprecate'>,
  onCall: (call: PatchCallResult) => void,
): void {
  const patch = activator.patchInternal.bind(activator);
  activator.patchInternal = (id, deprecated, ...rest) => {
    const isDeprecatedByBuild = deprecate.includes(id);
    const taken = ungate.includes(id) || patch(id, deprecated || isDeprecatedByBuild, ...rest) || isDeprecatedByBuild;
    onCall({ id, deprecated: deprecated || isDeprecatedByBuild, taken });
    return taken;
  };
}

/** Records what a run's completions do not show. Stacks are recorded only if `captureStack` is given. */
export function observeRun(activator: Activator, captureStack?: () => BundlePosition[]): RunObserver {
  const patchResults = new Map<string, boolean>();
  const patchCalls: ObservedPatchCall[] = [];
  let hasConfiguredFailure = false;
  let continueAsNewStackTrace: string | undefined;

  const { isConfiguredFailureException, pushCommand, handleWorkflowFailure } = activator;
  if (isConfiguredFailureException) {
    activator.isConfiguredFailureException = (error) => {
      const isConfigured = isConfiguredFailureException.call(activator, error);
      hasConfiguredFailure ||= isConfigured;
      return isConfigured;
    };
  }
  if (captureStack) {
    activator.pushCommand = (command: ObservedCommand, complete) => {
      command.replayCheckStack = captureStack();
      pushCommand.call(activator, command, complete);
    };
    // `continueAsNew` throws, and this handler pushes its command. Only the error's stack has the caller.
    // It is a promise reaction, so a wrapper from outside the sandbox would run in another microtask queue.
    // A proxy keeps the realm of its target.
    activator.handleWorkflowFailure = new Proxy(handleWorkflowFailure, {
      apply(target, self, [error]) {
        if (error?.command) continueAsNewStackTrace ??= error.stack;
        return target.call(self, error);
      },
    });
  }

  return {
    onPatchCall(call) {
      if (patchResults.get(call.id) !== call.taken) patchCalls.push({ ...call, stack: captureStack?.() });
      patchResults.set(call.id, call.taken);
    },
    takePatchCalls: () => patchCalls.splice(0),
    readState: () => ({
      unhandledSignals: Array.from(activator.bufferedSignals, ({ signalName }) => signalName ?? ''),
      handlers: { signals: [...activator.signalHandlers.keys()], updates: [...activator.updateHandlers.keys()] },
      continueAsNewStackTrace,
      hasConfiguredFailure,
    }),
  };
}

/** Returns the positions of the `sites` in `filename`, up to `lastLine`. */
export function listBundlePositions(
  sites: readonly NodeJS.CallSite[],
  filename: string,
  lastLine = Infinity,
): BundlePosition[] {
  const positions: BundlePosition[] = [];
  for (const site of sites) {
    const line = site.getFileName() === filename ? site.getLineNumber() : null;
    if (!line || line > lastLine) continue;
    const column = (site.getColumnNumber() ?? 1) - 1;
    const endsInterceptors = site.getFunctionName()?.endsWith('NextHandler');
    positions.push(endsInterceptors ? { line, column, endsInterceptors } : { line, column });
  }
  return positions;
}
