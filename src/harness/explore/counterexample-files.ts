import fs from 'node:fs';
import path from 'node:path';
import type { History } from '../../core/history/history.js';
import { EXPLORER_IDENTITY } from '../../core/simulation/events/event-log.js';
import { writeFileAtomically } from '../filesystem/atomic-write.js';
import { parseHistories } from '../history/read.js';
import { serializeHistoryJson } from '../history/to-json.js';
import { toRelativePath } from '../paths.js';
import type { Project } from '../project/project.js';

/**
 * Saves a generated history as standard Temporal JSON, and returns its path from the working directory. It replaces
 * an earlier generated history of that name, and no other file.
 */
export function saveCounterexample(
  { cwd, worker }: Project,
  outputDirectory: string,
  nameParts: readonly string[],
  history: Uint8Array,
): string {
  const directory = path.resolve(cwd, outputDirectory, worker?.name ?? '');
  const baseName = nameParts.map((part) => part.replace(/[^\p{L}\p{N}_$@+-]/gu, '_')).join('.');
  let file = path.join(directory, `${baseName}.json`);
  for (let number = 2; fs.existsSync(file) && !fs.readFileSync(file).includes(EXPLORER_IDENTITY); number++)
    file = path.join(directory, `${baseName}-${number}.json`);
  writeFileAtomically(file, serializeHistoryJson((parseHistories(history)[0] as History).events));
  return toRelativePath(cwd, file);
}
