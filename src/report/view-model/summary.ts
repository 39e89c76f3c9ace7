import type { BuildReport, Report, Result, WorkerReport } from '../../core/check/report.js';
import { formatDuration } from '../../core/duration.js';
import type { Problem } from '../../core/error.js';
import { type ExitCode, isBreakingStatus, STATUSES } from '../../core/status.js';
import { formatCount, formatHistoryCount, formatNameList, formatNumber, formatScheduleCount } from '../format/text.js';
import type { ChangedCode } from './changed-code.js';
import { isExplored, listExplorationNotes, listWorkflowNames } from './exploration-summary.js';
import { getHistoryName, groupBy } from './result-groups.js';
import { listRollbackNotes } from './rollback-notes.js';

/** "11 pass, 2 nondeterministic (2 expected)". */
export function formatStatusCounts({ results, exploration }: Report, { name }: BuildReport): string {
  const buildResults = results.filter(({ build }) => build === name);
  const parts = STATUSES.flatMap((status) => {
    const matching = buildResults.filter((result) => result.status === status);
    const expected = matching.filter((result) => result.expected !== undefined).length;
    return matching.length > 0
      ? `${formatNumber(matching.length)} ${status}${expected > 0 ? ` (${expected} expected)` : ''}`
      : [];
  });
  return parts.join(', ') || (exploration ? '' : 'no histories');
}

/** The causes of a failing exit code that do not belong to a single result. */
export function listProblems({ builds, problems, expectations }: Report): Problem[] {
  const broken = groupBy(
    builds.filter(({ problem }) => problem),
    ({ problem }) => problem?.message ?? '',
  );
  return [
    ...broken.map((group) => {
      const problem = group[0]?.problem as Problem;
      return { ...problem, message: `${group.map(({ name }) => name).join(', ')} can't be built. ${problem.message}` };
    }),
    ...problems,
    ...expectations
      .filter(({ stale }) => stale)
      .map(({ reason, build, history, selected }) => ({
        code: 'stale-expectation',
        message: `The expected result${build ? ` on ${build}` : ''}${history ? ` for ${history}` : ''} no longer occurs: ${reason}`,
        next: `The entry matches ${formatCount(selected, 'result')}, and none has the expected status and finding. Remove it from "expect" in the config, or correct it.`,
      })),
  ];
}

/** Notes on the check as a whole. */
export function listNotes(report: Report): string[] {
  const { builds, results, selection, shard, bailed, exploration, schedules } = report;
  const covered = new Set(
    results
      .filter(({ status }) => status !== 'unchecked' && status !== 'error')
      .map(({ workflowType }) => workflowType),
  );
  const exported = new Set(
    builds.filter(({ role }) => role === 'checked').flatMap(({ workflowTypes }) => workflowTypes),
  );
  // The exploration's own notes account for each type that it lists.
  for (const { workflowType } of exploration?.workflows ?? []) covered.add(workflowType);
  const uncovered = [...exported].filter((type) => !covered.has(type) && type !== 'default');
  const declining = builds.filter(({ declinePatches }) => declinePatches?.length).map(({ name }) => name);
  const controls = builds.flatMap(({ control }) => (control && isBreakingStatus(control.status) ? control.step : []));
  const limits = { limit: 'the limit', sample: 'the sample', time: 'the time budget' };
  return [
    ...listWorkerNotes(report),
    ...listBuildWarnings(report),
    ...groupBy(
      [...results, ...(schedules?.results ?? [])].filter(({ expected }) => expected !== undefined),
      ({ expected }) => String(expected),
    ).map((group) => `Expected (${formatCount(group.length, 'result')}): ${group[0]?.expected}`),
    ...report.expectations
      .filter(({ removable }) => removable)
      .map(
        ({ break: id, reason }) =>
          `The expected break ${id} is no longer found, so its entry in "expect" can be removed: ${reason}`,
      ),
    declining.length > 0 &&
      `${declining.join(', ')}: declining a patch changes nothing in replay, so its results equal those of the build that it derives from. \`replay-check rehearse\` tests it on live runs.`,
    ...(exploration ? listExplorationNotes(exploration) : []),
    ...listRollbackNotes(report),
    controls.length > 0 &&
      `Self-test passed: a renamed step (${[...new Set(controls)].join(', ')}) was detected${builds.length > 1 ? ` on ${formatCount(controls.length, 'build')}` : ''}.`,
    selection &&
      [
        `Checked ${formatNumber(selection.checked)} of ${formatCount(selection.matching, 'matching run')}`,
        selection.limitedBy && `${limits[selection.limitedBy]} excluded the rest`,
        selection.pinned > 0 && `${selection.pinned} pinned to another version`,
        selection.gone > 0 && `${selection.gone} removed by retention`,
      ]
        .filter(Boolean)
        .join('; ')
        .concat(`. Query: ${selection.query || '(all)'}`),
    Boolean(schedules?.results.length) && `Checked ${formatScheduleCount(countHistories(schedules?.results ?? []))}.`,
    schedules?.problem && [schedules.problem.message, schedules.problem.next].filter(Boolean).join(' '),
    shard && `This is shard ${shard.index} of ${shard.count}.`,
    bailed && 'Stopped early (--bail): some histories were not replayed.',
    !bailed &&
      !shard &&
      (results.length > 0 || !exploration) &&
      uncovered.length > 0 &&
      `No history covers: ${formatNameList(uncovered)}.`,
  ].filter((note): note is string => Boolean(note));
}

function listWorkerNotes({ workers = [] }: Report): string[] {
  const { checked, 'no-histories': skipped } = Object.groupBy(workers, (worker) => worker.skipped ?? 'checked');
  const formatWorkers = (group: readonly WorkerReport[]): string =>
    `${formatCount(group.length, 'worker')} (${group.map(({ name }) => name).join(', ')})`;
  return [
    ...(checked ? [`Checked ${formatWorkers(checked)}.`] : []),
    ...(skipped
      ? [`Not checked: ${formatWorkers(skipped)}, with no history. --against explores workflows without one.`]
      : []),
  ];
}

/** A warning that several builds share is printed once. */
function listBuildWarnings({ builds }: Report): string[] {
  return [...new Set(builds.flatMap(({ warnings }) => warnings))].map((warning) => {
    const names = builds.filter(({ warnings }) => warnings.includes(warning)).map(({ name }) => name);
    return builds.length > 1 ? `${names.join(', ')}: ${warning}` : warning;
  });
}

function countHistories(results: readonly Result[]): number {
  return new Set(results.map(getHistoryName)).size;
}

/** "2.1s", "3m 20s". */
export function formatElapsedTime(ms: number): string {
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(Math.round(ms / 1000) * 1000);
}

/** "Failed: 3 of 52 histories failed · 2.1s". */
export function formatVerdict(
  { exit, results, exploration, schedules, durationMs }: Report,
  changedCode?: ChangedCode,
): string {
  const workflows =
    exploration?.workflows.filter((workflow) => isExplored(workflow) || !workflow.skipped || workflow.exit > 0) ?? [];
  const historyTotal = formatHistoryCount(countHistories(results));
  const workflowTotal = formatCount(listWorkflowNames(workflows).length, 'workflow type');
  const describeExit = (code: ExitCode, historyOutcome: string, workflowOutcome: string) => {
    const historyCount = countHistories(results.filter((result) => result.exit === code));
    const scheduleCount = countHistories(schedules?.results.filter((result) => result.exit === code) ?? []);
    const workflowCount = listWorkflowNames(workflows.filter((workflow) => workflow.exit === code)).length;
    return [
      historyCount > 0 && `${formatNumber(historyCount)} of ${historyTotal} ${historyOutcome}`,
      scheduleCount > 0 && `${formatScheduleCount(scheduleCount)} ${historyOutcome}`,
      workflowCount > 0 && `${formatNumber(workflowCount)} of ${workflowTotal} ${workflowOutcome}`,
    ];
  };
  const failures = [
    ...describeExit(1, 'failed', 'failed exploration'),
    ...describeExit(2, 'could not be checked', 'could not be explored'),
    changedCode?.causesFailure && `${formatCount(changedCode.unexecutedLineCount, 'changed line')} not executed`,
  ];
  const totals = [
    (results.length > 0 || !exploration) && historyTotal,
    exploration && `${formatCount(listWorkflowNames(workflows.filter(isExplored)).length, 'workflow type')} explored`,
  ];
  const detail = failures.filter(Boolean).join(', ') || totals.filter(Boolean).join(', ');
  return `${['Passed', 'Failed', 'Incomplete'][exit]}: ${detail} · ${formatElapsedTime(durationMs)}`;
}
