// A check and a rehearsal in one shape, so that a reporter is written once for both.
import type { Problem } from '../../core/error.js';
import type { Counterexample } from '../../core/exploration/exploration-report.js';
import type { Finding } from '../../core/finding.js';
import type { ExitCode, Status } from '../../core/status.js';
import type { ChangedCode } from './changed-code.js';
import type { TextBlock, TimelineHeaders } from './finding-text.js';
import { STATUS_ICONS } from './matrix.js';
import type { PackageChanges } from './package-changes.js';

/** One history or explored workflow type on one build, or one waiting point in one direction. */
export interface ResultCell {
  /** Its status, or the outcome of a rehearsed run. */
  readonly label: string;
  /** The status whose icon and colour it has. */
  readonly status: Status;
  /** Only this decides whether it fails the command. */
  readonly exit: ExitCode;
  /** An expectation accepts it. */
  readonly expected?: boolean;
  /** How it compares with the baseline, and why a failing status has exit code 0. */
  readonly remarks: readonly string[];
  /** Paragraphs that describe an outcome which has no finding. */
  readonly explanation?: readonly string[];
  /** Includes the findings of `counterexamples`. */
  readonly findings: readonly Finding[];
  readonly counterexamples?: readonly Counterexample[];
  readonly timelineHeaders?: TimelineHeaders | undefined;
}

export interface ResultRow {
  readonly label: string;
  /** The workflow type, or the scenario. */
  readonly category: string;
  /** Ids, sizes and markers, a few words each. */
  readonly details: readonly string[];
  /** One for each column. */
  readonly cells: readonly (ResultCell | undefined)[];
}

export interface ResultGrid {
  readonly title: string;
  /** The header of the column of row labels. */
  readonly rowHeader: string;
  readonly columns: readonly string[];
  readonly rows: readonly ResultRow[];
  /** At most a screen of rows: those with equal cells are merged. */
  readonly overview: readonly Pick<ResultRow, 'label' | 'cells'>[];
  /** The row order is significant, so no reporter sorts them. */
  readonly ordered?: boolean;
  /** Precedes a column's name in the name of its JUnit suite. */
  readonly suitePrefix?: string;
}

/** Cells with equivalent findings, printed once. */
export interface FindingGroup {
  readonly sample: ResultCell;
  readonly cells: readonly ResultCell[];
  readonly heading: string;
  /** Names the cells that `sample` represents. */
  readonly otherHistories?: string | undefined;
  readonly packages?: PackageChanges | undefined;
  /** Its source locations are in the working directory, not in a revision or another directory. */
  readonly isLocalSource: boolean;
}

export interface ExplorationViewModel {
  readonly summary: string;
  readonly grid: ResultGrid;
  readonly findingGroups: readonly FindingGroup[];
  readonly changedCode: ChangedCode;
}

export interface ReportViewModel {
  readonly title: string;
  readonly exit: ExitCode;
  readonly verdict: string;
  /** The verdict in full. */
  readonly advice: readonly TextBlock[];
  readonly durationMs: number;
  readonly builds: readonly { readonly name: string; readonly description: string; readonly statusCounts: string }[];
  /** The first and those with a `suitePrefix` are results. The others are supporting data, which only the HTML report shows. */
  readonly grids: readonly ResultGrid[];
  /** Most severe first. */
  readonly findingGroups: readonly FindingGroup[];
  /** The causes of a failing exit code that do not belong to a single cell. */
  readonly problems: readonly Problem[];
  readonly notes: readonly string[];
  /** Its grid and its finding groups are also in `grids` and `findingGroups`. */
  readonly exploration?: ExplorationViewModel | undefined;
}

/** The grids that hold results, without those of supporting data. */
export function listResultGrids({ grids }: ReportViewModel): ResultGrid[] {
  return grids.filter((grid, index) => index === 0 || grid.suitePrefix !== undefined);
}

export const VERDICT_ICONS = ['✔', '✖', '!'] as const;

/** "✖ nondeterministic (expected)". */
export function formatCellLabel({ status, label, expected }: ResultCell): string {
  return `${STATUS_ICONS[status]} ${label}${expected ? ' (expected)' : ''}`;
}

/** As `formatCellLabel`, but a group whose cells pass is labelled as a note. */
export function formatGroupLabel({ sample }: FindingGroup): string {
  return sample.status === 'pass' ? 'ℹ note' : formatCellLabel(sample);
}
