import type { Report } from '../../core/check/report.js';
import type { Counterexample, Exploration, ExploredWorkflow } from '../../core/exploration/exploration-report.js';
import type { Finding } from '../../core/finding.js';
import { isBreakingStatus } from '../../core/status.js';
import { formatCount } from '../format/text.js';
import { listChangedCode } from './changed-code.js';
import { formatExplorationSummary } from './exploration-summary.js';
import { getRowSeverity, MAX_MATRIX_ROWS } from './matrix.js';
import { comparePackages } from './package-changes.js';
import { groupBy } from './result-groups.js';
import type { ExplorationViewModel, FindingGroup, ResultCell, ResultGrid, ResultRow } from './view-model.js';

const SKIP_EXPLANATIONS = {
  unchanged: 'Its code, packages and SDK are identical in both builds.',
  pinned: 'Worker Versioning pins its runs to the build that started them.',
  excluded: 'The config excludes it from exploration.',
  new: 'The baseline does not export it, so no run of it is in flight.',
} as const;

export function createExplorationViewModel(
  report: Report,
  exploration: Exploration,
  localBuilds: ReadonlySet<string>,
): ExplorationViewModel {
  const { workflows } = exploration;
  const cells = new Map(workflows.map((workflow) => [workflow, createWorkflowCell(workflow)]));
  const hasSeveralBuilds = new Set(workflows.map(({ build }) => build)).size > 1;
  const findingGroups = [...cells].flatMap(([workflow, cell]) =>
    listReportedCells(workflow, cell).map(
      (sample): FindingGroup => ({
        sample,
        cells: [cell],
        heading: [
          workflow.workflowType,
          workflow.worker && `worker ${workflow.worker}`,
          sample.counterexamples ? 'generated run' : 'exploration',
          hasSeveralBuilds && `on ${workflow.build}`,
          sample.counterexamples &&
            workflow.baseline &&
            isBreakingStatus(sample.status) &&
            `passes on ${workflow.baseline}`,
        ]
          .filter(Boolean)
          .join(' · '),
        packages:
          sample.counterexamples && comparePackages(report, workflow, workflow.baseline ? [workflow.baseline] : []),
        isLocalSource: localBuilds.has(workflow.build),
      }),
    ),
  );
  const changedCode = listChangedCode(exploration, localBuilds);
  return {
    summary: formatExplorationSummary(exploration, changedCode),
    grid: createGrid(cells),
    findingGroups,
    changedCode,
  };
}

function createWorkflowCell(workflow: ExploredWorkflow): ResultCell {
  const { status, exit, skipped, reason, notes, counterexamples, findings, runCount, pathCount, branches } = workflow;
  return {
    label: status === 'pass' && skipped ? skipped : status,
    status,
    exit,
    expected: counterexamples.length > 0 && counterexamples.every(({ expected }) => expected !== undefined),
    remarks: [
      ...(runCount > 0 ? [formatCount(runCount, 'run'), formatCount(pathCount, 'path')] : []),
      ...(branches ? [`${branches.executed} of ${formatCount(branches.total, 'branch', 'branches')}`] : []),
    ],
    explanation: [reason ?? (skipped && SKIP_EXPLANATIONS[skipped]), ...notes].filter((text) => text !== undefined),
    findings: [
      ...counterexamples.flatMap((counterexample) => counterexample.findings),
      ...listOtherFindings(findings, counterexamples),
    ],
    counterexamples,
    timelineHeaders: workflow.baseline ? ['baseline', 'this build'] : ['first run', 'replay'],
  };
}

/** The findings that belong to no counterexample. They are compared by value, since a merged report was parsed. */
function listOtherFindings(findings: readonly Finding[], counterexamples: readonly Counterexample[]): Finding[] {
  const known = new Set(
    counterexamples.flatMap((counterexample) => counterexample.findings.map((finding) => JSON.stringify(finding))),
  );
  return findings.filter((finding) => !known.has(JSON.stringify(finding)));
}

/** One cell for each counterexample that no expectation accepts, and one for anything else that needs attention. */
function listReportedCells(workflow: ExploredWorkflow, cell: ResultCell): ResultCell[] {
  const counterexamples = workflow.counterexamples.filter(({ expected }) => expected === undefined);
  const cells = counterexamples.map((counterexample): ResultCell => {
    const { status, findings } = counterexample;
    const causesExit = status === counterexamples[0]?.status || isBreakingStatus(status);
    const exit = status === 'error' || workflow.exit === 0 ? workflow.exit : causesExit ? 1 : 0;
    return {
      label: status,
      status,
      exit,
      remarks: [],
      findings,
      counterexamples: [counterexample],
      timelineHeaders: cell.timelineHeaders,
    };
  });
  const findings = listOtherFindings(workflow.findings, workflow.counterexamples);
  const isExitExplained = workflow.exit === 0 || cells.some(({ exit }) => exit === workflow.exit);
  if (findings.length === 0 && isExitExplained && (workflow.status !== 'error' || cells.length > 0)) return cells;
  const { status, exit, reason } = workflow;
  return [...cells, { label: status, status, exit, remarks: [], findings, explanation: reason ? [reason] : [] }];
}

function createRollbackCell({ rollbackStatus: status, rollback, skipped }: ExploredWorkflow): ResultCell | undefined {
  if (!status || skipped === 'unchanged') return undefined;
  const { counterexample, declined } = rollback ?? {};
  // The fix of a finding would edit the baseline.
  const findings = counterexample?.findings.map(({ fix, ...finding }) => finding) ?? [];
  // Every new patch breaks a plain rollback, so a correctly gated change must not look like a failure.
  const isDeclinable = declined?.status === 'pass';
  return {
    label: isDeclinable ? 'passes if declined' : status,
    status: isDeclinable ? 'changed' : status,
    exit: 0,
    remarks: declined
      ? [`${status} as a plain rollback`, `${declined.status} when declining ${declined.patchIds.join(', ')}`]
      : [],
    findings,
    counterexamples: counterexample ? [{ ...counterexample, findings }] : [],
    timelineHeaders: ['this build', 'baseline'],
  };
}

/** A row for each workflow type. Each pair of builds has a column for the upgrade and one for the rollback. */
function createGrid(cells: ReadonlyMap<ExploredWorkflow, ResultCell>): ResultGrid {
  const workflows = [...cells.keys()];
  const getUpgradeColumn = ({ build, baseline }: ExploredWorkflow): string =>
    baseline ? `${baseline} → ${build}` : build;
  const getRollbackColumn = ({ build, baseline }: ExploredWorkflow): string => `rollback ${build} → ${baseline}`;
  const columns = [
    ...new Set([
      ...workflows.map(getUpgradeColumn),
      ...workflows.filter(({ rollbackStatus }) => rollbackStatus).map(getRollbackColumn),
    ]),
  ];
  const rows = groupBy(workflows, ({ worker, workflowType }) => JSON.stringify([worker, workflowType])).map(
    (group): ResultRow => {
      const { worker, workflowType } = group[0] as ExploredWorkflow;
      const cellsByColumn = new Map(
        group.flatMap((workflow) => [
          [getUpgradeColumn(workflow), cells.get(workflow)],
          [getRollbackColumn(workflow), createRollbackCell(workflow)],
        ]),
      );
      return {
        label: worker ? `${workflowType} (${worker})` : workflowType,
        category: workflowType,
        details: [],
        cells: columns.map((column) => cellsByColumn.get(column)),
      };
    },
  );

  const changedRows = rows
    .filter((row) => row.cells.some((cell) => cell && cell.label !== 'unchanged'))
    .toSorted((a, b) => getRowSeverity(b.cells) - getRowSeverity(a.cells));
  const omittedCount = changedRows.length - MAX_MATRIX_ROWS;
  return {
    title: 'Explored workflow types',
    rowHeader: 'Workflow type',
    suitePrefix: 'exploration ',
    columns,
    rows,
    overview: [
      ...changedRows.slice(0, MAX_MATRIX_ROWS),
      ...(omittedCount > 0 ? [{ label: `… and ${omittedCount} more`, cells: columns.map(() => undefined) }] : []),
    ],
  };
}
