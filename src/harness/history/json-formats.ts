import { parseJsonEvents } from './from-json.js';
import { createUnreadableHistoryError } from './history-errors.js';
import { type HistoryFormat, type RawHistory, readFirstMatchingFormat } from './history-format.js';
import { parseDocuments, stringifyJson } from './json-text.js';
import { isObject, type JsonObject } from './json-values.js';

/** Standard JSON, `{ events }`, as the CLI, the web UI and the SDKs write it. `convert` may add `lossyPayloads`. */
const readHistoryObject: HistoryFormat<unknown> = (json) => {
  if (!isObject(json) || !Array.isArray(json.events)) return undefined;
  return [{ ...createJsonRawHistory(json.events, json.lossyPayloads === true), ...readEnvelopeFields(json) }];
};

/** `{ history, nextPageToken }` from the HTTP API, or `{ workflowId, history }` from the SDK's `intoHistories`. */
const readApiResponse: HistoryFormat<unknown> = (json, readNested) =>
  isObject(json) && json.history
    ? readNested(json.history).map((rawHistory) => ({ ...rawHistory, ...readEnvelopeFields(json) }))
    : undefined;

/** Temporal Cloud's export as JSON: `{ items: [{ history }] }`. */
const readCloudExport: HistoryFormat<unknown> = (json, readNested) =>
  isObject(json) && Array.isArray(json.items) ? readNested(json.items) : undefined;

/** Events with no envelope: an array, or one event per line, which may be the only line. */
const readEventList: HistoryFormat<unknown> = (json) => {
  const list = Array.isArray(json) ? json : [json];
  const [first] = list;
  return isObject(first) && ('eventId' in first || 'event_id' in first) ? [createJsonRawHistory(list)] : undefined;
};

/** Several histories in any JSON format: an array, or one per line. Consecutive pages of one history are joined. */
const readHistoryList: HistoryFormat<unknown> = (json, readNested) => {
  if (!Array.isArray(json)) return undefined;
  const histories: RawHistory[][] = [];
  for (const rawHistory of json.flatMap((item) => readNested(item))) {
    const pages = histories.at(-1);
    if (pages?.at(-1)?.partial) pages.push(rawHistory);
    else histories.push([rawHistory]);
  }
  return histories.map(joinPages);
};

const JSON_FORMATS = [readHistoryObject, readApiResponse, readCloudExport, readEventList, readHistoryList];

/** JSON text in any of `JSON_FORMATS`. Concatenated documents are read as an array. */
export const readJsonText: HistoryFormat<Uint8Array> = (bytes) => {
  const text = decodeText(bytes);
  if (text === undefined || !/^\s*[[{](?!\0)/.test(text)) return undefined;
  const documents = parseDocuments(text);
  return readFirstMatchingFormat(JSON_FORMATS, documents.length === 1 ? documents[0] : documents, (json) => {
    // Throws for nesting past the limit, which is the more precise error.
    stringifyJson(json);
    return createUnreadableHistoryError('The file is JSON, but not a workflow history: it has no list of events.');
  });
};

/** UTF-8, or UTF-16 with a byte order mark, as PowerShell writes it. Undefined if `bytes` is neither. */
export function decodeText(bytes: Uint8Array): string | undefined {
  const byteOrderMark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const encoding = byteOrderMark === 0xfffe ? 'utf-16le' : byteOrderMark === 0xfeff ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function createJsonRawHistory(list: readonly unknown[], isMarkedLossy = false): RawHistory {
  return {
    read() {
      const { events, lossy } = parseJsonEvents(list);
      return { events, lossy: lossy || isMarkedLossy };
    },
  };
}

function readEnvelopeFields(json: JsonObject): Pick<RawHistory, 'partial' | 'workflowId'> {
  const workflowId = json.workflowId ?? json.workflow_id;
  return {
    ...(Boolean(json.nextPageToken ?? json.next_page_token) && { partial: true }),
    ...(typeof workflowId === 'string' && { workflowId }),
  };
}

function joinPages(pages: readonly RawHistory[]): RawHistory {
  return {
    ...pages.at(-1),
    read() {
      const parts = pages.map((page) => page.read());
      return { events: parts.flatMap((part) => part.events), lossy: parts.some((part) => part.lossy) };
    },
  };
}
