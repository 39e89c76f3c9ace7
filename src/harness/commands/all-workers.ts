// The commands other than `check`, for a project with any number of workers. Each runs once per worker.
import { combineSelections, type WorkerOutcome } from '../../core/check/combine-reports.js';
import type { Coverage } from '../../core/coverage/coverage.js';
import { type Problem, ReplayCheckError } from '../../core/error.js';
import type { RecordReport, RetireReport } from '../../core/golden/report.js';
import type { Ledger } from '../../core/patches/ledger.js';
import type { RehearsalReport } from '../../core/rehearsal/report.js';
import { combineCoverage, combineLedgers } from '../../core/workers/combine-code-reports.js';
import {
  collectProblems,
  combineRecordReports,
  combineRehearsalReports,
  combineRetireReports,
} from '../../core/workers/combine-recordings.js';
import type { OperationOptions } from '../events.js';
import type { ProjectOptions, ProjectSet } from '../project/project-set.js';
import { findProjectSet } from '../workers/find-workers.js';
import { prepareWorkerBuilds } from '../workers/worker-baselines.js';
import {
  runWorkerTasks,
  splitInputByWorker,
  type WorkerCommandOptions,
  type WorkerTask,
} from '../workers/worker-tasks.js';
import type { CoverageOptions } from './coverage.js';
import type { Explained, ExplainOptions } from './explain.js';
import type { PatchesOptions } from './patches.js';
import type { PullOptions, PullReport } from './pull.js';
import type { RecordOptions } from './record.js';
import type { RehearseOptions } from './rehearse.js';
import type { RetireOptions } from './retire.js';

type Command<Options, Output> = (options: Options) => Promise<Output>;

export async function recordAllWorkers(options: RecordOptions): Promise<RecordReport> {
  const { record } = await import('./record.js');
  return runScenarioCommand(options, record, combineRecordReports);
}

export async function rehearseAllWorkers(options: RehearseOptions): Promise<RehearsalReport> {
  const { rehearse } = await import('./rehearse.js');
  return runScenarioCommand(options, rehearse, combineRehearsalReports);
}

export async function retireAllWorkers(options: RetireOptions): Promise<RetireReport> {
  const { retire } = await import('./retire.js');
  const { project, selectedWorkers } = await findProjectSet(options, { discover: false });
  if (selectedWorkers.length === 0) return retire({ ...options, project });
  const tasks = selectedWorkers.map((worker) => ({ ...options, project: worker }));
  return combineRetireReports(await runApplicableTasks(tasks, retire, 'unknown-patch'));
}

export async function measureAllWorkersCoverage(options: CoverageOptions): Promise<Coverage> {
  const { coverage } = await import('./coverage.js');
  return runHistoryCommand(options, coverage, combineCoverage);
}

export async function listAllWorkersPatches(options: PatchesOptions): Promise<Ledger> {
  const { patches } = await import('./patches.js');
  return runHistoryCommand(options, patches, combineLedgers);
}

export async function explainWithWorker(file: string, options: ExplainOptions): Promise<Explained[]> {
  const { explainFile } = await import('./explain.js');
  const projectSet = await findProjectSet(options, { discover: false });
  if (projectSet.workers.length === 0 || options.alone)
    return explainFile(file, { ...options, project: projectSet.project });
  // A worker that `workers` names gets the file even if its histories belong to another.
  const workers = options.workers?.length ? projectSet.selectedWorkers : projectSet.workers;
  const input = await splitInputByWorker({ ...projectSet, workers }, { ...options, paths: [file] });
  const [problem] = input.listProblems();
  if (problem) throw new ReplayCheckError(problem.code, problem.message, { next: 'Select a worker with --worker.' });
  const tasks = input.tasks.filter(
    ({ fileSet }, index) => fileSet?.sources.length || (index === 0 && !input.fileSet?.sources.length),
  );
  const outcomes = await runWorkerTasks(tasks, (task) => explainFile(file, task), { isSequential: true });
  return outcomes.flatMap(({ output }) => output);
}

export async function pullAllWorkers(options: PullOptions): Promise<PullReport> {
  const { pull } = await import('./pull.js');
  const projectSet = await findProjectSet(options, { discover: false });
  if (projectSet.workers.length === 0) return pull({ ...options, project: projectSet.project });
  const input = await splitInputByWorker(projectSet, { ...options, server: true });
  // The workers write to one directory, and `distinct` reads it.
  const outcomes = await runWorkerTasks(input.tasks, pull, { isSequential: true });
  const reports = outcomes.map(({ output }) => output);
  const { checked, ...selection } = combineSelections(reports.map((report) => ({ ...report.selection, checked: 0 })));
  const problems = [...input.listProblems(), ...collectProblems(outcomes)];
  if (selection.matching === 0 && !options.allowEmpty && problems.length === 0)
    problems.push({
      code: 'no-histories',
      message: 'No run matches.',
      next: 'If that is expected, pass --allow-empty.',
    });
  return {
    ...(reports[0] as PullReport),
    selection,
    saved: reports.flatMap(({ saved }) => saved),
    updated: reports.flatMap(({ updated }) => updated),
    outdated: reports.flatMap(({ outdated }) => outdated),
    present: reports.reduce((sum, { present }) => sum + present, 0),
    alike: reports.reduce((sum, { alike }) => sum + alike, 0),
    refused: reports.flatMap(({ refused }) => refused),
    problems,
  };
}

async function runHistoryCommand<Options extends WorkerCommandOptions, Output>(
  options: Options,
  run: Command<Options, Output>,
  combine: (outcomes: WorkerOutcome<Output>[], context: { problems: Problem[]; allowEmpty?: boolean }) => Output,
): Promise<Output> {
  const projectSet = await findProjectSet(options);
  if (projectSet.workers.length === 0) return run({ ...options, project: projectSet.project });
  const input = await splitInputByWorker(projectSet, options);
  const { tasks } = await prepareWorkerBuilds(projectSet, input.tasks);
  const outcomes = await runWorkerTasks<Options, Output>(tasks, run);
  const problems = [...projectSet.problems, ...input.listProblems()];
  return combine(outcomes, { problems, allowEmpty: options.allowEmpty });
}

async function runScenarioCommand<
  Options extends Pick<RecordOptions, 'scenarios'> & ProjectOptions & OperationOptions,
  Output,
>(
  options: Options,
  run: Command<Options, Output>,
  combine: (outcomes: WorkerOutcome<Output>[]) => Output,
): Promise<Output> {
  const projectSet = await findProjectSet(options, { discover: false });
  if (projectSet.workers.length === 0) return run({ ...options, project: projectSet.project });
  return combine(await runApplicableTasks(createScenarioTasks(projectSet, options), run, 'no-scenarios'));
}

/** A task for each worker that has one of the requested scenarios. */
function createScenarioTasks<Options extends Pick<RecordOptions, 'scenarios'>>(
  { selectedWorkers }: ProjectSet,
  options: Options,
): WorkerTask<Options>[] {
  const requestedNames = options.scenarios ?? [];
  const allNames = selectedWorkers.flatMap(({ config }) => Object.keys(config.scenarios ?? {}));
  const unknownName = requestedNames.find((name) => !allNames.includes(name));
  if (unknownName !== undefined) {
    throw new ReplayCheckError('unknown-scenario', `There is no scenario "${unknownName}".`, {
      next: `The scenarios are: ${allNames.join(', ')}.`,
    });
  }
  return selectedWorkers.flatMap((project) => {
    const scenarios = requestedNames.filter((name) => Object.hasOwn(project.config.scenarios ?? {}, name));
    return requestedNames.length > 0 && scenarios.length === 0 ? [] : { ...options, project, scenarios };
  });
}

/** Skips the workers for which `run` throws `notApplicableCode`. If it does for all, that error is thrown. */
async function runApplicableTasks<Options extends OperationOptions, Output>(
  tasks: readonly WorkerTask<Options>[],
  run: Command<Options, Output>,
  notApplicableCode: string,
): Promise<WorkerOutcome<Output>[]> {
  let notApplicableError: unknown;
  const runTask = (task: WorkerTask<Options>): Promise<Output | undefined> =>
    run(task).catch((error) => {
      if (!(error instanceof ReplayCheckError) || error.code !== notApplicableCode) throw error;
      notApplicableError = error;
      return undefined;
    });
  // Each of these commands already uses every core, or a dev server of its own.
  const outcomes = await runWorkerTasks(tasks, runTask, { isSequential: true });
  if (outcomes.length === 0) throw notApplicableError;
  return outcomes;
}
