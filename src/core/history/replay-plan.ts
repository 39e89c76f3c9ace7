import { EventType } from './event-type.js';
import type { History, HistoryEvent } from './history.js';

import { toMilliseconds } from './proto-values.js';

/** How to replay a history so that it shows what a worker would do with the run now. */
export interface ReplayPlan {
  /** The history's events. If a workflow task is pending, they end with its started event. */
  readonly events: readonly HistoryEvent[];
  readonly open: boolean;
  /** No workflow task has run, so there is nothing to compare with. */
  readonly untouched: boolean;
  /** The failure of the task that an open run is stuck on. `refused`: the server rejected the task's commands. */
  readonly stuck?: { readonly eventId: number; readonly refused: boolean };
  /** The last task may have been completed only to give a local activity more time. */
  readonly localActivityMayRun: boolean;
}

// Values of WorkflowTaskFailedCause.
export const RESET_WORKFLOW = 20;
/** An unhandled command or update, a lost sticky queue, a forced close, a failover, a reset, a pause. */
const TRANSIENT_FAILURE_CAUSES = new Set([1, 31, 13, 17, 18, RESET_WORKFLOW, 39]);
/** Unspecified, an unhandled failure, nondeterminism. */
const WORKER_FAILURE_CAUSES = new Set([0, 14, 24]);

const ENDED_BY_WORKFLOW = new Set<unknown>([
  EventType.WorkflowExecutionCompleted,
  EventType.WorkflowExecutionFailed,
  EventType.WorkflowExecutionCanceled,
  EventType.WorkflowExecutionContinuedAsNew,
]);
const ENDED_BY_SERVER = new Set<unknown>([EventType.WorkflowExecutionTerminated, EventType.WorkflowExecutionTimedOut]);

/** Returns whether the history has no closing event. */
export function isRunOpen({ events }: Pick<History, 'events'>): boolean {
  const last = events.at(-1)?.eventType;
  return !ENDED_BY_WORKFLOW.has(last) && !ENDED_BY_SERVER.has(last);
}

/** Returns the ids that the run had before its resets. */
export function getPreResetRunIds({ events }: Pick<History, 'events'>): string[] {
  return events.flatMap(
    ({ workflowTaskFailedEventAttributes: attributes }) =>
      (attributes?.cause === RESET_WORKFLOW && attributes.baseRunId) || [],
  );
}

export function planReplay(history: History): ReplayPlan {
  const { events } = history;
  const completedIndex = events.findLastIndex(({ eventType }) => eventType === EventType.WorkflowTaskCompleted);
  const scheduledIndex = events.findIndex(
    ({ eventType }, index) => index > completedIndex && eventType === EventType.WorkflowTaskScheduled,
  );
  const open = isRunOpen(history);
  const plan = {
    events,
    open,
    untouched: completedIndex < 0,
    localActivityMayRun: !open || scheduledIndex >= 0 || isPossibleHeartbeatTask(events, completedIndex),
  };
  if (scheduledIndex < 0 && completedIndex >= 0) return plan;
  // No worker will run a task that was pending when the server closed the run.
  if (!open) return { ...plan, events: completedIndex < 0 ? [] : events.slice(0, scheduledIndex) };

  // A worker receives the pending task with every event that has arrived since its first attempt failed.
  const pendingPlan = { ...plan, events: appendStartedTask(events) };
  const resetIndex = events.findLastIndex((event) => getTaskFailureCause(event) === RESET_WORKFLOW);
  const failedIndex = events.findIndex((event, index) => {
    const cause = getTaskFailureCause(event);
    return index > Math.max(completedIndex, resetIndex) && cause !== undefined && !TRANSIENT_FAILURE_CAUSES.has(cause);
  });
  if (failedIndex < 0) return pendingPlan;
  const refused = !WORKER_FAILURE_CAUSES.has(getTaskFailureCause(events[failedIndex]) ?? 0);
  return { ...pendingPlan, untouched: false, stuck: { eventId: failedIndex + 1, refused } };
}

function getTaskFailureCause(event: HistoryEvent | undefined): number | undefined {
  const attributes = event?.workflowTaskFailedEventAttributes;
  return attributes ? (attributes.cause ?? 0) : undefined;
}

/** Core completes a task early, at 80% of its timeout, while a local activity runs. */
function isPossibleHeartbeatTask(events: readonly HistoryEvent[], completedIndex: number): boolean {
  const timeout = toMilliseconds(events[0]?.workflowExecutionStartedEventAttributes?.workflowTaskTimeout);
  return (
    toMilliseconds(events[completedIndex]?.eventTime) - toMilliseconds(events[completedIndex - 1]?.eventTime) >
    timeout / 2
  );
}

/** Appends the events that the server would when a worker polls. A completed event would make `patched()` false. */
function appendStartedTask(events: readonly HistoryEvent[]): readonly HistoryEvent[] {
  const last = events.at(-1);
  if (last?.eventType === EventType.WorkflowTaskStarted) return events;
  const extended = [...events];
  const appendEvent = (event: object): number =>
    extended.push({ ...event, eventId: extended.length + 1, eventTime: last?.eventTime } as unknown as HistoryEvent);

  const latestIndex = events.findLastIndex(
    ({ eventType }) =>
      Number(eventType) >= EventType.WorkflowTaskScheduled && Number(eventType) <= EventType.WorkflowTaskFailed,
  );
  const isScheduled = events[latestIndex]?.eventType === EventType.WorkflowTaskScheduled;
  const scheduledEventId = isScheduled
    ? latestIndex + 1
    : appendEvent({ eventType: EventType.WorkflowTaskScheduled, workflowTaskScheduledEventAttributes: { attempt: 1 } });
  appendEvent({ eventType: EventType.WorkflowTaskStarted, workflowTaskStartedEventAttributes: { scheduledEventId } });
  return extended;
}
