// Older web UIs decode the `data` of JSON payloads in a download, but leave `metadata` in base64. Until August 2024
// they also add `metadata.encodingDecoded`. One such payload can look like a standard one, since "paid" is valid
// base64, so the format is detected from all payloads of a history.
import { stringifyJson } from './json-text.js';
import { isObject, type JsonObject, parseBytes } from './json-values.js';
import { MAX_MESSAGE_DEPTH } from './limits.js';

interface JsonPayload {
  readonly json: JsonObject & { metadata: JsonObject };
  /** The UI decodes every item of a `payloads` list, but skips some fields that hold a single payload. */
  readonly isListItem: boolean;
}

/** Rewrites such payloads of `events`, in place, as standard JSON. Returns whether any `data` had been decoded. */
export function encodeUiDecodedPayloads(events: readonly unknown[]): boolean {
  const payloads = [...findPayloads(events, false, 0)];
  const jsonPayloads = payloads.filter(
    ({ json }) => String(parseBytes(json.metadata.encoding)).startsWith('json/') && json.data !== undefined,
  );
  const isDecoded = hasDecodedData(jsonPayloads);
  for (const { json, isListItem } of isDecoded ? jsonPayloads : []) {
    if (isListItem || !isBase64Json(json.data)) json.data = Buffer.from(stringifyJson(json.data)).toString('base64');
  }
  for (const { json } of payloads) delete json.metadata.encodingDecoded;
  return isDecoded;
}

function hasDecodedData(payloads: readonly JsonPayload[]): boolean {
  const hasEncodedListItem = payloads.some(({ json, isListItem }) => isListItem && isBase64Json(json.data));
  return payloads.some(({ json: { metadata, data } }) => {
    if (data === null || isBase64Json(data)) return false;
    if ('encodingDecoded' in metadata) return true;
    // Among encoded payloads, a string that is not base64 is corruption.
    return !parseBytes(data)?.length && (typeof data !== 'string' || !hasEncodedListItem);
  });
}

function isBase64Json(data: unknown): boolean {
  try {
    JSON.parse(parseBytes(data)?.toString() ?? '');
    return true;
  } catch {
    return false;
  }
}

function* findPayloads(json: unknown, isListItem: boolean, depth: number): Generator<JsonPayload> {
  if (typeof json !== 'object' || json === null || depth > 2 * MAX_MESSAGE_DEPTH) return;
  if (isObject(json) && isObject(json.metadata) && 'encoding' in json.metadata) {
    yield { json: json as JsonPayload['json'], isListItem };
    return;
  }
  for (const [key, value] of Object.entries(json))
    yield* findPayloads(value, Array.isArray(json) ? isListItem : key === 'payloads', depth + 1);
}
