import type { Payload } from '../../history/history.js';

const utf8 = new TextEncoder();

/** A JSON payload as core writes it, whatever the build's payload converter. */
export function createJsonPayload(value: unknown, metadata: Record<string, string> = {}): Payload {
  const entries = Object.entries({ encoding: 'json/plain', ...metadata });
  return {
    metadata: Object.fromEntries(entries.map(([name, text]) => [name, utf8.encode(text)])),
    data: utf8.encode(JSON.stringify(value)),
  };
}

export function createMarkerDetail(value: unknown): { payloads: Payload[] } {
  return { payloads: [createJsonPayload(value)] };
}
