import type { Step } from '../steps/step.js';
import type { CodeLocation, DiagnosisContext } from './diagnosis-context.js';
import { formatLabel, redactErrorText } from './display.js';
import { suggestPatch } from './patch-advice.js';
import { getFailureText } from './task-failed.js';

/**
 * Describes a closing step that the history does not record. Its location is the `throw` or the `continueAsNew` call.
 * A `return` has no stack, so it is located at `previousStep`.
 */
export function describeClosingStep(
  context: DiagnosisContext,
  closingStep: Step,
  previousStep: Step | undefined,
): { label: string; location: CodeLocation; fix: string } {
  const { trace, locator } = context;
  const label = formatLabel(context, closingStep);
  const fallbackLocation = locator.locateStack(previousStep?.stack);
  if (closingStep.kind === 'continue-as-new') {
    const stackTrace = trace.continueAsNewStackTrace;
    return {
      label,
      location: stackTrace ? locator.locateError(stackTrace) : fallbackLocation,
      fix: suggestPatch('Make the new continueAsNew call, or its new condition, depend on patched().'),
    };
  }

  const commands = closingStep.kind === 'fail' ? trace.activations.flatMap((activation) => activation.commands) : [];
  const failure = commands.find((command) => command.failWorkflowExecution)?.failWorkflowExecution?.failure;
  if (!failure) {
    const fix = suggestPatch('End the run at this point only when patched() returns true.');
    return { label, location: fallbackLocation, fix };
  }
  const { message, stack } = getFailureText(failure);
  return {
    label: `${label}: ${redactErrorText(context, message)}`,
    location: locator.locateError(stack),
    fix: suggestPatch('If the failure is intended, throw it only when patched() returns true.'),
  };
}
