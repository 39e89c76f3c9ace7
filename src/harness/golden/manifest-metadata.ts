import path from 'node:path';
import type { GoldenEntry, GoldenManifest } from '../../core/golden/manifest.js';
import type { HistorySource } from '../../core/history/history.js';
import { readManifestJson } from './manifest-file.js';

type ReplayFields = Pick<GoldenEntry, 'namespace' | 'timerCapMs' | 'timerDurationsMs'>;

/** What a replay needs of a manifest entry, which may be unvalidated. */
export function getReplayMetadata({ namespace, timerCapMs, timerDurationsMs }: ReplayFields) {
  return {
    // Goldens come from the private dev server.
    hasStandardRetryDefaults: true,
    ...(typeof namespace === 'string' && { namespace }),
    ...(typeof timerCapMs === 'number' && { timerCapMs }),
    ...(typeof timerDurationsMs === 'object' && timerDurationsMs && { timerDurationsMs }),
  };
}

/** Adds its manifest entry's metadata to each golden in `sources`. Every check calls this, so it loads no validator. */
export async function addManifestMetadata(sources: readonly HistorySource[]): Promise<readonly HistorySource[]> {
  const entriesByDirectory = new Map<string, ReadonlyMap<string, GoldenEntry>>();
  return sources.map((source) => {
    if (!('file' in source)) return source;
    const entries = entriesByDirectory.getOrInsertComputed(path.dirname(source.file), (directory) => {
      const json = readManifestJson(directory, path.posix.dirname(source.name));
      // Another tool's manifest.json has no such list.
      const { histories }: Partial<GoldenManifest> = Object(json);
      return new Map(Array.isArray(histories) ? histories.map((entry) => [entry?.file, entry]) : []);
    });
    const entry = entries.get(path.basename(source.file));
    return entry ? { ...source, ...getReplayMetadata(entry) } : source;
  });
}
