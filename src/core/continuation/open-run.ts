import type { Payload } from '../history/history.js';
import { decodePayloadValue, hasStandardEncoding, iteratePayloads } from '../history/payload.js';
import { hashText } from '../simulation/random.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { ReplayTrace } from '../steps/replay-trace.js';
import { isNamedCall, type Step } from '../steps/step.js';

const MAX_SHAPE_DEPTH = 4;
/** An object with more keys is a map, whose keys are data. */
const MAX_SHAPE_KEY_COUNT = 40;

export interface PendingActivity {
  readonly name: string;
  readonly eventId: number;
  /** Undefined where it is the workflow's own. */
  readonly taskQueue: string | undefined;
  /** Undefined where a payload needs a custom converter. */
  readonly input: readonly unknown[] | undefined;
}

/** What continuation and exploration need to know of a replayed history. It can hold payload values, so no report has it. */
export interface RunSummary {
  /** Runs with the same key have the same type, waiting point, markers, kinds of step and payload shapes. */
  readonly groupKey: string;
  readonly taskQueue: string;
  readonly pendingActivities: readonly PendingActivity[];
}

export function summarizeRun(
  { workflowType, taskQueue }: { workflowType: string; taskQueue: string },
  { steps, outcomes, markers }: RecordedSteps,
  trace: ReplayTrace,
  { isOpen, withShapes }: { isOpen: boolean; withShapes: boolean },
): RunSummary {
  const getLabel = ({ kind, name }: Step): string => (kind === 'cancel' ? kind : `${kind} ${name}`);
  const isAwaited = (step: Step): boolean =>
    step.kind === 'timer' || (isNamedCall(step) && step.kind !== 'local-activity');
  const cancelledIds = new Set(steps.filter(({ kind }) => kind === 'cancel').map(({ id }) => id));
  const pending = steps.filter(
    (step) =>
      isOpen && isAwaited(step) && !outcomes.has(step.eventId ?? 0) && !cancelledIds.has(`${step.kind} ${step.id}`),
  );
  const shapes = new Set<string>();
  for (const { jobs } of isOpen && withShapes ? trace.activations : []) {
    for (const job of jobs) {
      const message = job.signalWorkflow?.signalName ?? job.doUpdate?.name ?? (job.cancelWorkflow ? 'cancel' : '');
      const hasFailed = Boolean((job.resolveActivity ?? job.resolveChildWorkflowExecution)?.result?.failed);
      shapes.add(`${message} ${hasFailed} ${Array.from(iteratePayloads(job), describePayloadShape)}`);
    }
  }
  const parts = [pending.map(getLabel), steps.map(getLabel), shapes].map((labels) => [...new Set(labels)].sort());
  const key = JSON.stringify([isOpen, parts, markers, trace.handlers, steps.slice(-1).map(getLabel)]);
  return {
    groupKey: `${workflowType} ${hashText(key)} ${hashText(key, 1)}`,
    taskQueue,
    pendingActivities: pending
      .filter(({ kind }) => kind === 'activity')
      .map(({ name, eventId = 0, options, payloads: { 'input[]': input = [] } }) => ({
        name,
        eventId,
        taskQueue: options.taskQueue === taskQueue ? undefined : String(options.taskQueue),
        input: input.every(hasStandardEncoding) ? input.map(decodePayloadValue) : undefined,
      })),
  };
}

function describePayloadShape(payload: Payload): string {
  return describeShape(decodePayloadValue(payload), 0);
}

function describeShape(value: unknown, depth: number): string {
  if (value === null || typeof value === 'boolean') return String(value);
  if (typeof value !== 'object' || depth >= MAX_SHAPE_DEPTH || ArrayBuffer.isView(value)) return typeof value;
  if (Array.isArray(value)) return value.length > 0 ? `[${describeShape(value[0], depth + 1)}]` : '[]';
  const entries = Object.entries(value);
  if (entries.length > MAX_SHAPE_KEY_COUNT) return 'map';
  return `{${entries.map(([key, item]) => `${key}:${describeShape(item, depth + 1)}`).sort()}}`;
}
