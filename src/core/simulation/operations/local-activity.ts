import type { coresdk } from '@temporalio/proto';
import type { Failure, Payload } from '../../history/history.js';
import { toTimestamp } from '../events/event-log.js';
import { createMarkerDetail } from '../events/marker-details.js';
import { CANCELLED_FAILURE, type Operation, type OperationContext, RetryState } from './operation.js';

const WAIT_CANCELLATION_COMPLETED = 1;
const CANCELLATION: Failure = { ...CANCELLED_FAILURE, message: 'Activity cancelled' };

export function scheduleLocalActivity(
  command: coresdk.workflow_commands.IScheduleLocalActivity,
  context: OperationContext,
): Operation {
  const { log } = context;
  const { seq, activityId } = command;
  const name = command.activityType ?? '';
  const key = context.createKey('activity', name);
  let isCancelRequested = false;

  const addMarker = (result: Payload | undefined, failure?: Failure): void => {
    const data = createMarkerDetail({
      seq,
      attempt: 1,
      activity_id: activityId,
      activity_type: name,
      complete_time: toTimestamp(log.nowMs),
      backoff: null,
      original_schedule_time: toTimestamp(log.nowMs),
    });
    const details = { data, ...(result && { result: { payloads: [result] } }) };
    log.addCommand('MarkerRecorded', { markerName: 'core_local_activity', details, failure });
  };
  const addResolution = (result: coresdk.activity_result.IActivityResolution): void =>
    context.addJob({ resolveActivity: { seq, result, isLocal: true } });
  const addCancellation = (): void => {
    addMarker(undefined, CANCELLATION);
    const activityFailureInfo = { activityType: { name }, activityId, retryState: RetryState.CancelRequested };
    addResolution({
      cancelled: { failure: { message: 'Local Activity cancelled', cause: CANCELLATION, activityFailureInfo } },
    });
  };

  return {
    key,
    label: name,
    isLocal: true,
    listOutcomes: () => (isCancelRequested ? ['is cancelled', 'completes', 'fails'] : ['completes', 'fails']),
    resolve(outcome) {
      if (outcome === 'completes') {
        const result = context.generateResult({ kind: 'activity', name, key, input: command.arguments ?? [] });
        addMarker(result);
        addResolution({ completed: { result } });
      } else if (outcome === 'is cancelled') {
        addCancellation();
      } else {
        // Core does not wrap the failure of a local activity in an activity failure.
        const failure = context.generateFailure(key, false);
        addMarker(undefined, failure);
        addResolution({ failed: { failure } });
      }
      return false;
    },
    cancel() {
      isCancelRequested = true;
      if (command.cancellationType === WAIT_CANCELLATION_COMPLETED) return true;
      addCancellation();
      return false;
    },
  };
}
