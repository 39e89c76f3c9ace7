import { existsSync, type Stats } from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type FSWatcher, watch } from 'chokidar';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { getCacheDirectory } from '../cache-directory.js';
import { isHistoryFileCandidate } from '../history/history-file-filter.js';
import { containsPath, listAncestors } from '../paths.js';
import type { WatchedPaths } from './watched-paths.js';

/** An editor saves in several steps, and a checkout changes many files. */
const DEBOUNCE_MS = 80;
const SOURCE_FILE_PATTERN = /\.([cm]?[jt]sx?|json)$/;

/** Watches a check's input files. Close it when done. */
export class FileWatcher {
  readonly #outputs: readonly string[];
  readonly #signal: AbortSignal | undefined;
  readonly #files = new Set<string>();
  readonly #watchers = new Set<FSWatcher>();
  readonly #onAbort = (): void => this.#fail(this.#signal?.reason);
  #watchedPathsKey = '';
  #lastChangeTime = 0;
  #failure: { readonly reason: unknown } | undefined;
  #waiters: (() => void)[] = [];

  constructor(outputs: readonly string[], signal: AbortSignal | undefined) {
    this.#outputs = outputs.map((file) => path.resolve(file));
    this.#signal = signal;
    if (signal?.aborted) this.#onAbort();
    signal?.addEventListener('abort', this.#onAbort);
  }

  /** Replaces the watched paths. A file that was modified after `since` counts as changed, even if it was not yet watched. */
  watchPaths(inputs: WatchedPaths, since: number): void {
    const key = JSON.stringify(inputs);
    if (key === this.#watchedPathsKey) return;
    this.#watchedPathsKey = key;

    const previousWatchers = [...this.#watchers];
    // Only the parent directory's watcher sees a file that is replaced or created.
    const parents = new Set(
      [...inputs.files, ...inputs.directories].flatMap(
        (entry) => listAncestors(path.dirname(entry)).find(existsSync) ?? [],
      ),
    );
    const roots = [...parents].filter(
      (entry) => !listAncestors(entry).some((ancestor) => ancestor !== entry && parents.has(ancestor)),
    );
    const watcher = watch(roots, {
      ignored: this.#createIgnoreFilter(inputs),
      alwaysStat: true,
      ignorePermissionErrors: true,
    });
    this.#watchers.add(watcher);

    let ready = false;
    const isNew = (stats: Stats | undefined): boolean =>
      stats !== undefined && stats.ctimeMs >= since && stats.ctimeMs <= Date.now() + 1;
    watcher
      .on('add', (file, stats) => (ready || isNew(stats)) && this.#recordChange(file))
      .on('change', (file) => this.#recordChange(file))
      .on('unlink', (file) => this.#recordChange(file))
      .on('error', (error) =>
        this.#fail(new ReplayCheckError('watch-failed', `The files can't be watched: ${getErrorMessage(error)}`)),
      )
      .on('ready', () => {
        ready = true;
        for (const entry of previousWatchers) if (this.#watchers.delete(entry)) void entry.close();
      });
  }

  /** Resolves once a file has changed. Rejects if the signal aborts or the watcher fails. */
  async waitForChange(): Promise<void> {
    if (this.#files.size === 0 && !this.#failure) await new Promise<void>((resolve) => this.#waiters.push(resolve));
    if (this.#failure) throw this.#failure.reason;
  }

  /** The files that changed since the last call. It waits for a change, and then for `DEBOUNCE_MS` with none. */
  async takeChangedFiles(): Promise<string[]> {
    await this.waitForChange();
    while (performance.now() - this.#lastChangeTime < DEBOUNCE_MS)
      await setTimeout(DEBOUNCE_MS, undefined, { signal: this.#signal });
    const files = [...this.#files].sort();
    this.#files.clear();
    return files;
  }

  async close(): Promise<void> {
    this.#signal?.removeEventListener('abort', this.#onAbort);
    await Promise.all([...this.#watchers].map((watcher) => watcher.close()));
  }

  #createIgnoreFilter({ files, directories }: WatchedPaths): (file: string, stats?: Stats) => boolean {
    const named = new Set([...files, ...directories].flatMap((entry) => listAncestors(entry)));
    const cache = getCacheDirectory();
    return (filePath, stats) => {
      const file = path.resolve(filePath);
      if (this.#outputs.includes(file)) return true;
      if (named.has(file)) return false;
      if (this.#outputs.some((output) => containsPath(output, file))) return true;
      const name = path.basename(file);
      if (name.startsWith('.') || name === 'node_modules' || file === cache) return true;
      if (!directories.some((directory) => containsPath(directory, file))) return true;
      return Boolean(stats?.isFile()) && !SOURCE_FILE_PATTERN.test(name) && !isHistoryFileCandidate(file);
    };
  }

  #recordChange(file: string): void {
    this.#files.add(path.resolve(file));
    this.#lastChangeTime = performance.now();
    this.#notifyWaiters();
  }

  #fail(reason: unknown): void {
    this.#failure ??= { reason };
    this.#notifyWaiters();
  }

  #notifyWaiters(): void {
    for (const resolve of this.#waiters.splice(0)) resolve();
  }
}
