import type { Counterexample } from '../../core/exploration/exploration-report.js';
import type { Finding } from '../../core/finding.js';
import { truncateText } from '../../core/text.js';
import { createTextStyle, type TextStyle, wrapText } from '../format/layout.js';
import { formatFinding } from './finding-text.js';
import type { ResultCell } from './view-model.js';

const TEXT_WIDTH = 110;
const UNSTYLED = createTextStyle(false);
/** The JSON report has the whole text. */
const MAX_RUN_TEXT_LENGTH = 1500;

type CellContent = Pick<ResultCell, 'explanation' | 'findings' | 'counterexamples' | 'timelineHeaders'>;

export interface CellSection {
  /** The generated run that the findings are about. */
  readonly counterexample?: Counterexample;
  readonly findings: readonly Finding[];
}

/** A cell's findings, split by counterexample. */
export function listCellSections({ findings, counterexamples = [] }: CellContent): CellSection[] {
  const assignedFindings = new Set(counterexamples.flatMap((counterexample) => counterexample.findings));
  return [
    ...counterexamples.map((counterexample) => ({ counterexample, findings: counterexample.findings })),
    { findings: findings.filter((finding) => !assignedFindings.has(finding)) },
  ];
}

/** A generated run's input and events, each with its label. Not escaped. */
export function describeGeneratedRun({ input, events }: Counterexample): [label: string, text: string][] {
  const rows: [string, string][] = [
    ['input', input || '(no arguments)'],
    ['then', events.join(', ')],
  ];
  return rows
    .filter(([, text]) => text)
    .map(([label, text]) => [label, truncateText(addJsonSpaces(text), MAX_RUN_TEXT_LENGTH)]);
}

/** Adds a space after each comma and colon outside strings, so that long JSON can wrap. */
function addJsonSpaces(text: string): string {
  return text.replace(/"(?:[^"\\]|\\.)*"?|([,:])(?! )/g, (match, separator) => (separator ? `${separator} ` : match));
}

/** `describeGeneratedRun` as escaped, aligned lines. */
export function formatGeneratedRun(counterexample: Counterexample, style = UNSTYLED, width = TEXT_WIDTH): string[] {
  const labelWidth = 'input  '.length;
  return describeGeneratedRun(counterexample).flatMap(([label, text]) =>
    wrapText(text, width - labelWidth).map(
      (line, index) => (index === 0 ? style.dim(label.padEnd(labelWidth)) : ' '.repeat(labelWidth)) + line,
    ),
  );
}

/** The id by which `expect` accepts a counterexample, and the file that `--out` saved. Not escaped. */
export function formatCounterexampleFooter({ id, file, expected }: Counterexample): string {
  return [`Break id: ${id}`, expected !== undefined && `expected: ${expected}`, file && `history: ${file}`]
    .filter(Boolean)
    .join(' · ');
}

/** A cell's explanation and findings, as paragraphs of escaped text. */
export function formatCellParagraphs(cell: CellContent, style: TextStyle = UNSTYLED, width = TEXT_WIDTH): string[] {
  return [
    ...(cell.explanation ?? []).map((text) => wrapText(text, width).join('\n')),
    ...listCellSections(cell).flatMap(({ counterexample, findings }) => [
      ...(counterexample ? [formatGeneratedRun(counterexample, style, width).join('\n')] : []),
      ...findings.flatMap((finding) => formatFinding(finding, style, width, cell.timelineHeaders)),
      ...(counterexample ? [style.dim(wrapText(formatCounterexampleFooter(counterexample), width).join('\n'))] : []),
    ]),
  ];
}

/** A cell's first paragraph, not escaped. */
export function getCellSummary({ explanation, findings, counterexamples, label }: ResultCell): string {
  return counterexamples?.[0]?.findings[0]?.message ?? explanation?.[0] ?? findings[0]?.message ?? label;
}
