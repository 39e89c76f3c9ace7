import { createRequire } from 'node:module';
import type { Difference, Finding, SourceLocation, TimelineRow } from '../../core/finding.js';
import { formatTable, type TextStyle, wrapText } from '../format/layout.js';
import { escapeLine } from '../format/text.js';
import type { PackageChanges } from './package-changes.js';

type Babel = typeof import('@babel/code-frame');
/** Loaded on first use, since a run that passes shows no code. */
let babel: Babel | undefined;

/** Prose, or code to paste. */
export interface TextBlock {
  readonly text: string;
  readonly code?: boolean;
}

/** "src/workflows.ts:12, inside some-plugin 1.2.0 (lib/run.js:40)". */
export function formatLocation({ source, package: packageLocation }: Pick<Finding, 'source' | 'package'>): string {
  return [
    source && `${source.file}:${source.line}`,
    packageLocation &&
      `inside ${packageLocation.name} ${packageLocation.version} (${packageLocation.file}:${packageLocation.line})`,
  ]
    .filter(Boolean)
    .join(', ');
}

export function formatCodeFrame({ line, column, excerpt }: SourceLocation): string {
  if (!excerpt) return '';
  babel ??= createRequire(import.meta.url)('@babel/code-frame') as Babel;
  const options = { linesAbove: 2, linesBelow: 1, highlightCode: false, startLine: excerpt.start };
  return babel.codeFrameColumns(
    excerpt.lines.map(escapeLine).join('\n'),
    { start: { line, ...(column && { column: column - 1 }) } as { line: number; column: number } },
    options,
  );
}

/** The names of the side that made a history and of the side that replayed it. */
export type TimelineHeaders = readonly [recorded: string, replayed: string];

export const DEFAULT_TIMELINE_HEADERS: TimelineHeaders = ['recorded', 'this build'];

/** The recorded steps beside the build's, under a header line. */
export function formatTimeline(timeline: readonly TimelineRow[], headers = DEFAULT_TIMELINE_HEADERS): string[] {
  if (timeline.length === 0) return [];
  const rows = timeline.map(({ marked, eventId, recorded, replayed }) => [
    marked ? '›' : '',
    String(eventId ?? ''),
    recorded ?? '–',
    replayed ?? '–',
  ]);
  return formatTable([['', 'event', ...headers], ...rows], { alignRight: 1 });
}

export const HIDDEN_VALUES_HINT = '--show-payloads shows the values.';

export function isDifferenceHidden({ recorded, replayed }: Difference): boolean {
  return recorded === undefined && replayed === undefined;
}

export function formatDifferences(differences: readonly Difference[]): string[] {
  return formatTable(
    differences.map((difference) => [
      difference.path,
      isDifferenceHidden(difference) ? 'differs' : `${difference.recorded ?? '–'} → ${difference.replayed ?? '–'}`,
    ]),
  );
}

export function formatPackageChanges({ against, changes }: PackageChanges): string[] {
  return [
    `Packages that differ from ${escapeLine(against)}, where it passes:`,
    ...formatTable(changes.map(({ name, passing, failing }) => ['', name, `${passing} → ${failing}`])),
  ];
}

/** Splits a finding's `fix` into prose and code, which are separated by two spaces. */
export function splitFixBlocks(fix = ''): TextBlock[] {
  return fix.split('  ').flatMap((text, index) => (text ? { text, code: index % 2 === 1 } : []));
}

/** A finding in full, as paragraphs of escaped text. */
export function formatFinding(
  finding: Finding,
  style: TextStyle,
  width: number,
  headers = DEFAULT_TIMELINE_HEADERS,
): string[] {
  const { timeline = [], differences = [], source, message, fix, kind, sdkMessage } = finding;
  return [
    formatTimeline(timeline, headers).map((line, index) =>
      index === 0 ? style.dim(line) : timeline[index - 1]?.marked ? style.bold(line) : line,
    ),
    [
      ...formatDifferences(differences),
      ...(differences.some(isDifferenceHidden) ? [style.dim(HIDDEN_VALUES_HINT)] : []),
    ],
    [
      ...(formatLocation(finding) ? [style.cyan(escapeLine(formatLocation(finding)))] : []),
      ...(source?.excerpt ? [formatCodeFrame(source)] : []),
    ],
    [
      ...wrapText(message, width),
      // Code is not wrapped, so that it can be copied.
      ...splitFixBlocks(fix).flatMap(({ text, code }) =>
        code ? `  ${style.green(escapeLine(text))}` : wrapText(text, width),
      ),
      ...(sdkMessage ? wrapText(`SDK: ${sdkMessage}`, width).map((line) => style.dim(line)) : []),
      style.dim(`docs/findings.md#${kind}`),
    ],
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'));
}
