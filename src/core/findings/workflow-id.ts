import { isPair, pairSteps } from '../steps/alignment.js';
import { findMismatches } from '../steps/difference.js';
import type { DiagnosisContext } from './diagnosis-context.js';

/** The placeholder for a workflow id that the history does not contain. */
export const UNKNOWN_WORKFLOW_ID = 'unknown-workflow-id';

/** If the workflow put the placeholder into a step, the recorded step has the real id at that position. */
export function inferWorkflowId({ recording, replayed, tolerance }: DiagnosisContext): string | undefined {
  for (const pair of pairSteps(recording.steps, replayed).filter(isPair)) {
    for (const { recorded, replayed: replayedValue } of findMismatches(pair.recorded, pair.replayed, tolerance)) {
      if (typeof recorded !== 'string' || typeof replayedValue !== 'string') continue;
      const [prefix = '', suffix, extraPart] = replayedValue.split(UNKNOWN_WORKFLOW_ID);
      if (suffix === undefined || extraPart !== undefined) continue;
      if (recorded.startsWith(prefix) && recorded.endsWith(suffix))
        return recorded.slice(prefix.length, recorded.length - suffix.length) || undefined;
    }
  }
  return undefined;
}
