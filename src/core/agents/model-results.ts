import type { History, Payload } from '../history/history.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { Step } from '../steps/step.js';
import { AgentTranscript } from './agent-transcript.js';
import { findDialect } from './dialect.js';

/** The transcript of a history alone, with no codec and no build. */
export function createAgentTranscript(
  history: History,
  recordedRun: RecordedSteps,
  showValues: boolean,
): AgentTranscript | undefined {
  return AgentTranscript.create({
    recording: recordedRun,
    results: extractModelResults(history, recordedRun),
    showValues,
  });
}

/** Each recorded model call that completed, with its result as recorded, before any codec. */
export function extractModelResults({ events }: History, { steps, outcomes }: RecordedSteps): [Step, Payload][] {
  const dialect = findDialect(steps);
  return steps.flatMap((step): [Step, Payload][] => {
    if (!dialect?.isModelCall(step)) return [];
    const eventId = Number(step.eventId);
    const result =
      outcomes.get(eventId)?.activityTaskCompletedEventAttributes?.result ??
      events[eventId - 1]?.markerRecordedEventAttributes?.details?.result;
    return result?.payloads?.[0] ? [[step, result.payloads[0]]] : [];
  });
}
