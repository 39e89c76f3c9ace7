import { isClosingStep } from '../steps/step.js';
import { locateAddedStep } from './call-site.js';
import { describeClosingStep } from './closing-step.js';
import type { AcceptedReplayContext, RowFinding } from './diagnosis-context.js';
import { formatLabel } from './display.js';
import { suggestPatchForAddedStep } from './patch-advice.js';
import { findShiftOfKind } from './steps-shifted.js';

/** A step of a replayed workflow task that the history does not record. Core sends it with the run's next task. */
export function detectStepUnrecorded(context: AcceptedReplayContext): RowFinding[] {
  const { rows, plan } = context;
  const index = rows.findIndex(({ recorded, replayed }) => {
    if (recorded || !replayed || replayed.live) return false;
    return replayed.kind !== 'local-activity' || !plan.localActivityMayRun;
  });
  const step = rows[index]?.replayed;
  if (!step) return [];
  const common = { kind: 'step-unrecorded', rows: [index], eventId: step.task } as const;
  if (isClosingStep(step)) {
    const { label, location, fix } = describeClosingStep(context, step, rows[index - 1]?.replayed);
    const message = `The build ends the run (${label}) where the history shows it waiting. The run would end in its next workflow task, and skip its remaining steps.`;
    return [{ ...common, message, fix, ...location }];
  }

  const consequence = 'in its next workflow task, and then fail to replay.';
  const shifted = findShiftOfKind(context, step.kind);
  if (shifted?.rows.includes(index)) {
    const message = `${shifted.message} The run would also repeat ${formatLabel(context, step)} ${consequence}`;
    return [{ ...shifted, kind: 'step-unrecorded', message }];
  }
  const { location, remark } = locateAddedStep(context, context.replayed, index);
  const message = `The build issues ${formatLabel(context, step)} in a workflow task that completed without it. The run would issue the step late, ${consequence}${remark}`;
  return [{ ...common, message, fix: suggestPatchForAddedStep(location), ...location }];
}
