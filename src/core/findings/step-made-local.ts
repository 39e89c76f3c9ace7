import type { Finding } from '../finding.js';
import type { RejectedReplayContext } from './diagnosis-context.js';
import { formatStepName } from './display.js';
import { suggestPatchForChange } from './patch-advice.js';

/** A regular activity that became a local activity, or the reverse. */
export function detectStepMadeLocal(context: RejectedReplayContext): Finding | undefined {
  const { expected, actual } = context;
  if (!expected || expected.name !== actual?.name) return undefined;
  if ([expected.kind, actual.kind].sort().join() !== 'activity,local-activity') return undefined;
  const [recordedKind, replayedKind] = actual.kind === 'local-activity' ? ['regular', 'local'] : ['local', 'regular'];
  return {
    kind: 'step-made-local',
    message: `The history records ${formatStepName(context, expected)} as a ${recordedKind} activity, and the build runs it as a ${replayedKind} activity.`,
    fix: suggestPatchForChange(`${recordedKind} activity`),
  };
}
