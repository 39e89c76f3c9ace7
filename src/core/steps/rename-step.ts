import type { History, HistoryEvent } from '../history/history.js';
import { decodePayloadValue } from '../history/payload.js';
import type { RecordedSteps } from './recorded-steps.js';
import type { Step } from './step.js';

/** With this flag, core compares the types and ids of activities and child workflows. */
const ID_AND_TYPE_CHECKS = 1;

export function canRename({ kind }: Step): boolean {
  return kind === 'activity' || kind === 'child' || kind === 'local-activity';
}

/** A copy of `history` in which the recorded activity, local activity or child workflow `step` has the type `name`. */
export function renameStep(history: History, step: Step, name: string): History {
  return {
    ...history,
    events: history.events.map((event, index) => (index + 1 === step.eventId ? renameEvent(event, name) : event)),
  };
}

function renameEvent(event: HistoryEvent, name: string): HistoryEvent {
  const {
    activityTaskScheduledEventAttributes: activity,
    startChildWorkflowExecutionInitiatedEventAttributes: child,
    markerRecordedEventAttributes: marker,
  } = event;
  if (activity) return { ...event, activityTaskScheduledEventAttributes: { ...activity, activityType: { name } } };
  if (child)
    return { ...event, startChildWorkflowExecutionInitiatedEventAttributes: { ...child, workflowType: { name } } };
  const payload = marker?.details?.data?.payloads?.[0];
  const data = new TextEncoder().encode(
    JSON.stringify({ ...(decodePayloadValue(payload) as object), activity_type: name }),
  );
  return {
    ...event,
    markerRecordedEventAttributes: {
      ...marker,
      details: { ...marker?.details, data: { payloads: [{ ...payload, data }] } },
    },
  };
}

/** Whether core, in every supported SDK version, rejects a different name for `step`. */
export function isNameCheckedByCore({ coreFlags }: RecordedSteps, step: Step | undefined): boolean {
  return step?.kind !== 'local-activity' && (coreFlags.get(ID_AND_TYPE_CHECKS) ?? Infinity) <= (step?.task ?? 0);
}
