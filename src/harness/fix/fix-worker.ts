import type { Problem } from '../../core/error.js';
import type { RollbackResult, WorkflowFix } from '../../core/fix/fix-report.js';
import type { Project } from '../project/project.js';
import { ChangeFinder } from './diff/change-finder.js';
import { TreeComparison } from './diff/tree-comparison.js';
import { type EditSessionOptions, openEditSession } from './edit-session.js';
import type { EditSet } from './edit-set.js';
import { FixScheduler } from './search/fix-scheduler.js';
import type { RunFailure } from './search/verifier.js';
import { createSourceTree, extractSourceTexts } from './source/read-sources.js';
import { toRunFailure } from './verification/edit-verifier.js';
import { getFirstFinding, type OpenBuild } from './verification/run-checker.js';

export interface WorkerFix {
  readonly workflows: readonly WorkflowFix[];
  /** For each explored type, with the edits applied. */
  readonly rollbackResults: readonly RollbackResult[];
  readonly problems: readonly Problem[];
}

/** Finds the workflow types of one worker that the change breaks, and adds their verified edits to `editSet`. */
export async function fixWorker(project: Project, options: EditSessionOptions, editSet: EditSet): Promise<WorkerFix> {
  await using session = await openEditSession(project, options, editSet);
  const { current, sources, verifier } = session;
  const baseline = session.baseline as OpenBuild;
  const failures = new Map<string, RunFailure>();
  const errors = new Map<string, string>();
  const reservedPatchIds = new Set(
    Object.values(project.config.builds ?? {}).flatMap(({ ungate = [], declinePatches = [] }) => [
      ...ungate,
      ...declinePatches,
    ]),
  );

  options.events?.emit({ type: 'activity', message: 'finding the runs that break' });
  const { workflows, problems } = await session.checkUnedited(({ source, result }) => {
    for (const { id } of result.markers ?? []) reservedPatchIds.add(id);
    if (result.status === 'error') errors.set(result.history, getFirstFinding(result).message);
    // No gate saves a run that the baseline can't replay either.
    if (result.status === 'error' || result.blame === 'already-broken') return;
    verifier.addHistory(result.workflowType, source);
    if (result.exit > 0) failures.getOrInsert(result.workflowType, toRunFailure(getFirstFinding(result)));
  });
  for (const workflow of workflows) {
    const finding = getFirstFinding(workflow);
    if (workflow.exit === 2) errors.set(workflow.workflowType, finding.message);
    // A generated run gives the same message in whatever order the histories are checked.
    if (workflow.exit === 1) failures.set(workflow.workflowType, toRunFailure(finding));
  }
  const [firstError] = [...errors].sort();
  if (firstError) {
    const subject = `${firstError[0]}${errors.size > 1 ? ` and ${errors.size - 1} more` : ''}`;
    const message = `${subject} could not be checked, so no edit can be verified. ${firstError[1]}`;
    return {
      workflows: [],
      rollbackResults: [],
      problems: [
        ...problems,
        { code: 'histories-unchecked', message, next: '`replay-check check` says what to do about each.' },
      ],
    };
  }
  if (failures.size === 0 || problems.length > 0) return { workflows: [], rollbackResults: workflows, problems };

  const { build: baselineBuild, pool } = baseline.replayer;
  const { bundle } = await pool.bundled;
  const oldTree = createSourceTree(baselineBuild, bundle, extractSourceTexts(baselineBuild, bundle));
  const outcome = await new FixScheduler(
    {
      finder: new ChangeFinder(new TreeComparison(oldTree, sources.tree)),
      verifier,
      workflowTypes: [...new Set([...current.replayer.workflowTypes, ...baseline.replayer.workflowTypes])],
      reservedPatchIds,
      getReadOnlyReason: (file) => sources.readOnlyReasons.get(file),
      onRound: (roundNumber, candidateCount) =>
        options.events?.emit({
          type: 'activity',
          message: `verifying ${candidateCount} candidate edits (round ${roundNumber})`,
        }),
    },
    new Map([...failures].sort()),
  ).run();
  session.keepEdits(outcome.texts);
  const rollbackByType = new Map(
    [...workflows, ...outcome.rollbackResults].map((result) => [result.workflowType, result]),
  );
  return { workflows: outcome.workflows, rollbackResults: [...rollbackByType.values()], problems };
}
