import { realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { getCacheDirectory } from '../cache-directory.js';
import type { CheckedBuild } from '../check/checker.js';
import { MANIFEST_FILE_NAME } from '../history/history-file-filter.js';
import type { InputOptions } from '../input/history-input.js';
import { containsPath, rebasePath } from '../paths.js';
import type { Project, ProjectOptions } from '../project/project.js';
import { trackOptionInputs } from '../sdk/option-inputs.js';
import { importDefaultExport } from '../sdk/user-module.js';

/** The inputs of a check, as absolute paths. They need not exist. */
export interface WatchedPaths {
  readonly files: readonly string[];
  /** Any source file or history below these counts. */
  readonly directories: readonly string[];
}

const NODE_MODULES_PATTERN = /[\\/]node_modules([\\/]|$)/;

export function mergeWatchedPaths(...all: readonly (WatchedPaths | undefined)[]): WatchedPaths {
  const union = (key: keyof WatchedPaths): string[] => [...new Set(all.flatMap((entry) => entry?.[key] ?? []))].sort();
  return { files: union('files'), directories: union('directories') };
}

export function getProjectRootPaths({ cwd = '.', config }: ProjectOptions): WatchedPaths {
  return { files: [], directories: [path.resolve(cwd, typeof config === 'string' ? path.dirname(config) : '.')] };
}

/** `complete` is false if a build failed before its inputs were known. */
export async function collectWatchedPaths(
  project: Project,
  builds: readonly CheckedBuild[],
  options: Pick<InputOptions, 'paths'>,
): Promise<{ inputs: WatchedPaths; complete: boolean }> {
  const [config, ...built] = await Promise.all([
    collectConfigPaths(project),
    ...builds.filter(({ spec }) => spec.git === undefined).map((build) => collectBuildPaths(project, build)),
  ]);
  return {
    inputs: mergeWatchedPaths(config, collectHistoryPaths(project, options), ...built),
    complete: built.every(({ complete }) => complete),
  };
}

async function collectConfigPaths({ configFile }: Project): Promise<WatchedPaths> {
  if (!configFile) return { files: [], directories: [] };
  const tracked = trackOptionInputs();
  // Its values are in use already. This import only shows which modules it loads.
  await importDefaultExport(configFile, tracked.addFile).catch(() => {});
  return {
    files: [configFile, ...tracked.listFiles().filter((file) => !NODE_MODULES_PATTERN.test(file) && isFile(file))],
    directories: [],
  };
}

function collectHistoryPaths(
  { root, cwd, config }: Project,
  { paths = [] }: Pick<InputOptions, 'paths'>,
): WatchedPaths {
  const [base, patterns] = paths.length > 0 ? [cwd, paths] : [root, [config.histories ?? 'histories'].flat()];
  const resolvedPaths = patterns.map((pattern) => {
    const literal = path.resolve(base, pattern);
    return tryStat(literal) ? literal : path.resolve(base, picomatch.scan(pattern).base);
  });
  return {
    files: resolvedPaths.filter(isFile).flatMap((file) => [file, path.join(path.dirname(file), MANIFEST_FILE_NAME)]),
    directories: resolvedPaths.filter((resolvedPath) => !isFile(resolvedPath)),
  };
}

async function collectBuildPaths(
  { root }: Project,
  { spec, replayer }: CheckedBuild,
): Promise<WatchedPaths & { complete: boolean }> {
  const directory = path.resolve(root, spec.folder ?? '.');
  const named = [spec.workflows, spec.workerOptions, spec.bundle].flatMap((file) =>
    file === undefined ? [] : path.resolve(directory, file),
  );
  const bundled = await replayer?.pool.bundled.catch(() => undefined);
  if (!replayer || !bundled)
    return { files: named, directories: named.map((file) => path.dirname(file)), complete: false };

  const mapToOriginalPaths = (files: readonly string[]): string[] =>
    files.flatMap(
      (file) => mapToOriginalPath(path.resolve(replayer.build.root, file), replayer.build.root, directory) ?? [],
    );
  const { files = [], directories = [] } = bundled.bundle.inputs ?? {};
  const read = mapToOriginalPaths([...files, ...bundled.optionFiles]);
  // An installed package changes as a whole.
  const present = read.filter(
    (file) => (!NODE_MODULES_PATTERN.test(file) || path.basename(file) === 'package.json') && isFile(file),
  );
  // A new file can change what an import means. Webpack looks for some in every directory up to the root.
  const near = [directory, ...present.map((file) => path.dirname(file))];
  const absent = read.filter(
    (file) => !NODE_MODULES_PATTERN.test(file) && !tryStat(file) && near.some((entry) => containsPath(entry, file)),
  );
  return { files: [...named, ...present, ...absent], directories: mapToOriginalPaths(directories), complete: true };
}

/** A build in a private copy reads the copies, and the user saves the originals. Its installed packages have no originals. */
function mapToOriginalPath(file: string, buildRoot: string, directory: string): string | undefined {
  if (buildRoot === directory) return file;
  // Webpack names files without the links that may lead to the cache.
  const [cache, copy] = containsPath(getCacheDirectory(), file)
    ? [getCacheDirectory(), buildRoot]
    : [realpathSync(getCacheDirectory()), realpathSync(buildRoot)];
  return containsPath(cache, file) && !NODE_MODULES_PATTERN.test(path.relative(cache, file))
    ? rebasePath(file, copy, directory)
    : undefined;
}

function tryStat(file: string): ReturnType<typeof statSync> {
  try {
    return statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function isFile(file: string): boolean {
  return tryStat(file)?.isFile() ?? false;
}
