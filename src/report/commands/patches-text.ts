import { quoteString } from '../../core/findings/patch-advice.js';
import { countRuns, type RunSet } from '../../core/patches/history-basis.js';
import type { Blocker, Ledger, NextStep, PatchEntry } from '../../core/patches/ledger.js';
import type { PatchCallLocation } from '../../core/patches/patch-call-site.js';
import { createTextStyle, formatTable, indentText, type TextStyle, wrapText } from '../format/layout.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, formatCount, formatHistoryCount, formatNumber } from '../format/text.js';
import { formatDiff } from './fix-text.js';
import {
  formatCallLocation,
  formatHistoryBasis,
  formatProblem,
  formatRunList,
  getTextWidth,
} from './history-basis-text.js';

/** The most urgent first. */
const STEPS = {
  restore: ['✖', 'red'],
  remove: ['→', 'green'],
  deprecate: ['→', 'green'],
  keep: ['•', 'yellow'],
  none: ['✔', 'dim'],
} as const satisfies Record<NextStep, readonly [string, string]>;

export function renderPatchesText(ledger: Ledger, { color, columns }: ReportContext): string {
  const { patches, computed, unusedWorkflowTypes = [], edits, problems, basis, exit } = ledger;
  const style = createTextStyle(color);
  const width = getTextWidth(columns);
  const byStep = Object.keys(STEPS).map((step) => [step, patches.filter(({ next }) => next === step)] as const);
  const steps = byStep.flatMap(([step, entries]) => (entries.length > 0 ? `${entries.length} ${step}` : []));
  const advised = patches.some(({ proved }) => proved !== undefined);
  const caution =
    !basis.selection && advised && 'Runs on your server may still block a step: see `replay-check patches --server`.';

  const sections = [
    ...byStep.flatMap(([, entries]) => entries.map((entry) => formatPatchEntry(entry, style, width))),
    computed.length > 0 &&
      `These gates compute their id, so they get no advice:\n${indentText(formatCallLocations(computed).join('\n'))}`,
    unusedWorkflowTypes.length > 0 &&
      [
        ...wrapText(
          'No run, Schedule or other workflow of this worker needs these workflow types. Delete those that no client or other worker starts:',
          width,
        ),
        ...unusedWorkflowTypes.map((type) => `  ${escapeLine(type)}`),
      ].join('\n'),
    edits?.diff && formatDiff(edits.diff, style),
    ...problems.map((problem) => formatProblem(problem, style, width)),
    [formatHistoryBasis(basis), caution || ''].flatMap((text) => wrapText(text, width)).join('\n'),
    style[(['green', 'red', 'magenta'] as const)[exit]].bold(
      `${['✔', '✖', '! Incomplete:'][exit]} ${formatCount(patches.length, 'patch', 'patches')}${steps.length > 0 ? `: ${steps.join(', ')}` : ''}`,
    ),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function formatPatchEntry(entry: PatchEntry, style: TextStyle, width: number): string {
  const { id, next, calls, runs, blockers, retire } = entry;
  const [mark, color] = STEPS[next];
  const kinds = [
    ['no marker', runs.none],
    ['marker', runs.marker],
    ['deprecated marker', runs.deprecated],
  ] as const;
  const markerCounts = kinds.flatMap(([label, runCounts]) =>
    countRuns(runCounts) > 0 ? `${label}: ${formatRunCounts(runCounts)}` : [],
  );
  const lines = [
    ...(calls.length > 0 ? formatCallLocations(calls) : next === 'keep' ? [] : ['no call in the code']).map((line) =>
      style.dim(line),
    ),
    ...wrapText(markerCounts.join(' · '), width).map((line) => style.dim(line)),
    ...wrapText(formatAdvice(entry), width),
    ...blockers.flatMap((blocker) => [
      ...wrapText(formatBlocker(blocker, entry), width),
      ...('runs' in blocker ? formatRunList(blocker.runs) : []),
    ]),
    ...(retire
      ? [
          ...wrapText(
            'Only golden histories block it. Once no server has such a run, this command lists them, and --yes deletes them:',
            width,
          ),
          `  ${escapeLine(retire)}`,
        ]
      : []),
  ];
  return `${style[color].bold(`${mark} ${next}`)}  ${escapeLine(id)}\n${indentText(lines.join('\n'))}`;
}

function formatCallLocations(calls: readonly PatchCallLocation[]): string[] {
  return formatTable(
    calls.map((location) => [
      location.pattern === undefined ? location.call : `${location.call}(${quoteString(location.pattern)})`,
      formatCallLocation(location),
      location.reached ? '' : 'not reached',
    ]),
  );
}

function formatRunCounts({ open, closed }: Pick<RunSet, 'open' | 'closed'>): string {
  return `${formatNumber(open)} open, ${formatNumber(closed)} closed`;
}

function formatAdvice({ id, next, calls, proved = 0, written, notWrittenReason }: PatchEntry): string {
  const packages = [...new Set(calls.flatMap((location) => location.package?.name ?? []))];
  const proof = [
    `Proved by replaying ${formatHistoryCount(proved)} with this step taken.`,
    packages.length > 0 && `The call is in ${packages.join(', ')}, so the step is for a release of that package.`,
    written && 'The edit below was written.',
    notWrittenReason && `It was not written: ${escapeLine(notWrittenReason).replace(/\.$/, '')}.`,
  ]
    .filter(Boolean)
    .join(' ');
  switch (next) {
    case 'restore':
      return `Put patched(${quoteString(id)}) back, or deprecatePatch(${quoteString(id)}) if the old branch is gone.`;
    case 'deprecate':
      return `Delete the old branch, and call deprecatePatch(${quoteString(id)}) in place of patched. ${proof}`;
    case 'remove':
      return `Delete the call. ${proof}`;
    case 'none':
      return 'Nothing is left to do: a deprecated marker needs no call.';
    case 'keep':
      return '';
  }
}

function formatBlocker(blocker: Blocker, { next, waitsFor, calls }: PatchEntry): string {
  const runs = 'runs' in blocker ? formatCount(countRuns(blocker.runs), 'run') : '';
  const builds = 'builds' in blocker ? blocker.builds.join(', ') : '';
  switch (blocker.kind) {
    case 'no-marker':
      return `${runs} took the old branch, with no marker:`;
    case 'undeprecated-marker':
      return next === 'restore' ? `${runs} can't replay without it:` : `${runs} left a marker that is not deprecated:`;
    case 'not-replayed':
      return `${runs} that may reach it did not replay; \`replay-check check\` says why:`;
    case 'not-read':
      return `The markers of ${formatHistoryCount(countRuns(blocker.runs))} are not known:`;
    case 'proof-failed':
      return `${runs} did not replay as before once the step "${waitsFor}" was taken:`;
    case 'baseline-lacks':
      return `The baseline (${builds}) lacks the patch, so it still starts runs with no marker.`;
    case 'baseline-unknown':
      return `The baseline (${builds}) can't be built, so its use of the patch is not known.`;
    case 'baseline-calls-patched':
      return `The baseline (${builds}) still calls patched, so its new runs need the call. Deploy deprecatePatch first.`;
    case 'declined':
      return `It is declined by build ${builds}, whose runs get no marker.`;
    case 'declined-by-callback':
      return "The worker's patchActivationCallback declines it, so new runs get no marker.";
    case 'not-reached':
      return calls.some(({ reached }) => reached)
        ? 'No history replays through some of its calls.'
        : 'No history replays through it.';
    case 'computed':
      return 'A computed id is, or may be, this one, so no step can be proved.';
    case 'not-proved':
      return 'Replays reach it through both patched and deprecatePatch, so no step can be proved.';
    case 'input-failed':
      return 'Not every run could be fetched.';
    case 'sample':
      return 'The histories are a sample, and a run outside it may block the step. Check all runs.';
  }
}
