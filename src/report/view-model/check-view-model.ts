import type { BuildReport, Report, Result } from '../../core/check/report.js';
import { formatCount, formatHistoryCount, formatScheduleCount } from '../format/text.js';
import { createExplorationViewModel } from './exploration-view-model.js';
import {
  alignResultsToBuilds,
  buildMatrix,
  describeBuild,
  formatColumnHeader,
  getRowSeverity,
  MAX_MATRIX_ROWS,
} from './matrix.js';
import {
  findPackageChanges,
  formatGroupHeading,
  formatOtherHistories,
  groupResults,
  groupResultsByHistory,
  listResultRemarks,
} from './result-groups.js';
import { formatStatusCounts, formatVerdict, listNotes, listProblems } from './summary.js';
import type { FindingGroup, ReportViewModel, ResultCell, ResultGrid, ResultRow } from './view-model.js';

/** Package overrides do not change a build's source. */
export function isWorkingDirectoryBuild({ origin }: Pick<BuildReport, 'origin'>): boolean {
  return /^working (folder|directory)($| with )/.test(origin);
}

/** The grids are computed on first use: the terminal reporter does not need them, and they have a cell for each result. */
export function createCheckViewModel(report: Report): ReportViewModel {
  const cells = new Map<Result, ResultCell>();
  const getCell = (result: Result): ResultCell => cells.getOrInsertComputed(result, () => createCell(report, result));
  const localBuilds = new Set(report.builds.filter(isWorkingDirectoryBuild).map(({ name }) => name));
  const exploration = report.exploration && createExplorationViewModel(report, report.exploration, localBuilds);
  const createGroups = (source: Report, formatTotal: (count: number) => string): FindingGroup[] =>
    groupResults(source).map((group) => ({
      sample: getCell(group.sample),
      cells: group.results.map(getCell),
      heading: formatGroupHeading(source, group, formatTotal),
      otherHistories: formatOtherHistories(group),
      packages: findPackageChanges(source, group.sample),
      isLocalSource: group.builds.some((name) => localBuilds.has(name)),
    }));
  const scheduleReport: Report = { ...report, results: report.schedules?.results ?? [] };
  let grids: ResultGrid[] | undefined;

  return {
    title: 'Replay check',
    exit: report.exit,
    verdict: formatVerdict(report, exploration?.changedCode),
    advice: [],
    durationMs: report.durationMs,
    builds: report.builds.map((build) => ({
      name: build.name,
      description: describeBuild(build),
      statusCounts: formatStatusCounts(report, build),
    })),
    get grids() {
      grids ??= [
        createResultGrid(report, getCell, formatHistoryCount),
        {
          ...createResultGrid(scheduleReport, getCell, formatScheduleCount),
          title: 'Schedules on builds',
          rowHeader: 'Schedule',
          suitePrefix: 'schedules ',
        },
        exploration?.grid,
      ].filter((grid): grid is ResultGrid => Boolean(grid?.rows.length));
      return grids;
    },
    findingGroups: [
      ...createGroups(report, formatHistoryCount),
      ...createGroups(scheduleReport, formatScheduleCount),
      ...(exploration?.findingGroups ?? []),
    ].sort((a, b) => getRowSeverity([b.sample]) - getRowSeverity([a.sample])),
    problems: listProblems(report),
    notes: listNotes(report),
    exploration,
  };
}

function createResultGrid(
  report: Report,
  getCell: (result: Result) => ResultCell,
  formatTotal: (count: number) => string,
): ResultGrid {
  const getCellsByBuild = (results: readonly Result[]): ResultRow['cells'] =>
    alignResultsToBuilds(report, results).map((result) => result && getCell(result));
  const rows: ResultRow[] = [];
  for (const [label, results] of groupResultsByHistory(report)) {
    // A merged report can hold a history twice on one build, and neither result may hide the other.
    for (let rest = results; rest.length > 0;) {
      const first = rest[0] as Result;
      const usedResults = new Set([first, ...alignResultsToBuilds(report, rest)]);
      rows.push({
        label,
        category: first.workflowType,
        details: listResultDetails(first),
        cells: getCellsByBuild(rest),
      });
      rest = rest.filter((result) => !usedResults.has(result));
    }
  }
  return {
    title: 'Histories on builds',
    rowHeader: 'History',
    columns: report.builds.map(formatColumnHeader),
    rows,
    overview: buildMatrix(report, MAX_MATRIX_ROWS, formatTotal).map(({ label, cells }) => ({
      label,
      cells: getCellsByBuild(cells),
    })),
  };
}

function createCell(report: Report, result: Result): ResultCell {
  const { status, exit, expected, findings } = result;
  return {
    label: status,
    status,
    exit,
    expected: expected !== undefined,
    remarks: listResultRemarks(report, result),
    findings,
  };
}

function listResultDetails({
  worker,
  workflowType,
  workflowId,
  runId,
  events,
  open,
  stuck,
  markers = [],
}: Result): string[] {
  if (events === 0) return [];
  return [
    workflowType,
    worker && `worker ${worker}`,
    workflowId,
    runId && `run ${runId}`,
    formatCount(events, 'event'),
    stuck ? 'stuck' : open ? 'open' : 'closed',
    ...markers.map(({ id, deprecated }) => `marker ${id}${deprecated ? ' (deprecated)' : ''}`),
  ].filter((detail): detail is string => Boolean(detail));
}
