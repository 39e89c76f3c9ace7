import type { AgentTranscript } from '../agents/agent-transcript.js';
import type { Finding } from '../finding.js';
import { EventType, getEventTypeName } from '../history/event-type.js';
import { formatEventTime, type History, type HistoryEvent } from '../history/history.js';
import { decodePayloadValue, getPayloadEncoding, hasStandardEncoding, iteratePayloads } from '../history/payload.js';
import { findDivergence, getDivergenceRows, pairSteps, type StepRow } from '../steps/alignment.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { Step } from '../steps/step.js';
import { truncateText } from '../text.js';
import type { DiagnosisContext } from './diagnosis-context.js';
import { formatRecordedName, formatStepName, formatTimelineLabel } from './display.js';
import { findShiftBeforeDivergence } from './steps-shifted.js';

/** One line of a timeline: an event that the run received, or a step that it issued. */
export interface ExplainedRow {
  readonly type: 'event' | 'step';
  readonly eventId?: number | undefined;
  readonly recorded?: string | undefined;
  readonly replayed?: string | undefined;
  /** The payload values, unless they are hidden. */
  readonly values?: string | undefined;
  /** The first difference. */
  readonly marked?: boolean;
}

/** A workflow task: the events that triggered it, then its steps. The last task may be unfinished. */
export interface ExplainedTask {
  readonly time: string;
  readonly finished: boolean;
  readonly rows: readonly ExplainedRow[];
}

export type Explanation = readonly ExplainedTask[];

export interface ExplanationOptions {
  readonly showValues: boolean;
  readonly agentTranscript?: AgentTranscript | undefined;
  /** A build's replay of the history. */
  readonly replay?: { readonly context: DiagnosisContext; readonly findings: readonly Finding[] };
}

const MAX_VALUES_LENGTH = 100;
/** Events that add no information to a timeline. */
const OMITTED_EVENT_TYPES = new Set<unknown>([
  EventType.WorkflowTaskScheduled,
  EventType.WorkflowTaskStarted,
  EventType.WorkflowTaskCompleted,
  EventType.ActivityTaskStarted,
  EventType.UpsertWorkflowSearchAttributes,
]);

/** A history by workflow task, with the build's steps beside the recorded ones if there is a build. */
export function buildExplanation(
  history: History,
  recording: RecordedSteps,
  { showValues, agentTranscript, replay }: ExplanationOptions,
): Explanation {
  const display = { agentTranscript, redactor: replay?.context.redactor };
  const formatLabel = (step: Step): string => formatTimelineLabel(display, step);
  const { rows, marked } = replay ? alignRows(replay.context, replay.findings) : { rows: [], marked: undefined };
  const rowsByEventId = new Map(rows.flatMap((row) => (row.recorded ? [[row.recorded.eventId, row]] : [])));
  const steps = new Map(recording.steps.map((step) => [step.eventId, step]));
  const stepsByOutcome = new Map([...recording.outcomes].map(([eventId, event]) => [event, steps.get(eventId)]));
  const formatValues = (message: unknown, description?: string): string | undefined =>
    (showValues && truncateText(description ?? formatPayloadValues(message), MAX_VALUES_LENGTH)) || undefined;
  const formatStepValues = (step: Step): string | undefined =>
    formatValues(step.payloads, agentTranscript?.getPrompt(step));
  const createStepRow = (row: StepRow): ExplainedRow => ({
    type: 'step',
    eventId: row.recorded?.eventId,
    recorded: row.recorded && formatLabel(row.recorded),
    replayed: row.replayed && formatLabel(row.replayed),
    values: formatStepValues((row.recorded ?? row.replayed) as Step),
    ...(row === marked && { marked: true }),
  });

  const tasks: { id: number; time: string; finished: boolean; rows: ExplainedRow[] }[] = [];

  let eventRows: ExplainedRow[] = [];
  history.events.forEach((event, index) => {
    const step = steps.get(index + 1);
    if (step) tasks.at(-1)?.rows.push(createStepRow(rowsByEventId.get(index + 1) ?? { recorded: step }));
    else if (!OMITTED_EVENT_TYPES.has(event.eventType)) {
      const cause = stepsByOutcome.get(event);
      const reply = cause && agentTranscript?.describeReply(cause, (tool) => formatStepName(display, tool));
      const signalName = event.workflowExecutionSignaledEventAttributes?.signalName;
      const signal = signalName ? `signal ${formatRecordedName(display, signalName)}` : undefined;
      eventRows.push({
        type: 'event',
        eventId: index + 1,
        recorded: reply?.action ?? signal ?? describeEvent(event, cause && formatLabel(cause), showValues),
        values: formatValues(event, reply?.text),
      });
    } else if (event.eventType === EventType.WorkflowTaskCompleted) {
      tasks.push({ id: index, time: formatEventTime(history.events[index - 1]), finished: true, rows: eventRows });
      eventRows = [];
    }
  });
  const unfinishedTask = {
    id: Infinity,
    time: formatEventTime(history.events.at(-1)),
    finished: false,
    rows: eventRows,
  };
  for (const row of rows) {
    if (!row.recorded && row.replayed)
      (tasks.find(({ id }) => id === row.replayed?.task) ?? unfinishedTask).rows.push(createStepRow(row));
  }
  return [...tasks, ...(unfinishedTask.rows.length > 0 ? [unfinishedTask] : [])].map(({ id, ...task }) => task);
}

function alignRows(
  context: DiagnosisContext,
  findings: readonly Finding[],
): { rows: StepRow[]; marked: StepRow | undefined } {
  const { trace, recording, replayed } = context;
  if (trace.verdict.type !== 'accepted') {
    const divergence = findDivergence(recording.steps, replayed);
    const shifted = trace.verdict.type === 'rejected' && findShiftBeforeDivergence(context, divergence);
    if (shifted) {
      const localRows = divergence.matched.filter(({ recorded }) => recorded.kind === 'local-activity');
      return { rows: [...shifted.rows, ...localRows], marked: shifted.rows[shifted.shift.index] };
    }
    const rows = getDivergenceRows(divergence);
    return { rows, marked: rows[divergence.matched.length] };
  }
  const rows = pairSteps(recording.steps, replayed);
  const hasFinding = (row: StepRow): boolean =>
    findings.some(({ kind, eventId }) =>
      row.recorded ? eventId === row.recorded.eventId : kind === 'step-unrecorded' && eventId === row.replayed?.task,
    );
  return { rows, marked: rows.find(hasFinding) };
}

/** Such as "activity charge completed". `cause` is the label of the step that `event` ends. */
function describeEvent(event: HistoryEvent, cause: string | undefined, showValues: boolean): string {
  const words = (getEventTypeName(event.eventType) ?? `Event${event.eventType}`)
    .replace(/(?<=.)([A-Z])/g, ' $1')
    .toLowerCase();
  const failure = (
    event.activityTaskFailedEventAttributes ??
    event.workflowTaskFailedEventAttributes ??
    event.childWorkflowExecutionFailedEventAttributes
  )?.failure;
  const reason = showValues && failure?.message ? `: ${failure.message.slice(0, MAX_VALUES_LENGTH)}` : '';
  return (
    (cause ? `${cause} ${/timed out$|\w+$/.exec(words)?.[0]}` : words.replace('workflow execution', 'workflow')) +
    reason
  );
}

function formatPayloadValues(message: unknown): string {
  const shown = [...iteratePayloads(message)].map((payload) =>
    hasStandardEncoding(payload)
      ? (JSON.stringify(decodePayloadValue(payload)) ?? 'undefined')
      : `(${getPayloadEncoding(payload)})`,
  );
  return shown.join(', ');
}
