import type { Report, Result } from '../../core/check/report.js';
import type { Status } from '../../core/status.js';
import { renderRehearsalReport } from '../commands/rehearsal-text.js';
import { createTextStyle, formatTable, indentText, type TextStyle, wrapText } from '../format/layout.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, formatCount } from '../format/text.js';
import { formatCellParagraphs } from '../view-model/cell-text.js';
import { type ChangedCode, formatUnexecutedHeading, formatUnexecutedRanges } from '../view-model/changed-code.js';
import { formatPackageChanges } from '../view-model/finding-text.js';
import {
  alignResultsToBuilds,
  buildMatrix,
  formatColumnHeader,
  formatResultLabel,
  MAX_MATRIX_ROWS,
  STATUS_ICONS,
} from '../view-model/matrix.js';
import { type FindingGroup, formatGroupLabel, VERDICT_ICONS } from '../view-model/view-model.js';
import { getViewModel } from './get-view-model.js';
import type { AnyReport } from './reporter.js';

const MAX_GROUP_COUNT = 50;
const MAX_TEXT_WIDTH = 110;

const VERDICT_COLORS = ['green', 'red', 'magenta'] as const;
const COLORS = {
  pass: 'green',
  unchecked: 'dim',
  changed: 'yellow',
  unsafe: 'red',
  nondeterministic: 'red',
  failed: 'red',
  error: 'magenta',
} as const satisfies Record<Status, string>;

export function renderTerminal(report: AnyReport, context: ReportContext): string {
  return 'rehearsals' in report ? renderRehearsalReport(report, context) : formatCheckReport(report, context);
}

function formatCheckReport(report: Report, { color, columns }: ReportContext): string {
  const { builds, findingGroups, problems, notes, exploration, verdict, exit } = getViewModel(report);
  const style = createTextStyle(color);
  const width = getTextWidth(columns);
  const nameWidth = Math.max(...builds.map(({ name }) => escapeLine(name).length));
  const formatHanging = (text: string): string => indentText(wrapText(text, width).join('\n')).trimStart();

  const sections = [
    builds
      .map(({ name, description }) =>
        formatLabeledLine(escapeLine(name).padEnd(nameWidth), description, columns, style.bold, style.dim),
      )
      .join('\n'),
    builds.length > 1 && report.results.length > 0 && formatMatrix(report, style, columns),
    ...findingGroups.slice(0, MAX_GROUP_COUNT).map((group) => formatFindingGroup(group, style, columns)),
    findingGroups.length > MAX_GROUP_COUNT &&
      `… and ${formatCount(findingGroups.length - MAX_GROUP_COUNT, 'more group')}. --reporter html=FILE shows them all.`,
    exploration && formatUnexecutedLines(exploration.changedCode, style, width),
    ...problems.map(
      ({ message, next }) => `${style.magenta('!')} ${formatHanging(next ? `${message}\n${next}` : message)}`,
    ),
    notes.map(formatHanging).join('\n'),
    [
      ...(report.results.length > 0 ? formatTable(builds.map(({ name, statusCounts }) => [name, statusCounts])) : []),
      ...(exploration ? [formatHanging(exploration.summary)] : []),
      style[VERDICT_COLORS[exit]].bold(`${VERDICT_ICONS[exit]} ${verdict}`),
    ].join('\n'),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function formatUnexecutedLines(changedCode: ChangedCode, style: TextStyle, width: number): string {
  const { unexecutedRanges, causesFailure } = changedCode;
  if (unexecutedRanges.length === 0) return '';
  const status = causesFailure ? 'failed' : 'changed';
  const heading = style[COLORS[status]].bold(`${STATUS_ICONS[status]} ${formatUnexecutedHeading(changedCode)}`);
  const lines = formatUnexecutedRanges(changedCode, width, (text) => style.cyan(text));
  return `${heading}\n\n${indentText(lines.join('\n'))}`;
}

/** The matrix, in as many blocks of builds as `columns` requires. */
function formatMatrix(report: Report, style: TextStyle, columns: number): string {
  const rows = buildMatrix(report, MAX_MATRIX_ROWS).map(({ label, cells }) => ({
    label: escapeLine(label),
    cells: alignResultsToBuilds(report, cells),
  }));
  // The status counts at the end name the status of expected results.
  const formatShortLabel = (cell: Result): string =>
    cell.expected === undefined ? formatResultLabel(cell) : `${STATUS_ICONS[cell.status]} expected`;
  const texts = [
    report.builds.map(formatColumnHeader),
    ...rows.map(({ cells }) => cells.map((cell) => (cell ? formatShortLabel(cell) : '–'))),
  ];
  const directory = findCommonDirectory(rows.map(({ label }) => label));
  const widths = report.builds.map((_, build) => 2 + Math.max(...texts.map((row) => row[build]?.length ?? 0)));
  const labelWidth = Math.max(columns - widths.reduce((sum, width) => sum + width), Math.floor(columns / 2));
  // The end of a path is more distinctive than its start.
  const labels = [directory, ...rows.map(({ label }) => label.slice(directory.length))].map((label) =>
    label.length > labelWidth ? `…${label.slice(1 - labelWidth)}` : label,
  );

  const blocks: number[][] = [];
  let remainingWidth = 0;
  for (const [build, width] of widths.entries()) {
    if (width > remainingWidth) {
      blocks.push([]);
      remainingWidth = columns - Math.max(...labels.map(({ length }) => length));
    }
    blocks.at(-1)?.push(build);
    remainingWidth -= width;
  }
  const formatBlock = (builds: readonly number[]): string[] =>
    formatTable(
      texts.map((row, index) => [labels[index] ?? '', ...builds.map((build) => row[build] ?? '')]),
      {
        colorize(text, row, column) {
          const cell = rows[row - 1]?.cells[builds[column - 1] ?? -1];
          if (!cell) return row === 0 ? style.bold(text) : text;
          return cell.expected === undefined ? style[COLORS[cell.status]](text) : style.dim(text);
        },
      },
    );
  return blocks.map((builds) => formatBlock(builds).join('\n')).join('\n\n');
}

/** The deepest directory that contains all of several files, with a trailing slash. */
function findCommonDirectory([first = '', ...others]: readonly string[]): string {
  const directories = [...first.matchAll(/\//g)].map(({ index }) => first.slice(0, index + 1));
  return (
    (others.length > 0 && directories.findLast((directory) => others.every((name) => name.startsWith(directory)))) || ''
  );
}

/** "label  a · b · c", broken between its parts where it is too long. */
function formatLabeledLine(
  label: string,
  parts: string,
  columns: number,
  styleLabel: (label: string) => string,
  styleLine: (line: string) => string = String,
): string {
  const labelWidth = columns - label.length - 2;
  const lines: string[] = [];
  for (const part of parts.split(' · ')) {
    const joined = `${lines.at(-1)} · ${escapeLine(part)}`;
    if (lines.length > 0 && joined.length <= labelWidth) lines[lines.length - 1] = joined;
    else lines.push(...wrapText(escapeLine(part), Math.max(labelWidth, 20)));
  }
  return `${styleLabel(label)}  ${lines.map((line) => styleLine(line)).join(`\n${' '.repeat(label.length + 2)}`)}`;
}

function formatFindingGroup(group: FindingGroup, style: TextStyle, columns: number): string {
  const { sample, packages, otherHistories = '' } = group;
  const width = getTextWidth(columns);
  const paragraphs = [
    ...formatCellParagraphs(sample, style, width),
    packages && formatPackageChanges(packages).join('\n'),
    style.dim(wrapText(otherHistories, width).join('\n')),
  ];
  const heading = formatLabeledLine(formatGroupLabel(group), group.heading, columns, style[COLORS[sample.status]].bold);
  return `${heading}\n\n${indentText(paragraphs.filter(Boolean).join('\n\n'))}`;
}

function getTextWidth(columns: number): number {
  return Math.max(Math.min(columns, MAX_TEXT_WIDTH), 40) - 2;
}
