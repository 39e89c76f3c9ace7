import { existsSync } from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import { rebasePath } from '../paths.js';
import { findWorkspace } from '../workspace.js';
import type { BuildCopyRequest } from './build-source.js';
import { runScript } from './command.js';
import { runInstallScripts } from './install-scripts.js';
import { needsOtherPackages, planLockedReuse } from './reuse-plan.js';
import { fingerprintReusedInstall, type ReusedInstall, reuseInstalledPackages } from './reused-packages.js';
import { removeSecretFiles } from './secret-files.js';

export interface AssembledBuild {
  /** Set if the copy is only valid while the user's install is unchanged. */
  readonly dependency?: { readonly install: ReusedInstall; readonly fingerprint: string };
}

/** Writes a build's source to `tree`, provides its packages, and runs its `prepare` command. */
export async function assembleBuild(request: BuildCopyRequest, tree: string): Promise<AssembledBuild> {
  const { name, source, projectDirectory, prepare, operation } = request;
  operation.events?.emit({ type: 'activity', message: `${source.revision ? 'checking out' : 'copying'} ${name}` });
  await source.writeTo(tree, operation.signal);
  const root = rebasePath(projectDirectory, source.top, tree);
  if (!existsSync(root)) {
    throw new ReplayCheckError(
      'folder-missing',
      `Build "${name}": the revision has no directory ${path.relative(tree, root)}.`,
      {
        next: 'Name a revision that has this project, or check the old one out and name its directory.',
      },
    );
  }

  const assembled = await providePackages(request, tree);
  if (prepare) {
    operation.events?.emit({ type: 'activity', message: `preparing ${name}` });
    const { failed, output } = await runScript(prepare, { cwd: root, tree, signal: operation.signal });
    if (failed) {
      throw new ReplayCheckError('prepare-failed', `The "prepare" command of build "${name}" failed:\n${output}`, {
        next: 'Correct the command. It runs in a copy of the project directory, which has no .git.',
      });
    }
  }
  await removeSecretFiles(tree, source);
  return assembled;
}

/** Reuses the user's installed packages if they are the ones that the build needs, and installs otherwise. */
async function providePackages(request: BuildCopyRequest, tree: string): Promise<AssembledBuild> {
  const { source, installDirectory, entryPackages, operation } = request;
  const workspace = await findWorkspace(rebasePath(installDirectory, source.top, tree), tree);
  const isLocked = workspace.lockfiles.length > 0;
  const mayReuse = request.packages.length === 0 && !needsOtherPackages(workspace, tree, source.top);
  const plan =
    mayReuse && (isLocked ? await planLockedReuse(request, workspace, tree) : { scripts: [], lockfile: undefined });
  const members = [...workspace.members.keys()].map((member) => rebasePath(member, tree, source.top));
  const install: ReusedInstall = {
    directories: [installDirectory, ...entryPackages, ...members],
    isCopied: Boolean(plan && (request.prepare || plan.scripts.length > 0)),
    lockfile: plan ? plan.lockfile : undefined,
  };
  // An install without a lockfile takes its versions from the user's. A copy that matches a lockfile needs nothing more.
  const dependsOnUser = !isLocked || (plan && !install.isCopied);
  const assembled = dependsOnUser
    ? { dependency: { install, fingerprint: await fingerprintReusedInstall(install, source.top) } }
    : {};

  if (plan) {
    await reuseInstalledPackages(install, source.top, tree, operation.signal);
    await runInstallScripts(plan.scripts, request, tree);
  } else await (await import('./install.js')).installPackages(request, workspace, tree);
  return assembled;
}
