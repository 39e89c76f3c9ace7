import type { RecordedHistoryReport, RecordReport, RetireReport } from '../../core/golden/report.js';
import { createTextStyle, formatTable, indentText, wrapText } from '../format/layout.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, formatCount } from '../format/text.js';
import { formatFinding } from '../view-model/finding-text.js';
import { getTextWidth } from './history-basis-text.js';

const STATES = {
  unchanged: ['unchanged', 'dim'],
  added: ['added', 'green'],
  missing: ['missing', 'red'],
  outdated: ['out of date', 'red'],
  rejected: ['not saved', 'red'],
} as const satisfies Record<RecordedHistoryReport['state'], readonly [string, string]>;

function hasFailed({ result }: RecordReport['runs'][number]): boolean {
  return result?.type === 'failed' || result?.type === 'timed-out' || result?.type === 'terminated';
}

function formatHistoryName({ scenario, hold, run }: RecordedHistoryReport): string {
  return [scenario, run, hold && `at ${hold}`].filter(Boolean).join(' ');
}

export function renderRecordReport(report: RecordReport, { color, columns }: ReportContext): string {
  const { histories, problems, runs, exit } = report;
  const style = createTextStyle(color);
  const width = getTextWidth(columns);
  const formatItem = (symbol: string, text: string): string =>
    `${symbol} ${indentText(wrapText(text, width).join('\n')).trimStart()}`;

  // One history of a scenario is enough to show what is wrong with its code.
  const failuresByScenario = new Map(
    histories
      .toReversed()
      .flatMap((history) => (history.replay ? [[`${history.build} ${history.scenario}`, history]] : [])),
  );
  const replayFailures = [...failuresByScenario.values()].toReversed().map(({ replay, ...recorded }) => {
    const where = `${recorded.build}${replay?.elsewhere ? ', under another time zone and locale' : ''}`;
    const heading = `${formatHistoryName(recorded)} does not replay as it was recorded on ${where}: ${replay?.status}`;
    const body = replay?.findings.flatMap((finding) => formatFinding(finding, style, width)).filter(Boolean) ?? [];
    return `${formatItem(replay?.exit ? style.red('✖') : style.yellow('~'), heading)}\n\n${indentText(body.join('\n\n'))}`;
  });

  const sections = [
    formatTable(
      histories.map((history) => [
        STATES[history.state][0],
        history.build,
        formatHistoryName(history),
        history.file ?? '',
      ]),
      {
        colorize: (text, row, column) =>
          column === 0 ? style[STATES[(histories[row] as RecordedHistoryReport).state][1]](text) : text,
      },
    ).join('\n'),
    runs
      .filter(hasFailed)
      .map(({ scenario, build, result }) =>
        formatItem(
          style.yellow('~'),
          `The workflow of ${scenario} ended as ${result?.type} on ${build}${result?.message ? `: ${result.message}` : '.'}`,
        ),
      )
      .join('\n'),
    ...replayFailures,
    ...problems.map(({ message, next = '' }) => formatItem(style.magenta('!'), `${message}\n${next}`.trim())),
    style[(['green', 'red', 'magenta'] as const)[exit]].bold(
      formatItem(['✔', '✖', '!'][exit] as string, formatSummary(report)),
    ),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function formatSummary({ histories, problems, runs }: RecordReport): string {
  const failedCount = runs.filter(hasFailed).length;
  const counts = Object.entries(STATES).flatMap(([state, [label]]) => {
    const count = histories.filter((history) => history.state === state).length;
    return count > 0 ? `${count} ${label}` : [];
  });
  return [
    counts.length > 0 && `${formatCount(histories.length, 'history', 'histories')}: ${counts.join(', ')}.`,
    failedCount > 0 && `${formatCount(failedCount, 'recorded workflow')} ended in failure.`,
    problems.length > 0 && `${formatCount(problems.length, 'scenario')} could not be recorded.`,
    histories.some(({ state }) => state === 'missing' || state === 'outdated') &&
      'Run `replay-check record`, and commit what it adds.',
  ]
    .filter(Boolean)
    .join(' ');
}

export function renderRetireReport({ files, removed, others }: RetireReport): string {
  const goldens = formatCount(files.length, 'golden history', 'golden histories');
  const summary =
    files.length === 0
      ? `None of the ${others} golden histories matches.`
      : removed
        ? `Retired ${goldens}; ${others} left.`
        : `This would retire ${goldens}, and leave ${others}. Nothing was deleted.\nOnce no run like them is left, open or within retention, run it again with --yes.`;
  return `${[files.map(escapeLine).join('\n'), summary].filter(Boolean).join('\n\n')}\n`;
}
