import { setImmediate } from 'node:timers/promises';
import type { Problem } from '../../core/error.js';
import type { History } from '../../core/history/history.js';
import type { OperationOptions } from '../events.js';
import { findHistories } from '../history/find.js';
import { isProblem, readSource } from '../history/read.js';

export interface ReadOptions extends Pick<OperationOptions, 'signal'> {
  /** The directory that paths and names are relative to. */
  readonly cwd?: string | undefined;
}

/** A history, or why it can't be read. */
export type ReadHistory = {
  /** Its file. */
  readonly name: string;
  /** Its index, in a file that contains several. */
  readonly index?: number;
} & (
  | { readonly history: History; readonly problem?: undefined }
  | { readonly history?: undefined; readonly problem: Problem }
);

/** Sorted by name. A file that can't be read is an entry too; a path that does not exist rejects. */
export async function* readHistories(
  paths: readonly string[],
  { cwd = '.', signal }: ReadOptions = {},
): AsyncGenerator<ReadHistory, void> {
  for (const source of await findHistories(paths, cwd)) {
    const entries = readSource(source);
    for (const [index, entry] of entries.entries()) {
      // Reading is synchronous, so yield to the event loop for an abort signal to arrive.
      await setImmediate();
      signal?.throwIfAborted();
      const identity = { name: source.name, ...(entries.length > 1 && { index }) };
      yield isProblem(entry) ? { ...identity, problem: entry } : { ...identity, history: entry };
    }
  }
}
