import { getEventTypeName } from '../../../dist/core/history/event-type.js';
import { decodePayloadValue } from '../../../dist/core/history/payload.js';
import { extractRecordedSteps } from '../../../dist/core/steps/recorded-steps.js';

/** They give the workflow no job, and their position depends on the server's timing. */
const IGNORED_TYPES = new Set(['WorkflowTaskScheduled', 'WorkflowTaskStarted', 'ActivityTaskStarted']);

export const getType = (event) => getEventTypeName(event.eventType);
export const getAttributes = (event) => event[`${getType(event).replace(/^./, (c) => c.toLowerCase())}EventAttributes`];

/** The id of the command event that `event` answers, or 0. */
export function getCommandEventId(event) {
  const { scheduledEventId, initiatedEventId, startedEventId } = getAttributes(event);
  return getType(event).startsWith('WorkflowTask')
    ? 0
    : Number(scheduledEventId ?? initiatedEventId ?? startedEventId ?? 0);
}

/** The server's acknowledgement of a request to cancel a child. Core does not pass it on. */
export function isChildCancelAcknowledgement(event, events) {
  const command = events[getCommandEventId(event) - 1];
  return Boolean(command?.requestCancelExternalWorkflowExecutionInitiatedEventAttributes?.childWorkflowOnly);
}

export const isTimed = (event) => /^TimerFired$|TimedOut$/.test(getType(event));

/** One entry for each event, with the step that it records. Ids and times that differ between two runs are omitted. */
export function normalizeHistory(events, workflowId) {
  const stepsByEventId = new Map(extractRecordedSteps({ events }).steps.map((step) => [step.eventId, step]));
  const comparedEvents = events.filter(
    (event) => !IGNORED_TYPES.has(getType(event)) && !isChildCancelAcknowledgement(event, events),
  );
  const shortenedEventIds = new Set(events.filter(isTimed).map(getCommandEventId));
  const entries = comparedEvents.map((event) => {
    const { sdkMetadata, searchAttributes, retryState } = getAttributes(event);
    const { kind, name, id, options, payloads = {}, failure } = stepsByEventId.get(Number(event.eventId)) ?? {};
    return {
      type: getType(event),
      answers: comparedEvents.findIndex(({ eventId }) => Number(eventId) === getCommandEventId(event)),
      kind,
      name: kind === 'cancel' ? undefined : name,
      id,
      failure,
      options: shortenedEventIds.has(Number(event.eventId)) ? undefined : options,
      payloads: Object.entries(payloads).map(([path, list]) => [path, list.map(decodePayloadValue)]),
      retryState: getType(event).startsWith('WorkflowExecution') ? undefined : retryState,
      patchIds: kind ? undefined : decodePayloadValue(searchAttributes?.indexedFields?.TemporalChangeVersion),
      langFlags: sdkMetadata?.langUsedFlags.toSorted() ?? [],
    };
  });
  // The live run appends a suffix to each task queue.
  const text = JSON.stringify(entries)
    .replace(/\|[^"]*/g, '')
    .replaceAll(workflowId, 'WORKFLOW_ID');
  return JSON.parse(text);
}
