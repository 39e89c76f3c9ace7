// Whether a node_modules directory holds what its lockfile says.
import fs from 'node:fs';
import path from 'node:path';
import { isInNodeModules } from '../paths.js';
import { findPackage } from '../sdk/locate-sdk.js';
import { type PackageManifest, parseFile, readManifest } from '../workspace.js';

const NAME = String.raw`((?:@[^/\s]+/)?[^@/\s'"]+)`;
/** Each matches a package's name and version. */
const ENTRY_PATTERNS: Readonly<Record<string, RegExp>> = {
  'pnpm-lock.yaml': new RegExp(String.raw`^  '?/?${NAME}[@/](\d[^(:'_]*)`, 'gm'),
  'yarn.lock': new RegExp(String.raw`^"?${NAME}@.*\r?\n  version:? "?([^"\s]+)`, 'gm'),
  'bun.lock': new RegExp(String.raw`\["${NAME}@(\d[^"]*)"`, 'g'),
};

type NpmLockfile = { packages?: Record<string, { version?: string; link?: boolean }> };

/** The locked versions of each package. Undefined for a format that can't be read. */
function readLockedVersions(lockfile: string): Map<string, string[]> | undefined {
  const pattern = ENTRY_PATTERNS[path.basename(lockfile)];
  const npmPackages = lockfile.endsWith('.json') ? parseFile<NpmLockfile>(lockfile, JSON.parse).packages : undefined;
  if (!pattern && !npmPackages) return undefined;
  const entries = pattern
    ? [...fs.readFileSync(lockfile, 'utf8').matchAll(pattern)].map((match) => match.slice(1))
    : Object.entries(npmPackages ?? {}).map(([key, { version }]) => [/.*node_modules\/(.+)/.exec(key)?.[1], version]);
  const versions = new Map<string, string[]>();
  for (const [name, version] of entries) if (name && version) versions.getOrInsert(name, []).push(version);
  return versions;
}

/**
 * Whether each dependency of `members` is installed, and every package that they reach has a locked version.
 * `members` and `localPackages`, which are source and not installed, are real paths.
 */
export function matchesLockfile(
  lockfile: string,
  members: readonly string[],
  localPackages: ReadonlySet<string>,
): boolean {
  const lockedVersions = readLockedVersions(lockfile);
  if (!lockedVersions) return false;
  const manifests = new Map(members.map((member): [string, PackageManifest] => [member, readManifest(member) ?? {}]));
  for (const [directory, manifest] of manifests) {
    const required = members.includes(directory) ? { ...manifest.dependencies, ...manifest.devDependencies } : {};
    const {
      dependencies,
      optionalDependencies,
      peerDependencies,
      bundleDependencies = manifest.bundledDependencies,
    } = manifest;
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies, ...required })) {
      if (bundleDependencies === true || (bundleDependencies || []).includes(name)) continue;
      const found = findPackage(name, directory);
      if (!found && Object.hasOwn(required, name)) return false;
      if (!found || manifests.has(found) || localPackages.has(found)) continue;
      const installed = readManifest(found) ?? {};
      manifests.set(found, installed);
      const versions = [name, installed.name ?? name].flatMap((key) => lockedVersions.get(key) ?? []);
      // A package outside node_modules comes from `npm link`.
      if (versions.length > 0 && !(isInNodeModules(found) && versions.includes(installed.version ?? ''))) return false;
    }
  }
  return true;
}
