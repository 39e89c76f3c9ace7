import type { Coverage, FileCoverage, GateCoverage } from '../../core/coverage/coverage.js';
import { countRuns } from '../../core/patches/history-basis.js';
import { createTextStyle, formatTable, indentText, wrapText } from '../format/layout.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, formatCount, formatHistoryCount, formatNumber } from '../format/text.js';
import {
  formatCallLocation,
  formatHistoryBasis,
  formatProblem,
  formatRunList,
  getTextWidth,
} from './history-basis-text.js';

const SUMMARY_MARKS = [
  ['✔', 'green'],
  ['✖', 'red'],
  ['! Incomplete:', 'magenta'],
] as const;

export function renderCoverageText(coverage: Coverage, { color, columns }: ReportContext): string {
  const { workflowTypes, gates, files, lines, threshold, notReplayed, problems, basis, exit } = coverage;
  const style = createTextStyle(color);
  const width = getTextWidth(columns);
  const formatSection = (heading: string, body: readonly string[]): string =>
    [style.bold(heading), ...body.map((line) => indentText(line))].join('\n');

  const missing = workflowTypes.filter((type) => type.histories === 0).map(({ name }) => name);
  const oneSided = gates.filter(({ oldPath, newPath }) => oldPath === 0 || newPath === 0);
  const fileRows = formatTable(
    files.map((file) => [`${file.percent}%`, `${file.covered}/${file.total}`, file.file]),
    { alignRight: 0 },
  );
  const thresholdText = threshold === undefined ? '' : `; the threshold is ${threshold}%`;

  // With no threshold, exit 0 says nothing about the coverage.
  const isInformational = exit === 0 && !threshold && lines.percent < 100;
  const [mark, tone] = isInformational ? (['•', 'yellow'] as const) : SUMMARY_MARKS[exit];

  const sections = [
    workflowTypes.length > 0 &&
      formatSection(
        `Workflow types with a history that replays: ${workflowTypes.length - missing.length} of ${workflowTypes.length}`,
        missing.length > 0 ? wrapText(`none for ${missing.map(escapeLine).join(', ')}`, width) : [],
      ),
    gates.length > 0 &&
      formatSection(
        `Gates with both branches covered: ${gates.length - oneSided.length} of ${gates.length}`,
        formatTable(
          oneSided.map((gate) => [
            gate.id,
            formatCoveredBranches(gate),
            gate.calls[0] ? formatCallLocation(gate.calls[0]) : '',
          ]),
        ),
      ),
    formatSection(
      'Line coverage',
      files.flatMap((file, index) => {
        const gaps = formatUncoveredLines(file);
        const notRun = gaps ? wrapText(`not executed: ${gaps}`, width - 4) : [];
        return [fileRows[index] ?? '', ...notRun.map((line) => `    ${style.yellow(line)}`)];
      }),
    ),
    countRuns(notReplayed) > 0 &&
      [
        ...wrapText(
          `Not counted: ${formatHistoryCount(countRuns(notReplayed))} that did not replay. \`replay-check check\` says why.`,
          width,
        ),
        ...formatRunList(notReplayed),
      ].join('\n'),
    ...problems.map((problem) => formatProblem(problem, style, width)),
    wrapText(formatHistoryBasis(basis), width).join('\n'),
    style[tone].bold(
      `${mark} ${lines.percent}%: ${formatNumber(lines.covered)} of ${formatCount(lines.total, 'line')}${thresholdText}`,
    ),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function formatCoveredBranches({ oldPath, newPath }: GateCoverage): string {
  return oldPath > 0 ? 'old branch only' : newPath > 0 ? 'new branch only' : 'not reached';
}

/** "12-15, 40". A range runs across lines that have no code. */
function formatUncoveredLines({ lines }: FileCoverage): string {
  const gaps: string[] = [];
  let from: number | undefined;
  for (const [index, { line, histories }] of lines.entries()) {
    if (histories > 0) continue;
    from ??= line;
    if (lines[index + 1]?.histories === 0) continue;
    gaps.push(from === line ? `${line}` : `${from}-${line}`);
    from = undefined;
  }
  return gaps.join(', ');
}
