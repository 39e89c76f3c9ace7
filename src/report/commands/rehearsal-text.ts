import { DIRECTIONS, type RehearsalReport, type SwitchReport } from '../../core/rehearsal/report.js';
import { isBreakingStatus } from '../../core/status.js';
import { createTextStyle, formatTable, indentText, type TextStyle, wrapText } from '../format/layout.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, formatCount } from '../format/text.js';
import { formatFinding } from '../view-model/finding-text.js';
import { describeBuild } from '../view-model/matrix.js';
import {
  DIRECTION_LABELS,
  formatDeclineCallback,
  formatVerdictSentences,
  getOutcomeLabel,
  groupByWaitingPoint,
} from '../view-model/rehearsal-summary.js';
import { getTextWidth } from './history-basis-text.js';

/** The distinct messages that cells of the table refer to. A footnote's number is its index plus 1. */
type Footnotes = Map<string, { readonly number: number; readonly isFault: boolean }>;

export function renderRehearsalReport(report: RehearsalReport, { color, columns }: ReportContext): string {
  const { exit, replay, rehearsals, verdict, problems, skipped, kept } = report;
  const style = createTextStyle(color);
  const width = getTextWidth(columns);
  const wrapParagraph = (text: string): string => wrapText(text, width).join('\n');
  const formatItem = (symbol: string, text: string): string =>
    `${symbol} ${indentText(wrapParagraph(text)).trimStart()}`;
  const callback = formatDeclineCallback(report);
  const [headline = '', ...details] = formatVerdictSentences(report);
  const historyCount = new Set(replay.results.map(({ history }) => history)).size;
  const footnotes: Footnotes = new Map();
  const matrix = renderMatrix(rehearsals, footnotes, style);

  const sections = [
    formatTable(
      replay.builds.map((build) => [build.name, describeBuild(build)]),
      { colorize: (text, _, column) => (column === 0 ? style.bold(text) : style.dim(text)) },
    ).join('\n'),
    matrix,
    ...[...footnotes].map(([message, { number, isFault }]) =>
      formatItem(isFault ? style.red('✖') : style.yellow('~'), `[${number}] ${message}`),
    ),
    ...DIRECTIONS.flatMap((direction) =>
      verdict[direction].faults.map(({ scenario, message }) =>
        formatItem(style.red('✖'), `${DIRECTION_LABELS[direction]}, ${scenario}: ${message}`),
      ),
    ),
    renderDiagnosis(report, style, width),
    ...problems.map(({ message, next = '' }) => formatItem(style.magenta('!'), `${message}\n${next}`.trim())),
    wrapParagraph(
      [
        `${formatCount(rehearsals.length, 'switch', 'switches')} rehearsed; ${formatCount(historyCount, 'history', 'histories')} replayed on each build.`,
        skipped.length > 0 && `Skipped, since they are limited to other builds: ${skipped.join(', ')}.`,
        kept.length > 0 && `Kept ${formatCount(kept.length, 'history', 'histories')}.`,
      ]
        .filter(Boolean)
        .join(' '),
    ),
    [
      style[(['green', 'red', 'magenta'] as const)[exit]].bold(formatItem(['✔', '✖', '!'][exit] as string, headline)),
      ...details.map((sentence) => indentText(wrapParagraph(sentence))),
    ].join('\n'),
    callback && `    ${escapeLine(callback)}`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

/** Adds the messages of `switches` to `footnotes`. */
function formatCell(switches: readonly SwitchReport[], footnotes: Footnotes): string {
  if (switches.length === 0) return '';
  const faults = switches.flatMap((report) => report.faults);
  const messages = new Set([...faults, ...switches.flatMap(({ warnings }) => warnings)]);
  const numbers = [...messages].map(
    (message) =>
      footnotes.getOrInsert(message, { number: footnotes.size + 1, isFault: faults.includes(message) }).number,
  );
  const references = numbers.length > 0 ? ` [${numbers.join(', ')}]` : '';
  if (faults.length > 0) return `✖ ${getOutcomeLabel(switches)}${references}`;
  const marker = switches.some(({ markers }) => markers.length > 0) ? ', marker' : '';
  return `${messages.size > 0 ? '~' : '✔'} ${getOutcomeLabel(switches)}${marker}${references}`;
}

function renderMatrix(rehearsals: readonly SwitchReport[], footnotes: Footnotes, style: TextStyle): string {
  if (rehearsals.length === 0) return '';
  const directions = DIRECTIONS.filter((direction) => rehearsals.some((report) => report.direction === direction));
  const rows = groupByWaitingPoint(rehearsals).map(({ scenario, label, switches }, index, allRows) => [
    allRows[index - 1]?.scenario === scenario ? '' : scenario,
    [label, ...(switches[0]?.point.holds.map((hold) => `(${hold})`) ?? [])].join(' '),
    ...directions.map((direction) =>
      formatCell(
        switches.filter((report) => report.direction === direction),
        footnotes,
      ),
    ),
  ]);
  const colors: Record<string, TextStyle> = { '✔': style.green, '✖': style.red, '~': style.yellow };
  const header = ['scenario', 'waiting for', ...directions.map((direction) => DIRECTION_LABELS[direction])];
  return formatTable([header, ...rows], {
    colorize: (text, row, column) =>
      row === 0 ? style.bold(text) : (column > 1 && colors[text[0] ?? '']?.(text)) || text,
  }).join('\n');
}

/** The findings of the first history of the deployed build that fails on the new one, and only there. */
function renderDiagnosis({ replay, runs, from, to }: RehearsalReport, style: TextStyle, width: number): string {
  const histories = new Set(runs.filter(({ role }) => role === 'from').flatMap((run) => run.histories));
  for (const { build, history, status } of replay.results)
    if (build === from && isBreakingStatus(status)) histories.delete(history);
  const result = replay.results.find(
    ({ build, history, exit }) => build === to && exit === 1 && histories.has(history),
  );
  if (!result) return '';
  const paragraphs = result.findings.flatMap((finding) => formatFinding(finding, style, width));
  return `${style.bold(escapeLine(`${result.history} on ${to}:`))}\n\n${indentText(paragraphs.filter(Boolean).join('\n\n'))}`;
}
