// The server fills each unset field of a retry policy from the namespace's default policy, and records the result.
// That default is configurable and is not in the history, so a recorded value for a field that the build leaves unset
// is either the namespace's default or an option that the old code set.
import type { Difference, Finding } from '../finding.js';
import { isPair, type StepPair, type StepRow } from '../steps/alignment.js';
import type { Mismatch } from '../steps/difference.js';
import type { ChangedPair, DiagnosisContext, RowFinding } from './diagnosis-context.js';
import { formatDifferences, formatLabel } from './display.js';
import { KEEP_OLD_VALUES_ADVICE } from './values-changed.js';

/** The server's standard defaults. The default for `maximumInterval` is a multiple of `initialInterval`. */
const STANDARD_DEFAULTS = { initialInterval: 1000, backoffCoefficient: 2, maximumInterval: 100, maximumAttempts: 0 };

type RetryField = keyof typeof STANDARD_DEFAULTS;

/** Removes the mismatches that a namespace default can explain from `changed`, and describes them in one note. */
export function separateRetryDefaults(
  context: DiagnosisContext,
  rows: readonly StepRow[],
  changed: readonly ChangedPair[],
): { changed: readonly ChangedPair[]; notes: RowFinding[] } {
  if (context.tolerance.hasStandardRetryDefaults) return { changed, notes: [] };
  const inferredDefaults = new Map<string, number | undefined>();
  const noteMismatches = new Map<string, Mismatch>();
  let firstPair: ChangedPair | undefined;

  const isNamespaceDefault = (pair: ChangedPair, mismatch: Mismatch): boolean => {
    const field = mismatch.root.slice('options.retry.'.length) as RetryField;
    if (!mismatch.root.startsWith('options.retry.') || !Object.hasOwn(STANDARD_DEFAULTS, field)) return false;
    const { kind } = pair.replayed;
    // Activities and child workflows have separate default policies.
    const inferred = inferredDefaults.getOrInsertComputed(`${kind} ${field}`, () =>
      inferDefault(
        rows.filter(isPair).filter(({ replayed }) => replayed.kind === kind),
        field,
      ),
    );
    if (inferred === undefined || getValueOfUnsetField(pair, field) !== inferred) return false;
    // A standard `maximumInterval` differs only as a result of `initialInterval`, which is reported by itself.
    if (inferred !== STANDARD_DEFAULTS[field]) {
      firstPair ??= pair;
      noteMismatches.getOrInsert(field, mismatch);
    }
    return true;
  };
  const remaining = changed
    .map((pair) => ({ ...pair, mismatches: pair.mismatches.filter((mismatch) => !isNamespaceDefault(pair, mismatch)) }))
    .filter(({ mismatches }) => mismatches.length > 0);

  if (!firstPair) return { changed: remaining, notes: [] };
  const note: RowFinding = {
    kind: 'retry-policy-unset',
    rows: [firstPair.index],
    message: `The history has retry options for ${formatLabel(context, firstPair.replayed)} that the build does not set.`,
    fix: "They are either the namespace's default retry policy or options that were removed from the code. A check with --against tells which.",
    differences: formatDifferences(context, [...noteMismatches.values()]),
  };
  return { changed: remaining, notes: [note] };
}

/** The note, for `differences` that the baseline sets explicitly. */
export function createRetryOptionsRemovedFinding(note: Finding, differences: Difference[], baseline: string): Finding {
  return {
    ...note,
    kind: 'options-changed',
    message: `${note.message} ${baseline} sets them. A step that is already scheduled keeps the recorded options.`,
    fix: KEEP_OLD_VALUES_ADVICE,
    differences,
  };
}

/** The standard default if any step recorded it for the unset `field`, or else the most frequent recorded value. */
function inferDefault(pairs: readonly StepPair[], field: RetryField): number | undefined {
  const values = pairs.flatMap((pair) => getValueOfUnsetField(pair, field) ?? []);
  if (values.includes(STANDARD_DEFAULTS[field])) return STANDARD_DEFAULTS[field];
  return [...Map.groupBy(values, (value) => value).values()].sort((a, b) => b.length - a.length)[0]?.[0];
}

/** The recorded value of `field`, in the unit of `STANDARD_DEFAULTS`. Undefined if the build's command sets the field. */
function getValueOfUnsetField({ recorded, replayed }: StepPair, field: RetryField): number | undefined {
  const value = recorded.options[`retry.${field}`];
  if (typeof value !== 'number' || replayed.retryPolicy?.[field]) return undefined;
  return field === 'maximumInterval' ? value / Number(recorded.options['retry.initialInterval']) : value;
}
