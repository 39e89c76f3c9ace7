import type { Exploration, ExploredWorkflow } from '../../core/exploration/exploration-report.js';
import { formatCount, formatNameList, formatNumber } from '../format/text.js';
import type { ChangedCode } from './changed-code.js';
import { groupBy } from './result-groups.js';

const SKIP_NOTES = {
  pinned: 'Not explored, since Worker Versioning pins their runs',
  excluded: 'Not explored, since the config excludes them',
  new: 'New workflow types, with no run in flight',
} as const;

/** The distinct workflow types. Those of different workers are distinct, and carry the worker's name. */
export function listWorkflowNames(workflows: readonly ExploredWorkflow[]): string[] {
  return [
    ...new Set(workflows.map(({ worker, workflowType }) => (worker ? `${workflowType} (${worker})` : workflowType))),
  ];
}

export function isExplored({ runCount }: ExploredWorkflow): boolean {
  return runCount > 0;
}

/** "Explored 2 changed workflow types of 41: 1,840 runs, 26 paths, all 7 changed lines. Seed: 1." */
export function formatExplorationSummary(
  { workflows, seed, limitedBy }: Exploration,
  { lineCount, unexecutedLineCount }: ChangedCode,
): string {
  const typeCount = listWorkflowNames(workflows).length;
  const exploredCount = listWorkflowNames(workflows.filter(isExplored)).length;
  if (typeCount > 0 && workflows.every(({ skipped }) => skipped === 'unchanged')) {
    return `Nothing to explore: ${typeCount === 1 ? 'the workflow type is' : `all ${formatNumber(typeCount)} workflow types are`} unchanged.`;
  }
  if (exploredCount === 0) return `Explored none of ${formatCount(typeCount, 'workflow type')}.`;

  const sumCounts = (getCount: (workflow: ExploredWorkflow) => number): number =>
    workflows.reduce((sum, workflow) => sum + getCount(workflow), 0);
  const branchCount = sumCounts(({ branches }) => branches?.total ?? 0);
  const hasBaseline = workflows.some(({ baseline }) => baseline);
  const changedLines = formatCount(lineCount, 'changed line');
  const figures = [
    formatCount(
      sumCounts(({ runCount }) => runCount),
      'run',
    ),
    formatCount(
      sumCounts(({ pathCount }) => pathCount),
      'path',
    ),
    !hasBaseline &&
      branchCount > 0 &&
      `${Math.floor((100 * sumCounts(({ branches }) => branches?.executed ?? 0)) / branchCount)}% of branches`,
    unexecutedLineCount > 0
      ? `${formatNumber(lineCount - unexecutedLineCount)} of ${changedLines}`
      : lineCount > 0 && (lineCount === 1 ? 'the 1 changed line' : `all ${changedLines}`),
  ];
  const types = formatCount(exploredCount, hasBaseline ? 'changed workflow type' : 'workflow type');
  const total = exploredCount < typeCount ? ` of ${formatNumber(typeCount)}` : '';
  const limit = limitedBy ? ' The time budget ended the search, so another run can differ.' : '';
  return `Explored ${types}${total}: ${figures.filter(Boolean).join(', ')}. Seed: ${seed}.${limit}`;
}

/** The types that were not explored and why, the accepted breaks, and the explorer's own notes. */
export function listExplorationNotes({ workflows }: Exploration): string[] {
  const notes = workflows.flatMap((workflow) => {
    const { status, exit, reason, skipped, counterexamples } = workflow;
    return [
      // With a failing exit code the reason is printed as a finding.
      status === 'unchecked' && exit === 0 && reason ? { text: reason, prefix: 'Not explored: ' } : undefined,
      ...counterexamples.map(
        ({ id, expected }) => expected !== undefined && { text: expected, prefix: `Expected break ${id} in ` },
      ),
      ...workflow.notes.map((text) => ({ text, prefix: '' })),
      skipped && skipped !== 'unchanged' && !reason && { text: '', prefix: `${SKIP_NOTES[skipped]}: ` },
    ].flatMap((note) => (note ? { ...note, workflow } : []));
  });
  return groupBy(notes, ({ prefix, text }) => JSON.stringify([prefix, text])).map((group) => {
    const { prefix, text } = group[0] as (typeof notes)[number];
    // Every type is named: one that is missing from the report would look checked.
    const names = formatNameList(listWorkflowNames(group.map(({ workflow }) => workflow)), Number.POSITIVE_INFINITY);
    return text ? `${prefix}${names}: ${text}` : `${prefix}${names}.`;
  });
}
