import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { getCacheDirectory } from '../cache-directory.js';
import type { OperationOptions } from '../events.js';
import { writeFileAtomically } from '../filesystem/atomic-write.js';
import { IN_USE_TIMEOUT_MS, pruneCache, READY_FILE } from './cache-contents.js';
import { readTreeItem, removeTree, walkTree } from './file-tree.js';

/** Increment the number when older entries would be wrong. The other parts determine what an install compiles. */
export const ENTRY_FORMAT = [
  2,
  process.platform,
  process.arch,
  process.versions.modules,
  process.env.npm_config_ignore_scripts,
];

export interface CacheEntry<T> {
  readonly directory: string;
  readonly data: T;
}

export interface CacheEntryRequest<T> {
  readonly cache: 'builds' | 'installs' | 'options';
  readonly key: string;
  /** What is being created, for the progress line. */
  readonly label: string;
  /** Fills an empty directory, and returns JSON data to keep with it. */
  create(directory: string): Promise<T>;
  /** Checks what the key can't cover, because it is only known once the entry exists. */
  isCurrent?(data: T): Promise<boolean>;
}

interface ReadyRecord<T> {
  readonly attempt: string;
  readonly data: T;
  readonly files: readonly (readonly [name: string, size: number, modified: number])[];
}

const DISK_ERROR_CODES = ['ENOSPC', 'EDQUOT', 'EFBIG', 'EROFS', 'EACCES', 'EPERM', 'ENOTDIR', 'EEXIST'];
/** Most files of an install are never loaded. Skipping them keeps the integrity check fast. */
const NEVER_LOADED_PATTERN = /node_modules[\\/].*(\.(d\.[cm]?ts|map|md|rs)|[\\/]licen[cs]e)$/i;
const entriesInUse = new Set<string>();

/**
 * Finds a cache entry, or creates it. Each attempt has its own directory, and is valid only once the record of its
 * files has been written atomically. So the lock saves work, but no result depends on it.
 */
export async function getOrCreateCacheEntry<T>(
  request: CacheEntryRequest<T>,
  operation: OperationOptions,
): Promise<CacheEntry<T>> {
  const entryDirectory = getCacheDirectory(request.cache, request.key);
  try {
    markInUse(entryDirectory);
    const found = await readEntry(entryDirectory, request);
    if (found) return found;

    fs.mkdirSync(path.dirname(entryDirectory), { recursive: true });
    if (readTreeItem(entryDirectory)[0]?.kind === 'file') await removeTree(entryDirectory);
    // A copy holds ignored files, and .env and .npmrc while its scripts run.
    fs.mkdirSync(entryDirectory, { recursive: true, mode: 0o700 });
    const release = await acquireLock(entryDirectory, request.label, operation);
    try {
      return (await readEntry(entryDirectory, request)) ?? (await createEntry(entryDirectory, request));
    } finally {
      await release().catch(() => {});
    }
  } catch (cause) {
    if (!DISK_ERROR_CODES.includes((cause as NodeJS.ErrnoException | null)?.code ?? '')) throw cause;
    throw new ReplayCheckError(
      'cache-unwritable',
      `Can't write to the cache in ${getCacheDirectory()}: ${getErrorMessage(cause)}`,
      {
        next: 'Set REPLAY_CHECK_CACHE_DIR to a writable directory, or free space with `replay-check cache clear`.',
        cause,
      },
    );
  }
}

async function readEntry<T>(
  entryDirectory: string,
  { isCurrent }: CacheEntryRequest<T>,
): Promise<CacheEntry<T> | undefined> {
  try {
    const { attempt, data, files }: ReadyRecord<T> = JSON.parse(
      fs.readFileSync(path.join(entryDirectory, READY_FILE), 'utf8'),
    );
    const directory = fs.realpathSync(path.join(entryDirectory, attempt));
    const isIntact = files.every(([name, size, modified]) => {
      const stats = fs.lstatSync(directory + name);
      // A CI cache that is restored from an archive can lose the fractions of seconds.
      return (
        stats.size === size &&
        (stats.isSymbolicLink() || (stats.mtimeMs <= modified && stats.mtimeMs > modified - 1001))
      );
    });
    return isIntact && (await isCurrent?.(data)) !== false ? { directory, data } : undefined;
  } catch {
    // A missing, incomplete or damaged entry is created again.
    return undefined;
  }
}

async function createEntry<T>(entryDirectory: string, request: CacheEntryRequest<T>): Promise<CacheEntry<T>> {
  await pruneCache(request.cache);
  const directory = fs.realpathSync(fs.mkdtempSync(entryDirectory + path.sep));
  try {
    const data = await request.create(directory);
    const files = (await walkTree(directory))
      .filter((item) => item.kind !== 'directory' && !NEVER_LOADED_PATTERN.test(item.path.slice(directory.length)))
      .map((item) => {
        const { size, mtimeMs } = fs.lstatSync(item.path);
        return [item.path.slice(directory.length), size, Math.ceil(mtimeMs)] as const;
      });
    const ready: ReadyRecord<T> = { attempt: path.basename(directory), data, files };
    writeFileAtomically(path.join(entryDirectory, READY_FILE), JSON.stringify(ready), { flush: false });
    return { directory, data };
  } catch (error) {
    await removeTree(directory).catch(() => {});
    throw error;
  }
}

async function acquireLock(
  entryDirectory: string,
  label: string,
  { signal, events }: OperationOptions,
): Promise<() => Promise<void>> {
  const lockfile = await import('proper-lockfile');
  const options = { lockfilePath: path.join(entryDirectory, 'lock'), realpath: false, stale: 5000, onCompromised() {} };
  for (let attemptCount = 0; ; attemptCount++) {
    signal?.throwIfAborted();
    try {
      return await lockfile.lock(entryDirectory, options);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw error;
    }
    if (attemptCount === 20) events?.emit({ type: 'activity', message: `waiting for ${label}` });
    await setTimeout(100);
  }
}

/** Keeps other runs from pruning an entry for as long as this process lives. A read-only cache is never pruned. */
function markInUse(entryDirectory: string): void {
  const touch = (): void => {
    try {
      fs.utimesSync(entryDirectory, new Date(), new Date());
    } catch {}
  };
  touch();
  if (!entriesInUse.has(entryDirectory)) setInterval(touch, IN_USE_TIMEOUT_MS / 5).unref();
  entriesInUse.add(entryDirectory);
}
