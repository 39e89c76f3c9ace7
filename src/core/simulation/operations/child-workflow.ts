import type { coresdk } from '@temporalio/proto';
import type { Failure } from '../../history/history.js';
import { toMilliseconds } from '../../history/proto-values.js';
import { toSearchAttributes } from '../events/command-events.js';
import {
  CANCELLED_FAILURE,
  createTimeoutFailure,
  type Operation,
  type OperationContext,
  type Outcome,
  RetryState,
  TimeoutType,
} from './operation.js';

// Values of coresdk.child_workflow.ChildWorkflowCancellationType.
const ABANDON = 0;
const TRY_CANCEL = 1;
const WORKFLOW_ALREADY_EXISTS = 1;
/** A random workflow id can't be in use. */
const UUID_PATTERN = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/;

export function startChildWorkflow(
  command: coresdk.workflow_commands.IStartChildWorkflowExecution,
  context: OperationContext,
): Operation {
  const { log, namespace } = context;
  const { seq, workflowId } = command;
  const name = command.workflowType ?? '';
  const input = command.input ?? [];
  const key = context.createKey('child', name);
  const initiated = log.addCommand('StartChildWorkflowExecutionInitiated', {
    ...command,
    namespace,
    workflowType: { name },
    taskQueue: { name: command.taskQueue, kind: 1 },
    input: { payloads: input },
    header: { fields: command.headers },
    memo: { fields: command.memo },
    searchAttributes: toSearchAttributes(command.searchAttributes),
    versioningOverride: undefined,
  });
  const workflowExecution = { workflowId, runId: `00000000-0000-4000-8000-${String(seq).padStart(12, '0')}` };
  const timeoutMs = toMilliseconds(command.workflowExecutionTimeout) || toMilliseconds(command.workflowRunTimeout);
  const deadlineMs = timeoutMs > 0 ? log.nowMs + timeoutMs : undefined;
  let isStarted = false;
  let startedEventId: number | undefined;
  let cancelRequest: { eventId?: number } | undefined;

  const getIds = (): object => ({
    namespace,
    workflowExecution,
    workflowType: { name },
    initiatedEventId: initiated.eventId,
    startedEventId,
  });
  const wrapFailure = (message: string, cause: Failure, retryState: number): { failure: Failure } => ({
    failure: { message, cause, childWorkflowExecutionFailureInfo: { ...getIds(), retryState } },
  });
  const addResolution = (result: coresdk.child_workflow.IChildWorkflowResult): void =>
    context.addJob({ resolveChildWorkflowExecution: { seq, result } });
  const createCancellation = (): { failure: Failure } =>
    wrapFailure('Child Workflow execution cancelled', CANCELLED_FAILURE, RetryState.NonRetryable);

  function resolveStart(outcome: Outcome): boolean {
    if (outcome === 'starts') {
      isStarted = true;
      startedEventId = log.appendEvent('ChildWorkflowExecutionStarted', getIds());
      context.addJob({ resolveChildWorkflowExecutionStart: { seq, succeeded: { runId: workflowExecution.runId } } });
    } else {
      const failed = { workflowId, workflowType: name, cause: WORKFLOW_ALREADY_EXISTS };
      log.appendEvent('StartChildWorkflowExecutionFailed', { ...failed, ...getIds() });
      context.addJob({ resolveChildWorkflowExecutionStart: { seq, failed } });
    }
    return isStarted;
  }

  return {
    key,
    label: `child ${name}`,
    deadlineMs,
    markStarted() {
      isStarted = true;
    },
    listOutcomes(latestMs) {
      if (!isStarted) return UUID_PATTERN.test(workflowId ?? '') ? ['starts'] : ['starts', 'fails to start'];
      const outcomes: Outcome[] = cancelRequest
        ? ['is cancelled', 'completes', 'fails']
        : ['completes', 'fails', 'is cancelled', 'is terminated'];
      return deadlineMs && deadlineMs <= latestMs ? [...outcomes, 'times out'] : outcomes;
    },
    resolve(outcome) {
      if (!isStarted) return resolveStart(outcome);
      if (cancelRequest) {
        const initiatedEventId = cancelRequest.eventId;
        log.appendEvent('ExternalWorkflowExecutionCancelRequested', { initiatedEventId, namespace, workflowExecution });
      }
      if (outcome === 'completes') {
        const result = context.generateResult({ kind: 'child', name, key, input });
        log.appendEvent('ChildWorkflowExecutionCompleted', { ...getIds(), result: { payloads: [result] } });
        addResolution({ completed: { result } });
      } else if (outcome === 'fails') {
        const failure = context.generateFailure(key, !command.retryPolicy);
        const retryState = command.retryPolicy ? RetryState.NonRetryable : RetryState.PolicyNotSet;
        log.appendEvent('ChildWorkflowExecutionFailed', { ...getIds(), failure, retryState });
        addResolution({ failed: wrapFailure('Child Workflow execution failed', failure, retryState) });
      } else if (outcome === 'times out') {
        log.nowMs = Math.max(log.nowMs, deadlineMs ?? 0);
        log.appendEvent('ChildWorkflowExecutionTimedOut', { ...getIds(), retryState: RetryState.Timeout });
        const cause = createTimeoutFailure(TimeoutType.StartToClose);
        addResolution({ failed: wrapFailure('Child Workflow execution timed out', cause, RetryState.Timeout) });
      } else if (outcome === 'is terminated') {
        log.appendEvent('ChildWorkflowExecutionTerminated', getIds());
        const cause = { message: 'Terminated', terminatedFailureInfo: {} };
        addResolution({ failed: wrapFailure('Child Workflow execution terminated', cause, RetryState.NonRetryable) });
      } else {
        log.appendEvent('ChildWorkflowExecutionCanceled', getIds());
        addResolution({ cancelled: createCancellation() });
      }
      return false;
    },
    cancel() {
      if (!initiated.eventId) {
        initiated.isDropped = true;
        context.addJob({ resolveChildWorkflowExecutionStart: { seq, cancelled: createCancellation() } });
        return false;
      }
      const cancellationType = command.cancellationType ?? ABANDON;
      if (cancellationType !== ABANDON) {
        cancelRequest = log.addCommand('RequestCancelExternalWorkflowExecutionInitiated', {
          namespace,
          workflowExecution: { workflowId },
          childWorkflowOnly: true,
        });
      }
      if (cancellationType > TRY_CANCEL) return true;
      addResolution({ cancelled: createCancellation() });
      return false;
    },
  };
}
