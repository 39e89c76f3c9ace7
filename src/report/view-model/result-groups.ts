import type { BuildReport, Report, Result } from '../../core/check/report.js';
import type { Finding } from '../../core/finding.js';
import { getExitCode, type Status } from '../../core/status.js';
import { formatHistoryCount, formatNameList } from '../format/text.js';
import { comparePackages, type PackageChanges } from './package-changes.js';

/** Results with equivalent findings. */
export interface ResultGroup {
  readonly status: Status;
  readonly workflowType: string;
  readonly builds: readonly string[];
  readonly histories: readonly string[];
  readonly results: readonly Result[];
  /** The result with the fewest events. Its findings represent the group. */
  readonly sample: Result;
}

/** "histories/order.json", or "export.bin #2" in a file that holds several. */
export function getHistoryName({ history, index }: Pick<Result, 'history' | 'index'>): string {
  return index === undefined ? history : `${history} #${index + 1}`;
}

export function groupBy<T>(items: readonly T[], getKey: (item: T) => string): T[][] {
  return [...Map.groupBy(items, getKey).values()];
}

const resultIndexCache = new WeakMap<Report['results'], ReadonlyMap<string, readonly Result[]>>();

/**
 * The results of each history, by its name. A history that several workers replayed has an entry for each, as
 * `NAME (WORKER)`. Computed once for a report.
 */
export function groupResultsByHistory({ results }: Report): ReadonlyMap<string, readonly Result[]> {
  return resultIndexCache.getOrInsertComputed(results, () => {
    const resultsByName = Map.groupBy(results, getHistoryName);
    const isShared = (result: Result): boolean =>
      result.worker !== undefined &&
      Boolean(resultsByName.get(getHistoryName(result))?.some(({ worker }) => worker !== result.worker));
    return results.some(isShared)
      ? Map.groupBy(results, (result) => (isShared(result) ? getWorkerHistoryName(result) : getHistoryName(result)))
      : resultsByName;
  });
}

function getWorkerHistoryName(result: Result): string {
  return `${getHistoryName(result)} (${result.worker})`;
}

export function getBuildRole(report: Report, result: Result): BuildReport['role'] | undefined {
  return report.builds.find(({ name }) => name === result.build)?.role;
}

function getFindingSignature({ kind, message, source, differences }: Finding): unknown {
  // An error message often contains the run's own ids and numbers.
  const normalizedMessage =
    kind === 'task-failed' && source ? message.replace(/[\w-]+/g, (word) => (/\d/.test(word) ? '0' : word)) : message;
  return [
    kind,
    normalizedMessage,
    source?.file,
    source?.line,
    differences?.map(({ path }) => path.replace(/\d+/g, '0')),
  ];
}

/**
 * The results to print in full. The summary already covers expected results, the baseline's results
 * and those of a build that could not be built, so they are excluded.
 */
export function groupResults(report: Report): ResultGroup[] {
  const broken = new Set(report.builds.filter(({ problem }) => problem).map(({ name }) => name));
  const reportedResults = report.results.filter((result) => {
    if (result.findings.length === 0 || result.status === 'unchecked' || result.expected !== undefined) return false;
    if (broken.has(result.build) && result.findings[0]?.kind === 'build-problem') return false;
    return result.status === 'error' || getBuildRole(report, result) !== 'baseline';
  });
  return groupBy(reportedResults, (result) => {
    const type = result.status === 'error' ? '' : result.workflowType;
    return JSON.stringify([type, result.worker, result.blame, result.exit, result.findings.map(getFindingSignature)]);
  }).map((results): ResultGroup => {
    const sample = results.reduce((shortest, result) => (result.events < shortest.events ? result : shortest));
    const listDistinct = (getValue: (result: Result) => string): string[] => [...new Set(results.map(getValue))];
    const types = listDistinct(({ workflowType }) => workflowType);
    return {
      status: sample.status,
      workflowType: types.length === 1 ? sample.workflowType : '',
      builds: listDistinct(({ build }) => build),
      histories: listDistinct(getHistoryName),
      results,
      sample,
    };
  });
}

/** "order · 14 histories · passes on main": a group's heading, without its status. */
export function formatGroupHeading(
  report: Report,
  { workflowType, histories, builds, sample }: ResultGroup,
  formatTotal = formatHistoryCount,
): string {
  const size = histories.length === 1 ? histories[0] : formatTotal(histories.length);
  const on =
    report.builds.filter(({ role }) => role !== 'baseline').length > 1 || getBuildRole(report, sample) === 'baseline'
      ? `on ${builds.join(', ')}`
      : '';
  return [workflowType, sample.worker && `worker ${sample.worker}`, size, on, ...listResultRemarks(report, sample)]
    .filter(Boolean)
    .join(' · ');
}

/** How a result compares with the baseline's, and why a failing status has exit code 0. */
export function listResultRemarks(report: Report, result: Result): string[] {
  const baseline = report.builds.find(({ role }) => role === 'baseline')?.name;
  const isFailure = result.status !== 'changed';
  const blameTexts = {
    'this-change': `new ${isFailure ? 'failure' : 'difference'} (${isFailure ? 'passes' : 'not'} on ${baseline})`,
    'already-broken': `${isFailure ? 'already broken' : 'also changed'} on ${baseline}`,
    'blocks-rollback': `${baseline} can't replay it, so this run would get stuck after a plain rollback`,
  };
  const remarks = result.blame ? [blameTexts[result.blame]] : [];
  if (result.expected !== undefined) return [...remarks, `expected: ${result.expected}`];
  if (result.exit > 0 || getExitCode(result.status, false) === 0) return remarks;
  const role = getBuildRole(report, result);
  return [...remarks, role === 'checked' ? 'stuck before this change, so it does not fail the check' : (role ?? '')];
}

/** "Shown: a.json. Also: b.json, c.json and 4 more.", for a group of several histories. */
export function formatOtherHistories({ histories, sample }: ResultGroup): string | undefined {
  const others = histories.filter((name) => name !== getHistoryName(sample));
  return others.length > 0 ? `Shown: ${getHistoryName(sample)}. Also: ${formatNameList(others, 3)}.` : undefined;
}

/** The packages in which a failing build differs from the most similar build that passes the same history. */
export function findPackageChanges(report: Report, result: Result): PackageChanges | undefined {
  if (report.builds.length === 1) return undefined;
  const resultsByHistory = groupResultsByHistory(report);
  const results =
    resultsByHistory.get(getWorkerHistoryName(result)) ?? resultsByHistory.get(getHistoryName(result)) ?? [];
  return comparePackages(
    report,
    result,
    results.filter(({ status }) => status === 'pass').map(({ build }) => build),
  );
}
