import type { Finding } from '../finding.js';
import type { Divergence, StepRow } from '../steps/alignment.js';
import { findShift, getShiftedRows, type StepSequences, type StepShift } from '../steps/shift.js';
import type { Step, StepKind } from '../steps/step.js';
import { locateAddedStep } from './call-site.js';
import type { AcceptedReplayContext, DiagnosisContext, RowFinding } from './diagnosis-context.js';
import { formatLabel } from './display.js';
import { suggestPatch, suggestPatchForAddedStep } from './patch-advice.js';

export interface ShiftedSequences extends StepSequences {
  readonly shift: StepShift;
  readonly rows: StepRow[];
}

/** An insertion or removal before the step that core rejected, which explains that rejection. */
export function findShiftBeforeDivergence(
  { tolerance }: DiagnosisContext,
  divergence: Divergence,
): ShiftedSequences | undefined {
  // A local activity's marker has no fixed position, and usually no input.
  const matched = divergence.matched.filter(({ recorded }) => recorded.kind !== 'local-activity');
  const sequences = {
    recorded: [...matched.map(({ recorded }) => recorded), ...divergence.recorded],
    replayed: [...matched.map(({ replayed }) => replayed), ...divergence.replayed],
    endIndex: matched.length,
  };
  const shift = findShift(sequences, tolerance);
  // An insertion does not explain why a build issues nothing at the divergence.
  if (!shift || (shift.type === 'inserted' && divergence.replayed.length === 0)) return undefined;
  return { ...sequences, shift, rows: getShiftedRows(sequences, shift) };
}

export function describeShift(
  context: DiagnosisContext,
  { recorded, replayed, shift }: StepSequences & { shift: StepShift },
): Finding {
  const { type, index, count } = shift;
  const [recordedStep, replayedStep] = [recorded[index], replayed[index]] as [Step, Step];
  const others = count > 1 ? ` and ${count - 1} more ${count > 2 ? 'steps' : 'step'}` : '';
  const consequence = 'The SDK matches calls by position, so the calls that follow receive the results of other calls.';
  if (type === 'removed') {
    return {
      kind: 'step-removed',
      message: `The build skips ${formatLabel(context, recordedStep)}${others}, recorded at event ${recordedStep.eventId}. ${consequence}`,
      fix: suggestPatch('Keep the removed step for runs in which patched() returns false.'),
      ...context.locator.locateStack(replayedStep.stack),
    };
  }
  const { location, remark } = locateAddedStep(context, replayed, index, { maskGenerated: false });
  return {
    kind: 'step-added',
    message: `The build adds ${formatLabel(context, replayedStep)}${others} before the call recorded at event ${recordedStep.eventId}. ${consequence}${remark}`,
    fix: suggestPatchForAddedStep(location),
    ...location,
  };
}

/** For an accepted history: an insertion or removal among the steps of `kind`. Its rows are all that it shifts. */
export function findShiftOfKind(context: AcceptedReplayContext, kind: StepKind): Omit<RowFinding, 'kind'> | undefined {
  const entries = [...context.rows.entries()].filter(([, { replayed }]) => replayed?.kind === kind);
  const recorded = entries.flatMap(([, row]) => row.recorded ?? []);
  const replayed = entries.flatMap(([, row]) => row.replayed ?? []);
  const sequences = { recorded, replayed, endIndex: recorded.length };
  const shift = findShift(sequences, context.tolerance);
  if (!shift) return undefined;
  const rows = entries.slice(shift.index).map(([index]) => index);
  return { ...describeShift(context, { ...sequences, shift }), rows };
}
