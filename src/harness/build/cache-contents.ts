import fs from 'node:fs';
import path from 'node:path';
import { getCacheDirectory } from '../cache-directory.js';
import { removeTree, walkTree } from './file-tree.js';

/** The tool's own directories in the cache. */
export const CACHE_NAMES = ['installs', 'builds', 'options', 'bundles', 'interfaces', 'tools'] as const;
/** The record that says which attempt at an entry is complete. */
export const READY_FILE = 'ready.json';
/** An entry that was used this recently may be in use by another run. */
export const IN_USE_TIMEOUT_MS = 5 * 60_000;

const MAX_ENTRY_COUNTS = { installs: 10, builds: 10, options: 500 } as const;
const MAX_IDLE_MS = 30 * 24 * 60 * 60_000;
/** The cache can be any directory, which may have a `builds` or `tools` of the user's. Only hash names are entries. */
const ENTRY_NAME_PATTERN = /^([0-9a-f]{24}|[0-9a-f]{32}(\.[0-9a-f-]{36})?)$/;

type CacheName = (typeof CACHE_NAMES)[number];

export interface CacheUsage {
  readonly name: CacheName;
  readonly entries: number;
  /** A file that entries share through hard links counts once, in the first cache that has it. */
  readonly bytes: number;
}

/** What each cache holds. */
export async function measureCache(): Promise<CacheUsage[]> {
  const seen = new Set<bigint>();
  const usages: CacheUsage[] = [];
  for (const name of CACHE_NAMES) {
    const entries = listEntries(name);
    let bytes = 0;
    for (const entry of entries) {
      for (const item of await walkTree(entry)) {
        const stats = fs.lstatSync(item.path, { bigint: true, throwIfNoEntry: false });
        if (!stats || seen.has(stats.ino)) continue;
        seen.add(stats.ino);
        bytes += Number(stats.size);
      }
    }
    usages.push({ name, entries: entries.length, bytes });
  }
  return usages;
}

/** Deletes every entry, and nothing else that the cache directory holds. */
export async function clearCache(): Promise<void> {
  for (const name of CACHE_NAMES) {
    await Promise.all(listEntries(name).map(removeTree));
    // This fails if the directory holds other files.
    await fs.promises.rmdir(getCacheDirectory(name)).catch(() => {});
  }
}

/** Deletes expired entries, the least recently used ones, and the leftovers of killed runs. It keeps entries in use. */
export async function pruneCache(cache: keyof typeof MAX_ENTRY_COUNTS): Promise<void> {
  for (const { entryDirectory, idleMs } of listEntriesByUse('interfaces'))
    if (idleMs > MAX_IDLE_MS) await removeTree(entryDirectory).catch(() => {});
  let entryCount = 0;
  for (const { entryDirectory, stats, idleMs } of listEntriesByUse(cache)) {
    const attempt = readReadyAttempt(entryDirectory);
    if (attempt !== undefined) entryCount++;
    if (!stats || idleMs < IN_USE_TIMEOUT_MS) continue;
    try {
      if (attempt === undefined || entryCount > MAX_ENTRY_COUNTS[cache] || idleMs > MAX_IDLE_MS) {
        await removeTree(entryDirectory);
        continue;
      }
      const leftovers = fs.readdirSync(entryDirectory).filter((name) => name !== READY_FILE && name !== attempt);
      for (const name of leftovers) await removeTree(path.join(entryDirectory, name));
      if (leftovers.length > 0) fs.utimesSync(entryDirectory, stats.atime, stats.mtime);
    } catch {
      // Another run is pruning too, or the entry is another user's.
    }
  }
}

function listEntriesByUse(cache: CacheName): { entryDirectory: string; stats: fs.Stats | undefined; idleMs: number }[] {
  return listEntries(cache)
    .map((entryDirectory) => {
      const stats = fs.statSync(entryDirectory, { throwIfNoEntry: false });
      return { entryDirectory, stats, idleMs: Date.now() - (stats?.mtimeMs ?? Date.now()) };
    })
    .sort((a, b) => a.idleMs - b.idleMs);
}

function readReadyAttempt(entryDirectory: string): string | undefined {
  try {
    return JSON.parse(fs.readFileSync(path.join(entryDirectory, READY_FILE), 'utf8')).attempt;
  } catch {
    return undefined;
  }
}

function listEntries(cache: CacheName): string[] {
  const directory = getCacheDirectory(cache);
  const names = fs.existsSync(directory) && fs.statSync(directory).isDirectory() ? fs.readdirSync(directory) : [];
  return names.filter((name) => ENTRY_NAME_PATTERN.test(name)).map((name) => path.join(directory, name));
}
