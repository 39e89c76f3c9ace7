import type { coresdk } from '@temporalio/proto';
import type { Failure } from '../../history/history.js';
import type { Operation, OperationContext } from './operation.js';

const WORKFLOW_NOT_FOUND = 1;

function createNotFoundFailure(action: string): Failure {
  return {
    // Core words its two messages differently.
    message: `Unable to ${action} external workflow because ${action === 'signal' ? 'it was ' : ''}not found`,
    applicationFailureInfo: { type: 'ExternalWorkflowExecutionNotFound' },
  };
}

export function signalExternalWorkflow(
  command: coresdk.workflow_commands.ISignalExternalWorkflowExecution,
  context: OperationContext,
): Operation {
  const { log, namespace } = context;
  const { seq, signalName, childWorkflowId } = command;
  const { workflowId = childWorkflowId, runId } = command.workflowExecution ?? {};
  const target = { namespace, workflowExecution: { workflowId, runId } };
  const initiated = log.addCommand('SignalExternalWorkflowExecutionInitiated', {
    ...target,
    signalName,
    input: { payloads: command.args },
    header: { fields: command.headers },
    childWorkflowOnly: Boolean(childWorkflowId),
  });
  return {
    key: context.createKey('send-signal', signalName ?? ''),
    label: `sending signal ${signalName}`,
    listOutcomes: () => ['completes', 'fails'],
    resolve(outcome) {
      const failure = outcome === 'fails' ? createNotFoundFailure('signal') : undefined;
      const cause = failure && WORKFLOW_NOT_FOUND;
      const type = failure ? 'SignalExternalWorkflowExecutionFailed' : 'ExternalWorkflowExecutionSignaled';
      log.appendEvent(type, { ...target, initiatedEventId: initiated.eventId, cause });
      context.addJob({ resolveSignalExternalWorkflow: { seq, failure, cause } });
      return false;
    },
    cancel() {
      if (initiated.eventId) return true;
      initiated.isDropped = true;
      const failure = { message: 'Signal was cancelled before being sent', canceledFailureInfo: {} };
      context.addJob({ resolveSignalExternalWorkflow: { seq, failure } });
      return false;
    },
  };
}

export function cancelExternalWorkflow(
  command: coresdk.workflow_commands.IRequestCancelExternalWorkflowExecution,
  context: OperationContext,
): Operation {
  const { log, namespace } = context;
  const { workflowId, runId } = command.workflowExecution ?? {};
  const target = { namespace, workflowExecution: { workflowId, runId } };
  const initiated = log.addCommand('RequestCancelExternalWorkflowExecutionInitiated', target);
  return {
    key: context.createKey('cancel-workflow', ''),
    label: 'cancelling another workflow',
    listOutcomes: () => ['completes', 'fails'],
    resolve(outcome) {
      const failure = outcome === 'fails' ? createNotFoundFailure('cancel') : undefined;
      const cause = failure && WORKFLOW_NOT_FOUND;
      const type = failure
        ? 'RequestCancelExternalWorkflowExecutionFailed'
        : 'ExternalWorkflowExecutionCancelRequested';
      log.appendEvent(type, { ...target, initiatedEventId: initiated.eventId, cause });
      context.addJob({ resolveRequestCancelExternalWorkflow: { seq: command.seq, failure, cause } });
      return false;
    },
    cancel: () => true,
  };
}
