import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { getErrorMessage, ReplayCheckError } from '../core/error.js';
import { listAncestors } from './paths.js';

export const DEPENDENCY_FIELDS = ['dependencies', 'devDependencies', 'optionalDependencies'] as const;
export const PNPM_WORKSPACE = 'pnpm-workspace.yaml';
/** Each lockfile with the program that writes it. Of two in one directory, the earlier one is preferred. */
export const LOCKFILES: Readonly<Record<string, string>> = {
  'pnpm-lock.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'npm-shrinkwrap.json': 'npm',
  'package-lock.json': 'npm',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
};

export type PackageVersions = Record<string, string>;

/** The parts of a package.json that installs and import resolution depend on. */
export interface PackageManifest extends Partial<Record<(typeof DEPENDENCY_FIELDS)[number], PackageVersions>> {
  name?: string;
  version?: string;
  main?: string;
  module?: string;
  types?: string;
  source?: string;
  exports?: Record<string, unknown> | null;
  scripts?: Record<string, string>;
  workspaces?: string[] | { packages?: string[] };
  peerDependencies?: PackageVersions;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
  bundleDependencies?: string[] | boolean;
  bundledDependencies?: string[] | boolean;
  overrides?: Record<string, unknown>;
  resolutions?: PackageVersions;
  pnpm?: { overrides?: PackageVersions; [setting: string]: unknown };
}

/** The packages that one install serves: a monorepo, or a single package. */
export interface Workspace {
  readonly root: string;
  /** The names of the lockfiles in the root. */
  readonly lockfiles: readonly string[];
  /** The manifest of each package by its directory, the root's first. */
  readonly members: ReadonlyMap<string, PackageManifest>;
}

/** The workspace whose install a directory's imports resolve from. The search ends at `top`. */
export async function findWorkspace(directory: string, top?: string): Promise<Workspace> {
  const above = listAncestors(directory, top);
  const owner = above.find((ancestor) => {
    const manifest = readManifest(ancestor);
    return manifest && (listLockfiles(ancestor).length > 0 || Object.keys(getDependencies(manifest)).length > 0);
  });
  const own = await readWorkspace(owner ?? directory);
  for (const parent of listAncestors(own.root, top).slice(1)) {
    const workspace = await readWorkspace(parent);
    if (workspace.members.has(own.root) && (workspace.lockfiles.length > 0 || own.lockfiles.length === 0))
      return workspace;
  }
  return own;
}

async function readWorkspace(root: string): Promise<Workspace> {
  const manifest = readManifest(root) ?? {};
  const listed = (await readPnpmSettings(root))?.packages ?? manifest.workspaces;
  const patterns = (Array.isArray(listed) ? listed : listed?.packages) ?? [];
  const members = new Map([[root, manifest]]);
  if (patterns.length > 0) {
    const { glob } = await import('tinyglobby');
    const manifests = patterns.map((pattern) => path.posix.join(pattern.replace(/^!\.\//, '!'), 'package.json'));
    for (const file of (await glob(manifests, { cwd: root, ignore: ['**/node_modules/**'] })).sort()) {
      const directory = path.resolve(root, file, '..');
      members.set(directory, readManifest(directory) ?? {});
    }
  }
  return { root, lockfiles: listLockfiles(root), members };
}

export async function readPnpmSettings(
  root: string,
): Promise<{ packages?: string[]; overrides?: PackageVersions } | undefined> {
  const file = path.join(root, PNPM_WORKSPACE);
  return existsSync(file) ? (parseFile(file, (await import('yaml')).parse) ?? {}) : undefined;
}

export function readManifest(directory: string): PackageManifest | undefined {
  const file = path.join(directory, 'package.json');
  return existsSync(file) ? parseFile(file, JSON.parse) : undefined;
}

export function parseFile<T>(file: string, parse: (text: string) => T): T {
  const text = new TextDecoder().decode(readFileSync(file));
  try {
    return parse(text);
  } catch (cause) {
    throw new ReplayCheckError('bad-package-file', `Can't read ${file}: ${getErrorMessage(cause).split('\n')[0]}`, {
      next: 'Correct the file. Look for the markers of a merge conflict.',
      cause,
    });
  }
}

export function declaresSdk(manifest: PackageManifest | undefined): boolean {
  const dependencies = { ...manifest?.peerDependencies, ...getDependencies(manifest) };
  return ['@temporalio/worker', '@temporalio/workflow'].some((name) => Object.hasOwn(dependencies, name));
}

export function isTarball(file: string): boolean {
  return /\.(tgz|tar(\.gz)?)$/.test(file);
}

export function getDependencies(manifest: PackageManifest | undefined): PackageVersions {
  return Object.assign({}, ...DEPENDENCY_FIELDS.map((field) => manifest?.[field]));
}

/** The manifest of the package that a name resolves to from a directory, by Node's rule. */
export function resolveManifest(name: string, from: string, top?: string): PackageManifest | undefined {
  const directory = listAncestors(from, top)
    .map((ancestor) => path.join(ancestor, 'node_modules', name))
    .find((ancestor) => existsSync(path.join(ancestor, 'package.json')));
  return directory === undefined ? undefined : readManifest(directory);
}

/** The directory of the innermost package that holds `directory`. */
export function findOwningMember({ root, members }: Workspace, directory: string): string {
  return listAncestors(directory, root).find((ancestor) => members.has(ancestor)) ?? root;
}

/** The directories and tarballs that the workspace depends on by path, and those that they depend on. */
export function listLocalDependencies({ members }: Workspace): { path: string; linked: boolean }[] {
  const found = new Map<string, boolean>();
  const manifests = new Map(members);
  for (const [directory, manifest] of manifests) {
    const forced = [manifest.overrides, manifest.resolutions, manifest.pnpm?.overrides];
    for (const range of [getDependencies(manifest), ...forced].flatMap((ranges) => Object.values(ranges ?? {}))) {
      const [, protocol, relativePath] = /^(?:(file|link|portal):|(?=\.\.?\/))(.+)/.exec(String(range)) ?? [];
      if (relativePath === undefined) continue;
      const target = path.resolve(directory, relativePath);
      if (path.isAbsolute(relativePath)) continue;
      found.set(target, found.get(target) !== false && (protocol === 'link' || protocol === 'portal'));
      if (!manifests.has(target)) manifests.set(target, readManifest(target) ?? {});
    }
  }
  return [...found].map(([target, linked]) => ({ path: target, linked }));
}

export function listLockfiles(directory: string): string[] {
  return Object.keys(LOCKFILES).filter((name) => existsSync(path.join(directory, name)));
}
