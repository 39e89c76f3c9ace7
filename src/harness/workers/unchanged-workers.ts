import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type { Report } from '../../core/check/report.js';
import { getCacheDirectory } from '../cache-directory.js';
import type { CheckedBuild } from '../check/checked-builds.js';
import { writeFileAtomically } from '../filesystem/atomic-write.js';

interface CacheEntry {
  readonly files: readonly string[];
  readonly directories: readonly string[];
  readonly variables: readonly string[];
  readonly digest: string;
  readonly report: Report;
}

/**
 * Caches the report of a worker that has no histories and is identical in all its builds. Finding that out takes a
 * process for each build, which a repository with many workers can't afford for each check. An entry is valid while
 * every file and environment variable that went into the builds' bundles and worker options is unchanged.
 */
export class UnchangedWorkerCache {
  /** Workers share most of their files, the SDK's above all. */
  readonly #statsByPath = new Map<string, fs.Stats | undefined>();
  readonly #startedAt = Date.now();

  /** `settings` is everything besides files and variables that the report depends on. */
  createKey(settings: unknown): string {
    return hash('sha256', JSON.stringify([import.meta.url, process.version, settings])).slice(0, 32);
  }

  readReport(key: string): Report | undefined {
    try {
      const entry: CacheEntry = JSON.parse(fs.readFileSync(getCacheDirectory('bundles', key), 'utf8'));
      return entry.digest === this.#computeDigest(entry) ? entry.report : undefined;
    } catch {
      return undefined;
    }
  }

  /** Stores `report` if it shows an unchanged worker whose inputs are all known. A failed write only costs time. */
  async writeReport(key: string, report: Report, builds: readonly CheckedBuild[]): Promise<void> {
    if (!isUnchanged(report)) return;
    // This module's own file changes with every install or build of replay-check.
    const [files, directories, variables] = [new Set([import.meta.filename]), new Set<string>(), new Set<string>()];
    for (const { replayer } of builds) {
      const bundled = await replayer?.pool.bundled;
      const inputs = bundled?.bundle.inputs;
      if (!replayer || !inputs?.isComplete) return;
      const resolvePath = (entry: string): string => path.resolve(replayer.build.root, entry);
      for (const file of [...inputs.files, ...(bundled?.optionFiles ?? [])]) files.add(resolvePath(file));
      for (const directory of inputs.directories) directories.add(resolvePath(directory));
      for (const name of inputs.variables ?? []) variables.add(name);
    }
    try {
      // A file that was saved during the check can be in the bundle as it was before.
      const wasModified = (file: string): boolean => {
        const stats = tryStat(file);
        return Boolean(stats?.isFile() && stats.mtimeMs >= this.#startedAt);
      };
      if (files.values().some(wasModified)) return;
      const inputs = { files: [...files], directories: [...directories], variables: [...variables] };
      const entry: CacheEntry = { ...inputs, digest: this.#computeDigest(inputs), report };
      writeFileAtomically(getCacheDirectory('bundles', key), JSON.stringify(entry), { mode: 0o600, flush: false });
    } catch {}
  }

  #computeDigest({ files, directories, variables }: Omit<CacheEntry, 'digest' | 'report'>): string {
    const signatures = files.map((file) => {
      const stats = this.#statsByPath.getOrInsertComputed(file, tryStat);
      // `ino` identifies the target of a link. `ctimeMs` changes with every write, even one that restores `mtimeMs`.
      return stats?.isFile() ? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs] : stats?.ino;
    });
    const listings = directories.map((entry) => tryStat(entry) && fs.readdirSync(entry, { recursive: true }).sort());
    return hash('sha1', JSON.stringify([signatures, listings, variables.map((name) => process.env[name])]));
  }
}

function isUnchanged({ exit, results, exploration }: Report): boolean {
  if (exit !== 0 || results.length > 0 || !exploration || exploration.changedFiles.length > 0) return false;
  return exploration.workflows.every(({ skipped, runCount }) => skipped !== undefined && runCount === 0);
}

function tryStat(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
