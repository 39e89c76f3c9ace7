import type { ParsedConfig } from '../../core/config/config.js';
import type { Problem } from '../../core/error.js';
import { createProjectSet, loadRootProject, type ProjectOptions, type ProjectSet } from '../project/project-set.js';

export interface FoundProjectSet extends ProjectSet {
  /** The workers come from the source code, not from the config. */
  readonly isDiscovered: boolean;
  /** Workers in the source whose workflows could not be located. */
  readonly problems: readonly Problem[];
}

/** The project's workers. If neither the config nor the options name any code, `discover` finds them in the source. */
export async function findProjectSet(options: ProjectOptions, { discover = true } = {}): Promise<FoundProjectSet> {
  const configured = { isDiscovered: false, problems: [] };
  if (options.project) return { project: options.project, workers: [], selectedWorkers: [], ...configured };
  const project = await loadRootProject(options);
  const { config } = project;
  const namesCode = [options, config, ...Object.values(config.builds ?? {})].some(
    ({ workflows, bundle, workerOptions }) => workflows ?? bundle ?? workerOptions,
  );
  if (!discover || namesCode || config.workers) return { ...createProjectSet(project, options), ...configured };

  const { workers, problems } = await discoverWorkerConfigs(project.root);
  const projectSet = createProjectSet({ ...project, config: { ...config, workers } }, options);
  return { ...projectSet, isDiscovered: true, problems: options.workers?.length ? [] : problems };
}

/** Throws `no-workflows` if the source under `root` creates no worker. */
export async function discoverWorkerConfigs(
  root: string,
): Promise<{ workers: NonNullable<ParsedConfig['workers']>; problems: Problem[] }> {
  const { discoverWorkers } = await import('../discovery/discover-workers.js');
  const { workers, unresolved } = await discoverWorkers(root);
  const problems = unresolved.map(({ call, reason }) => ({
    code: 'no-workflows',
    message: `The worker at ${call} was not checked, since its workflows could not be located: ${reason}`,
    next: 'Run `replay-check init`, and add that worker to "workers" in the config. Or select the others with --worker.',
  }));
  return { workers, problems };
}
