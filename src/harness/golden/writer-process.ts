// The entry of the process that writes goldens. It outlives a killed command, so a recording is written completely.
import { serveRpc } from '../process/serve.js';
import { type GoldenAddition, GoldenHistoryStore } from './golden-history-store.js';

export interface GoldenWriteBatch {
  readonly directory: string;
  readonly additions: readonly GoldenAddition[];
}

/** Resolves to the new files of each batch, relative to `projectRoot`. */
async function writeBatches(projectRoot: string, batches: readonly GoldenWriteBatch[]): Promise<string[][]> {
  const files: string[][] = [];
  for (const { directory, additions } of batches) {
    const store = new GoldenHistoryStore(directory, projectRoot);
    files.push((await store.add(additions)).map((golden) => store.getSource(golden).name));
  }
  return files;
}

export type GoldenWriterService = { writeBatches: typeof writeBatches };

serveRpc({ writeBatches } satisfies GoldenWriterService, { outliveParent: true });
