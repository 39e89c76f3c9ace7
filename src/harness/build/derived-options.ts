// With no options module, a build's worker options are derived from the call that creates the worker in its own source.
import fs from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import { getCacheDirectory } from '../cache-directory.js';
import { getWorkerSelection } from '../discovery/discover-workers.js';
import { TYPESCRIPT_FILE_PATTERN } from '../discovery/module-resolution.js';
import { createOptionsModule } from '../discovery/options-module.js';
import { getSource } from '../discovery/source-files.js';
import { formatCallLocation, getCodeFile, type NamedWorker } from '../discovery/worker-selection.js';
import { findPackageDirectory } from '../discovery/workers.js';
import type { OperationOptions } from '../events.js';
import { listAncestors } from '../paths.js';
import { readPackageJson } from '../sdk/locate-sdk.js';
import { getOrCreateCacheEntry } from './cache-entry.js';
import { createLink, hashValues } from './file-tree.js';

export interface WorkerQuery {
  /** The workflows file or the bundle, as an absolute path in the build. */
  readonly codeFile: string | undefined;
  /** The worker's name in the working directory. With it, the worker is also found if its workflows have moved. */
  readonly name: string | undefined;
}

/** The worker of the build at `root` that corresponds to one of the project. */
export async function findBuildWorker(
  root: string,
  project: string,
  { codeFile, name }: WorkerQuery,
): Promise<NamedWorker | undefined> {
  const listWorkers = (directory: string): Promise<readonly NamedWorker[]> =>
    getWorkerSelection(directory).then(
      ({ workers }) => workers,
      (error) => (error?.code === 'no-workflows' ? [] : Promise.reject(error)),
    );
  const workers = await listWorkers(root);
  const current = name === undefined ? undefined : (await listWorkers(project)).find((worker) => worker.name === name);
  const realFile = codeFile && fs.existsSync(codeFile) && fs.realpathSync(codeFile);
  const sameFile = workers.filter((worker) => getCodeFile(worker) === realFile);
  const candidates = sameFile.length > 0 ? sameFile : workers;
  return (
    candidates.find(({ taskQueues }) => taskQueues.some((queue) => current?.taskQueues.includes(queue))) ??
    candidates.find((worker) => worker.name === name) ??
    sameFile[0]
  );
}

/** Writes the options module of `worker` to the cache. Undefined if none of its options affects replay. */
export async function writeDerivedOptions(
  worker: NamedWorker,
  root: string,
  operation: OperationOptions,
): Promise<string | undefined> {
  if (!worker.call) return undefined;
  const { file: workerFile, program } = getSource(worker.call);
  const isTyped = TYPESCRIPT_FILE_PATTERN.test(workerFile);
  const hasEsmSyntax = isTyped || program.sourceType === 'module';
  const isModulePackage = readPackageJson(findPackageDirectory(workerFile))?.type === 'module';
  const format = /\.([cm])[jt]s$/.exec(workerFile)?.[1] ?? (isModulePackage || (hasEsmSyntax && !isTyped) ? 'm' : 'c');
  // One nested directory for each node_modules above the worker, so that packages resolve as they do from its file.
  const modulesDirectories = listAncestors(path.dirname(workerFile))
    .map((directory) => path.join(directory, 'node_modules'))
    .filter((directory) => fs.existsSync(directory))
    .reverse();
  const relativeFile = path.join(
    ...modulesDirectories.map(() => 'nested'),
    `options.${format}${isTyped ? 'ts' : 'js'}`,
  );
  const generate = (directory: string): ReturnType<typeof createOptionsModule> =>
    createOptionsModule(worker, {
      file: path.join(directory, relativeFile),
      isEsm: hasEsmSyntax,
      includesTaskQueue: false,
    });

  const { text, copiedOptions, omittedOptions } = generate(getCacheDirectory('options', 'key', 'attempt'));
  const missing = omittedOptions.find(({ isRequired }) => isRequired);
  if (missing) {
    throw new ReplayCheckError(
      'worker-options-unknown',
      `The option ${missing.option} of the worker at ${formatCallLocation(worker, root)} can't be derived: ${missing.reason}.`,
      { next: 'Run `replay-check init`, and complete the options module that it writes.' },
    );
  }
  if (copiedOptions.length === 0) return undefined;

  const create = async (directory: string): Promise<null> => {
    let level = directory;
    for (const modules of modulesDirectories) {
      level = path.join(level, 'nested');
      createLink(modules, path.join(level, 'node_modules'));
    }
    fs.writeFileSync(path.join(directory, relativeFile), generate(directory).text);
    return null;
  };
  const key = hashValues(text, relativeFile, modulesDirectories);
  const entry = await getOrCreateCacheEntry(
    { cache: 'options', key, label: `the options of ${worker.name}`, create },
    operation,
  );
  return path.join(entry.directory, relativeFile);
}
