import type { Payload } from '../history/history.js';
import type { ChoiceSource } from './choices.js';
import { EXPLORER_IDENTITY, toTimestamp } from './events/event-log.js';
import type { Job } from './operations/operation.js';
import { computeRandomnessSeed } from './random.js';
import type { SimulatedRun } from './simulated-run.js';

export const RUN_ID_KEY = 'runId';
export const START_TIME_KEY = 'startTime';

/**
 * Runs start within one fixed year. A fixed range keeps reports repeatable, and one in the past keeps code that
 * switches behaviour at a future date from looking like a break.
 */
const EARLIEST_START_MS = Date.UTC(2026, 0, 1);
const LATEST_START_MS = Date.UTC(2026, 11, 1);
const DEFAULT_START_MS = Date.UTC(2026, 5, 3, 12);

export interface RunStart {
  readonly workflowType: string;
  readonly taskQueue: string;
  readonly namespace: string;
  readonly input: readonly Payload[];
}

/** Appends the start event of `run`, and adds the job that initializes it. */
export function startRun(run: SimulatedRun, choices: ChoiceSource, start: RunStart): void {
  const { workflowType, taskQueue, namespace, input } = start;
  const formatRunId = (number: number): string => `${number.toString(16).padStart(8, '0')}-0000-4000-8000-000000000000`;
  // Core derives the seed of Math.random() from the run id.
  const runId = formatRunId(
    choices.draw(RUN_ID_KEY, {
      kind: 'setting',
      defaultValue: 1,
      generate: (random) => random.nextInteger(),
      isValid: Number.isInteger,
    }),
  );
  run.runId = runId;
  run.log.nowMs = choices.draw(START_TIME_KEY, {
    kind: 'setting',
    defaultValue: DEFAULT_START_MS,
    generate: (random) => EARLIEST_START_MS + random.nextInteger((LATEST_START_MS - EARLIEST_START_MS) / 1000) * 1000,
    isValid: (value) =>
      Number.isInteger(value) && Number(value) >= EARLIEST_START_MS && Number(value) <= LATEST_START_MS,
  });
  const isSet = (field: string): boolean => choices.select(`info.${field}`, ['absent', 'present']) === 'present';
  const parent = isSet('parent') ? { workflowId: 'parent', runId: formatRunId(0) } : undefined;
  const previousRunId = isSet('continuedFromExecutionRunId') ? formatRunId(0) : undefined;
  const shared = {
    workflowId: `${workflowType}-1`,
    identity: EXPLORER_IDENTITY,
    workflowTaskTimeout: toTimestamp(10_000),
    originalExecutionRunId: runId,
    firstExecutionRunId: previousRunId ?? runId,
    attempt: 1,
  };
  run.log.appendEvent('WorkflowExecutionStarted', {
    ...shared,
    workflowType: { name: workflowType },
    taskQueue: { name: taskQueue, kind: 1 },
    input: { payloads: input },
    continuedExecutionRunId: previousRunId,
    ...(parent && {
      parentWorkflowNamespace: namespace,
      parentWorkflowExecution: parent,
      rootWorkflowExecution: parent,
    }),
  });
  const initializeWorkflow = {
    ...shared,
    workflowType,
    arguments: input,
    randomnessSeed: computeRandomnessSeed(runId),
    startTime: toTimestamp(run.log.nowMs),
    continuedFromExecutionRunId: previousRunId,
    ...(parent && { parentWorkflowInfo: { namespace, ...parent }, rootWorkflow: parent }),
  };
  run.addJob({ initializeWorkflow } as Job);
}
