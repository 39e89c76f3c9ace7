import type { Payload } from '../history/history.js';
import type { Command } from '../steps/replay-trace.js';
import { scheduleActivity } from './operations/activity.js';
import { startChildWorkflow } from './operations/child-workflow.js';
import { cancelExternalWorkflow, signalExternalWorkflow } from './operations/external-workflow.js';
import { scheduleLocalActivity } from './operations/local-activity.js';
import { scheduleNexusOperation } from './operations/nexus-operation.js';
import type { Job, Operation, OperationContext, Outcome } from './operations/operation.js';
import { startTimer } from './operations/timer.js';

/** The operation that `command` starts. Commands and jobs refer to it by `handle`: its kind and sequence number. */
export function startOperation(
  command: Command,
  context: OperationContext,
): { handle: string; operation: Operation } | undefined {
  const start = <Fields extends { seq?: number | null }>(
    kind: string,
    fields: Fields | null | undefined,
    create: (fields: Fields, context: OperationContext) => Operation,
  ): ReturnType<typeof startOperation> =>
    fields ? { handle: `${kind} ${fields.seq}`, operation: create(fields, context) } : undefined;
  return (
    start('activity', command.scheduleActivity, scheduleActivity) ??
    start('timer', command.startTimer, startTimer) ??
    start('activity', command.scheduleLocalActivity, scheduleLocalActivity) ??
    start('child', command.startChildWorkflowExecution, startChildWorkflow) ??
    start('signal', command.signalExternalWorkflowExecution, signalExternalWorkflow) ??
    start('cancel', command.requestCancelExternalWorkflowExecution, cancelExternalWorkflow) ??
    start('nexus', command.scheduleNexusOperation, scheduleNexusOperation)
  );
}

export interface Resolution {
  readonly handle: string;
  readonly outcome: Outcome;
  readonly result?: Payload | undefined;
}

/** What a job of a recorded history does to an operation. */
export function findResolution(job: Job): Resolution | undefined {
  const { fireTimer, resolveActivity, resolveChildWorkflowExecution, resolveNexusOperation } = job;
  if (fireTimer) return { handle: `timer ${fireTimer.seq}`, outcome: 'fires' };
  const call = resolveActivity ?? resolveChildWorkflowExecution;
  if (call) {
    const handle = `${resolveActivity ? 'activity' : 'child'} ${call.seq}`;
    const { completed, failed, cancelled } = call.result ?? {};
    if (completed) return { handle, outcome: 'completes', result: completed.result ?? undefined };
    if (cancelled) return { handle, outcome: 'is cancelled' };
    return { handle, outcome: failed?.failure?.cause?.timeoutFailureInfo ? 'times out' : 'fails' };
  }
  if (resolveNexusOperation) {
    const result = resolveNexusOperation.result?.completed ?? undefined;
    return { handle: `nexus ${resolveNexusOperation.seq}`, outcome: result ? 'completes' : 'fails', result };
  }
  const { resolveChildWorkflowExecutionStart: childStart, resolveNexusOperationStart: nexusStart } = job;
  if (childStart)
    return { handle: `child ${childStart.seq}`, outcome: childStart.succeeded ? 'starts' : 'fails to start' };
  if (nexusStart && !nexusStart.startedSync)
    return { handle: `nexus ${nexusStart.seq}`, outcome: nexusStart.failed ? 'fails' : 'starts' };
  const request = job.resolveSignalExternalWorkflow ?? job.resolveRequestCancelExternalWorkflow;
  if (!request) return undefined;
  const handle = `${job.resolveSignalExternalWorkflow ? 'signal' : 'cancel'} ${request.seq}`;
  return { handle, outcome: request.failure ? 'fails' : 'completes' };
}
