import { closeSync, fstatSync, openSync, readFileSync } from 'node:fs';
import { getErrorMessage, type Problem, toProblem } from '../../core/error.js';
import type { History, HistorySource } from '../../core/history/history.js';
import { readCloudExport, readGzip, readProtobufHistory } from './binary-formats.js';
import { createInvalidHistoryError, createUnreadableHistoryError } from './history-errors.js';
import { type HistoryFormat, type RawHistory, readFirstMatchingFormat } from './history-format.js';
import { readJsonText } from './json-formats.js';
import { createTooLargeError, createTooManyError, MAX_FILE_BYTES, MAX_HISTORIES } from './limits.js';
import { createUnknownFormatError } from './unknown-format.js';
import { validateHistory } from './validate.js';

const FILE_FORMATS: readonly HistoryFormat<Uint8Array>[] = [
  readGzip,
  readProtobufHistory,
  readCloudExport,
  readJsonText,
];

/** One entry for each history in the bytes, or a single problem if they can't be read at all. Never throws. */
export function parseHistories(bytes: Uint8Array): (History | Problem)[] {
  let rawHistories: RawHistory[];
  try {
    if (bytes.length > MAX_FILE_BYTES) throw createTooLargeError();
    rawHistories = readFirstMatchingFormat(FILE_FORMATS, bytes, createUnknownFormatError);
    if (rawHistories.length > MAX_HISTORIES) throw createTooManyError(MAX_HISTORIES, 'histories');
    if (rawHistories.length === 0) throw createInvalidHistoryError('The file contains an empty list, and no history.');
  } catch (error) {
    return [toProblem(error)];
  }
  return rawHistories.map((rawHistory, index) => {
    try {
      return validateHistory(rawHistory);
    } catch (error) {
      const problem = toProblem(error);
      if (rawHistories.length === 1) return problem;
      return { ...problem, message: `History ${index + 1} of ${rawHistories.length}: ${problem.message}` };
    }
  });
}

/** As `parseHistories`, for a file or bytes, with the source's metadata applied. */
export function readSource(source: HistorySource): (History | Problem)[] {
  const bytes = 'bytes' in source ? source.bytes : readFile(source.file);
  if (isProblem(bytes)) return [bytes];
  return parseHistories(bytes).map((entry) =>
    isProblem(entry)
      ? entry
      : {
          ...entry,
          workflowId: source.workflowId || entry.workflowId,
          runId: source.runId || entry.runId,
          lossy: source.lossy || entry.lossy,
        },
  );
}

export function isProblem(entry: History | Uint8Array | Problem): entry is Problem {
  return 'code' in entry;
}

function readFile(file: string): Uint8Array | Problem {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    return fstatSync(descriptor).size > MAX_FILE_BYTES ? toProblem(createTooLargeError()) : readFileSync(descriptor);
  } catch (error) {
    // The system's message ends with the absolute path, which reports omit.
    const cause = getErrorMessage(error).replace(/, (open|read)\b.*/s, '');
    return toProblem(
      createUnreadableHistoryError(`The file can't be read: ${cause}.`, 'Check its path and its permissions.'),
    );
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
