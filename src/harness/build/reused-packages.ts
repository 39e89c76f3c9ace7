import fs from 'node:fs';
import path from 'node:path';
import { containsPath, isInNodeModules, listAncestors, rebasePath } from '../paths.js';
import { findWorkspace } from '../workspace.js';
import {
  copyItems,
  createLink,
  fingerprintItems,
  hashValues,
  readTreeItem,
  type TreeItem,
  walkTree,
} from './file-tree.js';
import { hashInstallInputs } from './install-inputs.js';

/** The package managers rewrite these on each install. */
const INSTALL_STATE_FILES = ['.package-lock.json', '.pnpm/lock.yaml', '.yarn-integrity', '.yarn-state.yml'];
const HIDDEN_PACKAGE_DIRECTORIES = ['.bin', '.bun', '.pnpm', '.prisma', '.store'];

/** The user's lockfile, which is identical to the build's. */
export interface ReusedLockfile {
  readonly name: string;
  readonly directory: string;
  readonly includesSchemas: boolean;
}

/** The part of the user's install that a copy uses. */
export interface ReusedInstall {
  /** The user's directories whose packages the copy needs. */
  readonly directories: readonly string[];
  /** The packages are copied, not linked, because a command will run that could write to them. */
  readonly isCopied: boolean;
  readonly lockfile: ReusedLockfile | undefined;
}

/** One node_modules directory of the user's. */
interface ModulesDirectory {
  /** Its parent directory. */
  readonly owner: string;
  /** Its real path. */
  readonly modules: string;
  /** Its packages, and such directories as .bin and .pnpm. */
  readonly items: readonly TreeItem[];
}

/** Gives the copy at `tree` the user's installed packages. Workspace packages resolve to the copy's own source. */
export async function reuseInstalledPackages(
  { directories, isCopied }: ReusedInstall,
  top: string,
  tree: string,
  signal?: AbortSignal,
): Promise<void> {
  const modulesDirectories = findModulesDirectories(directories, top);
  // Packages above the repository go beside the copy, where Node looks next. The nearest package of a name wins.
  const getDestination = ({ owner }: ModulesDirectory): string =>
    path.join(containsPath(top, owner) ? rebasePath(owner, top, tree) : path.dirname(tree), 'node_modules');
  const retarget = (target: string): string => {
    const modulesDirectory = modulesDirectories.find(({ modules }) => containsPath(modules, target));
    if (modulesDirectory)
      return isCopied ? rebasePath(target, modulesDirectory.modules, getDestination(modulesDirectory)) : target;
    return isSource(target, top) ? rebasePath(target, top, tree) : target;
  };

  for (const modulesDirectory of modulesDirectories) {
    const destination = getDestination(modulesDirectory);
    // A node_modules that was committed as a link points to the user's files, or is dangling.
    if (readTreeItem(destination)[0]?.kind === 'link') fs.unlinkSync(destination);
    for (const item of modulesDirectory.items) {
      const target = rebasePath(item.path, modulesDirectory.modules, destination);
      if (readTreeItem(target).length > 0) continue;
      if (item.kind === 'link') createLink(retarget(fs.realpathSync(item.path)), target, item.path);
      else if (isCopied) await copyItems(await walkTree(item.path), item.path, target, { retarget, signal });
      else createLink(item.path, target);
    }
  }
}

/** Changes when `reuseInstalledPackages` would give another result. */
export async function fingerprintReusedInstall(
  { directories, isCopied, lockfile }: ReusedInstall,
  top: string,
): Promise<string> {
  const trackedItems: TreeItem[][] = [];
  for (const { modules, items } of findModulesDirectories(directories, top)) {
    trackedItems.push(INSTALL_STATE_FILES.map((name) => ({ path: path.join(modules, name), kind: 'file' })));
    for (const item of items) {
      if (isCopied || item.kind !== 'directory') trackedItems.push(await walkTree(item.path));
      else trackedItems.push([{ path: path.join(item.path, 'package.json'), kind: 'file' }]);
    }
  }
  // A patch or a generator changes a package's files and not its package.json.
  const inputsHash =
    lockfile &&
    (await hashInstallInputs(await findWorkspace(lockfile.directory, top), lockfile.name, top, {
      ...lockfile,
      isComparison: true,
    }));
  return hashValues(fingerprintItems(trackedItems.flat()), inputsHash);
}

function findModulesDirectories(directories: readonly string[], top: string): ModulesDirectory[] {
  const owners = new Set(directories.flatMap((directory) => listAncestors(directory)));
  const modulesDirectories: ModulesDirectory[] = [];
  for (const owner of owners) {
    if (!fs.existsSync(path.join(owner, 'node_modules'))) continue;
    const modules = fs.realpathSync(path.join(owner, 'node_modules'));
    const items = listPackages(modules);
    modulesDirectories.push({ owner, modules, items });
    for (const item of items.filter(({ kind }) => kind === 'link')) {
      const target = fs.realpathSync(item.path);
      if (isSource(target, top)) for (const ancestor of listAncestors(target, top)) owners.add(ancestor);
    }
  }
  return modulesDirectories;
}

function listPackages(directory: string): TreeItem[] {
  return fs
    .readdirSync(directory)
    .filter((name) => !name.startsWith('.') || HIDDEN_PACKAGE_DIRECTORIES.includes(name))
    .map((name) => path.join(directory, name))
    .filter((file) => fs.existsSync(file))
    .flatMap((file) => (path.basename(file).startsWith('@') ? listPackages(file) : readTreeItem(file)));
}

function isSource(file: string, top: string): boolean {
  return containsPath(top, file) && !isInNodeModules(path.relative(top, file));
}
