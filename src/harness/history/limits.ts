import { ReplayCheckError } from '../../core/error.js';

/** A server keeps at most 50 MiB and 51,200 events for a run: about 100 MiB as indented JSON, and twice that as UTF-16. */
export const MAX_FILE_BYTES = 256 * 2 ** 20;
/** Bounds the memory that a file takes once parsed. The longest history has about a million. */
export const MAX_VALUES = 10_000_000;
export const MAX_HISTORIES = 100_000;
/** Nested arrays and objects. Only a payload that is saved as plain JSON comes close. */
export const MAX_JSON_DEPTH = 2000;
/** Nested messages, as in a chain of failures. No worker decodes more. */
export const MAX_MESSAGE_DEPTH = 100;

const SPLIT_FILE_HINT = 'No single history is that large. Save fewer histories in each file.';

export function createTooLargeError(subject = 'The file'): ReplayCheckError {
  return new ReplayCheckError(
    'history-too-large',
    `${subject} is larger than the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB.`,
    {
      next: SPLIT_FILE_HINT,
    },
  );
}

export function createTooManyError(limit: number, subject: 'values' | 'histories'): ReplayCheckError {
  const message = `The file contains more than the limit of ${limit.toLocaleString('en-US')} ${subject}.`;
  return new ReplayCheckError('history-too-large', message, { next: SPLIT_FILE_HINT });
}

export function createTooDeepError(limit: number): ReplayCheckError {
  return new ReplayCheckError('history-too-deep', `The data is nested deeper than the limit of ${limit} levels.`, {
    next: 'No worker can run such a history. Check that this is the intended file.',
  });
}
