import { realpathSync } from 'node:fs';
import { DISCOVERED_OPTIONS_PREFIX } from '../../core/setup.js';
import { toRelativePath } from '../paths.js';
import { getOutermostFile, selectWorkers, type WorkerSelection } from './worker-selection.js';

/** A worker as the config's `workers` holds it. Paths are relative to the directory that was searched. */
export interface DiscoveredWorker {
  readonly workflows?: string;
  readonly bundle?: string;
  /** `discover:NAME`, for which each build derives the options from its own source. */
  readonly workerOptions: string;
  /** Those that the source shows. One that comes from the environment is missing. */
  readonly taskQueues: string[];
  /** The file that creates the worker. */
  readonly workerFile?: string;
}

export interface WorkerDiscovery {
  readonly workers: Record<string, DiscoveredWorker>;
  /** The workers whose workflows could not be located. `call` is `file:line`. */
  readonly unresolved: { readonly call: string; readonly reason: string }[];
}

const selectionsByDirectory = new Map<string, Promise<WorkerSelection>>();

/** Finds the workers under `directory` by reading its source. Throws `no-workflows` if there is none. */
export async function discoverWorkers(directory: string): Promise<WorkerDiscovery> {
  const root = realpathSync(directory);
  selectionsByDirectory.delete(root);
  const { workers, skipped } = await getWorkerSelection(root);
  const entries = workers.map((worker): [string, DiscoveredWorker] => [
    worker.name,
    {
      ...(worker.workflows
        ? { workflows: toRelativePath(root, worker.workflows) }
        : { bundle: toRelativePath(root, worker.bundle as string) }),
      workerOptions: DISCOVERED_OPTIONS_PREFIX + worker.name,
      taskQueues: [...worker.taskQueues],
      ...(worker.call && { workerFile: toRelativePath(root, getOutermostFile(worker)) }),
    },
  ]);
  return { workers: Object.fromEntries(entries), unresolved: skipped.filter(({ hasWorkflows }) => hasWorkflows) };
}

/** The workers under `directory`, as of the last `discoverWorkers` call for it. All workers of a check share one search. */
export function getWorkerSelection(directory: string): Promise<WorkerSelection> {
  return selectionsByDirectory.getOrInsertComputed(realpathSync(directory), (root) => selectWorkers(root));
}
