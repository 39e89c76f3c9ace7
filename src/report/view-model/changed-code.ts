import type { ChangedFile, ChangedLine, Exploration } from '../../core/exploration/exploration-report.js';
import { truncateText } from '../../core/text.js';
import { formatTable } from '../format/layout.js';
import { formatCount } from '../format/text.js';
import { groupBy } from './result-groups.js';

const MAX_LISTED_RANGE_COUNT = 50;
const MIN_TEXT_WIDTH = 20;

/** Consecutive changed lines that neither a history nor a generated run executed. */
export interface UnexecutedRange {
  readonly file: string;
  readonly startLine: number;
  readonly endLine: number;
  /** `src/order.ts:31-33`, followed by the build when the report has the changes of several. */
  readonly location: string;
  /** The text of its first line. */
  readonly text: string;
  readonly isLocalSource: boolean;
}

export interface ChangedCode {
  /** `title` is the file, followed by the build when the report has the changes of several. */
  readonly files: readonly (ChangedFile & { readonly title: string })[];
  /** The changed lines that have code. */
  readonly lineCount: number;
  readonly unexecutedLineCount: number;
  readonly unexecutedRanges: readonly UnexecutedRange[];
  /** The unexecuted lines are the only cause of the exploration's exit code, as can happen with `--strict`. */
  readonly causesFailure: boolean;
}

export function listChangedCode(
  { changedFiles, workflows, exit }: Exploration,
  localBuilds: ReadonlySet<string>,
): ChangedCode {
  const hasSeveralBuilds = new Set(changedFiles.map(({ build }) => build)).size > 1;
  const formatBuild = (build: string): string => (hasSeveralBuilds ? ` (${build})` : '');
  const files = groupBy(changedFiles, ({ build, file }) => JSON.stringify([build, file])).map((entries) => {
    const { build, file } = entries[0] as ChangedFile;
    return { build, file, title: file + formatBuild(build), lines: mergeLines(entries) };
  });
  const unexecutedRanges = files.flatMap(({ build, file, lines }) =>
    findUnexecutedRanges(lines).map(({ first, last }) => ({
      file,
      startLine: first.line,
      endLine: last.line,
      location: `${file}:${first.line}${last === first ? '' : `-${last.line}`}${formatBuild(build)}`,
      text: first.text.trim(),
      isLocalSource: localBuilds.has(build),
    })),
  );
  const codeLines = files.flatMap(({ lines }) =>
    lines.filter(({ changed, executed }) => changed && executed !== undefined),
  );
  return {
    files,
    lineCount: codeLines.length,
    unexecutedLineCount: codeLines.filter(isUnexecuted).length,
    unexecutedRanges,
    causesFailure: unexecutedRanges.length > 0 && workflows.every((workflow) => workflow.exit < exit),
  };
}

export function formatUnexecutedHeading({ unexecutedLineCount }: ChangedCode): string {
  return `${formatCount(unexecutedLineCount, 'changed line')} that no history or generated run executed`;
}

export function formatUnexecutedMessage(location: string): string {
  return `No history or generated run executed ${location}, so this change was not checked.`;
}

/** The ranges as escaped, aligned lines: the location, then as much of the first line as fits in `width`. */
export function formatUnexecutedRanges(
  { unexecutedRanges }: ChangedCode,
  width: number,
  styleLocation: (text: string) => string = String,
): string[] {
  const ranges = unexecutedRanges.slice(0, MAX_LISTED_RANGE_COUNT);
  const textWidth = Math.max(width - 2 - Math.max(...ranges.map(({ location }) => location.length)), MIN_TEXT_WIDTH);
  const lines = formatTable(
    ranges.map(({ location, text }) => [location, truncateText(text, textWidth)]),
    { colorize: (text, _row, column) => (column === 0 ? styleLocation(text) : text) },
  );
  const omittedCount = unexecutedRanges.length - ranges.length;
  return omittedCount > 0
    ? [...lines, `… and ${formatCount(omittedCount, 'more range')}. --reporter html=FILE shows them all.`]
    : lines;
}

export function isUnexecuted({ changed, executed }: ChangedLine): boolean {
  return changed && executed === false;
}

/** A file that several workers share is listed once for each. A line is executed if any of them executed it. */
function mergeLines(entries: readonly ChangedFile[]): ChangedLine[] {
  return groupBy(
    entries.flatMap(({ lines }) => lines),
    ({ line }) => String(line),
  )
    .map(
      (versions) =>
        versions.find(({ executed }) => executed) ?? versions.find(isUnexecuted) ?? (versions[0] as ChangedLine),
    )
    .sort((a, b) => a.line - b.line);
}

/** A changed line with no code, such as a comment, does not end a range. */
function findUnexecutedRanges(lines: readonly ChangedLine[]): { first: ChangedLine; last: ChangedLine }[] {
  const ranges: { first: ChangedLine; last: ChangedLine }[] = [];
  let openRange: (typeof ranges)[number] | undefined;
  for (const [index, line] of lines.entries()) {
    if (line.executed || !line.changed || lines[index - 1]?.line !== line.line - 1) openRange = undefined;
    if (!isUnexecuted(line)) continue;
    if (openRange) {
      openRange.last = line;
    } else {
      openRange = { first: line, last: line };
      ranges.push(openRange);
    }
  }
  return ranges;
}
