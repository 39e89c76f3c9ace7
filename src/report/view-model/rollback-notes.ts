import type { Report } from '../../core/check/report.js';
import type { ExploredWorkflow } from '../../core/exploration/exploration-report.js';
import { isBreakingStatus, type Status } from '../../core/status.js';
import { formatHistoryCount, formatNameList } from '../format/text.js';
import { listWorkflowNames } from './exploration-summary.js';
import { getHistoryName } from './result-groups.js';

/**
 * What the report shows about a rollback to each baseline. A history that the baseline rejects disproves it. Histories
 * that it replays prove nothing, since they need not come from the new build: only generated runs of that build count.
 */
export function listRollbackNotes({ builds, results, exploration }: Report): string[] {
  const baseline = builds.find(({ role }) => role === 'baseline')?.name;
  const checkedBuilds = new Set(builds.filter(({ role }) => role === 'checked').map(({ name }) => name));
  const blockingResults = results.filter(({ blame, build }) => blame === 'blocks-rollback' && checkedBuilds.has(build));
  const blockingHistories = [...new Set(blockingResults.map(getHistoryName))];
  const workflows =
    exploration?.workflows.filter((workflow) => workflow.baseline && checkedBuilds.has(workflow.build)) ?? [];

  const notes = [...Map.groupBy(workflows, (workflow) => workflow.baseline as string)].flatMap(([name, group]) =>
    describeExploredRollback(name, group, name === baseline && blockingHistories.length > 0),
  );
  if (blockingHistories.length > 0) {
    const histories = `${formatHistoryCount(blockingHistories.length)} (${formatNameList(blockingHistories, 2)})`;
    return [
      `A plain rollback to ${baseline} is not safe: it can't replay ${histories}. \`replay-check rehearse\` tests a rollback that declines the new patches.`,
      ...notes,
    ];
  }
  if (workflows.length > 0 || !results.some(({ build }) => build === baseline)) return notes;
  return [
    `A rollback to ${baseline} was not tested: that takes runs of the new build, which \`replay-check explore\` generates.`,
  ];
}

function isPassing(status: Status | undefined): boolean {
  return status === 'pass' || status === 'changed';
}

function describeExploredRollback(
  baseline: string,
  workflows: readonly ExploredWorkflow[],
  isDisproved: boolean,
): string[] {
  const formatNames = (group: readonly ExploredWorkflow[]): string => formatNameList(listWorkflowNames(group));
  const {
    passing,
    broken = [],
    untested,
  } = Object.groupBy(
    workflows.filter(({ skipped }) => skipped !== 'unchanged' && skipped !== 'pinned'),
    ({ rollbackStatus, skipped }) => {
      if (rollbackStatus && isBreakingStatus(rollbackStatus)) return 'broken';
      return isPassing(rollbackStatus) && !skipped ? 'passing' : 'untested';
    },
  );
  const declinable = broken.filter(({ rollback }) => isPassing(rollback?.declined?.status));
  const patchIds = [...new Set(declinable.flatMap(({ rollback }) => rollback?.declined?.patchIds ?? []))];
  return [
    broken.length > 0 &&
      `A plain rollback to ${baseline} is not safe: it breaks generated runs of ${formatNames(broken)}.`,
    declinable.length > 0 &&
      `To roll back ${formatNames(declinable)}, keep this build and decline ${patchIds.length === 1 ? 'the patch' : 'the patches'} ${patchIds.join(', ')}: that passes.`,
    passing &&
      broken.length === 0 &&
      !isDisproved &&
      `A plain rollback to ${baseline} passes for the generated runs of ${formatNames(passing)}.`,
    untested && `A rollback to ${baseline} was not tested for ${formatNames(untested)}.`,
  ].filter((note) => typeof note === 'string');
}
