import fs from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import { containsPath, isFile, rebasePath } from '../paths.js';
import { getDependencies, isTarball, listLocalDependencies, type Workspace } from '../workspace.js';
import type { BuildCopyRequest } from './build-source.js';

/** Throws if the copy lacks a directory that it depends on, or if an override names a workspace package. */
export function assertInstallable({ name, packages }: BuildCopyRequest, workspace: Workspace, tree: string): void {
  const outside = [...workspace.members.keys(), ...listLocalDependencies(workspace).map((local) => local.path)].find(
    (dependency) => !containsPath(tree, dependency),
  );
  if (outside) {
    const message = `Build "${name}" depends on ${path.relative(workspace.root, outside)}, which is outside its repository.`;
    throw new ReplayCheckError('dependency-outside', message, {
      next: isTarball(outside)
        ? 'Move the tarball into the repository, and install it from there.'
        : 'Check the revision out beside that directory, and name its directory as the build.',
    });
  }
  const member = packages.find((override) =>
    workspace.members.values().some((manifest) => manifest.name === override.name),
  );
  if (member) {
    throw new ReplayCheckError(
      'bad-package',
      `Build "${name}" can't override ${member.name}: it is a workspace package.`,
      {
        next: 'Name a git revision that has that version.',
      },
    );
  }
}

/** Copies each tarball that is not committed from the user's directory, and throws if that lacks it too. */
export function provideTarballs(
  { name, source, packages }: BuildCopyRequest,
  workspace: Workspace,
  tree: string,
): void {
  for (const [member, manifest] of workspace.members) {
    for (const [dependency, specifier] of Object.entries(getDependencies(manifest))) {
      const [, location] = /^(?:file:|(?=\.{0,2}\/))(.+)/.exec(specifier) ?? [];
      if (!location || !isTarball(location) || packages.some((override) => override.name === dependency)) continue;
      const tarball = path.resolve(member, location);
      if (isFile(tarball)) continue;
      const original = containsPath(tree, tarball) ? rebasePath(tarball, tree, source.top) : tarball;
      if (!isFile(original)) {
        const message = `Build "${name}" installs ${dependency} from the tarball ${location}, which is missing.`;
        throw new ReplayCheckError('tarball-missing', message, { next: `Restore it at ${original}, or commit it.` });
      }
      // The package manager checks it against the integrity in the revision's lockfile.
      fs.cpSync(original, tarball);
    }
  }
}
