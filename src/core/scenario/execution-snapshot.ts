import { EventType } from '../history/event-type.js';
import type { History, HistoryEvent } from '../history/history.js';
import { toMilliseconds, toNumber } from '../history/proto-values.js';
import { isRunOpen } from '../history/replay-plan.js';
import { extractRecordedSteps, type RecordedSteps } from '../steps/recorded-steps.js';
import { formatStepLabel, type Step } from '../steps/step.js';

/** One of the workflow runs of a scenario. */
export interface LiveRun {
  /** Stable across executions of the scenario: '' for its first run, `run-2`, `child-1`, `child-1.run-2`. */
  readonly label: string;
  readonly history: History;
}

/** An activity or a timer that has not ended. */
export interface PendingStep {
  readonly run: LiveRun;
  readonly step: Step;
  /** The workflow has requested its cancellation. */
  readonly cancelled: boolean;
  readonly startedAt: number;
}

/** The state of a scenario's runs at one moment, derived from their histories. */
export interface ExecutionSnapshot {
  /** The work that the server or a worker must finish before the runs are at a waiting point. */
  readonly busy: string | undefined;
  readonly activities: readonly PendingStep[];
  /** Includes fired timers that no workflow task has processed. */
  readonly timers: readonly PendingStep[];
  /** By run id, the timers that have fired and whose task is still to run. */
  readonly fired: ReadonlyMap<string, readonly string[]>;
  /** By run id, the number of events that each open run had when it began to wait. */
  readonly eventCounts: ReadonlyMap<string, number>;
  readonly tasksCompleted: number;
  readonly timersFired: number;
  /** The name of each activity that has ended. */
  readonly activitiesEnded: readonly string[];
}

// Values of ParentClosePolicy.
const ABANDON = 2;
const REQUEST_CANCEL = 3;

/** `stuckRunIds` are the runs whose workflow task has failed, which are not waited for. */
export function createExecutionSnapshot(runs: readonly LiveRun[], stuckRunIds: ReadonlySet<string>): ExecutionSnapshot {
  let busy: string | undefined;
  let [tasksCompleted, timersFired] = [0, 0];
  const activities: PendingStep[] = [];
  const timers: PendingStep[] = [];
  const activitiesEnded: string[] = [];
  const fired = new Map<string, string[]>();
  const lengths = new Map<string, number>();

  for (const run of runs) {
    const { runId, workflowType, events: allEvents } = run.history;
    const open = isRunOpen(run.history);
    const completed = allEvents.findLastIndex(({ eventType }) => eventType === EventType.WorkflowTaskCompleted);
    const unprocessedEvents = open ? allEvents.slice(completed + 1) : [];
    const firstFired = unprocessedEvents.findIndex(({ timerFiredEventAttributes }) => timerFiredEventAttributes);
    const events = firstFired < 0 ? allEvents : allEvents.slice(0, completed + 1 + firstFired);
    const recording = extractRecordedSteps({ events });

    tasksCompleted += events.filter(({ eventType }) => eventType === EventType.WorkflowTaskCompleted).length;
    timersFired += events.filter(({ eventType }) => eventType === EventType.TimerFired).length;
    const cancelled = new Set(recording.steps.filter(({ kind }) => kind === 'cancel').map(({ id }) => id));
    for (const step of recording.steps) {
      const ended = recording.outcomes.has(step.eventId ?? 0);
      if (step.kind === 'local-activity' || (step.kind === 'activity' && ended)) activitiesEnded.push(step.name);
      if (ended || !open) continue;
      const startedAt = toMilliseconds(events[(step.eventId ?? 0) - 1]?.eventTime);
      const pending = { run, step, startedAt, cancelled: cancelled.has(`${step.kind} ${step.id}`) };
      if (step.kind === 'activity') activities.push(pending);
      if (step.kind === 'timer' && !pending.cancelled) timers.push(pending);
    }

    if (open) lengths.set(runId, events.length);
    if (stuckRunIds.has(runId)) continue;
    if (firstFired >= 0) {
      fired.set(
        runId,
        unprocessedEvents.flatMap(({ timerFiredEventAttributes }) => timerFiredEventAttributes?.timerId ?? []),
      );
    } else if (
      open &&
      (completed < 0 || unprocessedEvents.some(({ eventType }) => eventType === EventType.WorkflowTaskScheduled))
    ) {
      busy ??= `a workflow task of ${workflowType}`;
    } else {
      busy ??= findUndeliveredMessage(events, recording, open, runs);
    }
  }
  return { busy, activities, timers, fired, eventCounts: lengths, tasksCompleted, timersFired, activitiesEnded };
}

/** The time at which the next timer fires or the next run times out. */
export function getNextTimeoutTime(runs: readonly LiveRun[], { timers }: ExecutionSnapshot): number {
  const limits = runs.flatMap(({ history }) => {
    const [start] = history.events;
    const limit = toMilliseconds(start?.workflowExecutionStartedEventAttributes?.workflowRunTimeout);
    return isRunOpen(history) && limit ? toMilliseconds(start?.eventTime) + limit : [];
  });
  return Math.min(...limits, ...timers.map(({ startedAt, step }) => startedAt + Number(step.options.duration)));
}

/** A message between two runs that the server has yet to deliver. */
function findUndeliveredMessage(
  events: readonly HistoryEvent[],
  { steps, outcomes }: RecordedSteps,
  open: boolean,
  runs: readonly LiveRun[],
): string | undefined {
  const findLatestHistory = (workflowId: unknown): History | undefined =>
    runs.findLast(({ history }) => history.workflowId === workflowId)?.history;
  const responses = new Map<number, HistoryEvent>();
  for (const event of events) {
    const response =
      event.childWorkflowExecutionStartedEventAttributes ??
      event.externalWorkflowExecutionSignaledEventAttributes ??
      event.signalExternalWorkflowExecutionFailedEventAttributes ??
      event.externalWorkflowExecutionCancelRequestedEventAttributes ??
      event.requestCancelExternalWorkflowExecutionFailedEventAttributes;
    responses.set(
      toNumber(response?.initiatedEventId ?? event.nexusOperationStartedEventAttributes?.scheduledEventId),
      event,
    );
  }

  const step = steps.find(({ kind, id, eventId = 0 }) => {
    if (outcomes.has(eventId) || !['child', 'signal', 'cancel-workflow', 'nexus'].includes(kind)) return false;
    const response = responses.get(eventId);
    if (!response) return open;
    const targetHistory = findLatestHistory(
      kind === 'child' ? id : kind === 'nexus' && response.links?.[0]?.workflowEvent?.workflowId,
    );
    if (!targetHistory) return false;
    if (open) return !isRunOpen(targetHistory);
    const policy = events[eventId - 1]?.startChildWorkflowExecutionInitiatedEventAttributes?.parentClosePolicy;
    if (kind !== 'child' || policy === ABANDON || !isRunOpen(targetHistory)) return false;
    const isCancelRequested = targetHistory.events.some(
      ({ eventType }) => eventType === EventType.WorkflowExecutionCancelRequested,
    );
    return policy !== REQUEST_CANCEL || !isCancelRequested;
  });
  return step && formatStepLabel(step);
}
