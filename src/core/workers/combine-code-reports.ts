import { combineSelections, type WorkerOutcome } from '../check/combine-reports.js';
import { type Coverage, createLineCount, type FileCoverage } from '../coverage/coverage.js';
import type { Problem } from '../error.js';
import { EMPTY_RUN_SET, findHistoryProblems, type HistoryBasis, mergeRunSets } from '../patches/history-basis.js';
import type { Ledger, PatchEntry } from '../patches/ledger.js';
import type { PatchCallLocation } from '../patches/patch-call-site.js';
import { compareText } from '../text.js';
import { collectProblems } from './combine-recordings.js';

export interface CodeReportContext {
  /** Problems that belong to no worker. */
  readonly problems: readonly Problem[];
  readonly allowEmpty?: boolean | undefined;
}

/** Joins the workers' coverage. A line in a shared file is covered if any worker's histories ran it. */
export function combineCoverage(outcomes: readonly WorkerOutcome<Coverage>[], context: CodeReportContext): Coverage {
  const reports = outcomes.map(({ output }) => output);
  const first = reports[0] as Coverage;
  const files = mergeGroups(
    reports.flatMap((report) => report.files),
    ({ file }) => file,
    combineFileCoverage,
  );
  const lines = createLineCount(
    sumBy(files, (file) => file.covered),
    sumBy(files, (file) => file.total),
  );
  const { basis, problems } = combineBasis(outcomes, context);
  const isBelowThreshold = (lines.covered * 100) / (lines.total || 1) < (first.threshold ?? 0);
  return {
    ...first,
    exit: problems.length > 0 ? 2 : isBelowThreshold ? 1 : 0,
    basis,
    workflowTypes: mergeGroups(
      reports.flatMap((report) => report.workflowTypes),
      ({ name }) => name,
      (types) => ({ ...types[0], histories: sumBy(types, (type) => type.histories) }),
    ),
    gates: mergeGroups(
      reports.flatMap((report) => report.gates),
      getPatchKey,
      (gates) => ({
        ...gates[0],
        calls: combineCalls(gates.flatMap(({ calls }) => calls)),
        oldPath: sumBy(gates, (gate) => gate.oldPath),
        newPath: sumBy(gates, (gate) => gate.newPath),
      }),
    ),
    files,
    lines,
    notReplayed: reports.map(({ notReplayed }) => notReplayed).reduce(mergeRunSets),
    problems,
  };
}

function combineFileCoverage(files: Group<FileCoverage>): FileCoverage {
  const lines = mergeGroups(
    files.flatMap((file) => file.lines),
    ({ line }) => String(line),
    (entries) => ({ ...entries[0], histories: sumBy(entries, (entry) => entry.histories) }),
  ).sort((a, b) => a.line - b.line);
  return {
    ...files[0],
    ...createLineCount(lines.filter(({ histories }) => histories > 0).length, lines.length),
    lines,
  };
}

/** Joins the workers' patches. A patch in shared code can take a step only if no worker blocks it. */
export function combineLedgers(outcomes: readonly WorkerOutcome<Ledger>[], context: CodeReportContext): Ledger {
  const reports = outcomes.map(({ output }) => output);
  const { unusedWorkflowTypes, ...first } = reports[0] as Ledger;
  const patches = mergeGroups(
    reports.flatMap((report) => report.patches),
    ({ id }) => id,
    combinePatchEntries,
  );
  const { basis, problems } = combineBasis(outcomes, context);
  return {
    ...first,
    ...(reports.every((report) => report.unusedWorkflowTypes) && {
      unusedWorkflowTypes: [...new Set(reports.flatMap((report) => report.unusedWorkflowTypes ?? []))].sort(
        compareText,
      ),
    }),
    exit: problems.length > 0 ? 2 : patches.some(({ next }) => next === 'restore') ? 1 : 0,
    basis,
    patches,
    computed: combineCalls(reports.flatMap(({ computed }) => computed)),
    problems,
  };
}

function combinePatchEntries(entries: Group<PatchEntry>): PatchEntry {
  if (entries.length === 1) return entries[0];
  // A worker whose histories never reach the call, or that no longer has it, neither proves nor blocks a step.
  const isNeutral = ({ next, blockers }: PatchEntry): boolean =>
    next === 'none' || (next === 'keep' && blockers.length > 0 && blockers.every(({ kind }) => kind === 'not-reached'));
  const decisiveEntries = entries.every(isNeutral) ? entries : entries.filter((entry) => !isNeutral(entry));
  const [next = 'none'] = (['restore', 'keep', 'deprecate', 'remove'] as const).filter((step) =>
    decisiveEntries.some((entry) => entry.next === step),
  );
  const matchingEntries = decisiveEntries.filter((entry) => entry.next === next);
  const countRuns = (marker: keyof PatchEntry['runs']): PatchEntry['runs']['none'] => ({
    open: sumBy(entries, ({ runs }) => runs[marker].open),
    closed: sumBy(entries, ({ runs }) => runs[marker].closed),
  });
  const { retire, proved, ...firstMatch } = matchingEntries[0] as PatchEntry;
  return {
    ...firstMatch,
    calls: combineCalls(entries.flatMap(({ calls }) => calls)),
    runs: { none: countRuns('none'), marker: countRuns('marker'), deprecated: countRuns('deprecated') },
    blockers: [
      ...new Map(matchingEntries.flatMap(({ blockers }) => blockers).map((b) => [JSON.stringify(b), b])).values(),
    ],
    ...(proved !== undefined && { proved: sumBy(matchingEntries, (entry) => entry.proved ?? 0) }),
    ...(matchingEntries.every((entry) => entry.retire) && { retire }),
  };
}

function getPatchKey({ id, calls }: { id: string; calls: readonly PatchCallLocation[] }): string {
  return `${id}\0${calls[0]?.source?.file}`;
}

function combineCalls(calls: readonly PatchCallLocation[]): PatchCallLocation[] {
  return mergeGroups(
    calls,
    ({ source, call, package: name }) => [source?.file, String(source?.line).padStart(9), call, name].join('\0'),
    (group) => ({ ...group[0], reached: group.some(({ reached }) => reached) }),
  );
}

function combineBasis(
  outcomes: readonly WorkerOutcome<Pick<Ledger, 'basis' | 'problems'>>[],
  context: CodeReportContext,
): Pick<Ledger, 'basis' | 'problems'> {
  const entries = outcomes.map(({ output }) => output.basis);
  const selections = entries.flatMap(({ selection }) => selection ?? []);
  const basis: HistoryBasis = {
    ...(entries[0] as HistoryBasis),
    histories: sumBy(entries, ({ histories }) => histories),
    sample: entries.some(({ sample }) => sample),
    ...(entries.some(({ goldens }) => goldens) && { goldens: sumBy(entries, ({ goldens = 0 }) => goldens) }),
    ...(selections.length > 0 && { selection: combineSelections(selections) }),
  };
  const emptyProblems = findHistoryProblems(basis, EMPTY_RUN_SET, context.allowEmpty);
  return { basis, problems: [...context.problems, ...collectProblems(outcomes), ...emptyProblems] };
}

type Group<T> = readonly [T, ...T[]];

/** Merges the items that have the same key, and sorts them by key. */
function mergeGroups<T>(items: readonly T[], getKey: (item: T) => string, merge: (group: Group<T>) => T): T[] {
  return [...Map.groupBy(items, getKey)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, group]) => merge(group as unknown as Group<T>));
}

function sumBy<T>(items: readonly T[], getValue: (item: T) => number): number {
  return items.reduce((sum, item) => sum + getValue(item), 0);
}
