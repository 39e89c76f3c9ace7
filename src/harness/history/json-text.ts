import { getErrorMessage } from '../../core/error.js';
import { createUnreadableHistoryError } from './history-errors.js';
import { createTooDeepError, createTooManyError, MAX_JSON_DEPTH, MAX_VALUES } from './limits.js';

/** Shorter text can't contain too many values, and parses quickly however it is nested. */
const MAX_UNSCANNED_LENGTH = MAX_VALUES;

/** The JSON documents in a text: one, one per line, or several concatenated, as `cat` and `jq` write them. */
export function parseDocuments(text: string): unknown[] {
  if (text.length < MAX_UNSCANNED_LENGTH) {
    try {
      return [JSON.parse(text)];
    } catch {
      // There are several documents, or the slower path below locates the error.
    }
  }
  const { ends, open } = scanDocuments(text);
  let start = 0;
  const documents = ends.map((end) => {
    const document = parseRange(text, start, end);
    start = end;
    return document;
  });
  if (text.slice(start).trim() !== '') parseRange(text, start, text.length, open);
  return documents;
}

/** Serializes a value that was parsed from a file. Throws if it is nested past `MAX_JSON_DEPTH`. */
export function stringifyJson(value: unknown): string {
  let text: string;
  try {
    text = JSON.stringify(value);
  } catch {
    throw createTooDeepError(MAX_JSON_DEPTH);
  }
  if (text.length > 2 * MAX_JSON_DEPTH) scanDocuments(text);
  return text;
}

function parseRange(text: string, start: number, end: number, open = false): unknown {
  // Each concatenated file may have a byte order mark, which `trimStart` removes.
  const part = text.slice(start, end).trimStart();
  let offset: number | undefined = 0;
  try {
    if (/^[[{]/.test(part)) return JSON.parse(part);
  } catch (error) {
    offset = findErrorOffset(getErrorMessage(error), part);
  }
  if (open && offset !== undefined && offset >= part.trimEnd().length) {
    throw createUnreadableHistoryError('The JSON ends unexpectedly: the file is truncated.');
  }
  const location = offset === undefined ? '' : ` on line ${getLineNumber(text, end - part.length + offset)}`;
  const conflict = /^<{7} /m.test(text) ? ': it contains merge conflict markers' : '';
  throw createUnreadableHistoryError(`The file is not valid JSON${location}${conflict}.`);
}

/** The offset at which JSON.parse failed. Its message is not reported, since it may quote a payload. */
function findErrorOffset(message: string, text: string): number | undefined {
  if (message.startsWith('Unexpected end')) return text.length;
  const position = /position (\d+)(?: \(.*\))?$/.exec(message)?.[1];
  if (position) return Number(position);
  // V8 quotes ten characters on each side of an unexpected token, and gives no position.
  const quote = /, \.\.\."(.*)"(?:\.\.\.)? is not valid JSON$/s.exec(message)?.[1];
  return quote && text.includes(quote) ? text.indexOf(quote) + 10 : undefined;
}

function getLineNumber(text: string, position: number): number {
  let line = 1;
  for (let index = text.indexOf('\n'); index >= 0 && index < position; index = text.indexOf('\n', index + 1)) line++;
  return line;
}

/** Finds where each document ends, and enforces the limits before JSON.parse allocates memory. */
function scanDocuments(text: string): { ends: number[]; open: boolean } {
  const ends: number[] = [];
  let depth = 0;
  let values = 0;
  for (let index = 0; index < text.length; index++) {
    switch (text.charCodeAt(index)) {
      case 0x22: // "
        for (index++; index < text.length && text.charCodeAt(index) !== 0x22; index++)
          if (text.charCodeAt(index) === 0x5c) index++;
        break;
      case 0x5b: // [
      case 0x7b: // {
        if (++depth > MAX_JSON_DEPTH) throw createTooDeepError(MAX_JSON_DEPTH);
        if (++values > MAX_VALUES) throw createTooManyError(MAX_VALUES, 'values');
        break;
      case 0x2c: // ,
        if (++values > MAX_VALUES) throw createTooManyError(MAX_VALUES, 'values');
        break;
      case 0x5d: // ]
      case 0x7d: // }
        if (--depth === 0) ends.push(index + 1);
    }
  }
  return { ends, open: depth > 0 };
}
