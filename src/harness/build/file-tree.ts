import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { containsPath, rebasePath } from '../paths.js';

export interface TreeItem {
  readonly path: string;
  readonly kind: 'file' | 'directory' | 'link';
}

export interface CopyOptions {
  /** Create hard links instead of copies, for files that nothing will write to. */
  readonly usesHardLinks?: boolean;
  /** The target of a link in the copy, given the target of the original. Both are absolute. */
  readonly retarget?: (target: string) => string;
  readonly signal?: AbortSignal | undefined;
}

/** Files can disappear from a directory in use, and an unreadable file is not part of the build. */
const INACCESSIBLE_CODES = ['ENOENT', 'EACCES'];

const NEVER_SOURCE_NAMES = new Set([
  'node_modules',
  'pulled-histories',
  '.git',
  '.next',
  '.nx',
  '.pnpm-store',
  '.terraform',
  '.turbo',
  '.venv',
]);

export function isNodeModules(item: TreeItem): boolean {
  return path.basename(item.path) === 'node_modules';
}

/** Whether `item` holds installed packages, a tool's cache or production data. */
export function isNeverSource({ path: file, kind }: TreeItem): boolean {
  return (
    NEVER_SOURCE_NAMES.has(path.basename(file)) ||
    (kind === 'directory' && fs.existsSync(path.join(file, 'CACHEDIR.TAG')))
  );
}

export function hashValues(...parts: readonly unknown[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 24);
}

export function readTreeItem(file: string): TreeItem[] {
  return toTreeItem(file, fs.lstatSync(file, { throwIfNoEntry: false }));
}

function toTreeItem(file: string, type: fs.Stats | fs.Dirent | undefined): TreeItem[] {
  const kind = type?.isFile()
    ? 'file'
    : type?.isDirectory()
      ? 'directory'
      : type?.isSymbolicLink()
        ? 'link'
        : undefined;
  return kind ? [{ path: file, kind }] : [];
}

/** A file or directory and all under it, parents first. Links are listed, not followed. */
export async function walkTree(start: string, skip: (item: TreeItem) => boolean = () => false): Promise<TreeItem[]> {
  const items = readTreeItem(start);
  // The loop also visits the items that it appends.
  for (const [index, { path: directory, kind }] of items.entries()) {
    await yieldPeriodically(index);
    if (kind !== 'directory') continue;
    for (const child of ignoreInaccessible(() => fs.readdirSync(directory, { withFileTypes: true })) ?? []) {
      items.push(...toTreeItem(directory + path.sep + child.name, child).filter((item) => !skip(item)));
    }
  }
  return items;
}

/** Changes when any of the items does, without reading them. The change time can't be set back, as `mtime` can. */
export function fingerprintItems(items: readonly TreeItem[]): string {
  return hashValues(
    items.map(({ path: file, kind }) => {
      const stats = kind === 'directory' ? undefined : ignoreInaccessible(() => fs.lstatSync(file));
      return [file, stats?.size, stats?.mtimeMs, stats?.ctimeMs];
    }),
  );
}

/** Copies items under `from` to the same relative paths under `to`. */
export async function copyItems(
  items: readonly TreeItem[],
  from: string,
  to: string,
  options: CopyOptions = {},
): Promise<void> {
  const { retarget = (target) => (containsPath(from, target) ? rebasePath(target, from, to) : target) } = options;
  let { usesHardLinks = false } = options;
  const createdDirectories = new Set<string>();
  for (const [index, item] of items.entries()) {
    await yieldPeriodically(index, options.signal);
    const copy = path.join(to, item.path.slice(from.length));
    const directory = item.kind === 'directory' ? copy : path.dirname(copy);
    if (!createdDirectories.has(directory)) fs.mkdirSync(directory, { recursive: true });
    createdDirectories.add(directory);

    if (item.kind === 'link') createLink(retarget(readLinkTarget(item.path)), copy, readLinkTarget(item.path));
    if (item.kind !== 'file') continue;
    try {
      if (usesHardLinks) fs.linkSync(item.path, copy);
    } catch {
      // Some file systems have no hard links. Any other cause stops the copy too.
      usesHardLinks = false;
    }
    if (!usesHardLinks) fs.copyFileSync(item.path, copy, fs.constants.COPYFILE_FICLONE);
  }
}

/** Leaves out the files that can't be read. */
export function filterReadable(items: readonly TreeItem[]): TreeItem[] {
  return items.filter(
    (item) => item.kind === 'link' || ignoreInaccessible(() => fs.accessSync(item.path, fs.constants.R_OK) ?? true),
  );
}

/** Makes a symbolic link. Windows lets every user make a junction, if the `like` path shows that it is to a directory. */
export function createLink(target: string, file: string, like = target): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const junction = process.platform === 'win32' && fs.statSync(like, { throwIfNoEntry: false })?.isFile() !== true;
  fs.symlinkSync(path.relative(path.dirname(file), target) || '.', file, junction ? 'junction' : 'file');
}

/** The target of a link, as an absolute path. */
export function readLinkTarget(file: string): string {
  return path.resolve(path.dirname(file), fs.readlinkSync(file));
}

/** Gives the links in a checkout of `top` the targets that they have in `top`, rebased so that none points into it. */
export async function keepLinksInside(tree: string, top: string): Promise<void> {
  for (const item of await walkTree(tree)) {
    if (item.kind !== 'link') continue;
    const target = path.resolve(path.dirname(rebasePath(item.path, tree, top)), fs.readlinkSync(item.path));
    fs.unlinkSync(item.path);
    createLink(containsPath(top, target) ? rebasePath(target, top, tree) : target, item.path, target);
  }
}

/** The outermost node_modules directories of a tree. */
export async function findNodeModules(tree: string): Promise<string[]> {
  const found: string[] = [];
  await walkTree(tree, (item) => isNodeModules(item) && found.push(item.path) > 0);
  return found;
}

export function removeTree(file: string): Promise<void> {
  return fs.promises.rm(file, { recursive: true, force: true, maxRetries: 3 });
}

/** Synchronous calls are several times faster on small files. Yielding lets signals, timers and other builds proceed. */
async function yieldPeriodically(index: number, signal?: AbortSignal): Promise<void> {
  if (index % 256 !== 255) return;
  await setImmediate();
  signal?.throwIfAborted();
}

function ignoreInaccessible<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (INACCESSIBLE_CODES.includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}
