import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Build } from '../../core/build.js';
import type { ParsedConfig } from '../../core/config/config.js';
import { toProblem } from '../../core/error.js';
import { prepareBuild } from '../build/prepare.js';
import type { OpenBuildsOptions } from '../check/checked-builds.js';
import type { OperationOptions } from '../events.js';
import { loadConfig } from '../project/config-file.js';
import { planBuilds } from '../project/project.js';
import type { ProjectOptions } from '../project/project-set.js';
import { discoverWorkerConfigs, type FoundProjectSet } from './find-workers.js';
import type { WorkerTask } from './worker-tasks.js';

type WorkerConfigs = NonNullable<ParsedConfig['workers']>;

export type PreparedTask<Options> = WorkerTask<Options> & Required<Pick<OpenBuildsOptions, 'preparedBuilds'>>;

export interface PreparedTasks<Options> {
  readonly tasks: readonly PreparedTask<Options>[];
  /** The workers that only one of the project and its baseline has. */
  readonly warnings: readonly string[];
}

/**
 * Prepares the builds of all workers concurrently, so that they share one checkout of each revision. A baseline from
 * before a worker existed is removed from that worker's builds.
 */
export async function prepareWorkerBuilds<Options extends ProjectOptions & OperationOptions>(
  projectSet: FoundProjectSet,
  tasks: readonly WorkerTask<Options>[],
): Promise<PreparedTasks<Options>> {
  const buildsByTask = await Promise.all(
    tasks.map((task) =>
      Promise.all(
        planBuilds(task.project, task).map(async ({ spec, role }) => {
          const prepared = prepareBuild(spec, task.project.root, task);
          const outcome: { build?: Build; errorCode?: string } = await prepared.then(
            (build) => ({ build }),
            (error) => ({ errorCode: toProblem(error).code }),
          );
          return { name: spec.name, role, prepared, ...outcome };
        }),
      ),
    ),
  );
  const firstBaseline = buildsByTask.flatMap(
    (builds) => builds.find(({ role }) => role === 'baseline')?.build ?? [],
  )[0];
  const baselineWorkers = firstBaseline && (await findBaselineWorkers(projectSet, firstBaseline.root));
  const removedNames = findRemovedWorkers(projectSet.project.config.workers ?? {}, baselineWorkers ?? {});
  const warnings = removedNames.map(
    (name) => `The baseline's worker ${name} is gone. Its open runs need another worker on their task queue.`,
  );

  const preparedTasks = tasks.map((task, index): PreparedTask<Options> => {
    const builds = buildsByTask[index] ?? [];
    const { worker } = task.project;
    // If a worker was also removed, this one may be the same worker with another name and path.
    const isNewInConfig = baselineWorkers && !baselineWorkers[worker.name] && removedNames.length === 0;
    const absentBuilds = builds
      .filter(({ role }) => role === 'baseline')
      .filter(
        ({ errorCode }) => errorCode === 'worker-missing' || (errorCode === 'build-file-missing' && isNewInConfig),
      )
      .map(({ name }) => name);
    if (absentBuilds.length > 0)
      warnings.push(`The worker ${worker.name} is new, so it was not compared with ${absentBuilds.join(' or ')}.`);
    const presentBuilds = builds.filter(({ name }) => !absentBuilds.includes(name));
    const hasBaseline = presentBuilds.some(({ role }) => role === 'baseline');
    return {
      ...task,
      ...(absentBuilds.length > 0 && { project: { ...task.project, worker: { ...worker, absentBuilds } } }),
      ...(absentBuilds.length > 0 && !hasBaseline && { explore: false }),
      preparedBuilds: new Map(presentBuilds.map(({ name, prepared }) => [name, prepared])),
    };
  });
  return { tasks: preparedTasks, warnings };
}

/** The baseline's workers, found as the project's were. `undefined` if they can't be determined. */
async function findBaselineWorkers(
  { project: { configFile, root }, isDiscovered }: FoundProjectSet,
  baselineRoot: string,
): Promise<WorkerConfigs | undefined> {
  if (baselineRoot === root) return undefined;
  const baselineConfigFile = configFile && path.join(baselineRoot, path.basename(configFile));
  try {
    if (isDiscovered) return (await discoverWorkerConfigs(baselineRoot)).workers;
    if (!baselineConfigFile || !existsSync(baselineConfigFile)) return undefined;
    return (await loadConfig(baselineConfigFile, baselineRoot)).config.workers;
  } catch {
    return undefined;
  }
}

/** A worker is not removed if another has its name, its code or one of its task queues. */
function findRemovedWorkers(workers: WorkerConfigs, baselineWorkers: WorkerConfigs): string[] {
  const listKeys = ([name, { workflows, bundle, taskQueues = [] }]: [string, WorkerConfigs[string]]): string[] => [
    `name ${name}`,
    `code ${workflows ?? bundle ?? name}`,
    ...taskQueues.map((taskQueue) => `queue ${taskQueue}`),
  ];
  const currentKeys = new Set(Object.entries(workers).flatMap(listKeys));
  return Object.entries(baselineWorkers)
    .filter((entry) => !listKeys(entry).some((key) => currentKeys.has(key)))
    .map(([name]) => name);
}
