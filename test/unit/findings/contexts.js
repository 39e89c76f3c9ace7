// Builds steps and diagnosis contexts without a replay.
import { compileIgnorePatterns } from '../../../src/core/steps/ignored-paths.js';

export const WORKFLOW_FUNCTION_LINE = 1;

export function encodePayload(value) {
  return { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(JSON.stringify(value)) };
}

/** `lines` are the source lines of the step's stack, innermost first. */
export function createStep(kind, name, { input, lines = [], ...fields } = {}) {
  return {
    kind,
    name,
    options: {},
    payloads: input === undefined ? {} : { 'input[]': [encodePayload(input)] },
    stack: lines.map((line) => ({ line, column: 0 })),
    ...fields,
  };
}

export const createActivity = (name, input, ...lines) => createStep('activity', name, { input, lines });
export const createTimer = (duration, ...lines) => createStep('timer', '', { options: { duration }, lines });
export const createChild = (name, id, ...lines) => createStep('child', name, { id, lines });
export const createPatch = (id) => createStep('patch', id, { id });
export const COMPLETE = createStep('complete', '');

export function createTolerance(fields = {}) {
  return { ignored: compileIgnorePatterns([]), lossy: false, ...fields };
}

/** Numbers steps as the SDK does, and puts each in a workflow task of its own. The n-th has the event id 10n. */
export function numberSteps(steps, isRecorded) {
  const counts = {};
  return steps.map((step, index) => {
    counts[step.kind] = (counts[step.kind] ?? 0) + 1;
    const eventId = 10 * (index + 1);
    return { id: String(counts[step.kind]), task: eventId - 2, ...step, ...(isRecorded && { eventId }) };
  });
}

const locateLine = (line = WORKFLOW_FUNCTION_LINE) => ({ source: { file: 'workflows.ts', line, column: 1 } });

/** The context of a replay with the verdict `type`, `accepted` or `rejected`. */
export function createContext(type, recorded, replayed, { trace, tolerance, history, recording, ...fields } = {}) {
  const steps = numberSteps(recorded, true);
  return {
    history: { workflowType: 'order', workflowId: 'order-1', runId: 'run-1', events: [], ...history },
    plan: { open: true, untouched: false, localActivityMayRun: false },
    recording: {
      steps,
      outcomes: new Map(),
      markers: steps.filter(({ kind }) => kind === 'patch'),
      coreFlags: new Map(),
      ...recording,
    },
    trace: {
      verdict: { type, message: '[TMPRL1100] Nondeterminism error' },
      activations: [],
      patchCalls: [],
      unhandledSignals: [],
      handlers: { signals: [], updates: [] },
      ...trace,
    },
    replayed: numberSteps(replayed, false),
    tolerance: createTolerance(tolerance),
    locator: {
      locateStack: (stack) => locateLine(stack?.[0]?.line),
      locateError: (stackTrace) => locateLine(Number(/:(\d+):/.exec(stackTrace)[1])),
    },
    ...fields,
  };
}
