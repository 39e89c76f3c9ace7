import path from 'node:path';
import type { Config, ParsedConfig } from '../../core/config/config.js';
import { selectWorkerConfig } from '../../core/config/workers.js';
import { ReplayCheckError } from '../../core/error.js';
import { loadConfig } from './config-file.js';

/** How every command finds its project and its builds. Paths are relative to `cwd`, and override the config. */
export interface ProjectOptions {
  readonly cwd?: string | undefined;
  /** A config file or the config itself. By default, `replay-check.config.ts` in `cwd`, if it exists. */
  readonly config?: string | Config | undefined;
  readonly workflows?: string | undefined;
  readonly workerOptions?: string | undefined;
  readonly bundle?: string | undefined;
  /** The workers to cover, each by its name or one of its files. By default all. */
  readonly workers?: readonly string[] | undefined;
  /** The builds to run, by name. By default all. */
  readonly builds?: readonly string[] | undefined;
  /**
   * The baseline: a build's name, a directory or `git:REF`. Further entries are older releases to explore against.
   * `false` omits the config's baseline.
   */
  readonly against?: string | readonly string[] | false | undefined;
  /** Package versions that override those of each build but the baseline. */
  readonly packages?: Readonly<Record<string, string>> | undefined;
  /** Patch ids to ungate in each build but the baseline. */
  readonly ungate?: readonly string[] | undefined;
  /** @internal An already loaded project, which `loadProject` returns as it is. */
  readonly project?: Project | undefined;
}

export interface ProjectWorker {
  readonly name: string;
  /** The task queues that the config or the source names. The worker options can name another. */
  readonly taskQueues: readonly string[];
  /** The baselines from before this worker existed. */
  readonly absentBuilds?: readonly string[];
}

export interface Project {
  /** The directory of the config file, or else `cwd`. Paths in the config and in reports are relative to it. */
  readonly root: string;
  readonly cwd: string;
  readonly configFile: string | undefined;
  /** With the `workflows`, `workerOptions` and `bundle` options applied. */
  readonly config: ParsedConfig;
  /** Set if this is one entry of the config's `workers`. `config` is then that worker's. */
  readonly worker?: ProjectWorker;
}

export type WorkerProject = Project & { readonly worker: ProjectWorker };

/** A project, with one single-worker project for each entry of its config's `workers`. */
export interface ProjectSet {
  readonly project: Project;
  /** Empty for a config with no `workers`. */
  readonly workers: readonly WorkerProject[];
  /** Those that the `workers` option names. */
  readonly selectedWorkers: readonly WorkerProject[];
}

/** Loads the config as it is written, with no option applied. */
export async function loadRootProject(options: ProjectOptions): Promise<Project> {
  const cwd = path.resolve(options.cwd ?? '.');
  const { configFile, config } = await loadConfig(options.config, cwd);
  return { root: configFile ? path.dirname(configFile) : cwd, cwd, configFile, config };
}

export function createProjectSet(rootProject: Project, options: ProjectOptions): ProjectSet {
  const { workers: workerConfigs = {}, ...sharedConfig } = rootProject.config;
  const selectors = options.workers ?? [];
  const replacesWorkers = Boolean(options.workflows || options.bundle) && selectors.length === 0;
  const names = replacesWorkers ? [] : Object.keys(workerConfigs);
  const selectedNames = selectors.length > 0 ? selectors.flatMap((item) => findWorkerNames(rootProject, item)) : names;
  if (names.length === 0) {
    const project = applyCodeOptions({ ...rootProject, config: sharedConfig }, options);
    return { project, workers: [], selectedWorkers: [] };
  }
  if ((options.workflows || options.bundle || options.workerOptions) && new Set(selectedNames).size > 1) {
    throw new ReplayCheckError('bad-flag', '--workflows, --bundle and --worker-options apply to one worker.', {
      next: `Select one with --worker: ${names.join(', ')}.`,
    });
  }
  const workers = names.map((name): WorkerProject => {
    const worker = { name, taskQueues: workerConfigs[name]?.taskQueues ?? [] };
    const project = { ...rootProject, config: selectWorkerConfig(rootProject.config, name), worker };
    return selectedNames.includes(name) ? applyCodeOptions(project, options) : project;
  });
  const selectedWorkers = workers.filter(({ worker }) => selectedNames.includes(worker.name));
  return { project: rootProject, workers, selectedWorkers };
}

function findWorkerNames({ root, cwd, config }: Project, selector: string): string[] {
  const entries = Object.entries(config.workers ?? {});
  if (entries.some(([name]) => name === selector)) return [selector];
  const selectedFile = path.resolve(cwd, selector);
  const matches = entries.filter(([, { workerFile, workflows, workerOptions, bundle }]) =>
    [workerFile, workflows, workerOptions, bundle].some((file) => file && path.resolve(root, file) === selectedFile),
  );
  if (matches.length > 0) return matches.map(([name]) => name);
  throw new ReplayCheckError('unknown-worker', `"${selector}" is neither the name nor a file of a worker.`, {
    next:
      entries.length > 0
        ? `The workers are: ${entries.map(([name]) => name).join(', ')}.`
        : 'The config has no "workers". Omit --worker.',
  });
}

function applyCodeOptions<T extends Project>(project: T, { workflows, bundle, workerOptions }: ProjectOptions): T {
  const toRootRelativePath = (file: string): string =>
    path.relative(project.root, path.resolve(project.cwd, file)) || '.';
  const config = {
    ...project.config,
    ...(workflows && { workflows: toRootRelativePath(workflows), bundle: undefined }),
    ...(bundle && { bundle: toRootRelativePath(bundle), workflows: undefined }),
    ...(workerOptions && { workerOptions: toRootRelativePath(workerOptions) }),
  };
  return { ...project, config };
}
