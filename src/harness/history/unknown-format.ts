import type { ReplayCheckError } from '../../core/error.js';
import { createUnreadableHistoryError } from './history-errors.js';
import { decodeText } from './json-formats.js';

/** Files that are commonly saved by mistake, recognized by their first bytes. */
const NON_HISTORY_FORMATS: readonly [start: RegExp, message: string, next?: string][] = [
  [/^\s*Progress:/, "The file is the Temporal CLI's table, which omits data: it was saved without --output json."],
  [/^version https:\/\/git-lfs/, 'The file is a Git LFS pointer, not the history itself.', 'Run `git lfs pull`.'],
  [/^\s*<{7} /, 'The file contains merge conflict markers.'],
  [/^\s*</, 'The file is HTML or XML, such as a sign-in page, and not a history.'],
  [/^PK\W\W|^.{257}ustar/s, 'The file is an archive.', 'Extract it, and pass the directory.'],
  [/^\W{0,2}\0+[[{]\0|^[[{]\0/, 'The file is UTF-16 without a byte order mark, or UTF-32.', 'Save it as UTF-8.'],
];

/** Describes what `bytes` contains, when no history format matches. */
export function createUnknownFormatError(bytes: Uint8Array): ReplayCheckError {
  const text = decodeText(bytes);
  if (text?.trim() === '') return createUnreadableHistoryError('The file is empty.');
  const start = text?.slice(0, 300) ?? Buffer.from(bytes.subarray(0, 300)).toString('latin1');
  const match = NON_HISTORY_FORMATS.find(([pattern]) => pattern.test(start));
  if (match) return createUnreadableHistoryError(match[1], match[2]);
  if (text !== undefined) return createUnreadableHistoryError('The file is text, but does not begin as JSON does.');
  if (!/^\W{0,3}\s*[[{]/.test(start))
    return createUnreadableHistoryError('The file is neither JSON nor a history in protobuf or gzip.');
  return createUnreadableHistoryError(
    'The file is not valid UTF-8 or UTF-16: it is truncated, or was saved in another encoding.',
  );
}
