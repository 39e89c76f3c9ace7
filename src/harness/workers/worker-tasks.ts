import { availableParallelism } from 'node:os';
import { prefixProblem, type WorkerOutcome } from '../../core/check/combine-reports.js';
import { type Problem, ReplayCheckError } from '../../core/error.js';
import { Checker, type CheckerOptions } from '../check/checker.js';
import type { OperationOptions } from '../events.js';
import { findFileSet } from '../input/file-input.js';
import type { FileSet, InputOptions } from '../input/history-input.js';
import { isServerInputRequested } from '../input/input.js';
import { planBuilds } from '../project/project.js';
import type { ProjectOptions, ProjectSet, WorkerProject } from '../project/project-set.js';
import { WorkerEventStream } from './worker-events.js';
import { type WorkerCapabilities, WorkerRouter } from './worker-router.js';

/** A worker's check has a process for its build and one for its baseline. */
const MIN_PROCESSES_PER_WORKER = 2;

export type WorkerCommandOptions = ProjectOptions &
  InputOptions &
  Pick<CheckerOptions, 'concurrency' | 'onBuildsOpened'>;

/** One worker's part of a command: the command's options, narrowed to that worker. */
export type WorkerTask<Options> = Options & Pick<InputOptions, 'fileSet'> & { readonly project: WorkerProject };

export interface WorkerInputs<Options> {
  readonly tasks: readonly WorkerTask<Options>[];
  /** The files of all workers. Absent for runs from a server. */
  readonly fileSet?: FileSet;
  /** Reports the histories that belong to no worker. For a server, call it after the tasks have run. */
  listProblems(): Problem[];
}

/** Creates a task for each selected worker, whose input is that worker's part of the command's histories. */
export async function splitInputByWorker<Options extends WorkerCommandOptions>(
  { project, workers, selectedWorkers }: ProjectSet,
  options: Options,
  { areHistoriesOptional = false } = {},
): Promise<WorkerInputs<Options>> {
  const capabilities = new Map<WorkerProject, Promise<WorkerCapabilities>>();
  const runLimited = createLimiter(getParallelWorkerCount(options));
  const router = new WorkerRouter(workers, (worker) =>
    capabilities.getOrInsertComputed(worker, () => runLimited(() => loadCapabilities(worker, options))),
  );
  const listProblems = (): Problem[] => router.listProblems();

  if (isServerInputRequested(options)) {
    const tasks = selectedWorkers.map((worker) => ({
      ...options,
      project: worker,
      allowEmpty: true,
      workerTaskQueues: worker.worker.taskQueues,
      acceptRun: async (run: Parameters<NonNullable<InputOptions['acceptRun']>>[0]) =>
        (await router.findWorkers(`${run.workflowId}/${run.runId}`, run)).includes(worker),
    }));
    return { tasks, listProblems };
  }
  const fileSet = options.fileSet ?? (await findFileSet(project, { ...options, areHistoriesOptional }));
  const sourcesByWorker = await router.assignSources(fileSet.sources, selectedWorkers[0] as WorkerProject);
  const tasks = selectedWorkers.map((worker) => ({
    ...options,
    project: worker,
    allowEmpty: true,
    fileSet: { ...fileSet, sources: sourcesByWorker.get(worker) ?? [] },
  }));
  return { tasks, fileSet, listProblems };
}

async function loadCapabilities(worker: WorkerProject, options: WorkerCommandOptions): Promise<WorkerCapabilities> {
  const { signal, builds, against, packages } = options;
  const plannedBuilds = planBuilds(worker, { builds, against, packages });
  await using checker = await Checker.open(worker, plannedBuilds, { signal, concurrency: 1, expected: 0 });
  const typesByBuild = await Promise.all(
    checker.builds.map(async ({ role, replayer }) => {
      const workflowTypes = await replayer?.listWorkflowTypes().catch(() => undefined);
      // A worker that is new has no baseline.
      return workflowTypes ?? (role === 'baseline' ? [] : undefined);
    }),
  );
  const settings = await checker.getPrimaryWorkerSettings().catch(() => undefined);
  signal?.throwIfAborted();
  return {
    taskQueue: settings?.taskQueue,
    workflowTypes: typesByBuild.includes(undefined) ? undefined : typesByBuild.flatMap((types) => types ?? []),
  };
}

function getParallelWorkerCount({ concurrency = availableParallelism() }: Pick<CheckerOptions, 'concurrency'>): number {
  return Math.max(1, Math.floor(concurrency / MIN_PROCESSES_PER_WORKER));
}

/** Returns a function that runs at most `maxCount` callbacks at a time, in the order of the calls. */
function createLimiter(maxCount: number): <T>(callback: () => Promise<T>) => Promise<T> {
  const waiters: (() => void)[] = [];
  let activeCount = 0;
  return async (callback) => {
    if (activeCount < maxCount) activeCount++;
    else await new Promise<void>((resolve) => waiters.push(resolve));
    try {
      return await callback();
    } finally {
      const wakeNext = waiters.shift();
      if (wakeNext) wakeNext();
      else activeCount--;
    }
  };
}

/**
 * Runs the tasks, as many at a time as `concurrency` has processes for, or one at a time with `isSequential`. A task for
 * which `run` returns `undefined` has no outcome. If one rejects, the others are aborted.
 */
export async function runWorkerTasks<Options extends OperationOptions & Pick<CheckerOptions, 'concurrency'>, Output>(
  tasks: readonly WorkerTask<Options>[],
  run: (task: WorkerTask<Options>) => Promise<Output | undefined>,
  { isSequential = false } = {},
): Promise<WorkerOutcome<Output>[]> {
  const { concurrency = availableParallelism(), events, signal: callerSignal } = tasks[0] ?? {};
  const parallelCount = isSequential ? 1 : Math.min(tasks.length, getParallelWorkerCount({ concurrency }));
  const runLimited = createLimiter(parallelCount);
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, ...(callerSignal ? [callerSignal] : [])]);
  const progressByWorker = new Map();

  const outcomes = await Promise.all(
    tasks.map((task) =>
      runLimited(async (): Promise<WorkerOutcome<Output>[]> => {
        if (signal.aborted) return [];
        const worker = task.project.worker.name;
        const overrides = {
          signal,
          events: events && new WorkerEventStream(events, worker, progressByWorker),
          concurrency: Math.ceil(concurrency / parallelCount),
        };
        const output = await run({ ...task, ...overrides }).catch((error) =>
          failure.abort(addWorkerName(worker, error)),
        );
        return output === undefined ? [] : [{ worker, output }];
      }),
    ),
  );
  signal.throwIfAborted();
  return outcomes.flat();
}

function addWorkerName(worker: string, error: unknown): unknown {
  if (!(error instanceof ReplayCheckError)) return error;
  return new ReplayCheckError(error.code, prefixProblem(worker, error).message, { next: error.next, cause: error });
}
