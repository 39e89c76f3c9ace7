import { ReplayCheckError } from '../../core/error.js';
import { computeFixExit, computeRollbackAdvice, type FixReport } from '../../core/fix/fix-report.js';
import { compareText } from '../../core/text.js';
import type { EditSessionOptions } from '../fix/edit-session.js';
import { EditSet } from '../fix/edit-set.js';
import { fixWorker, type WorkerFix } from '../fix/fix-worker.js';
import { listBaselineReferences } from '../project/project.js';
import { findProjectSet } from '../workers/find-workers.js';
import { runWorkerTasks, splitInputByWorker } from '../workers/worker-tasks.js';

export interface FixOptions extends Omit<EditSessionOptions, 'shard' | 'ungate'> {
  /** Apply the diff to the source files. */
  readonly write?: boolean | undefined;
}

/** Finds and verifies the edits that let the baseline's runs survive the change. It rejects only if it can't run. */
export async function fix(options: FixOptions = {}): Promise<FixReport> {
  const projectSet = await findProjectSet(options);
  const { project } = projectSet;
  const baselineCount = listBaselineReferences(project, options).length;
  if (baselineCount !== 1) {
    throw new ReplayCheckError(
      baselineCount === 0 ? 'no-baseline' : 'bad-flag',
      'fix needs exactly one baseline, from which it takes the old code.',
      {
        next: 'Pass --against git:origin/main, or set "baseline" in the config.',
      },
    );
  }

  const editSet = new EditSet();
  const problems = [...projectSet.problems];
  let outcomes: { readonly worker?: string; readonly output: WorkerFix }[];
  if (projectSet.workers.length === 0) outcomes = [{ output: await fixWorker(project, options, editSet) }];
  else {
    const input = await splitInputByWorker(projectSet, options, { areHistoriesOptional: true });
    // Each worker is verified with the edits that earlier ones made to shared code.
    outcomes = await runWorkerTasks(input.tasks, (task) => fixWorker(task.project, task, editSet), {
      isSequential: true,
    });
    problems.push(...input.listProblems());
  }
  problems.push(...outcomes.flatMap(({ output }) => output.problems));

  const edits = editSet.finish(project.cwd, options.write && problems.length === 0);
  const rollbackResults = outcomes.flatMap(({ output }) => output.rollbackResults);
  const report = {
    version: 1,
    workflows: outcomes
      .flatMap(({ worker, output }) => output.workflows.map((workflow) => ({ ...workflow, ...(worker && { worker }) })))
      .sort((a, b) => compareText(a.workflowType, b.workflowType)),
    ...edits,
    ...(edits.files.length > 0 && { rollback: computeRollbackAdvice(rollbackResults) }),
    problems,
  } as const;
  return { ...report, exit: computeFixExit(report) };
}
