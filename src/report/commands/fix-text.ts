import type { EditKind, FixReport, RollbackAdvice, WorkflowFix } from '../../core/fix/fix-report.js';
import { createTextStyle, indentText, type TextStyle, wrapText } from '../format/layout.js';
import type { ReportContext } from '../format/report-context.js';
import { escapeLine, formatCount } from '../format/text.js';
import { formatProblem, getTextWidth } from './history-basis-text.js';

const EDIT_DESCRIPTIONS: Record<EditKind, string> = {
  alias: 'keeps the former name too',
  revert: "restores the baseline's gate",
  expression: 'gates an expression',
  statement: 'gates statements',
  function: "keeps a copy of the baseline's function",
};

/** The diff comes first and is unchanged, so `git apply` and `patch -p1` accept the whole output. */
export function renderFixText(report: FixReport, { color, columns }: ReportContext): string {
  const style = createTextStyle(color);
  const width = getTextWidth(columns);
  const sections = [
    report.diff && formatDiff(report.diff, style),
    report.workflows.map((workflow) => formatWorkflowFix(workflow, style, width)).join('\n'),
    report.rollback && wrapText(formatRollbackAdvice(report.rollback), width).join('\n'),
    ...report.problems.map((problem) => formatProblem(problem, style, width)),
    formatSummary(report, style),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

/** Without colour it is exact. With colour it goes to a terminal, so control characters are escaped. */
export function formatDiff(diff: string, style: TextStyle): string {
  const text = diff.replace(/\n$/, '');
  if (style.red('-') === '-') return text;
  const colors: Record<string, (line: string) => string> = { '+': style.green, '-': style.red, '@': style.dim };
  return text
    .split(/\r?\n/)
    .map((line) => (colors[line[0] ?? ''] ?? String)(line.split('\t').map(escapeLine).join('\t')))
    .join('\n');
}

function formatWorkflowFix(fix: WorkflowFix, style: TextStyle, width: number): string {
  const { workflowType, worker, edit, patchId, failure, reason = '' } = fix;
  const name = escapeLine(worker ? `${workflowType} (${worker})` : workflowType);
  if (edit)
    return `${style.green('✔')} ${name}  ${style.dim(escapeLine(EDIT_DESCRIPTIONS[edit] + (patchId ? `: ${patchId}` : '')))}`;
  const details = [failure, reason].flatMap((text) => wrapText(escapeLine(text), width));
  return `${style.red.bold('✖ not fixed')}  ${name}\n${indentText(details.join('\n'))}`;
}

function formatRollbackAdvice({ method, patchIds, blockingWorkflowTypes }: RollbackAdvice): string {
  const ids = escapeLine(patchIds.join(', '));
  if (method === 'plain') return 'Rollback: runs of the fixed code replay on the baseline, so a plain rollback works.';
  if (method === 'decline') {
    return `Rollback: the baseline can't replay runs with the new markers. To roll back, keep this code deployed and decline these patch ids in the worker's patchActivationCallback: ${ids}`;
  }
  const others =
    ids && ` For the other changes, decline these patch ids in the worker's patchActivationCallback: ${ids}`;
  return `Rollback: neither a plain rollback nor declining patches was proved safe for ${escapeLine(blockingWorkflowTypes.join(', '))}. \`replay-check explore\` shows why.${others}`;
}

function formatSummary({ workflows, files, written, exit }: FixReport, style: TextStyle): string {
  const fixedCount = workflows.filter(({ edit }) => edit).length;
  const counts = `${fixedCount} of ${formatCount(workflows.length, 'broken workflow type')}`;
  let text = `Verified an edit for ${counts}. Run again with --write to apply the diff.`;
  if (written) text = `Fixed ${counts} in ${formatCount(files.length, 'file')}.`;
  else if (fixedCount === 0) text = `Fixed ${counts}.`;
  if (workflows.length === 0) text = exit === 0 ? 'Nothing to fix: no run breaks.' : 'nothing was edited.';
  return style[(['green', 'red', 'magenta'] as const)[exit]].bold(`${['✔', '✖', '! Incomplete:'][exit]} ${text}`);
}
