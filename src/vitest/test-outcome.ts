import type { Report, Result } from '../core/check/report.js';
import type { Problem } from '../core/error.js';
import { render } from '../index.js';
import { indentText } from '../report/format/layout.js';
import { escapeLine, escapeText } from '../report/format/text.js';
import { formatCellParagraphs } from '../report/view-model/cell-text.js';
import { formatPackageChanges } from '../report/view-model/finding-text.js';
import { STATUS_ICONS } from '../report/view-model/matrix.js';
import {
  findPackageChanges,
  formatGroupHeading,
  getBuildRole,
  getHistoryName,
  groupResults,
  listResultRemarks,
} from '../report/view-model/result-groups.js';
import { listProblems } from '../report/view-model/summary.js';

export interface TestOutcome {
  readonly outcome: 'pass' | 'skip' | 'fail';
  /** Empty for a pass with no note. */
  readonly text: string;
}

const resultsByReport = new WeakMap<Report, ReadonlyMap<string, readonly Result[]>>();

/** The results of one test. A build that can't run gives one for a whole file, which may hold several. */
function getHistoryResults(report: Report, { history, index }: Pick<Result, 'history' | 'index'>): Result[] {
  const byFile = resultsByReport.getOrInsertComputed(report, () =>
    Map.groupBy(report.results, ({ history }) => history),
  );
  return (byFile.get(history) ?? []).filter(
    (result) => index === undefined || result.index === undefined || result.index === index,
  );
}

/** The outcome of one history on all builds. With `hasWorkerFilter`, a history can belong to a worker that did not run. */
export function getTestOutcome(
  report: Report,
  historyKey: Pick<Result, 'history' | 'index'>,
  hasWorkerFilter = false,
): TestOutcome {
  const results = getHistoryResults(report, historyKey);
  if (results.length === 0 && hasWorkerFilter) return { outcome: 'skip', text: 'It belongs to no selected worker.' };
  if (results.length === 0) {
    const problems = report.problems.filter(({ code }) => code === 'no-worker').map(formatProblem);
    return { outcome: 'fail', text: problems[0] ?? 'The file was deleted after the tests were listed.' };
  }
  if (results.some(({ exit }) => exit > 0)) {
    const broken = listProblems({ ...report, problems: [], expectations: [] }).map(formatProblem);
    return { outcome: 'fail', text: [...broken, ...formatFindings(report, results)].join('\n\n') };
  }
  const checked = results.filter((result) => getBuildRole(report, result) !== 'baseline');
  if (checked.every(({ status }) => status === 'unchecked'))
    return { outcome: 'skip', text: 'It has no workflow task to compare with.' };
  // `groupResults` omits accepted results and those with no finding.
  const remarks = checked
    .filter(({ expected, findings }) => expected !== undefined || findings.length === 0)
    .flatMap((result) => listResultRemarks(report, result).map((remark) => escapeLine(`${result.build}: ${remark}`)));
  return { outcome: 'pass', text: [...formatFindings(report, results), ...remarks].join('\n\n') };
}

/** The outcome of the generated runs, as the terminal reporter prints it. */
export async function getExplorationOutcome(report: Report): Promise<TestOutcome> {
  const { exploration } = report;
  if (!exploration) return { outcome: 'fail', text: listProblems(report).map(formatProblem).join('\n\n') };
  const hasUnexecutedLine = exploration.changedFiles.some(({ lines }) => lines.some((line) => line.executed === false));
  if (exploration.exit === 0 && !hasUnexecutedLine && exploration.workflows.every(({ status }) => status === 'pass'))
    return { outcome: 'pass', text: '' };
  const text = await render({ ...report, results: [], problems: [], expectations: [], exit: exploration.exit });
  return { outcome: exploration.exit > 0 ? 'fail' : 'pass', text: text.trim() };
}

/** The failures that no test reports: the control, a stale expectation, a history that was added after the listing. */
export function describeUnclaimedFailures(
  report: Report,
  tested: readonly Pick<Result, 'history' | 'index'>[],
): string {
  const claimed = new Set(tested.flatMap((historyKey) => getHistoryResults(report, historyKey)));
  const missed = report.results.filter((result) => result.exit > 0 && !claimed.has(result));
  const buildProblemReported = [...claimed].some(({ findings }) => findings[0]?.kind === 'build-problem');
  return [
    ...listProblems(buildProblemReported ? { ...report, builds: [] } : report).map(formatProblem),
    ...missed.map((result) => escapeLine(`${getHistoryName(result)} has no test, and its status is ${result.status}.`)),
  ].join('\n\n');
}

export function formatProblem({ message, next }: Problem): string {
  return escapeText([message, next].filter(Boolean).join('\n'));
}

function formatFindings(report: Report, results: readonly Result[]): string[] {
  return groupResults({ ...report, results }).map((group) => {
    const { status, sample, histories } = group;
    // The test names the history. Without the name, Vitest prints identical failures once.
    const heading = formatGroupHeading(report, { ...group, histories: histories.length > 1 ? histories : [''] });
    const packages = findPackageChanges(report, sample);
    const paragraphs = [
      ...formatCellParagraphs(sample),
      ...(packages ? [formatPackageChanges(packages).join('\n')] : []),
    ];
    const label = status === 'pass' ? 'ℹ note' : `${STATUS_ICONS[status]} ${status}`;
    return `${`${label}  ${escapeLine(heading)}`.trimEnd()}\n\n${indentText(paragraphs.join('\n\n'))}`;
  });
}
