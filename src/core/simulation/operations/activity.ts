import type { coresdk } from '@temporalio/proto';
import type { Failure } from '../../history/history.js';
import { toMilliseconds } from '../../history/proto-values.js';
import {
  CANCELLED_FAILURE,
  createTimeoutFailure,
  type Operation,
  type OperationContext,
  type Outcome,
  RetryState,
  TimeoutType,
} from './operation.js';

type ScheduleActivity = coresdk.workflow_commands.IScheduleActivity;

// Values of coresdk.workflow_commands.ActivityCancellationType.
const WAIT_CANCELLATION_COMPLETED = 1;
const ABANDON = 2;

/** The server's message for each type of timeout. */
const TIMEOUT_MESSAGES = {
  [TimeoutType.StartToClose]: 'activity StartToClose timeout',
  [TimeoutType.ScheduleToStart]: 'activity ScheduleToStart timeout',
  [TimeoutType.ScheduleToClose]:
    'Not enough time to schedule next retry before activity ScheduleToClose timeout, giving up retrying',
};

export function scheduleActivity(command: ScheduleActivity, context: OperationContext): Operation {
  const { log } = context;
  const { seq, activityId, retryPolicy, cancellationType } = command;
  const name = command.activityType ?? '';
  const input = command.arguments ?? [];
  const key = context.createKey('activity', name);
  const scheduled = log.addCommand('ActivityTaskScheduled', {
    ...command,
    activityType: { name },
    taskQueue: { name: command.taskQueue, kind: 1 },
    input: { payloads: input },
    header: { fields: command.headers },
  });
  const maxAttempts = retryPolicy?.maximumAttempts ?? 0;
  const scheduledMs = log.nowMs;
  const timeout = findFinalTimeout(command);
  const scheduleToCloseMs = toMilliseconds(command.scheduleToCloseTimeout);
  let cancelRequest: { eventId?: number } | undefined;

  const addResolution = (status: 'failed' | 'cancelled', message: string, cause: Failure, retryState: number): void => {
    const activityFailureInfo = { activityType: { name }, activityId, retryState };
    context.addJob({
      resolveActivity: { seq, result: { [status]: { failure: { message, cause, activityFailureInfo } } } },
    });
  };
  const addCancellation = (): void =>
    addResolution('cancelled', 'Activity cancelled', CANCELLED_FAILURE, RetryState.CancelRequested);
  const appendStarted = (attempt: number): object => ({
    scheduledEventId: scheduled.eventId,
    startedEventId: log.appendEvent('ActivityTaskStarted', { scheduledEventId: scheduled.eventId, attempt }),
  });

  return {
    key,
    label: name,
    deadlineMs: scheduleToCloseMs > 0 ? scheduledMs + scheduleToCloseMs : undefined,
    listOutcomes(latestMs) {
      const outcomes: Outcome[] = cancelRequest ? ['is cancelled', 'completes', 'fails'] : ['completes', 'fails'];
      // The server cancels an activity that has not started at once.
      if (cancelRequest && timeout?.type === TimeoutType.ScheduleToStart) return outcomes;
      return timeout && scheduledMs + timeout.afterMs <= latestMs ? [...outcomes, 'times out'] : outcomes;
    },
    resolve(outcome) {
      if (outcome === 'completes') {
        const result = context.generateResult({ kind: 'activity', name, key, input });
        log.appendEvent('ActivityTaskCompleted', { ...appendStarted(1), result: { payloads: [result] } });
        context.addJob({ resolveActivity: { seq, result: { completed: { result } } } });
      } else if (outcome === 'fails') {
        const failure = context.generateFailure(key, maxAttempts > 0 || cancelRequest !== undefined);
        // The server retries nothing after a request to cancel.
        const isFinal = cancelRequest || failure.applicationFailureInfo?.nonRetryable;
        const finalState = cancelRequest ? RetryState.CancelRequested : RetryState.NonRetryable;
        const retryState = isFinal ? finalState : RetryState.MaximumAttempts;
        log.appendEvent('ActivityTaskFailed', { ...appendStarted(isFinal ? 1 : maxAttempts), failure, retryState });
        addResolution('failed', 'Activity task failed', failure, retryState);
      } else if (outcome === 'times out' && timeout) {
        const { type, afterMs } = timeout;
        const retryState = cancelRequest ? RetryState.CancelRequested : timeout.retryState;
        log.nowMs = Math.max(log.nowMs, scheduledMs + afterMs);
        const failure = { ...createTimeoutFailure(type), message: TIMEOUT_MESSAGES[type] };
        const ids =
          type === TimeoutType.ScheduleToStart
            ? { scheduledEventId: scheduled.eventId }
            : appendStarted((!cancelRequest && maxAttempts) || 1);
        log.appendEvent('ActivityTaskTimedOut', { ...ids, failure, retryState });
        addResolution('failed', 'Activity task timed out', failure, retryState);
      } else {
        const latestCancelRequestedEventId = cancelRequest?.eventId;
        log.appendEvent('ActivityTaskCanceled', { ...appendStarted(1), latestCancelRequestedEventId });
        addCancellation();
      }
      return false;
    },
    cancel() {
      if (cancelRequest) return true;
      if (!scheduled.eventId) scheduled.isDropped = true;
      else if (cancellationType !== ABANDON)
        cancelRequest = log.addCommand('ActivityTaskCancelRequested', { scheduledEventId: scheduled.eventId });
      if (cancelRequest && cancellationType === WAIT_CANCELLATION_COMPLETED) return true;
      addCancellation();
      return false;
    },
  };
}

/** The timeout that can end the activity. With unlimited attempts, a start-to-close timeout only causes a retry. */
function findFinalTimeout(
  command: ScheduleActivity,
): { type: number; afterMs: number; retryState: number } | undefined {
  const maxAttempts = command.retryPolicy?.maximumAttempts ?? 0;
  const scheduleToCloseMs = toMilliseconds(command.scheduleToCloseTimeout);
  const timeouts = [
    [TimeoutType.StartToClose, toMilliseconds(command.startToCloseTimeout) * maxAttempts, RetryState.MaximumAttempts],
    [TimeoutType.ScheduleToClose, scheduleToCloseMs, RetryState.Timeout],
    [TimeoutType.ScheduleToStart, toMilliseconds(command.scheduleToStartTimeout), RetryState.Timeout],
  ] as const;
  const [type, afterMs, retryState] =
    timeouts.find(([, afterMs]) => afterMs > 0 && afterMs <= (scheduleToCloseMs || Infinity)) ?? [];
  return type && afterMs && retryState ? { type, afterMs, retryState } : undefined;
}
