import { isPair } from '../steps/alignment.js';
import type { AcceptedReplayContext, RowFinding } from './diagnosis-context.js';
import { formatLabel } from './display.js';
import { suggestPatchForChange } from './patch-advice.js';

/** A step that the build issues in an earlier workflow task than the history does: it was moved before a wait. */
export function detectStepTooEarly(context: AcceptedReplayContext): RowFinding[] {
  const { rows, recording } = context;
  const index = rows.findIndex((row) => {
    if (!isPair(row) || row.replayed.live || row.replayed.task >= row.recorded.task) return false;
    // Core completes workflow tasks as heartbeats while a slow local activity runs.
    const { recorded, replayed } = row;
    return !recording.steps.some(
      ({ kind, task }) => kind === 'local-activity' && task > replayed.task && task <= recorded.task,
    );
  });
  const step = rows[index]?.replayed;
  if (!step) return [];
  return [
    {
      kind: 'step-too-early',
      rows: [index],
      message: `The build issues ${formatLabel(context, step)} without the wait that precedes it in the history. A run that is still waiting there would issue the step in its next workflow task, whichever event triggers that task.`,
      fix: suggestPatchForChange('wait'),
    },
  ];
}
