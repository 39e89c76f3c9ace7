import type * as Protobuf from 'protobufjs';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type { HistoryEvent } from '../../core/history/history.js';
import { createUnreadableHistoryError } from './history-errors.js';
import type { HistoryFormat, RawHistory } from './history-format.js';
import { createTooDeepError, createTooLargeError, MAX_FILE_BYTES, MAX_MESSAGE_DEPTH } from './limits.js';
import { enforceValueLimit } from './protobuf-values.js';
import { getMessageType, HISTORY_TYPE, requireModule } from './schema.js';

const NESTED_FIELD_1_TAG = 0x0a;
const EVENT_ID_TAG = 0x08;

interface HistoryMessage {
  readonly events: HistoryEvent[];
}

interface CloudExport {
  readonly items: readonly { readonly history?: HistoryMessage | null }[];
}

/** Any other format, compressed. */
export const readGzip: HistoryFormat<Uint8Array> = (bytes, readNested) =>
  bytes[0] === 0x1f && bytes[1] === 0x8b ? readNested(decompressGzip(bytes)) : undefined;

/** A protobuf `History`. */
export const readProtobufHistory: HistoryFormat<Uint8Array> = (bytes) =>
  countWrapperMessages(bytes) === 1
    ? [createRawHistory(decodeMessage<HistoryMessage>(HISTORY_TYPE, bytes).events)]
    : undefined;

/** A file of Temporal Cloud's export. */
export const readCloudExport: HistoryFormat<Uint8Array> = (bytes) => {
  if (countWrapperMessages(bytes) !== 3) return undefined;
  const { items } = decodeMessage<CloudExport>('temporal.api.export.v1.WorkflowExecutions', bytes);
  return items.map(({ history }) => createRawHistory(history?.events ?? []));
};

export function decodeMessage<Message>(type: string, bytes: Uint8Array): Message {
  const { Reader }: typeof Protobuf = requireModule('protobufjs/light.js');
  const reader = Reader.create(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  // A build's SDK may know fields that this schema does not.
  reader.discardUnknown = false;
  try {
    enforceValueLimit(reader, type);
    return getMessageType(type).decode(reader) as Message;
  } catch (error) {
    if (error instanceof ReplayCheckError) throw error;
    if (getErrorMessage(error) === 'max depth exceeded') throw createTooDeepError(MAX_MESSAGE_DEPTH);
    throw createUnreadableHistoryError(`The protobuf data is corrupt or truncated: ${getErrorMessage(error)}.`);
  }
}

/**
 * The number of messages around the first event, or 0 for text. The protobuf formats differ in nothing else, and each
 * decodes as the other without an error. Their first byte is a line feed, but no text contains `EVENT_ID_TAG`.
 */
function countWrapperMessages(bytes: Uint8Array): number {
  let count = 0;
  for (let offset = 0; bytes[offset] === NESTED_FIELD_1_TAG && count < 4; offset++) {
    count++;
    do offset++;
    while ((bytes[offset] ?? 0) > 0x7f);
  }
  return count > 0 && bytes.includes(EVENT_ID_TAG) ? count : 0;
}

function createRawHistory(events: HistoryEvent[]): RawHistory {
  return { read: () => ({ events, lossy: false }) };
}

function decompressGzip(bytes: Uint8Array): Uint8Array {
  try {
    return process.getBuiltinModule('node:zlib').gunzipSync(bytes, { maxOutputLength: MAX_FILE_BYTES });
  } catch (error) {
    if (error instanceof RangeError) throw createTooLargeError('The decompressed file');
    throw createUnreadableHistoryError(`The gzip data is corrupt or truncated: ${getErrorMessage(error)}.`);
  }
}
