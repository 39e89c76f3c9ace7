import type { HistoryAnalysis } from '../../core/check/history-analysis.js';
import type { Explanation } from '../../core/findings/explanation.js';
import type { Status } from '../../core/status.js';
import { createTextStyle, formatTable, indentText } from '../format/layout.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, formatCount } from '../format/text.js';
import { formatFinding } from '../view-model/finding-text.js';
import { STATUS_ICONS } from '../view-model/matrix.js';

/** One history as a timeline, alone or beside one build. */
export interface ExplanationView extends Omit<HistoryAnalysis, 'gates' | 'renamable'> {
  readonly history: string;
  readonly build?: string;
  readonly status?: Status;
}

export function formatExplanation(explained: ExplanationView, { color, columns }: ReportContext): string {
  const { workflowType, workflowId, runId, events, open, explanation = [], build, status, findings } = explained;
  const style = createTextStyle(color);
  const summary = [workflowId, runId && `run ${runId}`, formatCount(events, 'event'), open ? 'open' : 'closed']
    .filter(Boolean)
    .join(' · ');
  const sections = [
    events > 0 ? `${style.bold(escapeLine(workflowType))}  ${escapeLine(summary)}` : '',
    explanation.length > 0 ? formatTimeline(explanation, build, { color, columns }) : '',
    status ? style.bold(`${STATUS_ICONS[status]} ${status} on ${escapeLine(build ?? '')}`) : '',
    // The timeline above already shows each finding's rows.
    ...findings
      .flatMap((finding) => formatFinding({ ...finding, timeline: [] }, style, Math.min(columns, 110) - 2))
      .map((text) => indentText(text)),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function formatTimeline(explanation: Explanation, build: string | undefined, { color }: ReportContext): string {
  const style = createTextStyle(color);
  const rows = explanation.flatMap((task) => task.rows);
  const cells = rows.map(({ type, marked, eventId, recorded, replayed }) => {
    const sides = type === 'event' ? [`← ${recorded}`, ''] : [recorded ? `→ ${recorded}` : '  –', replayed ?? '–'];
    return [marked ? '›' : ' ', String(eventId ?? ''), ...sides.slice(0, build ? 2 : 1), '|'];
  });
  // A trailing "|" column keeps the padding of the last real column, so that the values are aligned after it.
  const [heading = '', ...lines] = formatTable(
    [[' ', 'event', '  recorded', ...(build ? [build] : []), '|'], ...cells],
    {
      alignRight: 1,
    },
  ).map((line) => line.slice(0, -1));

  let lineIndex = 0;
  const blocks = explanation.map(({ time, finished, rows: taskRows }, index) => {
    const body = taskRows.map(({ marked, values, type }) => {
      const line = lines[lineIndex++] ?? '';
      const text = values ? line + style.dim(escapeLine(values)) : line.trimEnd();
      return marked ? style.red.bold(text) : type === 'event' ? style.dim(text) : text;
    });
    const name = finished ? `task ${index + 1}` : 'since the last completed task';
    return [style.cyan(`${name} · ${time}`), ...body].join('\n');
  });
  return [style.dim(heading.trimEnd()), ...blocks].join('\n');
}
