import { hash } from 'node:crypto';
import { EventType, getEventTypeName } from '../history/event-type.js';
import type { History, HistoryEvent } from '../history/history.js';
import { isRunOpen, planReplay } from '../history/replay-plan.js';
import { extractRecordedSteps, type RecordedSteps } from '../steps/recorded-steps.js';
import { formatStepLabel, isClosingStep, type Step } from '../steps/step.js';

const AWAITED_STEP_KINDS = new Set<Step['kind']>(['activity', 'timer', 'child', 'nexus']);

/**
 * The path of a run as tokens: its type, its steps with their outcomes, its signals, and its status. Times, ids and
 * payloads are omitted. A history does not say which branch issued a step, so steps are sorted from the first
 * concurrent pair on.
 */
export function computeExecutionPath(history: History): string[] {
  const recording = extractRecordedSteps(history);
  const steps = recording.steps.filter((step) => !isClosingStep(step) && step.kind !== 'cancel');
  const tokens = steps.map((step) => createStepToken(step, recording, history.events));
  const sequential = countSequentialSteps(steps, recording);
  return [
    `workflow ${history.workflowType}`,
    ...tokens.slice(0, sequential),
    ...tokens.slice(sequential).sort(),
    ...history.events.flatMap(createInputTokens),
    createEndToken(history),
  ];
}

/** The `path` of a manifest entry. Manifests store it, so the tokens and the hash must never change. */
export function hashExecutionPath(path: readonly string[]): string {
  return hash('sha256', JSON.stringify(path)).slice(0, 12);
}

function createStepToken(step: Step, { outcomes }: RecordedSteps, events: readonly HistoryEvent[]): string {
  const label = step.kind === 'timer' ? 'timer' : formatStepLabel(step);
  if (step.kind === 'patch' && step.options.deprecated) return `${label}: deprecated`;
  const marker = events[(step.eventId ?? 0) - 1]?.markerRecordedEventAttributes;
  if (step.failure || marker?.failure) return `${label}: failed`;
  if (!AWAITED_STEP_KINDS.has(step.kind)) return label;
  const outcome = outcomes.get(step.eventId ?? 0);
  return `${label}: ${outcome ? describeOutcome(outcome) : 'not ended'}`;
}

function countSequentialSteps(steps: readonly Step[], { outcomes, steps: all }: RecordedSteps): number {
  const cancelled = new Map(all.filter(({ kind }) => kind === 'cancel').map(({ id, eventId }) => [id, eventId]));
  const index = steps.findIndex((step, stepIndex) => {
    const next = steps[stepIndex + 1];
    if (!next) return false;
    // Local activities are recorded as they finish.
    if (step.kind === 'local-activity') return next.kind === step.kind && next.task === step.task;
    const end = outcomes.get(step.eventId ?? 0)?.eventId ?? cancelled.get(`${step.kind} ${step.id}`) ?? Infinity;
    return AWAITED_STEP_KINDS.has(step.kind) && Number(end) > Number(next.eventId);
  });
  return index < 0 ? steps.length : index;
}

function createInputTokens(event: HistoryEvent): string[] {
  if (event.eventType === EventType.WorkflowExecutionCancelRequested) return ['got cancel'];
  const signal = event.workflowExecutionSignaledEventAttributes;
  return signal ? [`got signal ${signal.signalName}`] : [];
}

function createEndToken(history: History): string {
  if (isRunOpen(history)) return planReplay(history).stuck ? 'stuck' : 'waiting';
  return describeOutcome(history.events.at(-1) as HistoryEvent);
}

/** "completed", "timed out", "continued as new". */
function describeOutcome({ eventType }: HistoryEvent): string {
  const [word = 'ended'] = /(TimedOut|ContinuedAsNew|[A-Z][a-z]+)$/.exec(getEventTypeName(eventType) ?? '') ?? [];
  return word.replace(/\B[A-Z]/g, ' $&').toLowerCase();
}
