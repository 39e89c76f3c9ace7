import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { isDynamicPattern } from 'tinyglobby';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import {
  type GoldenEntry,
  type GoldenManifest,
  type GoldenSlot,
  isSameSlot,
  MANIFEST_VERSION,
  parseManifest,
} from '../../core/golden/manifest.js';
import { serializeManifest } from '../../core/golden/manifest-text.js';
import type { HistorySource } from '../../core/history/history.js';
import { stageFile, writeFileAtomically } from '../filesystem/atomic-write.js';
import { MANIFEST_FILE_NAME } from '../history/history-file-filter.js';
import type { Project } from '../project/project.js';
import { readManifestJson } from './manifest-file.js';
import { getReplayMetadata } from './manifest-metadata.js';
import type { RecordedHistory } from './recorded-history.js';

/** The directory under which each build has its goldens: the first directory of the config's `histories`. */
export function resolveGoldenRoot({ root, config }: Project): string {
  const patterns = [config.histories ?? 'histories'].flat();
  const directory = patterns.find((pattern) => !isDynamicPattern(pattern) && !/\.(json|jsonl|bin|gz)$/i.test(pattern));
  if (directory !== undefined) return path.resolve(root, directory);
  throw new ReplayCheckError('no-golden-folder', 'The config\'s "histories" names no directory for golden histories.', {
    next: `Add one: histories: ${JSON.stringify(['histories', ...patterns])}`,
  });
}

export type GoldenAddition = Pick<RecordedHistory, 'baseName' | 'entry'> & { readonly text: string };

/**
 * A directory of goldens with its manifest. Changes are synchronous, so no signal handler interrupts them, and ordered
 * so that a crash leaves no history without its entry. An entry whose file is missing is ignored.
 */
export class GoldenHistoryStore {
  readonly directory: string;
  /** `directory`, relative to the project. */
  readonly #displayName: string;
  readonly #manifestFile: string;
  /** The entries at the time of construction. */
  readonly goldens: readonly GoldenEntry[];

  constructor(directory: string, projectRoot: string) {
    this.directory = directory;
    this.#displayName = path.relative(projectRoot, directory).split(path.sep).join('/') || '.';
    this.#manifestFile = path.join(directory, MANIFEST_FILE_NAME);
    this.goldens = this.#readManifest().histories;
  }

  findBySlot(slot: GoldenSlot): GoldenEntry[] {
    return this.goldens.filter((golden) => isSameSlot(golden, slot));
  }

  /** The latest golden that has the slot and the path of `entry`, and for which `isEquivalent` resolves to true. */
  async findEquivalentGolden(
    { entry }: RecordedHistory,
    isEquivalent: (source: HistorySource) => Promise<boolean>,
  ): Promise<GoldenEntry | undefined> {
    const candidates = this.findBySlot(entry).filter(({ path }) => path === entry.path);
    for (const golden of candidates.sort((a, b) => Date.parse(b.recordedAt) - Date.parse(a.recordedAt)))
      if (await isEquivalent(this.getSource(golden))) return golden;
    return undefined;
  }

  getSource(golden: GoldenEntry): HistorySource {
    const name = `${this.#displayName}/${golden.file}`;
    return { name, file: path.join(this.directory, golden.file), ...getReplayMetadata(golden) };
  }

  /** Writes all additions under unused file names, or none. Commands call it through `writeGoldenHistories`. */
  add(additions: readonly GoldenAddition[]): Promise<GoldenEntry[]> {
    return this.#changeWithLock(() => {
      const usedNames = new Set(readdirSync(this.directory).map((file) => file.toLowerCase()));
      using temporaryFiles = new DisposableStack();
      const staged = additions.map(({ baseName, entry, text }) => {
        const prefix = `${baseName}.${entry.path.slice(0, 6)}`;
        let file = `${prefix}.json`;
        for (let suffix = 2; usedNames.has(file.toLowerCase()); suffix++) file = `${prefix}-${suffix}.json`;
        usedNames.add(file.toLowerCase());
        const stagedFile = temporaryFiles.use(stageFile(path.join(this.directory, file), text));
        return { golden: { file, ...entry }, stagedFile };
      });
      const added = staged.map(({ golden }) => golden);
      const manifest = this.#readManifest();
      this.#writeManifest({ ...manifest, histories: [...manifest.histories, ...added] });
      for (const { stagedFile } of staged) stagedFile.commit();
      return added;
    });
  }

  async remove(goldens: readonly GoldenEntry[]): Promise<void> {
    if (goldens.length === 0) return;
    await this.#changeWithLock(() => {
      // Deleting first frees space for the new manifest.
      for (const { file } of goldens) rmSync(path.join(this.directory, file), { force: true });
      const manifest = this.#readManifest();
      if (manifest.histories.length > 0) this.#writeManifest(manifest);
      else rmSync(this.#manifestFile);
    });
    if (readdirSync(this.directory).length === 0) rmdirSync(this.directory);
  }

  #readManifest(): GoldenManifest {
    const json = readManifestJson(this.directory, this.#displayName) ?? { version: MANIFEST_VERSION, histories: [] };
    const manifest = parseManifest(json, `${this.#displayName}/${MANIFEST_FILE_NAME}`);
    // A merge can repeat the entry of a file.
    const entries = new Map(manifest.histories.map((entry) => [entry.file, entry])).values();
    return { ...manifest, histories: [...entries].filter(({ file }) => existsSync(path.join(this.directory, file))) };
  }

  #writeManifest(manifest: GoldenManifest): void {
    writeFileAtomically(this.#manifestFile, serializeManifest(manifest));
  }

  /** Runs `change` while no other process changes the directory. */
  async #changeWithLock<T>(change: () => T): Promise<T> {
    const { default: lockfile } = await import('proper-lockfile');
    const retries = { retries: 150, factor: 1, minTimeout: 100 };
    try {
      mkdirSync(this.directory, { recursive: true });
      await using _lock = {
        [Symbol.asyncDispose]: await lockfile.lock(this.#manifestFile, { realpath: false, retries }),
      };
      return change();
    } catch (cause) {
      if (cause instanceof ReplayCheckError) throw cause;
      throw new ReplayCheckError(
        'not-written',
        `${this.#displayName} could not be written: ${getErrorMessage(cause)}`,
        {
          cause,
          next: 'Check the free disk space and the permissions, then run the command again.',
        },
      );
    }
  }
}
