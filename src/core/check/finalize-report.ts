import type { Problem } from '../error.js';
import { type ExitCode, getWorstExitCode, isBreakingStatus } from '../status.js';
import { compareText } from '../text.js';
import type { ExpectationReport, Report, Result } from './report.js';

/** A report before its exit code is computed. */
export type ReportDraft = Omit<Report, 'version' | 'exit'>;

export interface FinalizeOptions {
  readonly allowEmpty?: boolean | undefined;
  /** Some workers, shards or workflow types were left out. */
  readonly isPartial?: boolean | undefined;
}

/** Sorts the results, adds the problems that only the whole report shows, and computes the exit code. */
export function finalizeReport(
  draft: ReportDraft,
  { allowEmpty = false, isPartial = false }: FinalizeOptions = {},
): Report {
  const order = draft.builds.map(({ name }) => name);
  const compareResults = (a: Result, b: Result): number =>
    compareText(a.history, b.history) ||
    (a.index ?? 0) - (b.index ?? 0) ||
    compareText(a.worker ?? '', b.worker ?? '') ||
    order.indexOf(a.build) - order.indexOf(b.build);
  const results = draft.results.toSorted(compareResults);
  const schedules = draft.schedules && {
    ...draft.schedules,
    results: draft.schedules.results.toSorted(compareResults),
  };
  const problems = [
    ...draft.problems,
    ...findSelfTestProblems(draft),
    ...(allowEmpty || draft.shard ? [] : findEmptyCheckProblems(draft, results)),
  ];

  let exit: ExitCode = draft.expectations.some(({ stale }) => stale) ? 1 : 0;
  exit = getWorstExitCode([
    exit,
    draft.exploration?.exit ?? 0,
    ...[...results, ...(schedules?.results ?? [])].map((result) => result.exit),
  ]);
  if (problems.length > 0 || draft.builds.some(({ problem }) => problem)) exit = 2;
  const { builds, expectations: _, ...rest } = draft;
  const expectations = markRemovableBreaks(draft, !isPartial && !draft.shard && exit < 2);
  return { version: 1, exit, builds, ...rest, ...(schedules && { schedules }), results, problems, expectations };
}

/** An accepted break that no longer occurs is removable, not stale: it disappears once the baseline has the change. */
function markRemovableBreaks(
  { expectations, exploration, builds }: ReportDraft,
  isComplete: boolean,
): ExpectationReport[] {
  const isFullyExplored =
    isComplete &&
    builds.some(({ role }) => role === 'baseline') &&
    !exploration?.limitedBy &&
    exploration?.workflows.every(({ status }) => status !== 'unchecked');
  return expectations.map(({ removable, ...entry }) =>
    isFullyExplored && entry.break !== undefined && entry.accepted === 0 ? { ...entry, removable: true } : entry,
  );
}

function findSelfTestProblems({ builds }: ReportDraft): Problem[] {
  return builds.flatMap(({ name, control }) => {
    if (!control || isBreakingStatus(control.status)) return [];
    return {
      code: 'control-passed',
      message: `Self-test failed, so the check can't be trusted on ${name}: ${control.history} should fail with ${control.step} renamed, but its status is ${control.status}.`,
      next: 'Look for an interceptor or a plugin that hides or rewrites commands in replay. If there is none, please report this.',
    };
  });
}

function findEmptyCheckProblems({ builds }: ReportDraft, results: readonly Result[]): Problem[] {
  if (builds.some(({ problem }) => problem) || results.some(({ status }) => status !== 'unchecked')) return [];
  if (results.length === 0)
    return [
      {
        code: 'no-histories',
        message: 'No history was found, so nothing was checked.',
        next: 'If that is expected, pass --allow-empty.',
      },
    ];
  return [
    {
      code: 'nothing-checked',
      message: 'No history has a workflow task to compare with, so nothing was checked.',
      next: 'Add histories of runs that a worker has processed, or pass --allow-empty.',
    },
  ];
}
