import type { BuildReport, Report, Result } from '../../core/check/report.js';
import { STATUSES, type Status } from '../../core/status.js';
import { formatCount, formatHistoryCount } from '../format/text.js';
import { groupBy, groupResultsByHistory } from './result-groups.js';

/** One history, or a group of histories with the same results, across the builds. */
export interface MatrixRow {
  readonly label: string;
  readonly size: number;
  /** In the order of the builds, without those that did not replay it. For a group, the results of its first history. */
  readonly cells: readonly Result[];
}

/** One screen of rows. */
export const MAX_MATRIX_ROWS = 24;

export const STATUS_ICONS: Readonly<Record<Status, string>> = {
  pass: '✔',
  unchecked: '○',
  changed: '▲',
  unsafe: '✖',
  nondeterministic: '✖',
  failed: '✖',
  error: '!',
};

/** "✖ nondeterministic (expected)". */
export function formatResultLabel({ status, expected }: Result): string {
  return `${STATUS_ICONS[status]} ${status}${expected === undefined ? '' : ' (expected)'}`;
}

/** Histories down, builds across. Past `maxRows`, rows with equal cells are merged: by workflow type, then across types. */
export function buildMatrix(report: Report, maxRows: number, formatTotal = formatHistoryCount): MatrixRow[] {
  const rows = [...groupResultsByHistory(report)].map(([label, cells]) => ({ label, size: 1, cells }));
  if (rows.length <= maxRows) return rows;

  const getWorkflowType = (row: MatrixRow): string => row.cells[0]?.workflowType || 'unreadable';
  const getCellPattern = (row: MatrixRow): string =>
    row.cells.map((cell) => `${cell.build} ${cell.exit} ${formatResultLabel(cell)}`).join();
  const byType = groupBy(rows, (row) => `${getCellPattern(row)} ${getWorkflowType(row)}`);
  return (byType.length <= maxRows ? byType : groupBy(rows, getCellPattern))
    .map((group): MatrixRow => {
      const first = group[0] as MatrixRow;
      const types = new Set(group.map(getWorkflowType));
      const label = `${types.size === 1 ? getWorkflowType(first) : formatCount(types.size, 'workflow type')} · ${formatTotal(group.length)}`;
      return group.length === 1 ? first : { label, size: group.length, cells: first.cells };
    })
    .sort((a, b) => getRowSeverity(b.cells) - getRowSeverity(a.cells) || b.size - a.size);
}

/** The sort key of a row: its highest exit code, then its most severe status. Expected results do not count. */
export function getRowSeverity(
  cells: readonly ((Pick<Result, 'status' | 'exit'> & { readonly expected?: string | boolean }) | undefined)[],
): number {
  return Math.max(
    ...cells.map((cell) => (cell && !cell.expected ? cell.exit * STATUSES.length + STATUSES.indexOf(cell.status) : 0)),
  );
}

/** A row's results, each under its build. A merged report can lack some. */
export function alignResultsToBuilds({ builds }: Report, cells: readonly Result[]): (Result | undefined)[] {
  return builds.map(({ name }) => cells.find(({ build }) => build === name));
}

/** A build's column heading. */
export function formatColumnHeader({ name, declinePatches }: BuildReport): string {
  return declinePatches?.length ? `${name} (= parent)` : name;
}

/** "SDK 1.28.0 · git origin/main 1a2b3c4 · baseline": a build's description, without its name. */
export function describeBuild({
  sdk,
  packages,
  plugins,
  origin,
  revision,
  role,
  ungate,
  declinePatches,
}: BuildReport): string {
  // A plugin's name need not be its package's, so packages of the Temporal ecosystem are shown by theirs.
  const notable = Object.entries(packages).filter(
    ([name]) =>
      plugins.includes(name) ||
      (/temporal|^@openai\/agents-core$/.test(name) && !/^@temporalio\/(workflow|common|proto)$/.test(name)),
  );
  return [
    sdk && `SDK ${sdk}`,
    ...notable.map(([name, versions]) => `${name} ${versions.join(' + ')}`),
    revision ? `${origin} (${revision.slice(0, 7)})` : origin,
    ungate?.length && `ungates ${ungate.join(', ')}`,
    declinePatches?.length && `declines ${declinePatches.join(', ')}`,
    role !== 'checked' && role,
  ]
    .filter(Boolean)
    .join(' · ');
}
