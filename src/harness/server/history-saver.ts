import type { History } from '../../core/history/history.js';
import { computeExecutionPath, hashExecutionPath } from '../../core/scenario/execution-path.js';
import { findHistories } from '../history/find.js';
import { isProblem, readSource } from '../history/read.js';
import { serializeHistoryJson } from '../history/to-json.js';
import { hasUnknownProtobufFields } from '../history/unknown-fields.js';
import type { RunSource } from './fetch.js';
import type { PullDirectory } from './pull-directory.js';

type ScrubHistory = (source: RunSource, history: History) => Promise<{ text: string } | { refusal: string }>;

/** Converts fetched runs to files of a `PullDirectory`, and records the outcome of each. */
export class HistorySaver {
  readonly savedFiles: string[] = [];
  readonly refusals: { history: string; reason: string }[] = [];
  /** Runs that were skipped because a saved history has their execution path. */
  duplicateCount = 0;
  readonly #directory: PullDirectory;
  readonly #scrubHistory: ScrubHistory | undefined;
  /** By execution path: whether a history with it is saved, once the runs listed earlier have been tried. */
  #savedPaths: Map<string, Promise<boolean>> | undefined;

  constructor(directory: PullDirectory, scrubHistory: ScrubHistory | undefined) {
    this.#directory = directory;
    this.#scrubHistory = scrubHistory;
  }

  /** From now on, saves one history for each execution path, counting those in `directory`. */
  async skipDuplicatePaths(directory: string): Promise<void> {
    this.#savedPaths = new Map();
    for (const source of await findHistories([directory], directory)) {
      for (const history of readSource(source))
        if (!isProblem(history))
          this.#savedPaths.set(hashExecutionPath(computeExecutionPath(history)), Promise.resolve(true));
    }
  }

  /** Resolves to false, and writes nothing, if the history still has `savedEventCount` events. */
  async saveSource(source: RunSource, savedEventCount?: number): Promise<boolean> {
    const [history] = readSource(source);
    if (!history || isProblem(history)) this.refusals.push({ history: source.name, reason: history?.message ?? '' });
    else if (history.events.length === savedEventCount) return false;
    else if (!this.#savedPaths) await this.#saveHistory(source, history);
    else {
      const pathHash = hashExecutionPath(computeExecutionPath(history));
      const pendingSave = (this.#savedPaths.get(pathHash) ?? Promise.resolve(false)).then((isPathSaved) => {
        if (!isPathSaved || this.#directory.findRunFile(history)) return this.#saveHistory(source, history);
        this.duplicateCount++;
        return true;
      });
      this.#savedPaths.set(pathHash, pendingSave);
      await pendingSave;
    }
    return true;
  }

  async #saveHistory(source: RunSource, history: History): Promise<boolean> {
    const scrubbed = await this.#scrubHistory?.(source, history);
    if (scrubbed && 'refusal' in scrubbed) {
      this.refusals.push({ history: source.name, reason: scrubbed.refusal });
      return false;
    }
    // JSON can't represent a field that only a newer server's schema names.
    const content =
      scrubbed?.text ??
      (hasUnknownProtobufFields(history.events) ? source.bytes : serializeHistoryJson(history.events));
    this.savedFiles.push(this.#directory.saveRun(history, content));
    return true;
  }
}
