import fs from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import { containsPath, rebasePath, toRelativePath } from '../paths.js';
import {
  findOwningMember,
  getDependencies,
  type PackageManifest,
  PNPM_WORKSPACE,
  type Workspace,
} from '../workspace.js';
import type { BuildCopyRequest } from './build-source.js';
import { ENTRY_FORMAT, getOrCreateCacheEntry } from './cache-entry.js';
import { runProgram } from './command.js';
import { copyItems, findNodeModules, hashValues, removeTree, walkTree } from './file-tree.js';
import { addLinkedDirectories, hashInstallInputs } from './install-inputs.js';
import { dropIfScriptsDisabled, hasKnownEffect, listInstallScripts, runInstallScripts } from './install-scripts.js';
import { assertInstallable, provideTarballs } from './local-dependencies.js';
import { findNeededMembers, type NeededMembers } from './needed-members.js';
import { detectPackageManager, type PackageManager } from './package-managers.js';
import {
  addDependencies,
  findMissingPeers,
  getInstalledSdkVersions,
  pinToInstalled,
  setVersions,
  verifyVersions,
} from './package-overrides.js';
import { alignSdkVersions } from './package-versions.js';

/** An install to run. Its paths are relative to the top of the copy. */
interface InstallPlan {
  readonly manager: PackageManager;
  readonly lockfile: string | undefined;
  readonly root: string;
  /** Arguments that limit the install to some workspace packages. */
  readonly filterArgs: readonly string[];
  /** The package to which package overrides are added. */
  readonly project: string;
  readonly manifests: ReadonlyMap<string, PackageManifest>;
}

/** Yarn 1 damages its own cache when two installs write to it at once. */
let yarnQueue: Promise<unknown> = Promise.resolve();

/** Gives a copy the packages of its lockfile, from an install that all copies with the same inputs share. */
export async function installPackages(request: BuildCopyRequest, found: Workspace, tree: string): Promise<void> {
  const { operation, source } = request;
  // A committed node_modules could be a link to the user's, which the package manager would empty.
  for (const directory of await findNodeModules(tree)) await removeTree(directory);
  const { manager, lockfile } = await detectPackageManager(found, rebasePath(found.root, tree, source.top));
  const workspace = addLinkedDirectories(found, lockfile);
  assertInstallable(request, workspace, tree);
  provideTarballs(request, workspace, tree);
  const selected = lockfile ? await selectMembers(request, workspace, manager, tree) : undefined;
  const filtered = selected?.importable.filter((member) => member !== found.root && found.members.has(member));
  const isFiltered = filtered && filtered.length < found.members.size - 1;

  const project = findOwningMember(workspace, rebasePath(request.installDirectory, source.top, tree));
  const manifests = new Map<string, PackageManifest>();
  for (const [directory, { scripts, ...rest }] of workspace.members) {
    const manifest: PackageManifest = structuredClone(rest);
    if (scripts?.preinstall) manifest.scripts = { preinstall: scripts.preinstall };
    if (!lockfile) pinToInstalled(manifest, rebasePath(directory, tree, source.top));
    const namesSdk = [...workspace.members.values()].some((member) => getDependencies(member)['@temporalio/worker']);
    if (!lockfile && directory === project && !namesSdk)
      addDependencies(manifest, getInstalledSdkVersions(request.installDirectory));
    manifests.set(path.relative(tree, directory), manifest);
  }
  const plan = {
    manager,
    lockfile,
    manifests,
    filterArgs:
      (isFiltered && manager.getFilterArgs?.(filtered.map((member) => `./${toRelativePath(found.root, member)}`))) ||
      [],
    root: path.relative(tree, workspace.root),
    project: path.relative(tree, project),
  };
  const inputs = await hashInstallInputs(workspace, lockfile, tree);
  const overrides = request.packages.length > 0 && [request.packages, plan.project];
  // A release of a single package changes its version, and nothing that is installed.
  const declared = [...manifests].map(([directory, manifest]) => [
    directory,
    { ...manifest, version: manifests.size > 1 && manifest.version },
  ]);

  const [scripts, entry] = await Promise.all([
    dropIfScriptsDisabled(
      listInstallScripts(workspace, manager, selected?.declared ?? [...workspace.members.keys()]),
      workspace.root,
      manager,
      operation.signal,
    ),
    getOrCreateCacheEntry(
      {
        cache: 'installs',
        key: hashValues(ENTRY_FORMAT, manager.frozenInstallArgs, plan.filterArgs, declared, inputs, overrides),
        label: `the packages of ${request.name}`,
        create: (directory) => createInstall(request, plan, tree, directory),
      },
      operation,
    ),
  ]);

  const modules = path.join(entry.directory, 'modules');
  await copyItems(await walkTree(modules), modules, tree, {
    // A script could write through a hard link into every other build.
    usesHardLinks: scripts.length === 0 && !request.prepare,
    retarget(target) {
      const top = [modules, entry.data.work].find((parent) => containsPath(parent, target));
      return top ? rebasePath(target, top, tree) : target;
    },
    signal: operation.signal,
  });
  await runInstallScripts(scripts, request, tree);
}

/** The workspace packages to install. Undefined for all: a command that runs at the root may need any of them. */
async function selectMembers(
  request: BuildCopyRequest,
  workspace: Workspace,
  manager: PackageManager,
  tree: string,
): Promise<NeededMembers | undefined> {
  if (request.packages.length > 0) return undefined;
  for (const script of listInstallScripts(workspace, manager, []))
    if (script.directory === workspace.root && !(await hasKnownEffect(script, workspace.root))) return undefined;
  return findNeededMembers(workspace, request, tree);
}

/** Installs in a scratch copy of the source, and keeps only its node_modules directories. */
async function createInstall(
  request: BuildCopyRequest,
  plan: InstallPlan,
  tree: string,
  directory: string,
): Promise<{ work: string }> {
  const { operation, packages } = request;
  operation.events?.emit({ type: 'activity', message: `installing ${request.name}` });
  const work = path.join(directory, 'work');
  const root = path.join(work, plan.root);
  await copyItems(await walkTree(tree), tree, work, { signal: operation.signal });
  isolateProject(root, path.join(request.source.top, plan.root), plan);

  const manifests = structuredClone(plan.manifests);
  const runInstall = async (args: readonly string[]): Promise<void> => {
    for (const [relativePath, manifest] of manifests)
      replaceFile(path.join(work, relativePath, 'package.json'), JSON.stringify(manifest, null, 2));
    await runManager(request, plan.manager, args, root, work);
  };
  if (packages.length === 0) {
    await runInstall(
      plan.lockfile ? [...plan.manager.frozenInstallArgs, ...plan.filterArgs] : plan.manager.updateInstallArgs,
    );
  } else {
    const project = path.join(work, plan.project);
    const manifest = manifests.get(plan.project) ?? {};
    const locked = plan.lockfile ? fs.readFileSync(path.join(root, plan.lockfile), 'utf8') : '';
    const mentioned = locked + JSON.stringify([...manifests.values()].map(getDependencies));
    const versions = await alignSdkVersions(packages, mentioned, root, operation);
    setVersions(manifests.values(), versions);
    addDependencies(manifest, Object.fromEntries(packages.map(({ name, version }) => [name, version])));
    await plan.manager.forceVersions(versions, manifests.get(plan.root) ?? {}, root);
    await runInstall(plan.manager.updateInstallArgs);
    // pnpm keeps each package's peers beside it.
    const peers = plan.manager.program === 'pnpm' ? {} : findMissingPeers(versions, manifest, project, work);
    addDependencies(manifest, peers);
    if (Object.keys(peers).length > 0) await runInstall(plan.manager.updateInstallArgs);
    await verifyVersions(packages, versions, project, work);
  }

  for (const modules of await findNodeModules(work)) {
    const kept = rebasePath(modules, work, path.join(directory, 'modules'));
    fs.mkdirSync(path.dirname(kept), { recursive: true });
    fs.renameSync(modules, kept);
  }
  await removeTree(work);
  return { work };
}

/** Makes the scratch copy a standalone project, with the registry credentials of the user's directory. */
function isolateProject(root: string, original: string, { manager, lockfile }: InstallPlan): void {
  const readText = (directory: string, name: string): string | undefined =>
    fs.existsSync(path.join(directory, name)) ? fs.readFileSync(path.join(directory, name), 'utf8') : undefined;
  // CI often writes its token to .npmrc, so no revision has it.
  const currentNpmrc = readText(original, '.npmrc');
  const access = currentNpmrc?.match(/^\s*(\/\/|(@[^:\s]+:)?registry\s*=).*/gm) ?? [];
  if (currentNpmrc)
    replaceFile(path.join(root, '.npmrc'), [readText(root, '.npmrc') ?? currentNpmrc, ...access, ''].join('\n'));
  // Without these files, pnpm and yarn would take a project above the cache for the one to install.
  if (manager.program === 'pnpm')
    replaceFile(path.join(root, PNPM_WORKSPACE), readText(root, PNPM_WORKSPACE) ?? 'packages: ["."]\n');
  if (manager.program === 'yarn' && !lockfile) replaceFile(path.join(root, 'yarn.lock'), '');
  if (lockfile) replaceFile(path.join(root, lockfile), readText(root, lockfile) ?? '');
}

/** Never writes through a link, which could point to a file of the user's. */
function replaceFile(file: string, text: string): void {
  fs.rmSync(file, { force: true });
  fs.writeFileSync(file, text);
}

async function runManager(
  request: BuildCopyRequest,
  manager: PackageManager,
  args: readonly string[],
  cwd: string,
  tree: string,
): Promise<void> {
  const { program, env } = manager;
  const runWith = (...extraArgs: string[]) =>
    runProgram([program, ...args, ...extraArgs], { cwd, tree, env, signal: request.operation.signal });
  const running = program === 'yarn' ? yarnQueue.then(() => runWith()) : runWith();
  if (program === 'yarn') yarnQueue = running.catch(() => {});
  let result = await running;
  // A lockfile that was written with this flag only installs with it.
  if (result.failed && args[0] === 'ci' && /ERESOLVE|EUSAGE/.test(result.output))
    result = await runWith('--legacy-peer-deps');
  if (result.notFound) {
    throw new ReplayCheckError(
      'package-manager-missing',
      `Build "${request.name}" is installed with ${program}, which is not on PATH.`,
      {
        next: `Install ${program}${program === 'npm' ? '' : `: npm install --global ${program}`}`,
      },
    );
  }
  if (result.failed) {
    throw new ReplayCheckError(
      'install-failed',
      `Build "${request.name}": ${program} ${args[0]} failed:\n${result.output}`,
      {
        next: /ENOSPC/.test(result.output)
          ? 'Free space with `replay-check cache clear`, or set REPLAY_CHECK_CACHE_DIR to another disk.'
          : request.packages.length > 0
            ? 'Check that the registry has the version of each package override.'
            : 'Check that its lockfile agrees with its package.json, and that the registry can be reached.',
      },
    );
  }
}
