import { setTimeout as sleep } from 'node:timers/promises';
import type { PayloadCodec } from '@temporalio/common';
import type { Payload } from '../../core/history/history.js';

/** A codec server, as the Temporal CLI and web UI use it. */
export interface CodecServer {
  /** Its base URL, with any `{namespace}` filled in. */
  readonly endpoint: string;
  /** `X-Namespace`, `Authorization` and any others. */
  readonly headers: Readonly<Record<string, string>>;
}

interface JsonPayload {
  readonly metadata?: Record<string, string>;
  readonly data?: string;
}

const REQUEST_TIMEOUT_MS = 20_000;
const RETRY_DELAYS_MS = [100, 400, 1500];
const RETRYABLE_STATUS_CODES = [429, 502, 503, 504];
/** A kept-alive connection may close just as it is used. */
const RETRYABLE_ERROR_CODES = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'];

function mapPayloadBytes<From, To>(
  { metadata, data }: { metadata?: Record<string, From> | null; data?: From | null },
  mapValue: (value: From) => To,
): { metadata: Record<string, To>; data?: To } {
  const entries = Object.entries(metadata ?? {}).map(([key, value]) => [key, mapValue(value)]);
  return { metadata: Object.fromEntries(entries), ...(data ? { data: mapValue(data) } : {}) };
}

/** Retries while the codec server is busy or restarting. */
async function postDecodeRequest({ endpoint, headers }: CodecServer, body: string): Promise<Response> {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  for (let attempt = 0; ; attempt++) {
    const delay = RETRY_DELAYS_MS[attempt];
    const response = await fetch(`${endpoint.replace(/\/+$/, '')}/decode`, {
      method: 'POST',
      headers: { ...headers, 'Content-Type': 'application/json' },
      body,
      redirect: 'error',
      signal,
    }).catch((error) => {
      const code = error.cause?.code ?? error.name;
      if (delay && RETRYABLE_ERROR_CODES.includes(code)) return undefined;
      throw new Error(`the codec server did not answer (${code})`);
    });
    if (response?.ok) return response;
    await response?.body?.cancel();
    if (response && !(delay && RETRYABLE_STATUS_CODES.includes(response.status)))
      throw new Error(`the codec server answered with status ${response.status}`);
    await sleep(delay);
  }
}

/** Decodes through a codec server. Its errors contain neither the URL nor the response, since both can contain secrets. */
export function createRemoteCodec(server: CodecServer): PayloadCodec {
  return {
    encode: async (payloads) => payloads,
    async decode(payloads): Promise<Payload[]> {
      if (payloads.length === 0) return [];
      const requestPayloads = payloads.map((payload) =>
        mapPayloadBytes(payload, (bytes) => Buffer.from(bytes).toString('base64')),
      );
      const response = await postDecodeRequest(server, JSON.stringify({ payloads: requestPayloads }));
      const responseBody = (await response.json().catch(() => undefined)) as { payloads?: JsonPayload[] } | undefined;
      if (!Array.isArray(responseBody?.payloads)) throw new Error("the codec server's answer holds no payloads");
      return responseBody.payloads.map((payload) => mapPayloadBytes(payload, (text) => Buffer.from(text, 'base64')));
    },
  };
}
