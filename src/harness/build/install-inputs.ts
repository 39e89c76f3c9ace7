import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { getCacheDirectory } from '../cache-directory.js';
import { isFile } from '../paths.js';
import {
  isTarball,
  listLocalDependencies,
  PNPM_WORKSPACE,
  parseFile,
  readManifest,
  type Workspace,
} from '../workspace.js';
import { hashValues, isNeverSource, readLinkTarget, type TreeItem, walkTree } from './file-tree.js';

const SETTINGS_FILES = [PNPM_WORKSPACE, '.pnpmfile.cjs', '.pnpmfile.mjs', '.yarn/plugins'];
const REGISTRY_FILES = ['.npmrc', '.yarnrc', '.yarnrc.yml', 'bunfig.toml'];

/** npm links to a `file:` directory and runs its scripts, just as it does for a workspace package. */
export function addLinkedDirectories(workspace: Workspace, lockfile: string | undefined): Workspace {
  if (!lockfile?.endsWith('.json')) return workspace;
  const { packages = {} } = parseFile<{ packages?: Record<string, { link?: boolean; resolved?: string }> }>(
    path.join(workspace.root, lockfile),
    JSON.parse,
  );
  const members = new Map(workspace.members);
  for (const { link, resolved } of Object.values(packages)) {
    const directory = path.resolve(workspace.root, resolved ?? '');
    const manifest = link && !members.has(directory) && readManifest(directory);
    if (manifest) members.set(directory, manifest);
  }
  return { ...workspace, members };
}

export interface HashOptions {
  /** Leave out the registry settings, which CI rewrites, to compare a revision with the working directory. */
  readonly isComparison?: boolean;
  /** Include the Prisma schemas, from which an install script generates a package. */
  readonly includesSchemas?: boolean;
}

/** A hash of the files, except manifests, that determine what an install contains. Linked source is not among them. */
export async function hashInstallInputs(
  workspace: Workspace,
  lockfile: string | undefined,
  tree: string,
  { isComparison, includesSchemas }: HashOptions = {},
): Promise<string> {
  const { root, members } = workspace;
  const names = [...SETTINGS_FILES, ...(isComparison ? [] : REGISTRY_FILES), ...(lockfile ? [lockfile] : [])];
  if (lockfile === 'pnpm-lock.yaml') {
    // This also finds the workspace packages that pnpm injects as copies, and the paths in its overrides.
    const text = fs.readFileSync(path.join(root, lockfile), 'utf8');
    for (const [, resolution = ''] of text.matchAll(/resolution: (\{.*(?:directory:|file:).*\})/g)) {
      const { directory, tarball } = (await import('yaml')).parse(resolution);
      // The lockfile has the integrity of a tarball.
      if (directory || !isComparison) names.push(directory ?? tarball.replace(/^file:/, ''));
    }
  }
  const linksToMembers = lockfile?.endsWith('.json') || lockfile === 'pnpm-lock.yaml';
  const copied = listLocalDependencies(workspace).filter(
    (local) =>
      !local.linked && !(linksToMembers && members.has(local.path)) && !(isComparison && isTarball(local.path)),
  );
  const cache = getCacheDirectory();
  const isSkipped = (item: TreeItem): boolean => isNeverSource(item) || item.path === cache;
  const patches = (await walkTree(root, isSkipped)).filter(
    (item) => /\.(patch|diff)$/.test(item.path) || (includesSchemas && item.path.endsWith('.prisma')),
  );

  const hashes: string[][] = [];
  for (const start of [
    ...names.map((name) => path.resolve(root, name)),
    ...[...copied, ...patches].map((item) => item.path),
  ]) {
    for (const { path: file, kind } of await walkTree(start, isNeverSource)) {
      if (kind === 'directory') continue;
      const content = isFile(file) ? fs.readFileSync(file) : path.relative(tree, readLinkTarget(file));
      hashes.push([path.relative(tree, file), hash('sha256', content)]);
    }
  }
  return hashValues(hashes.sort());
}
