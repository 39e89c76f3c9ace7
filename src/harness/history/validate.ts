import type Long from 'long';
import { EventType, getEventTypeName } from '../../core/history/event-type.js';
import type { History, HistoryEvent } from '../../core/history/history.js';
import { isRunOpen, RESET_WORKFLOW } from '../../core/history/replay-plan.js';
import { createInvalidHistoryError } from './history-errors.js';
import type { RawHistory } from './history-format.js';
import { type JsonObject, readDuration } from './json-values.js';
import { EVENT_REFERENCES } from './references.js';
import { getUnknownFields } from './unknown-fields.js';

/** Core panics on anything else after WorkflowTaskStarted, and the worker then never exits. */
const TASK_END_EVENT_TYPES = new Set<unknown>([
  EventType.WorkflowTaskCompleted,
  EventType.WorkflowTaskFailed,
  EventType.WorkflowTaskTimedOut,
  EventType.WorkflowExecutionTerminated,
  EventType.WorkflowExecutionTimedOut,
]);

/** The field that holds the attributes of each event type. */
const ATTRIBUTES_FIELD_BY_TYPE = new Map<unknown, string>(
  Object.entries(EventType)
    .filter(([, type]) => type !== EventType.Unspecified)
    .map(([name, type]) => [type, `${name.charAt(0).toLowerCase()}${name.slice(1)}EventAttributes`]),
);

const ATTRIBUTE_FIELDS = new Set(ATTRIBUTES_FIELD_BY_TYPE.values());

/** Sorts the events, and rejects any history that would make core hang, panic or give a wrong verdict. */
export function validateHistory(rawHistory: RawHistory): History {
  const { events, lossy } = rawHistory.read();
  if (events.length === 0) throw createInvalidHistoryError('The history has no events.');
  if (getEventId(events[0]) > getEventId(events.at(-1))) events.reverse();
  if (rawHistory.partial && !(getEventId(events[0]) === 1 && !isRunOpen({ events }))) {
    throw createInvalidHistoryError('This is one page of a longer history: it has a nextPageToken.');
  }
  checkIds(events);

  let resetRunId: string | null | undefined;
  let previous: HistoryEvent | undefined;
  for (const event of events) {
    checkAttributes(event);
    checkOrder(previous, event);
    checkReference(event, events);
    previous = event;
    if (event.eventType !== EventType.WorkflowTaskFailed) continue;
    const failed = event.workflowTaskFailedEventAttributes;
    if (failed?.cause === RESET_WORKFLOW) resetRunId = failed.newRunId;
  }

  const started = events[0]?.workflowExecutionStartedEventAttributes;
  if (!started?.workflowType?.name) throw createInvalidHistoryError('The first event names no workflow type.');
  if (!started.taskQueue?.name) throw createInvalidHistoryError('The first event names no task queue.');
  if (!started.workflowId && rawHistory.workflowId) started.workflowId = rawHistory.workflowId;
  // Every server writes it, and the SDK fails the first task without it. This is the server's default.
  started.workflowTaskTimeout ??= readDuration('10s');
  const firstRunId = started.continuedExecutionRunId ? '' : started.firstExecutionRunId;
  return {
    events,
    workflowType: started.workflowType.name,
    taskQueue: started.taskQueue.name,
    workflowId: started.workflowId ?? '',
    runId: resetRunId || started.originalExecutionRunId || firstRunId || '',
    lossy,
  };
}

function getEventId(event: HistoryEvent | undefined): number {
  return event?.eventId?.toNumber() ?? 0;
}

function describeEvent(event: HistoryEvent): string {
  return `${getEventId(event)} (${getEventTypeName(event.eventType) ?? 'of an unknown type'})`;
}

function checkIds(events: readonly HistoryEvent[]): void {
  const index = events.findIndex((event, position) => getEventId(event) !== position + 1);
  if (index < 0) return;
  const id = getEventId(events[index]);
  const expectedId = index + 1;
  if (id <= 0) throw createInvalidHistoryError(`Entry ${expectedId} in the list of events has no valid event id.`);
  if (id < expectedId) throw createInvalidHistoryError(`Event ${id} appears twice.`);
  if (events.some((event) => getEventId(event) === expectedId)) {
    throw createInvalidHistoryError(`The events are out of order: event ${id} comes before event ${expectedId}.`);
  }
  if (index === 0)
    throw createInvalidHistoryError(`The history begins at event ${id}: the events before it are missing.`);
  throw createInvalidHistoryError(
    id === expectedId + 1 ? `Event ${expectedId} is missing.` : `Events ${expectedId} to ${id - 1} are missing.`,
  );
}

function checkAttributes(event: HistoryEvent): void {
  const attributesField = ATTRIBUTES_FIELD_BY_TYPE.get(event.eventType);
  if (attributesField === undefined && !event.workerMayIgnore) {
    const type = event.eventType || getUnknownFields(event).find(([key]) => key === 'eventType')?.[1];
    if (!type) throw createInvalidHistoryError(`Event ${getEventId(event)} has no type.`);
    throw createInvalidHistoryError(
      `Event ${getEventId(event)} has the unknown type ${String(type).slice(0, 80)}, and workers may not ignore it.`,
      'If a newer server wrote it, upgrade replay-check.',
    );
  }
  if (attributesField !== undefined && !(event as JsonObject)[attributesField])
    throw createInvalidHistoryError(`Event ${describeEvent(event)} has no ${attributesField}.`);
  for (const key of Object.keys(event)) {
    if (key !== attributesField && ATTRIBUTE_FIELDS.has(key)) {
      throw createInvalidHistoryError(`Event ${describeEvent(event)} has ${key}, which belong to another type.`);
    }
  }
  if (event.eventType === EventType.WorkflowTaskStarted && !event.eventTime) {
    throw createInvalidHistoryError(`Event ${describeEvent(event)} has no time, which the workflow's clock needs.`);
  }
}

function checkOrder(previous: HistoryEvent | undefined, event: HistoryEvent): void {
  const isStartEvent = event.eventType === EventType.WorkflowExecutionStarted;
  if (!previous) {
    if (!isStartEvent)
      throw createInvalidHistoryError(
        `The history begins with event ${describeEvent(event)}, not with WorkflowExecutionStarted.`,
      );
    return;
  }
  if (isStartEvent) throw createInvalidHistoryError(`Event ${describeEvent(event)} starts the workflow a second time.`);
  if (!isRunOpen({ events: [previous] })) {
    throw createInvalidHistoryError(
      `Event ${describeEvent(event)} comes after event ${describeEvent(previous)}, which closed the run.`,
    );
  }
  const inTask = previous.eventType === EventType.WorkflowTaskStarted;
  if (inTask && !TASK_END_EVENT_TYPES.has(event.eventType)) {
    throw createInvalidHistoryError(
      `The event that ends a workflow task is missing: ${describeEvent(event)} follows ${describeEvent(previous)}.`,
    );
  }
  if (!inTask && event.eventType === EventType.WorkflowTaskCompleted) {
    throw createInvalidHistoryError(`Event ${describeEvent(event)} completes a workflow task that has not started.`);
  }
}

function checkReference(event: HistoryEvent, events: readonly HistoryEvent[]): void {
  const reference = EVENT_REFERENCES.get(event.eventType);
  if (!reference) return;
  const attributes = (event as JsonObject)[ATTRIBUTES_FIELD_BY_TYPE.get(event.eventType) ?? ''] as Record<
    string,
    Long | undefined
  >;
  const id = attributes[reference.field]?.toNumber() ?? 0;
  if (id >= getEventId(event) || events[id - 1]?.eventType !== EventType[reference.target]) {
    throw createInvalidHistoryError(
      `Event ${describeEvent(event)} has ${reference.field} ${id}, which is no earlier ${reference.target}.`,
    );
  }
}
