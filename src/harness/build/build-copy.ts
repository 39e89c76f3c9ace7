import { realpathSync } from 'node:fs';
import path from 'node:path';
import type { BuildSpec } from '../../core/build.js';
import type { OperationOptions } from '../events.js';
import { containsPath, listAncestors, rebasePath } from '../paths.js';
import { declaresSdk, getDependencies, listLockfiles, readManifest } from '../workspace.js';
import type { AssembledBuild } from './assemble-build.js';
import type { BuildCopyRequest } from './build-source.js';
import { ENTRY_FORMAT, getOrCreateCacheEntry } from './cache-entry.js';
import { hashValues } from './file-tree.js';
import { fingerprintReusedInstall } from './reused-packages.js';
import { createRevisionSource } from './revision-source.js';

export interface BuildCopy {
  /** The copy of the repository or workspace. */
  readonly top: string;
  /** The project directory in it. */
  readonly root: string;
  readonly revision: string | undefined;
}

export interface BuildLocation {
  /** The build's own project directory. */
  readonly directory: string;
  /** The directory of the config. */
  readonly project: string;
  /** The workflows file and the worker options, relative to `directory`. */
  readonly entryFiles: readonly string[];
}

type CopyDirectories = Pick<BuildCopyRequest, 'projectDirectory' | 'installDirectory' | 'entryPackages'>;

/** The copies in progress, by abort signal. All workers of a repository ask for the same one at once. */
const pendingCopies = new WeakMap<object, Map<string, Promise<BuildCopy>>>();

/** A copy of a build's source in the cache, with its packages installed and its `prepare` command run. */
export function getBuildCopy(
  spec: BuildSpec,
  location: BuildLocation,
  operation: OperationOptions,
): Promise<BuildCopy> {
  const directories = findCopyDirectories(location);
  const key = hashValues(spec.git, spec.packages, spec.prepare, directories, location.project);
  const pending = pendingCopies.getOrInsertComputed(operation.signal ?? globalThis, () => new Map());
  return pending.getOrInsertComputed(key, () =>
    getCachedCopy(spec, directories, location.project, operation).finally(() => pending.delete(key)),
  );
}

function findCopyDirectories({ directory, entryFiles }: BuildLocation): CopyDirectories {
  const projectDirectory = realpathSync.native(directory);
  const ancestorLists = entryFiles
    .map((file) => path.resolve(projectDirectory, file))
    .filter((file) => containsPath(projectDirectory, file))
    .map((file) => listAncestors(path.dirname(file), projectDirectory));
  const [lockfileDirectory, ...others] = new Set(
    ancestorLists.map((ancestors) => ancestors.find((ancestor) => listLockfiles(ancestor).length > 0)),
  );
  const installDirectory = (others.length === 0 && lockfileDirectory) || projectDirectory;
  // Every package that declares the SDK is installed anyway. Leaving those out lets all workers share one copy.
  const entryPackages = ancestorLists
    .flatMap(
      (ancestors) =>
        ancestors.find((ancestor) => Object.keys(getDependencies(readManifest(ancestor))).length > 0) ?? [],
    )
    .filter((ancestor) => ancestor !== installDirectory && !declaresSdk(readManifest(ancestor)));
  return { projectDirectory, installDirectory, entryPackages: [...new Set(entryPackages)] };
}

async function getCachedCopy(
  spec: BuildSpec,
  directories: CopyDirectories,
  project: string,
  operation: OperationOptions,
): Promise<BuildCopy> {
  const { projectDirectory } = directories;
  const [source, packages] = await Promise.all([
    spec.git === undefined
      ? import('./directory-source.js').then(({ createDirectorySource }) => createDirectorySource(projectDirectory))
      : createRevisionSource(spec.git, projectDirectory),
    Object.keys(spec.packages ?? {}).length > 0
      ? import('./package-versions.js').then(({ resolveExactPackages }) =>
          resolveExactPackages(spec.packages ?? {}, project, operation),
        )
      : [],
  ]);
  const request: BuildCopyRequest = {
    ...directories,
    name: spec.name,
    source,
    packages,
    prepare: spec.prepare,
    operation,
  };
  const entry = await getOrCreateCacheEntry<AssembledBuild>(
    {
      cache: 'builds',
      key: hashValues(ENTRY_FORMAT, directories, source.identity, packages, spec.prepare),
      label: `the files of ${spec.name}`,
      create: async (target) => (await import('./assemble-build.js')).assembleBuild(request, path.join(target, 'tree')),
      isCurrent: async ({ dependency }) =>
        !dependency || dependency.fingerprint === (await fingerprintReusedInstall(dependency.install, source.top)),
    },
    operation,
  );
  const top = path.join(entry.directory, 'tree');
  return { top, root: rebasePath(projectDirectory, source.top, top), revision: source.revision };
}
