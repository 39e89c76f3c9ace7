import { isPair } from '../steps/alignment.js';
import { isNamedCall } from '../steps/step.js';
import type { AcceptedReplayContext, RowFinding } from './diagnosis-context.js';
import { formatLabel, formatStepName } from './display.js';
import { suggestPatchForChange } from './patch-advice.js';

/** A different name or timer id that core accepts: the history lacks the core flag, or the timer has not fired. */
export function detectRenameUnnoticed(context: AcceptedReplayContext): RowFinding[] {
  return context.rows.flatMap((row, index) => {
    if (!isPair(row)) return [];
    const { recorded, replayed } = row;
    const isRenamed = isNamedCall(recorded) && recorded.name !== replayed.name && recorded.name !== '';
    if (!isRenamed && (recorded.kind !== 'timer' || recorded.id === replayed.id)) return [];
    return {
      kind: 'rename-unnoticed',
      rows: [index],
      message: isRenamed
        ? `The history records ${formatLabel(context, recorded)}, and the build calls ${formatStepName(context, replayed)} instead and receives its result. The history is from an SDK version that does not compare these names.`
        : `The sequence number of ${formatLabel(context, replayed)} differs from the history. The SDK detects that only when the timer fires.`,
      fix: suggestPatchForChange(isRenamed ? 'name' : 'steps'),
    };
  });
}
