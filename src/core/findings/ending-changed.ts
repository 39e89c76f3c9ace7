import type { Finding } from '../finding.js';
import { isClosingStep } from '../steps/step.js';
import { describeClosingStep } from './closing-step.js';
import type { RejectedReplayContext } from './diagnosis-context.js';
import { formatLabel } from './display.js';
import { suggestPatchForChange } from './patch-advice.js';

/** The build closes the run earlier than the history does, with a different command, or not at all. */
export function detectEndingChanged(context: RejectedReplayContext): Finding | undefined {
  const { expected, actual, divergence } = context;
  if (!expected) return undefined;
  const expectedLabel = formatLabel(context, expected);
  if (!actual && isClosingStep(expected)) {
    return {
      kind: 'ends-differently',
      message: `The build keeps waiting where the history shows that the run ended (${expectedLabel}).`,
      fix: suggestPatchForChange('ending'),
    };
  }
  if (!actual || !isClosingStep(actual)) return undefined;
  const { label, location, fix } = describeClosingStep(context, actual, divergence.matched.at(-1)?.replayed);
  if (isClosingStep(expected)) {
    return {
      kind: 'ends-differently',
      message: `The build ends the run differently (${label}) from the history (${expectedLabel}).`,
      fix: suggestPatchForChange('ending'),
      ...location,
    };
  }
  return {
    kind: 'ends-early',
    message: `The build ends the run (${label}) where the history continues with ${expectedLabel}.`,
    fix,
    ...location,
  };
}
