import path from 'node:path';
import type { Problem } from '../../core/error.js';
import type { History, HistorySource } from '../../core/history/history.js';
import type { RoutedSource } from '../check/checker.js';
import { isProblem, readSource } from '../history/read.js';
import { containsPath } from '../paths.js';
import type { WorkerProject } from '../project/project-set.js';

const MAX_LISTED_ROUTES = 5;

export type RouteKey = Pick<History, 'taskQueue' | 'workflowType'>;

/** What only a worker's loaded builds can tell. */
export interface WorkerCapabilities {
  /** From the worker options. */
  readonly taskQueue: string | undefined;
  /** The types that any of its builds exports, the baseline included. Absent if a build can't run. */
  readonly workflowTypes: readonly string[] | undefined;
}

/** Assigns histories and server runs to workers, by directory, then task queue, then workflow type. */
export class WorkerRouter {
  readonly #workers: readonly WorkerProject[];
  readonly #loadCapabilities: (worker: WorkerProject) => Promise<WorkerCapabilities>;
  readonly #routes = new Map<string, Promise<readonly WorkerProject[]>>();
  readonly #unassignedNamesByRoute = new Map<string, Set<string>>();

  /** `loadCapabilities` is called only when the config does not decide a route. It must cache its results. */
  constructor(
    workers: readonly WorkerProject[],
    loadCapabilities: (worker: WorkerProject) => Promise<WorkerCapabilities>,
  ) {
    this.#workers = workers;
    this.#loadCapabilities = loadCapabilities;
  }

  /** The workers that can run the history `name`. If there is none, `listProblems` reports it. */
  async findWorkers(name: string, { taskQueue, workflowType }: RouteKey): Promise<readonly WorkerProject[]> {
    if (this.#workers.length === 1) return this.#workers;
    const route = `type ${workflowType} on task queue ${taskQueue}`;
    const workers = await this.#routes.getOrInsertComputed(route, () =>
      this.#resolveRoute({ taskQueue, workflowType }),
    );
    if (workers.length === 0) this.#unassignedNamesByRoute.getOrInsertComputed(route, () => new Set()).add(name);
    return workers;
  }

  /** The sources of each worker. Those that can't be read go to `fallbackWorker`, which reports the cause. */
  async assignSources(
    sources: readonly HistorySource[],
    fallbackWorker: WorkerProject,
  ): Promise<Map<WorkerProject, RoutedSource[]>> {
    const sourcesByWorker = new Map(this.#workers.map((worker) => [worker, [] as RoutedSource[]]));
    for (const source of sources) {
      const owners = this.#workers.filter(
        (worker) => this.#workers.length === 1 || isInWorkerDirectory(source, worker),
      );
      if (owners.length === 1) {
        sourcesByWorker.get(owners[0] as WorkerProject)?.push(source);
        continue;
      }
      const histories = readSource(source);
      const indexesByWorker = new Map<WorkerProject, number[]>();
      for (const [index, history] of histories.entries()) {
        const workers = isProblem(history) ? [fallbackWorker] : await this.findWorkers(source.name, history);
        for (const worker of workers) indexesByWorker.getOrInsert(worker, []).push(index);
      }
      for (const [worker, historyIndexes] of indexesByWorker)
        sourcesByWorker
          .get(worker)
          ?.push(historyIndexes.length < histories.length ? { ...source, historyIndexes } : source);
    }
    return sourcesByWorker;
  }

  listProblems(): Problem[] {
    if (this.#unassignedNamesByRoute.size === 0) return [];
    const lines = [...this.#unassignedNamesByRoute]
      .map(
        ([route, names]) => `  ${route}: ${[...names].sort()[0]}${names.size > 1 ? ` and ${names.size - 1} more` : ''}`,
      )
      .sort();
    const omittedCount = lines.splice(MAX_LISTED_ROUTES).length;
    if (omittedCount > 0) lines.push(`  and ${omittedCount} more types or task queues`);
    return [
      {
        code: 'no-worker',
        message: `No worker has the task queue or the workflow type of these histories, so they were not checked:\n${lines.join('\n')}`,
        next: 'Add the task queue to a worker\'s "taskQueues" in the config, or exclude these histories.',
      },
    ];
  }

  async #resolveRoute({ taskQueue, workflowType }: RouteKey): Promise<readonly WorkerProject[]> {
    const declaredPollers = this.#workers.filter(({ worker }) => worker.taskQueues.includes(taskQueue));
    if (declaredPollers.length === 1) return declaredPollers;
    const candidates = await Promise.all(
      (declaredPollers.length > 0 ? declaredPollers : this.#workers).map(async (project) => ({
        project,
        ...(await this.#loadCapabilities(project)),
      })),
    );
    const pollers =
      declaredPollers.length > 0 ? candidates : candidates.filter((entry) => entry.taskQueue === taskQueue);
    // A worker that can't be built may export the type. Its check reports why it can't.
    const exporters = (pollers.length > 0 ? pollers : candidates).filter(
      ({ workflowTypes }) => workflowTypes?.includes(workflowType) ?? true,
    );
    // If no worker on the task queue exports the type, the run fails there, and the check must show that.
    return (exporters.length > 0 ? exporters : pollers).map(({ project }) => project);
  }
}

function isInWorkerDirectory(source: HistorySource, { root, config }: WorkerProject): boolean {
  if (!('file' in source)) return false;
  return [config.histories ?? []]
    .flat()
    .some((entry) => containsPath(path.resolve(root, entry), source.file) || path.matchesGlob(source.name, entry));
}
