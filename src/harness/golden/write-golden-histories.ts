import { RpcChildProcess } from '../process/child-process.js';
import type { GoldenHistoryStore } from './golden-history-store.js';
import type { RecordedHistory } from './recorded-history.js';
import type { GoldenWriterService } from './writer-process.js';

/** Adds histories to their stores, and resolves to the file of each. No signal interrupts a write that has begun. */
export async function writeGoldenHistories(
  projectRoot: string,
  historiesByStore: ReadonlyMap<GoldenHistoryStore, readonly RecordedHistory[]>,
): Promise<Map<RecordedHistory, string>> {
  const groups = [...historiesByStore].filter(([, histories]) => histories.length > 0);
  if (groups.length === 0) return new Map();
  await using writer = new RpcChildProcess<GoldenWriterService>(new URL('./writer-process.js', import.meta.url), {
    cwd: projectRoot,
  });
  const batches = groups.map(([{ directory }, histories]) => ({
    directory,
    additions: histories.map(({ baseName, entry, toJson }) => ({ baseName, entry, text: toJson() })),
  }));
  const files = (await writer.call('writeBatches', projectRoot, batches)).flat();
  return new Map(groups.flatMap(([, histories]) => histories).map((history, index) => [history, files[index] ?? '']));
}
