import type { Finding } from '../finding.js';
import { formatStepLabel, isClosingStep, isNamedCall, type Step } from '../steps/step.js';
import { locateAddedStep } from './call-site.js';
import type { RejectedReplayContext } from './diagnosis-context.js';
import { formatLabel, formatStepName } from './display.js';
import { suggestPatch, suggestPatchForAddedStep, suggestPatchForChange } from './patch-advice.js';

/** The number of following steps in which an equal step counts as the same step, moved. */
const MOVE_WINDOW_SIZE = 8;
/** The largest number of different steps in the body of a removed loop that is still recognized as one. */
const MAX_LOOP_BODY_SIZE = 3;

/** A step that was added, removed, renamed or reordered. */
export function detectStepsChanged(context: RejectedReplayContext): Finding | undefined {
  const { expected, actual, following, divergence } = context;
  if (!expected) return undefined;
  const expectedLabel = formatLabel(context, expected);
  if (!actual)
    return createRemovedFinding(`The build does not issue ${expectedLabel}, which the history records here.`);
  const actualLabel = formatLabel(context, actual);
  if (isClosingStep(expected))
    return createAddedFinding(context, `The build issues ${actualLabel} where the history shows that the run ended.`);

  const isExpectedIssuedLater = containsNearby(following, expected);
  const isActualRecordedLater = containsNearby(divergence.recorded.slice(1), actual);
  const [nextRecorded, nextIssued] = [divergence.recorded[1], following[0]];
  // In a loop every name occurs again, so only the next step distinguishes a rename from a reordering.
  const isNextStepEqual =
    nextRecorded &&
    nextIssued &&
    formatStepLabel(nextRecorded) === formatStepLabel(nextIssued) &&
    formatStepLabel(nextIssued) !== formatStepLabel(expected);
  const isSameKind = expected.kind === actual.kind && isNamedCall(actual);

  if (isExpectedIssuedLater && !(isNextStepEqual && isSameKind)) {
    if (!isActualRecordedLater) {
      const message = `The build adds ${actualLabel} before ${expectedLabel}, which the history already records.`;
      return createAddedFinding(context, message);
    }
    return {
      kind: 'steps-reordered',
      message: `The build issues ${actualLabel} before ${expectedLabel}. The history records them in the opposite order.`,
      fix: suggestPatchForChange('order'),
    };
  }
  if ((isActualRecordedLater || isRecordedAfterLoop(divergence.recorded, actual)) && !isNextStepEqual)
    return createRemovedFinding(`The build skips ${expectedLabel}, which the history records before ${actualLabel}.`);
  if (!isSameKind || (!isNextStepEqual && isExtraIteration(context, expected, actual)))
    return createAddedFinding(context, `The build issues ${actualLabel} where the history records ${expectedLabel}.`);
  return {
    kind: 'step-renamed',
    message: `The history records ${expectedLabel}, and the build calls ${formatStepName(context, actual)} instead.${describeIndirectRename(context, expected, actual)}`,
    fix: suggestPatch('Use patched() to keep the old name for open runs, and keep that name registered on the worker.'),
  };
}

function isSameStep(left: Step, right: Step): boolean {
  return formatStepLabel(left) === formatStepLabel(right) && (left.kind !== 'child' || left.id === right.id);
}

function containsNearby(steps: readonly Step[], target: Step): boolean {
  return steps.slice(0, MOVE_WINDOW_SIZE).some((step) => isSameStep(step, target));
}

/** Whether `steps` starts with the iterations of a loop, however many, followed by `target`. */
function isRecordedAfterLoop(steps: readonly Step[], target: Step): boolean {
  const index = steps.findIndex((step) => isSameStep(step, target));
  return index > 0 && new Set(steps.slice(0, index).map(formatStepLabel)).size <= MAX_LOOP_BODY_SIZE;
}

/** Whether `actual` belongs to a loop of the build that is new, or has more iterations than in the history. */
function isExtraIteration({ divergence, following }: RejectedReplayContext, expected: Step, actual: Step): boolean {
  const isSameCall = (step: Step | undefined, other: Step): boolean =>
    step?.kind === other.kind && step.name === other.name;
  if (!following.every((step) => isSameCall(step, actual))) return false;
  if (isSameCall(divergence.matched.at(-1)?.replayed, actual)) return true;
  // If the history repeats its call too, a loop's call was renamed.
  const nextRecorded = divergence.recorded[1];
  return following.length > 0 && nextRecorded !== undefined && !isSameCall(nextRecorded, expected);
}

/** A sentence for a call site that still has the old name, or ''. */
function describeIndirectRename({ locator }: RejectedReplayContext, expected: Step, actual: Step): string {
  const { excerpt, line = 0 } = locator.locateStack(actual.stack).source ?? {};
  const words: string[] = excerpt?.lines[line - excerpt.start]?.match(/[\w$]+/g) ?? [];
  return words.includes(expected.name) && !words.includes(actual.name)
    ? ' The call site has the old name, so an alias or an outbound interceptor changes it.'
    : '';
}

function createAddedFinding(context: RejectedReplayContext, message: string): Finding {
  const { matched, replayed } = context.divergence;
  const steps = [...matched.map((pair) => pair.replayed), ...replayed];
  const { location, remark } = locateAddedStep(context, steps, matched.length);
  return { kind: 'step-added', message: message + remark, fix: suggestPatchForAddedStep(location), ...location };
}

function createRemovedFinding(message: string): Finding {
  return {
    kind: 'step-removed',
    message,
    fix: suggestPatch('Keep the removed step for runs in which patched() returns false.'),
  };
}
