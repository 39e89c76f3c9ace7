import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { ReplayCheckError } from '../../core/error.js';
import type { History } from '../../core/history/history.js';
import { writeFileAtomically } from '../filesystem/atomic-write.js';

/** A file name that is valid on every platform, whatever the ids contain, and that a directory scan never skips. */
export function getHistoryFileName({
  workflowId,
  workflowType,
  runId,
}: Pick<History, 'workflowId' | 'workflowType' | 'runId'>): string {
  const ids = [workflowId || workflowType, runId || 'run'];
  const safeIds = ids.map((id) => id.replace(/[^\w-]+/g, '_').slice(0, 80));
  // Ids that differ only in replaced characters must still get two files.
  const suffix = safeIds.join() === ids.join() ? [] : [hash('sha256', ids.join('\0')).slice(0, 8)];
  return `${[...safeIds, ...suffix].join('_')}.json`;
}

/** Creates `file`. Throws if it exists with content other than `text`. */
export function writeNewFile(file: string, text: string): void {
  try {
    writeFileAtomically(file, text, { overwrite: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    if (readFileSync(file, 'utf8') === text) return;
    throw new ReplayCheckError('file-exists', `${file} exists with other content, and was not overwritten.`, {
      next: 'Move that file, or pass another directory to --out.',
    });
  }
}
