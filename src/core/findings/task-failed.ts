import type { Finding } from '../finding.js';
import type { Failure } from '../history/history.js';
import { decodePayloadValue } from '../history/payload.js';
import type { DiagnosisContext } from './diagnosis-context.js';
import { redactErrorText } from './display.js';
import { quoteString, suggestPatch } from './patch-advice.js';

/** Node's message, which newer SDKs wrap in their TMPRL1101 message. */
const EXECUTION_TIMEOUT = /^(?:\[TMPRL1101\].*)?Script execution timed out after (\d+)ms/;

/** Returns a failure's message and stack trace, which a failure converter may have moved into a payload. */
export function getFailureText(failure: Failure): { message: string; stack: string } {
  const encodedAttributes = decodePayloadValue(failure.encodedAttributes) as
    | { message?: string; stack_trace?: string }
    | undefined;
  return {
    message: encodedAttributes?.message ?? failure.message ?? '',
    stack: encodedAttributes?.stack_trace ?? failure.stackTrace ?? '',
  };
}

/** Returns whether the SDK's worker thread failed to send an activation's output to its main thread. */
export function isCloneFailure({ message }: Failure): boolean {
  return Boolean(message?.endsWith(' could not be cloned.'));
}

/** Returns whether workflow code exceeded the SDK's execution timeout. */
export function isExecutionTimeout(failure: Failure): boolean {
  return EXECUTION_TIMEOUT.test(getFailureText(failure).message);
}

/** Diagnoses a failed workflow task. `live`: the history does not have the task's outcome. */
export function createTaskFailureFinding(context: DiagnosisContext, failure: Failure, live: boolean): Finding {
  const { history, locator, plan, trace } = context;
  const { message, stack } = getFailureText(failure);

  if (message.startsWith('Failed to initialize workflow of type')) {
    return {
      kind: 'workflow-missing',
      message: `The build does not export the workflow type ${quoteString(history.workflowType)}.`,
      fix: 'Export it until its runs are past retention. If the function was renamed, also export it under the old name.',
    };
  }
  const flag = /Unknown SDK flag: (\d+)/.exec(message)?.[1];
  if (flag) return createUnknownSdkFlagFinding(context, flag);

  // An unhandled rejection is wrapped, and only its cause has the line.
  const location = locator.locateError([failure.cause ? getFailureText(failure.cause).stack : '', stack].join('\n'));
  const timeoutMs = EXECUTION_TIMEOUT.exec(message)?.[1];
  if (timeoutMs) {
    return {
      kind: 'never-yields',
      message: `In the SDK's worker thread, the workflow ran for ${timeoutMs} ms without yielding. A worker fails the task with TMPRL1101.`,
      fix: 'Move long computations into an activity, or split them with a timer. Awaiting a settled promise does not yield.',
      ...location,
    };
  }

  const type = failure.applicationFailureInfo?.type;
  const errorText = redactErrorText(
    context,
    type && !message.startsWith('Unhandled Promise rejection') ? `${type}: ${message}` : message,
  );
  if (trace.verdict.type === 'task-failed' && trace.verdict.failsRun) {
    return {
      kind: 'task-failed',
      message: `The run's next workflow task throws an error that workflowFailureErrorTypes or failureExceptionTypes lists, so the run fails permanently: ${errorText}`,
      fix: 'Fix the error before you deploy: the task is not retried. If the run is meant to fail here, throw an ApplicationFailure.',
      ...location,
    };
  }
  let summary = 'The workflow task fails';
  let fix = suggestPatch('Fix the error. If the new code needs data that open runs lack, put it behind patched().');
  if (live) {
    summary = plan.stuck
      ? 'The run is stuck, and its task fails on this build too'
      : "The run's next workflow task fails";
    fix = 'Fix the error. The server retries the task, so the run continues once a build completes it.';
  }
  if (isCloneFailure(failure))
    fix =
      'Pass only plain data to log and to sinks. A worker copies their arguments to another thread, which fails for a function, a promise, a symbol or a proxy.';
  return { kind: 'task-failed', message: `${summary}: ${errorText}`, fix, ...location };
}

function createUnknownSdkFlagFinding({ history }: Pick<DiagnosisContext, 'history'>, flag: string): Finding {
  const versions = history.events.map((event) => event.workflowTaskCompletedEventAttributes?.sdkMetadata?.sdkVersion);
  const version = versions.findLast(Boolean);
  return {
    kind: 'unknown-sdk-flag',
    message: `The history uses SDK flag ${flag}, which the build's SDK does not know: a newer SDK${version ? ` (${version})` : ''} has processed this run.`,
    fix: `Keep the SDK at ${version ?? 'the newer version'} or later, also in the build that you would roll back to.`,
  };
}
