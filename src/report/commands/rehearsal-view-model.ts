import type { Result } from '../../core/check/report.js';
import {
  type CallOutcome,
  DIRECTIONS,
  type Direction,
  type RehearsalReport,
  type SwitchReport,
} from '../../core/rehearsal/report.js';
import { isBreakingStatus } from '../../core/status.js';
import { truncateText } from '../../core/text.js';
import { formatCount, formatNameList } from '../format/text.js';
import { createCheckViewModel, isWorkingDirectoryBuild } from '../view-model/check-view-model.js';
import { MAX_MATRIX_ROWS } from '../view-model/matrix.js';
import {
  DIRECTION_LABELS,
  formatDeclineCallback,
  formatVerdictSentences,
  getOutcomeLabel,
  groupByWaitingPoint,
  isUnbroken,
} from '../view-model/rehearsal-summary.js';
import { groupBy } from '../view-model/result-groups.js';
import { formatElapsedTime } from '../view-model/summary.js';
import type { FindingGroup, ReportViewModel, ResultCell, ResultGrid, ResultRow } from '../view-model/view-model.js';

const MAX_VALUE_LENGTH = 200;

/** A cell with its row and column. */
interface PositionedCell {
  readonly scenario: string;
  readonly point: string;
  readonly direction: Direction;
  readonly cell: ResultCell;
  /** Its first fault or warning. */
  readonly problem: string | undefined;
}

export function createRehearsalViewModel(report: RehearsalReport): ReportViewModel {
  const { exit, rehearsals, skipped, kept, durationMs } = report;
  const replay = createCheckViewModel(report.replay);
  const positionedCells = createPositionedCells(report);
  const callback = formatDeclineCallback(report);
  const outcome = `${['Passed', 'Failed', 'Incomplete'][exit]}: ${report.from} → ${report.to}`;

  return {
    title: 'Rehearsal',
    exit,
    verdict: `${outcome} · ${formatCount(rehearsals.length, 'switch', 'switches')} · ${formatElapsedTime(durationMs)}`,
    advice: [
      ...formatVerdictSentences(report).map((text) => ({ text })),
      ...(callback ? [{ text: callback, code: true }] : []),
    ],
    durationMs,
    builds: replay.builds.map((build) => ({ ...build, statusCounts: '' })),
    grids: positionedCells.length > 0 ? [createGrid(positionedCells), ...replay.grids.map(toInformationalGrid)] : [],
    findingGroups: createFindingGroups(report, positionedCells),
    problems: report.problems,
    notes: [
      ...(skipped.length > 0 ? [`Skipped, since they are limited to other builds: ${formatNameList(skipped)}.`] : []),
      ...(kept.length > 0
        ? [`Kept ${formatCount(kept.length, 'history', 'histories')}: ${formatNameList(kept, 2)}.`]
        : []),
    ],
  };
}

/** The directions whose faults fail the rehearsal. One kind of rollback may break if the other works. */
function listFailingDirections(report: RehearsalReport): Direction[] {
  const canRollBack = isUnbroken(report, 'rollback') || isUnbroken(report, 'decline');
  const isRequired = {
    upgrade: true,
    rollback: report.demands.plainRollback || !canRollBack,
    decline: !canRollBack,
    'roll-forward': true,
  };
  return report.exit === 0 ? [] : DIRECTIONS.filter((direction) => isRequired[direction]);
}

function createPositionedCells(report: RehearsalReport): PositionedCell[] {
  const failingDirections = listFailingDirections(report);
  const diagnose = createFindingLookup(report);
  const createCell = (
    direction: Direction,
    label: string,
    hasFault: boolean,
    hasWarning: boolean,
  ): Omit<ResultCell, 'findings'> => {
    const fails =
      (hasFault && failingDirections.includes(direction)) || (hasWarning && report.demands.strict && report.exit > 0);
    return {
      label,
      status: hasFault ? 'failed' : hasWarning ? 'changed' : 'pass',
      exit: fails ? 1 : 0,
      remarks: hasFault && !fails ? ['does not fail the rehearsal'] : [],
    };
  };

  const switches = groupByWaitingPoint(report.rehearsals).flatMap(({ scenario, label, switches: rowSwitches }) =>
    [...Map.groupBy(rowSwitches, ({ direction }) => direction)].map(([direction, runs]): PositionedCell => {
      const broken = runs.find(({ faults }) => faults.length > 0);
      const warnings = runs.flatMap((run) => run.warnings);
      const messages = [...new Set([...runs.flatMap(({ faults }) => faults), ...warnings])];
      const cell = {
        ...createCell(direction, getOutcomeLabel(runs), broken !== undefined, warnings.length > 0),
        explanation: [...messages, ...runs.map(formatSwitchSummary)],
        findings: broken ? diagnose(direction, scenario, broken.histories) : [],
      };
      return { scenario, point: label, direction, cell, problem: messages[0] };
    }),
  );
  const wholeRuns = DIRECTIONS.flatMap((direction) =>
    report.verdict[direction].faults.map(({ scenario, message }): PositionedCell => {
      const cell = {
        ...createCell(direction, 'incorrect', true, false),
        explanation: [message],
        findings: diagnose(direction, scenario, []),
      };
      return { scenario, point: 'whole run', direction, cell, problem: message };
    }),
  );
  return groupBy([...switches, ...wholeRuns], ({ scenario }) => scenario).flat();
}

/** The build that continues a run after the switch. */
function getTargetBuild({ from, to, declining }: RehearsalReport, direction: Direction): string | undefined {
  return { upgrade: to, rollback: from, decline: declining?.build, 'roll-forward': to }[direction];
}

/** The replay's findings on the target build. Only an upgrade keeps `fix`, since a rollback deploys code unchanged. */
function createFindingLookup(report: RehearsalReport) {
  const broken = new Map(
    report.replay.results
      .filter(({ status }) => isBreakingStatus(status))
      .map(({ build, history, findings }) => [JSON.stringify([build, history]), findings]),
  );
  return (direction: Direction, scenario: string, switchHistories: readonly string[]): Result['findings'] => {
    const findFindings = (histories: readonly string[]): Result['findings'] =>
      histories.map((name) => broken.get(JSON.stringify([getTargetBuild(report, direction), name]))).find(Boolean) ??
      [];
    if (direction !== 'upgrade') return findFindings(switchHistories).map(({ fix, ...finding }) => finding);
    const referenceHistories =
      report.runs.find((run) => run.role === 'from' && run.scenario === scenario)?.histories ?? [];
    return findFindings([...switchHistories, ...referenceHistories]);
  };
}

function formatSwitchSummary({ builds, outcome, point, result, markers, failedTasks }: SwitchReport): string {
  return [
    `${builds.join(' → ')}: ${result ? formatOutcome(result) : outcome}`,
    point.holds.length > 0 && `hold ${point.holds.join(', ')}`,
    markers.length > 0 ? `marker ${markers.join(', ')}` : 'no marker',
    failedTasks.length > 0 && formatCount(failedTasks.length, 'failed workflow task'),
  ]
    .filter(Boolean)
    .join(' · ');
}

function formatOutcome({ type, value, message }: CallOutcome): string {
  const detail = message ?? JSON.stringify(value);
  return detail ? `${type} with ${truncateText(detail, MAX_VALUE_LENGTH)}` : type;
}

function createGrid(positionedCells: readonly PositionedCell[]): ResultGrid {
  const directions = DIRECTIONS.filter((direction) =>
    positionedCells.some((positioned) => positioned.direction === direction),
  );
  const rows = groupBy(positionedCells, ({ scenario, point }) => JSON.stringify([scenario, point])).map(
    (rowCells): ResultRow => {
      const { scenario, point } = rowCells[0] as PositionedCell;
      const cells = directions.map(
        (direction) => rowCells.find((positioned) => positioned.direction === direction)?.cell,
      );
      return { label: `${scenario} at ${point}`, category: scenario, details: [], cells };
    },
  );
  const collapsedRows = groupBy(rows, ({ cells }) => cells.map((cell) => `${cell?.label} ${cell?.exit}`).join()).map(
    (similarRows) => {
      const first = similarRows[0] as ResultRow;
      const scenarios = formatNameList([...new Set(similarRows.map(({ category }) => category))], 2);
      return similarRows.length === 1
        ? first
        : { ...first, label: `${formatCount(similarRows.length, 'waiting point')} of ${scenarios}` };
    },
  );
  return {
    title: 'Waiting points against directions',
    rowHeader: 'Switched while waiting',
    columns: directions.map((direction) => DIRECTION_LABELS[direction]),
    rows,
    overview: rows.length > 2 * MAX_MATRIX_ROWS ? collapsedRows : rows,
    ordered: true,
  };
}

/** The replay's exit codes do not affect the rehearsal's, since an old build is expected to reject a new marker. */
function toInformationalGrid(grid: ResultGrid): ResultGrid {
  const rows = grid.rows.map((row) => ({
    ...row,
    cells: row.cells.map((cell): ResultCell | undefined => cell && { ...cell, exit: 0, remarks: [] }),
  }));
  return { ...grid, title: 'Its histories, replayed on each build', rows, overview: [] };
}

function createFindingGroups(report: RehearsalReport, positionedCells: readonly PositionedCell[]): FindingGroup[] {
  const problemCells = positionedCells.filter(({ problem }) => problem !== undefined);
  return groupBy(problemCells, ({ direction, cell, problem }) =>
    JSON.stringify([
      direction,
      cell.label,
      cell.exit,
      problem,
      cell.findings.map(({ kind, source }) => [kind, source?.file, source?.line]),
    ]),
  )
    .map((group): FindingGroup => {
      const { direction, cell } = group[0] as PositionedCell;
      const [first, ...others] = group.map(({ scenario, point }) => `${scenario} at ${point}`);
      const where = others.length === 0 ? first : formatCount(group.length, 'waiting point');
      return {
        sample: cell,
        cells: group.map((positioned) => positioned.cell),
        heading: [DIRECTION_LABELS[direction], where, ...cell.remarks].join(' · '),
        // The grid lists the other waiting points.
        otherHistories: others.length > 0 ? `Shown: ${first}.` : undefined,
        isLocalSource: report.replay.builds.some(
          (build) => build.name === getTargetBuild(report, direction) && isWorkingDirectoryBuild(build),
        ),
      };
    })
    .sort((a, b) => b.sample.exit - a.sample.exit);
}
