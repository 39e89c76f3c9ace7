import type { Finding } from '../../core/finding.js';
import { truncateText } from '../../core/text.js';
import {
  escapeInline,
  formatCodeBlock,
  formatCodeSpan,
  formatMarkdownTable,
  formatParagraph,
} from '../format/markdown-text.js';
import { formatCount } from '../format/text.js';
import { formatCounterexampleFooter, formatGeneratedRun } from '../view-model/cell-text.js';
import { type ChangedCode, formatUnexecutedHeading, formatUnexecutedRanges } from '../view-model/changed-code.js';
import {
  formatCodeFrame,
  formatDifferences,
  formatLocation,
  formatPackageChanges,
  formatTimeline,
  HIDDEN_VALUES_HINT,
  isDifferenceHidden,
  splitFixBlocks,
  type TextBlock,
  type TimelineHeaders,
} from '../view-model/finding-text.js';
import { STATUS_ICONS } from '../view-model/matrix.js';
import {
  type FindingGroup,
  formatCellLabel,
  formatGroupLabel,
  listResultGrids,
  type ReportViewModel,
  type ResultGrid,
  VERDICT_ICONS,
} from '../view-model/view-model.js';
import { getViewModel } from './get-view-model.js';
import type { AnyReport } from './reporter.js';

/** GitHub takes 65,536 characters in a comment. The remainder is for text that the posting tool adds. */
const MAX_COMMENT_BYTES = 60_000;
/** For the `<details>` tags and the truncation notice. */
const RESERVED_BYTES = 500;
const MAX_TEXT_LENGTH = 2000;
const MAX_NAME_LENGTH = 200;
const MAX_FINDINGS_PER_GROUP = 5;
const MAX_EXPANDED_GROUPS = 5;
const CODE_BLOCK_WIDTH = 100;

const formatName = (text: string): string => escapeInline(truncateText(text, MAX_NAME_LENGTH));
const formatProse = (text: string): string => formatParagraph(truncateText(text, MAX_TEXT_LENGTH));
const formatLines = (lines: readonly string[]): string =>
  lines.length > 0 ? formatCodeBlock(truncateText(lines.join('\n'), MAX_TEXT_LENGTH)) : '';
const joinBlocks = (parts: readonly (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');

/** A pull request comment. */
export function renderMarkdown(report: AnyReport): string {
  return formatMarkdownReport(getViewModel(report), MAX_COMMENT_BYTES);
}

/** Omits whole sections to stay within `maxBytes`, the least important first, and adds a notice. */
export function formatMarkdownReport(viewModel: ReportViewModel, maxBytes: number): string {
  const { title, exit, verdict, advice, builds, findingGroups, problems, notes, exploration } = viewModel;
  let remainingBytes = maxBytes - RESERVED_BYTES;
  let isTruncated = false;
  /** Renders leading items until they would exceed `share` of the remaining bytes. */
  const renderWithinBudget = <T>(items: readonly T[], render: (item: T) => string, share: number): string[] => {
    const floor = remainingBytes * (1 - share);
    const parts: string[] = [];
    for (const item of items) {
      const part = render(item);
      const bytes = Buffer.byteLength(part) + 2;
      if (remainingBytes - bytes < floor) break;
      remainingBytes -= bytes;
      parts.push(part);
    }
    isTruncated ||= parts.length < items.length;
    return parts;
  };

  const heading = renderWithinBudget(
    [verdict],
    (text) => `## ${VERDICT_ICONS[exit]} ${title}\n\n**${formatName(text)}**`,
    1,
  );
  const summaryBlocks = renderWithinBudget(exploration ? [exploration.summary] : [], formatProse, 1);
  const adviceBlocks = renderWithinBudget(advice, formatTextBlock, 0.4);
  const problemBlocks = renderWithinBudget(
    problems,
    ({ message, next = '' }) => joinBlocks(['### ! problem', formatProse(message), formatProse(next)]),
    0.5,
  );
  const tables = renderWithinBudget(
    listResultGrids(viewModel).filter(({ overview }) => overview.length > 0),
    formatGrid,
    0.3,
  );
  const buildLines = renderWithinBudget(
    builds,
    (build) =>
      `- **${formatName(build.name)}** · ${[build.statusCounts, build.description].filter(Boolean).map(formatName).join(' · ')}`,
    0.1,
  );
  const noteLines = renderWithinBudget(notes, (note) => `- ${formatNote(truncateText(note, MAX_TEXT_LENGTH))}`, 0.2);
  const coverageBlocks = renderWithinBudget(
    exploration?.changedCode.unexecutedRanges.length ? [exploration.changedCode] : [],
    formatUnexecutedLines,
    0.4,
  );
  const groupBlocks = renderWithinBudget(findingGroups, formatFindingGroup, 1);

  const expandedCount = Math.min(findingGroups.filter(({ sample }) => sample.exit > 0).length, MAX_EXPANDED_GROUPS);
  const collapsedBlocks = groupBlocks.slice(expandedCount);
  const omittedCount = findingGroups.length - groupBlocks.length;
  return `${joinBlocks([
    ...heading,
    ...summaryBlocks,
    ...adviceBlocks,
    ...tables,
    [...buildLines, ...noteLines].join('\n'),
    ...problemBlocks,
    ...groupBlocks.slice(0, expandedCount),
    ...coverageBlocks,
    collapsedBlocks.length > 0 &&
      joinBlocks([
        `<details>\n<summary>${formatCount(collapsedBlocks.length, expandedCount > 0 ? 'more finding' : 'finding')}</summary>`,
        ...collapsedBlocks,
        '</details>',
      ]),
    isTruncated &&
      `_Shortened to fit${omittedCount > 0 ? `: ${formatCount(omittedCount, 'more finding')} left out` : ''}._ \`--reporter html=FILE\` shows everything.`,
  ])}\n`;
}

/** The only markup in a note is a command in backticks. */
function formatNote(note: string): string {
  const parts = note.split(/(?<=^| )`(replay-check [a-z]+)`(?= |$)/);
  return parts
    .map((part, index) => (index % 2 === 1 ? formatCodeSpan(part) : escapeInline(part)))
    .join(' ')
    .trim();
}

function formatGrid({ rowHeader, columns, overview }: ResultGrid): string {
  return formatMarkdownTable([
    [rowHeader, ...columns].map(formatName),
    ...overview.map(({ label, cells }) => [
      formatName(label),
      ...cells.map((cell) =>
        !cell ? '–' : cell.exit > 0 ? `**${formatName(formatCellLabel(cell))}**` : formatName(formatCellLabel(cell)),
      ),
    ]),
  ]);
}

function formatUnexecutedLines(changedCode: ChangedCode): string {
  return joinBlocks([
    `### ${STATUS_ICONS[changedCode.causesFailure ? 'failed' : 'changed']} ${formatUnexecutedHeading(changedCode)}`,
    formatCodeBlock(formatUnexecutedRanges(changedCode, CODE_BLOCK_WIDTH).join('\n')),
  ]);
}

function formatTextBlock({ text, code }: TextBlock): string {
  return code ? formatCodeBlock(truncateText(text, MAX_TEXT_LENGTH), 'ts') : formatProse(text);
}

function formatFindingGroup(findingGroup: FindingGroup): string {
  const { explanation = [], findings, counterexamples = [], timelineHeaders } = findingGroup.sample;
  return joinBlocks([
    `### ${formatName(formatGroupLabel(findingGroup))} · ${escapeInline(truncateText(findingGroup.heading, 2 * MAX_NAME_LENGTH))}`,
    ...explanation.map(formatProse),
    ...counterexamples.map((counterexample) => formatCodeBlock(formatGeneratedRun(counterexample).join('\n'))),
    ...findings.slice(0, MAX_FINDINGS_PER_GROUP).map((finding) => formatFindingMarkdown(finding, timelineHeaders)),
    findings.length > MAX_FINDINGS_PER_GROUP &&
      `… and ${formatCount(findings.length - MAX_FINDINGS_PER_GROUP, 'more finding')}.`,
    ...counterexamples.map((counterexample) => formatProse(formatCounterexampleFooter(counterexample))),
    findingGroup.packages && formatLines(formatPackageChanges(findingGroup.packages)),
    findingGroup.otherHistories && formatProse(findingGroup.otherHistories),
  ]);
}

function formatFindingMarkdown(finding: Finding, timelineHeaders: TimelineHeaders | undefined): string {
  const { message, timeline = [], differences = [], source, fix, sdkMessage } = finding;
  return joinBlocks([
    formatProse(message),
    formatLines(formatTimeline(timeline, timelineHeaders)),
    formatLines([
      ...formatDifferences(differences),
      ...(differences.some(isDifferenceHidden) ? [HIDDEN_VALUES_HINT] : []),
    ]),
    formatCodeSpan(truncateText(formatLocation(finding), MAX_TEXT_LENGTH)),
    source?.excerpt && formatLines([formatCodeFrame(source)]),
    ...splitFixBlocks(fix).map(formatTextBlock),
    sdkMessage && formatProse(`SDK: ${sdkMessage}`),
  ]);
}
