import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { getCacheDirectory } from '../cache-directory.js';
import { runGit, splitRecords } from '../git.js';
import { containsPath, isInNodeModules, listAncestors } from '../paths.js';
import { findWorkspace, listLocalDependencies } from '../workspace.js';
import type { BuildSource } from './build-source.js';
import { CACHE_NAMES } from './cache-contents.js';
import { copyItems, filterReadable, fingerprintItems, isNeverSource, type TreeItem, walkTree } from './file-tree.js';

/**
 * The current state of a directory. Its workspace and local dependencies are copied with their ignored files, since
 * generated code is often ignored. The rest of the repository, which relative imports can reach, is copied without.
 */
export async function createDirectorySource(directory: string): Promise<BuildSource> {
  const [toplevel, tracked] = await Promise.all([
    runGit(directory, ['rev-parse', '--show-toplevel']),
    runGit(directory, ['ls-files', '-z']),
  ]);
  const repository = tracked.failed || tracked.stdout === '' ? undefined : path.resolve(toplevel.stdout);
  const workspace = await findWorkspace(directory, repository);
  const local = [...workspace.members.keys(), ...listLocalDependencies(workspace).map((candidate) => candidate.path)];
  const fullyCopiedPaths = local.filter(
    (candidate) => !local.some((other) => other !== candidate && containsPath(other, candidate)),
  );
  const starts = new Set(fullyCopiedPaths);
  if (repository && !fullyCopiedPaths.some((candidate) => containsPath(candidate, repository))) {
    for (const file of splitRecords(
      await runGit(repository, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']),
    )) {
      const start = path.resolve(repository, file);
      if (!fullyCopiedPaths.some((candidate) => containsPath(candidate, start))) starts.add(start);
    }
  }

  const cache = existsSync(getCacheDirectory()) ? realpathSync(getCacheDirectory()) : getCacheDirectory();
  const caches = containsPath(cache, directory) ? CACHE_NAMES.map((name) => path.join(cache, name)) : [cache];
  const isSkipped = (item: TreeItem): boolean => isNeverSource(item) || caches.includes(item.path);
  const found = new Map<string, TreeItem>();
  for (const start of starts) {
    if (isInNodeModules(start.slice(repository?.length)) && !fullyCopiedPaths.includes(start)) continue;
    if (caches.some((candidate) => start.startsWith(candidate + path.sep))) continue;
    for (const item of await walkTree(start, isSkipped)) found.set(item.path, item);
  }

  const items = [...found.values()];
  const top =
    listAncestors(repository ?? directory).find((candidate) =>
      fullyCopiedPaths.every((start) => containsPath(candidate, start)),
    ) ?? directory;
  return {
    top,
    // The directories above a cache inside the project appear with its first use.
    identity: fingerprintItems(items.filter((item) => item.kind !== 'directory')),
    writeTo: (tree, signal) => copyItems(filterReadable(items), top, tree, { signal }),
  };
}
