import { rm } from 'node:fs/promises';
import path from 'node:path';
import semver from 'semver';
import { ReplayCheckError } from '../../core/error.js';
import {
  DEPENDENCY_FIELDS,
  getDependencies,
  type PackageManifest,
  type PackageVersions,
  readManifest,
  resolveManifest,
} from '../workspace.js';
import { walkTree } from './file-tree.js';
import type { ExactPackage } from './package-versions.js';

/** Sets the version of each package in the manifests that declare it. */
export function setVersions(manifests: Iterable<PackageManifest>, versions: PackageVersions): void {
  for (const manifest of manifests) {
    for (const declared of DEPENDENCY_FIELDS.map((field) => manifest[field] ?? {})) {
      for (const [name, version] of Object.entries(versions))
        if (Object.hasOwn(declared, name)) declared[name] = version;
    }
  }
}

/** Adds the packages that the manifest does not declare yet. */
export function addDependencies(manifest: PackageManifest, versions: PackageVersions): void {
  const declared = getDependencies(manifest);
  const added = Object.entries(versions).filter(([name]) => !Object.hasOwn(declared, name));
  if (added.length > 0) manifest.dependencies = { ...manifest.dependencies, ...Object.fromEntries(added) };
}

/** With no lockfile, the versions that the user has installed take its role, so that only the overrides differ. */
export function pinToInstalled(manifest: PackageManifest, original: string): void {
  for (const [name, range] of Object.entries(getDependencies(manifest))) {
    const version = resolveManifest(name, original)?.version;
    if (version && semver.satisfies(version, range)) setVersions([manifest], { [name]: version });
  }
}

/** The SDK that a directory resolves without declaring it, as a directory with no package.json does. */
export function getInstalledSdkVersions(original: string): PackageVersions {
  const names = ['worker', 'workflow', 'activity', 'common'].map((name) => `@temporalio/${name}`);
  return Object.fromEntries(
    names.flatMap((name) => {
      const version = resolveManifest(name, original)?.version;
      return version ? [[name, version]] : [];
    }),
  );
}

/** Peers that the new versions need and the project does not declare. Yarn installs none, and SDK 1.28 has two. */
export function findMissingPeers(
  versions: PackageVersions,
  manifest: PackageManifest,
  project: string,
  tree: string,
): PackageVersions {
  const declared = { ...getDependencies(manifest), ...versions };
  const missing: PackageVersions = {};
  for (const name of Object.keys(versions)) {
    const installed = resolveManifest(name, project, tree);
    for (const [peer, range] of Object.entries(installed?.peerDependencies ?? {})) {
      if (Object.hasOwn(declared, peer) || installed?.peerDependenciesMeta?.[peer]?.optional) continue;
      if (!semver.satisfies(resolveManifest(peer, project, tree)?.version ?? '', range)) missing[peer] = range;
    }
  }
  return missing;
}

/** Throws unless each package that was requested resolves, and no other version of a forced package is left. */
export async function verifyVersions(
  requested: readonly ExactPackage[],
  versions: PackageVersions,
  project: string,
  tree: string,
): Promise<void> {
  const throwNotApplied = (name: string, found: string): never => {
    throw new ReplayCheckError(
      'package-not-applied',
      `${name}@${versions[name]} is a package override, but ${found}.`,
      {
        next: 'Look for an override in package.json that names it, or a package that bundles its own copy.',
      },
    );
  };
  const expected = new Map(Object.entries(versions));
  for (const { name, content } of requested) {
    const version = resolveManifest(name, project, tree)?.version ?? throwNotApplied(name, 'it was not installed');
    if (content) expected.set(name, version);
  }
  for (const item of await walkTree(tree, ({ kind }) => kind === 'file')) {
    const name = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)$/.exec(
      item.path.slice(tree.length).replaceAll(path.sep, '/'),
    )?.[1];
    if (name === undefined || !expected.has(name)) continue;
    const version = readManifest(item.path)?.version;
    const isExpectedVersion = (found = ''): boolean => semver.clean(found) === semver.clean(expected.get(name) ?? '');
    if (!version || isExpectedVersion(version)) continue;
    // npm 11.13 applies no override below a workspace package. Without the nested copy, the one above it resolves.
    const parentPackage = path.dirname(item.path.slice(0, -name.length));
    if (parentPackage === tree || !isExpectedVersion(resolveManifest(name, path.dirname(parentPackage), tree)?.version))
      throwNotApplied(name, `${path.relative(tree, item.path)} is ${version}`);
    await rm(item.path, { recursive: true });
  }
}
