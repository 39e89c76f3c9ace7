import { isClosingStep } from '../steps/step.js';
import type { AcceptedReplayContext, RowFinding } from './diagnosis-context.js';
import { formatDifferences, formatLabel, formatStepName } from './display.js';

export const KEEP_OLD_VALUES_ADVICE =
  'If open runs must keep the old values, select them with patched(). If a value is allowed to differ, list its path under "ignore" in the config.';

/** Steps whose input, options or result differ from the history. Temporal allows all of these. */
export function detectValuesChanged(context: AcceptedReplayContext): RowFinding[] {
  return context.changed.map(({ index, replayed, mismatches }): RowFinding => {
    const common = { rows: [index], differences: formatDifferences(context, mismatches) };
    if (replayed.kind === 'update-completed' || (isClosingStep(replayed) && replayed.kind !== 'continue-as-new')) {
      const subject = isClosingStep(replayed) ? 'The workflow' : `The update ${formatStepName(context, replayed)}`;
      return {
        ...common,
        kind: 'result-changed',
        message: `${subject} ${replayed.failure ? 'fails with a different failure' : 'returns a different result'} than the history records.`,
        fix: `Check that its callers accept both. ${KEEP_OLD_VALUES_ADVICE}`,
      };
    }
    const label = replayed.kind === 'timer' ? 'a timer' : formatLabel(context, replayed);
    if (mismatches.every(({ option }) => option)) {
      return {
        ...common,
        kind: 'options-changed',
        message: `The build issues ${label} with different options. A step that is already scheduled keeps the recorded options.`,
        fix: KEEP_OLD_VALUES_ADVICE,
      };
    }
    return {
      ...common,
      kind: 'input-changed',
      message: `The build issues ${label} with different input. A run that has already issued the step continues with the result of the recorded input.`,
      fix: KEEP_OLD_VALUES_ADVICE,
    };
  });
}
