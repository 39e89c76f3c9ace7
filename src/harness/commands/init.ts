import { lstatSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import path from 'node:path';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type { Setup, WorkerSetup } from '../../core/setup.js';
import { TYPESCRIPT_FILE_PATTERN } from '../discovery/module-resolution.js';
import { createOptionsModule } from '../discovery/options-module.js';
import {
  createParseError,
  formatCallLocation,
  getCodeFile,
  getOutermostFile,
  getWorkerFile,
  type NamedWorker,
  selectWorkers,
  type WorkerSelection,
  type WorkerSelectionOptions,
} from '../discovery/worker-selection.js';
import type { OperationOptions } from '../events.js';
import { writeFileAtomically } from '../filesystem/atomic-write.js';
import { formatConfigFile, type WorkerConfigDraft } from '../init/config-file.js';
import { createGithubWorkflow, formatCommand } from '../init/github-workflow.js';
import type { WorkerScenarios } from '../init/scenario-selection.js';
import { toRelativePath } from '../paths.js';
import { findWorkspace } from '../workspace.js';

const CONFIG_FILE_PATTERN = /^replay-check\.(?:([\w-]+)\.)?config\.[cm]?[jt]s$/;

export interface InitOptions extends WorkerSelectionOptions, OperationOptions {
  readonly cwd?: string | undefined;
  /** Also write a GitHub workflow. */
  readonly github?: boolean | undefined;
  /** `false` writes no scenarios, and then runs none of the project's code. */
  readonly scenarios?: boolean | undefined;
}

/** The text of each file to write, by its path. */
type Drafts = Map<string, string>;

/** Writes a config with scenarios, and an options module for each worker. It overwrites nothing. */
export async function init(options: InitOptions = {}): Promise<Setup> {
  const cwd = realpathSync(options.cwd ?? '.');
  const workspace = await findWorkspace(cwd);
  const existingConfigs = readdirSync(cwd)
    .filter((name) => CONFIG_FILE_PATTERN.test(name))
    .sort();
  const drafts: Drafts = new Map();
  // A project that has a config gets another one only for a worker that --worker selects.
  const isSetUp = existingConfigs.length > 0 && !options.worker;
  if (isSetUp && options.workflows && !options.github) throw createConfigExistsError(existingConfigs[0] as string);
  const selection = isSetUp ? undefined : await selectWorkers(cwd, options);
  const workers = selection ? await draftConfig(selection, existingConfigs, { ...options, cwd }, drafts) : [];

  const newConfigs = workers.slice(0, 1).map(({ config, code }) => ({ config, requiredFile: code }));
  const configs = [...existingConfigs.map((config) => ({ config, requiredFile: config })), ...newConfigs];
  const kept = [...existingConfigs];
  if (options.github) {
    const { file, text } = await createGithubWorkflow(cwd, workspace, configs);
    if (lstatSync(file, { throwIfNoEntry: false })) kept.push(toRelativePath(cwd, file));
    else drafts.set(file, text);
  }
  writeDrafts(drafts);
  return {
    workers,
    skipped: selection?.skipped ?? [],
    written: [...drafts.keys()].map((file) => toRelativePath(cwd, file)),
    kept,
    next: (selection ? newConfigs : configs).map(({ config }) => formatCommand(workspace, 'record', config)),
  };
}

function createConfigExistsError(name: string): ReplayCheckError {
  return new ReplayCheckError('config-exists', `${name} already exists, so nothing was set up.`, {
    next: 'Edit it, or delete it and run init again.',
  });
}

async function draftConfig(
  { workers, sources }: WorkerSelection,
  existingConfigs: readonly string[],
  initOptions: InitOptions & { readonly cwd: string },
  drafts: Drafts,
): Promise<WorkerSetup[]> {
  const { cwd } = initOptions;
  const configName = existingConfigs.length > 0 ? workers[0]?.name : undefined;
  const conflicting = existingConfigs.find((name) => CONFIG_FILE_PATTERN.exec(name)?.[1] === configName);
  if (conflicting) throw createConfigExistsError(conflicting);
  const isTyped = workers.some((worker) => TYPESCRIPT_FILE_PATTERN.test(getWorkerFile(worker)));
  const config = `replay-check.${configName ? `${configName}.` : ''}config.${isTyped ? 'ts' : 'mjs'}`;
  // The config comes first in the list of written files.
  drafts.set(path.join(cwd, config), '');

  const configDrafts: WorkerConfigDraft[] = [];
  const setups: WorkerSetup[] = [];
  for (const worker of workers) {
    const { name, taskQueues } = worker;
    const code = toRelativePath(cwd, getCodeFile(worker));
    const workflows = worker.workflows === undefined ? undefined : sources.read(worker.workflows);
    if (worker.workflows && !workflows) throw createParseError(code, sources.parseErrors.get(worker.workflows));

    const file = chooseOptionsFile(worker, workers.length > 1 || Boolean(configName), cwd, drafts);
    const isEsm =
      TYPESCRIPT_FILE_PATTERN.test(file) || sources.read(getWorkerFile(worker))?.program.sourceType === 'module';
    const { text, ...options } = createOptionsModule(worker, {
      file,
      isEsm,
      includesTaskQueue: taskQueues.length <= 1,
    });
    drafts.set(file, text);

    const { scenarios, sharedFakes, uncoveredTypes, problem } = await draftScenarios(worker, initOptions);
    const workerOptions = toRelativePath(cwd, file);
    const keys = {
      [workflows ? 'workflows' : 'bundle']: code,
      workerOptions,
      ...(workers.length > 1 && worker.call && { workerFile: toRelativePath(cwd, getOutermostFile(worker)) }),
      ...(workers.length > 1 && taskQueues.length > 0 && { taskQueues }),
      // A subdirectory of `histories` would be checked by the default config too.
      ...(configName && { histories: `histories-${name}` }),
    };
    configDrafts.push({ name, keys, scenarios, sharedFakes });
    const call = formatCallLocation(worker, cwd);
    const coverage = {
      scenarioTypes: scenarios.map(({ workflow }) => workflow),
      uncoveredTypes,
      scenarioProblem: problem,
    };
    setups.push({ name, call, code, taskQueues, config, workerOptions, ...coverage, ...options });
  }
  drafts.set(path.join(cwd, config), formatConfigFile(configDrafts, isTyped));
  return setups;
}

/** A build that can't run yet, such as one whose packages are not installed, is still set up. */
async function draftScenarios(
  worker: NamedWorker,
  { cwd, scenarios, signal, events }: InitOptions & { readonly cwd: string },
): Promise<WorkerScenarios & { problem?: string }> {
  const none = { scenarios: [], sharedFakes: {}, uncoveredTypes: [] };
  if (scenarios === false) return none;
  try {
    return await (await import('../init/generate-scenarios.js')).generateScenarios(worker, cwd, { signal, events });
  } catch (error) {
    signal?.throwIfAborted();
    return { ...none, problem: getErrorMessage(error) };
  }
}

/**
 * A free path beside the worker's file and with its extension, where copied code keeps its meaning. An existing
 * worker-options file is never reused: it may hold real activities.
 */
function chooseOptionsFile(worker: NamedWorker, includesName: boolean, cwd: string, drafts: Drafts): string {
  const { dir, name: stem, ext } = path.parse(getWorkerFile(worker));
  const directory = !worker.call && stem === 'index' && dir !== cwd ? path.dirname(dir) : dir;
  const existingStems = new Set(readdirSync(directory).map((name) => path.parse(name).name));
  for (let attempt = 0; ; attempt++) {
    const preferred = includesName && stem !== 'worker' ? `${worker.name}-worker-options` : 'worker-options';
    const candidate = attempt === 0 ? preferred : `replay-check-options${attempt > 1 ? `-${attempt}` : ''}`;
    const file = path.join(directory, candidate + ext.replace(/x$/, ''));
    if (!drafts.has(file) && !existingStems.has(candidate)) return file;
  }
}

/** Writes all files or none: the next run would take a config without its options module for a finished set-up. */
function writeDrafts(drafts: Drafts): void {
  const written: string[] = [];
  try {
    for (const [file, text] of drafts) {
      writeFileAtomically(file, text, { overwrite: false });
      written.push(file);
    }
  } catch (error) {
    for (const file of written) rmSync(file);
    throw error;
  }
}
