// Every name, value and message that a finding takes from a replay goes through these functions, which apply the
// context's redactor when payload values are hidden.
import { formatDuration } from '../duration.js';
import type { Difference, TimelineRow } from '../finding.js';
import { HIDDEN } from '../privacy/redaction.js';
import { buildTimeline, type StepRow } from '../steps/alignment.js';
import { formatPath, type Mismatch } from '../steps/difference.js';
import { formatKindLabel, formatStepLabel, type Step } from '../steps/step.js';
import { isDurationOption } from '../steps/step-options.js';
import { truncateText } from '../text.js';
import type { DiagnosisContext } from './diagnosis-context.js';
import { quoteString } from './patch-advice.js';

export type DisplayContext = Pick<DiagnosisContext, 'redactor' | 'agentTranscript'>;

const MAX_DIFFERENCE_COUNT = 12;
const MAX_VALUE_LENGTH = 200;
/** Options whose values are the names of an enum. */
const ENUM_OPTION = /^options\.(parentClosePolicy|workflowIdReusePolicy)$/;

export function formatStepName({ redactor }: DisplayContext, step: Step): string {
  // Reports list a history's patch ids, like its workflow id, because advice and expectations refer to them.
  if (!redactor || (step.kind === 'patch' && step.eventId !== undefined)) return step.name;
  if (step.kind === 'memo' || step.kind === 'search-attributes') {
    const keys = Object.keys(step.payloads).map((path) => redactor.redactKey(path.slice(path.indexOf('.') + 1)));
    return [...new Set(keys)].sort().join(', ');
  }
  return step.eventId === undefined ? redactor.redactName(step.name) : redactor.redactRecordedName(step.name);
}

/** Such as "activity charge" or "timer 1s". */
export function formatLabel(context: DisplayContext, step: Step): string {
  if (step.kind !== 'timer') return formatKindLabel(step.kind, formatStepName(context, step));
  const isHidden = context.redactor && !context.redactor.isCodeNumber(Number(step.options.duration));
  return isHidden ? formatKindLabel(step.kind, HIDDEN) : formatStepLabel(step);
}

/** Like `formatLabel`, but an agent's steps are labelled by turn and step. */
export function formatTimelineLabel(context: DisplayContext, step: Step): string {
  return context.agentTranscript?.formatLabel(step, formatStepName(context, step)) ?? formatLabel(context, step);
}

export function formatTimeline(
  context: DisplayContext,
  rows: readonly StepRow[],
  markedIndexes: readonly number[],
): TimelineRow[] {
  return buildTimeline(rows, markedIndexes, (step) => formatTimelineLabel(context, step));
}

/** A handler name or patch id of the build, in quotes. */
export function quoteName({ redactor }: DisplayContext, name: string): string {
  return quoteString(redactor?.redactName(name) ?? name);
}

/** A signal name from the history. */
export function formatRecordedName({ redactor }: DisplayContext, name: string): string {
  return redactor?.redactRecordedName(name) ?? name;
}

/** Text that workflow code produced, such as the message of an error. */
export function redactErrorText({ redactor }: DisplayContext, text: string): string {
  return redactor?.redactErrorText(text) ?? text;
}

/** When payload values are hidden, a difference keeps only its path, and the values of an option from the code. */
export function formatDifferences({ redactor }: DisplayContext, mismatches: readonly Mismatch[]): Difference[] {
  return mismatches.slice(0, MAX_DIFFERENCE_COUNT).map(({ root, keys, recorded, replayed, option }) => {
    const path = formatPath(
      root,
      keys.map((key) => (redactor && typeof key === 'string' ? redactor.redactKey(key) : key)),
    );
    if (redactor && (!option || root === 'options.workflowId')) return { path };
    const formatValue = (value: unknown): string => {
      if (redactor && typeof value === 'number' && !redactor.isCodeNumber(value)) return HIDDEN;
      if (option && isDurationOption(root.slice('options.'.length)))
        return value === 0 ? 'none' : formatDuration(Number(value));
      const isRedacted = redactor && typeof value === 'string' && !ENUM_OPTION.test(root);
      return truncateText(
        JSON.stringify(isRedacted ? redactor.redactName(value) : value) ?? 'absent',
        MAX_VALUE_LENGTH,
      );
    };
    return { path, recorded: formatValue(recorded), replayed: formatValue(replayed) };
  });
}
