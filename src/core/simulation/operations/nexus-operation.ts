import type { coresdk } from '@temporalio/proto';
import type { Failure } from '../../history/history.js';
import { toMilliseconds } from '../../history/proto-values.js';
import {
  CANCELLED_FAILURE,
  createTimeoutFailure,
  type Operation,
  type OperationContext,
  type Outcome,
  TimeoutType,
} from './operation.js';

// Values of coresdk.nexus.NexusOperationCancellationType.
const ABANDON = 1;
const TRY_CANCEL = 2;
const WAIT_CANCELLATION_REQUESTED = 3;
const OPERATION_TOKEN = 'operation-token';

export function scheduleNexusOperation(
  command: coresdk.workflow_commands.IScheduleNexusOperation,
  context: OperationContext,
): Operation {
  const { log } = context;
  const { seq, endpoint, service, operation, cancellationType } = command;
  const name = `${service}.${operation}`;
  const key = context.createKey('nexus', name);
  const scheduled = log.addCommand('NexusOperationScheduled', { ...command, requestId: `request-${seq}` });
  const timeoutMs = toMilliseconds(command.scheduleToCloseTimeout);
  const deadlineMs = timeoutMs > 0 ? log.nowMs + timeoutMs : undefined;
  let isStarted = false;
  let cancelRequest: { eventId?: number } | undefined;

  const wrapFailure = (cause: Failure): Failure => ({
    message: 'nexus operation completed unsuccessfully',
    cause,
    nexusOperationExecutionFailureInfo: { endpoint, service, operation },
  });
  const addFailure = (status: 'failed' | 'cancelled' | 'timedOut', failure: Failure): void =>
    context.addJob(
      isStarted
        ? { resolveNexusOperation: { seq, result: { [status]: failure } } }
        : { resolveNexusOperationStart: { seq, failed: failure } },
    );

  return {
    key,
    label: name,
    deadlineMs,
    markStarted() {
      isStarted = true;
    },
    listOutcomes(latestMs) {
      const outcomes: Outcome[] = ['completes', 'fails'];
      if (!isStarted) outcomes.push('starts');
      else if (cancelRequest) outcomes.unshift('is cancelled');
      return deadlineMs && deadlineMs <= latestMs ? [...outcomes, 'times out'] : outcomes;
    },
    resolve(outcome) {
      const scheduledEventId = scheduled.eventId;
      if (outcome === 'starts') {
        isStarted = true;
        log.appendEvent('NexusOperationStarted', { scheduledEventId, operationToken: OPERATION_TOKEN });
        context.addJob({ resolveNexusOperationStart: { seq, operationToken: OPERATION_TOKEN } });
        return true;
      }
      if (outcome === 'completes') {
        const result = context.generateResult({
          kind: 'nexus',
          name,
          key,
          input: command.input ? [command.input] : [],
        });
        log.appendEvent('NexusOperationCompleted', { scheduledEventId, result });
        if (!isStarted) context.addJob({ resolveNexusOperationStart: { seq, startedSync: true } });
        context.addJob({ resolveNexusOperation: { seq, result: { completed: result } } });
      } else if (outcome === 'fails') {
        const failure = wrapFailure(context.generateFailure(key, false));
        log.appendEvent('NexusOperationFailed', { scheduledEventId, failure });
        addFailure('failed', failure);
      } else if (outcome === 'times out') {
        log.nowMs = Math.max(log.nowMs, deadlineMs ?? 0);
        const failure = wrapFailure(createTimeoutFailure(TimeoutType.ScheduleToClose));
        log.appendEvent('NexusOperationTimedOut', { scheduledEventId, failure });
        addFailure('timedOut', failure);
      } else {
        const failure = wrapFailure(CANCELLED_FAILURE);
        const requestedEventId = cancelRequest?.eventId;
        log.appendEvent('NexusOperationCancelRequestCompleted', { scheduledEventId, requestedEventId });
        if (cancellationType !== WAIT_CANCELLATION_REQUESTED)
          log.appendEvent('NexusOperationCanceled', { scheduledEventId, failure });
        addFailure('cancelled', failure);
      }
      return false;
    },
    cancel() {
      if (cancelRequest) return true;
      if (!scheduled.eventId) scheduled.isDropped = true;
      else if (cancellationType !== ABANDON)
        cancelRequest = log.addCommand('NexusOperationCancelRequested', { scheduledEventId: scheduled.eventId });
      if (cancelRequest && cancellationType !== TRY_CANCEL) return true;
      addFailure('cancelled', wrapFailure(CANCELLED_FAILURE));
      return false;
    },
  };
}
