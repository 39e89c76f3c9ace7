// Whether a build can use the packages that the user has installed.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import semver from 'semver';
import { rebasePath } from '../paths.js';
import {
  findWorkspace,
  getDependencies,
  listLocalDependencies,
  readManifest,
  resolveManifest,
  type Workspace,
} from '../workspace.js';
import type { BuildCopyRequest } from './build-source.js';
import { hashInstallInputs } from './install-inputs.js';
import { dropIfScriptsDisabled, hasKnownEffect, type InstallScript, listInstallScripts } from './install-scripts.js';
import { matchesLockfile } from './installed-versions.js';
import { findNeededMembers } from './needed-members.js';
import { detectPackageManager } from './package-managers.js';
import type { ReusedLockfile } from './reused-packages.js';

export interface ReusePlan {
  readonly lockfile: ReusedLockfile;
  /** The project's own install scripts that must run on this build's source. */
  readonly scripts: readonly InstallScript[];
}

/** Whether a revision declares a package that the user's directory has since removed or moved to another version. */
export function needsOtherPackages({ members }: Workspace, tree: string, top: string): boolean {
  return [...members].some(([member, manifest]) => {
    const original = rebasePath(member, tree, top);
    const currentDependencies = getDependencies(readManifest(original));
    return Object.entries(getDependencies(manifest)).some(
      ([name, range]) =>
        range !== currentDependencies[name] && !semver.satisfies(resolveManifest(name, original)?.version ?? '', range),
    );
  });
}

/** A plan if the copy has the same install inputs as the user's directory, and the install there matches them. */
export async function planLockedReuse(
  request: BuildCopyRequest,
  workspace: Workspace,
  tree: string,
): Promise<ReusePlan | undefined> {
  const { top } = request.source;
  const toOriginal = (file: string): string => rebasePath(file, tree, top);
  const current = await findWorkspace(request.installDirectory, top);
  const { manager, lockfile: name } = await detectPackageManager(workspace, current.root);
  if (!name || current.root !== toOriginal(workspace.root) || !current.lockfiles.includes(name)) return undefined;

  const { declared, importable } = findNeededMembers(workspace, request, tree);
  const scripts = listInstallScripts(workspace, manager, declared);
  const currentScripts = listInstallScripts(current, manager, declared.map(toOriginal));
  const listCommands = (list: readonly InstallScript[]): string[] => list.map(({ expandedCommand }) => expandedCommand);
  if (!isDeepStrictEqual(listCommands(scripts), listCommands(currentScripts))) return undefined;

  const includesSchemas = listCommands(scripts).some((command) => command.includes('prisma'));
  const lockfile = { name, directory: current.root, includesSchemas };
  const [copyHash, currentHash] = await Promise.all([
    hashInstallInputs(workspace, name, tree, { isComparison: true, includesSchemas }),
    hashInstallInputs(current, name, top, { isComparison: true, includesSchemas }),
  ]);
  const localPackages = new Set([
    ...current.members.keys(),
    ...listLocalDependencies(current).map((local) => local.path),
  ]);
  if (
    copyHash !== currentHash ||
    !matchesLockfile(path.join(current.root, name), importable.map(toOriginal), localPackages)
  )
    return undefined;
  const areAllKnown = (await Promise.all(scripts.map((script) => hasKnownEffect(script, workspace.root)))).every(
    Boolean,
  );
  return {
    lockfile,
    scripts: areAllKnown ? [] : await dropIfScriptsDisabled(scripts, workspace.root, manager, request.operation.signal),
  };
}
