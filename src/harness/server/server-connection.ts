import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as ClientPackage from '@temporalio/client';
import { formatDuration } from '../../core/duration.js';
import type { OperationOptions } from '../events.js';
import { loadSdk, type Sdk } from '../sdk/load-sdk.js';
import { locateToolSdk } from '../sdk/locate-sdk.js';
import type { ConnectionOptions } from './options.js';
import type { ServerEndpoint } from './profile.js';
import { RateLimiter } from './rate-limiter.js';
import { createServerError, getGrpcStatus, isTransientError } from './server-errors.js';

/** A server allows a namespace 2,400 calls per second by default, of which 10 may be listings. Workers need theirs. */
const DEFAULT_RPS = 1000;
const LISTINGS_PER_SECOND = 5;
const DEFAULT_RETRY_TIMEOUT_MS = 120_000;
/** If a server has never responded, a wrong address is more likely than a restart. */
const INITIAL_RETRY_TIMEOUT_MS = 2000;
const INITIAL_CALL_TIMEOUT_MS = 15_000;
/** Longer than the server holds a long poll. */
const CALL_TIMEOUT_MS = 70_000;

export type WorkflowService = ClientPackage.Connection['workflowService'];

/** A connection whose calls respect the rate limits and are retried across a restart. Close it when done. */
export class ServerConnection {
  readonly sdk: Sdk = loadSdk(locateToolSdk());
  readonly endpoint: ServerEndpoint;
  readonly #connection: ClientPackage.Connection;
  readonly #options: ConnectionOptions & OperationOptions;
  readonly #rateLimiters: Readonly<Record<'listing' | 'other', RateLimiter>>;
  readonly #closing = new AbortController();
  readonly #calls = new Set<AbortController>();
  readonly #onAbort = (): void => void this.close();
  #state: 'new' | 'responding' | 'unresponsive' = 'new';

  constructor(endpoint: ServerEndpoint, options: ConnectionOptions & OperationOptions) {
    options.signal?.throwIfAborted();
    this.endpoint = endpoint;
    this.#options = options;
    this.#rateLimiters = {
      listing: new RateLimiter(LISTINGS_PER_SECOND),
      other: new RateLimiter(options.rps ?? DEFAULT_RPS),
    };
    try {
      this.#connection = this.sdk.require<typeof ClientPackage>('@temporalio/client').Connection.lazy({
        ...endpoint,
        metadata: { ...endpoint.metadata },
        // The SDK's own retries give up within a minute, and each call backs off by itself.
        interceptors: [],
        channelArgs: {
          ...(endpoint.authority && { 'grpc.default_authority': endpoint.authority }),
          'grpc.max_receive_message_length': 128 * 2 ** 20,
          'grpc.initial_reconnect_backoff_ms': 250,
          'grpc.max_reconnect_backoff_ms': 2000,
        },
      });
    } catch (error) {
      throw createServerError(error, endpoint);
    }
    setMaxListeners(0, this.#closing.signal);
    options.signal?.addEventListener('abort', this.#onAbort);
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Retries `request` until the server responds. Rejects with a `ReplayCheckError`. */
  async call<T>(
    namespace: string,
    kind: 'listing' | 'other',
    request: (service: WorkflowService) => Promise<T>,
  ): Promise<T> {
    const { signal } = this.#closing;
    const rateLimiter = this.#rateLimiters[kind];
    let failingSince: number | undefined;
    for (let delay = 100; ; delay = Math.min(delay * 2, 3000)) {
      await rateLimiter.acquireSlot(signal);
      signal.throwIfAborted();
      const startedAt = performance.now();
      try {
        const response = await this.#sendRequest(namespace, request);
        rateLimiter.recordSuccess();
        this.#state = 'responding';
        return response;
      } catch (error) {
        signal.throwIfAborted();
        const isRateLimited = getGrpcStatus(error) === 'RESOURCE_EXHAUSTED';
        const {
          serverTimeout = this.#state === 'new' && !isRateLimited ? INITIAL_RETRY_TIMEOUT_MS : DEFAULT_RETRY_TIMEOUT_MS,
        } = this.#options;
        failingSince ??= startedAt;
        if (!isTransientError(error) || performance.now() - failingSince > serverTimeout)
          throw createServerError(error, this.endpoint);
        if (isRateLimited) rateLimiter.recordRateLimitError();
        else if (this.#state === 'responding') {
          this.#state = 'unresponsive';
          const message = `${this.endpoint.address} is not responding; retrying for ${formatDuration(serverTimeout)}`;
          this.#options.events?.emit({ type: 'activity', message });
        }
        await sleep(delay * (0.5 + Math.random()), undefined, { signal });
      }
    }
  }

  /** Pending calls reject. */
  async close(): Promise<void> {
    if (this.closed) return;
    this.#options.signal?.removeEventListener('abort', this.#onAbort);
    this.#closing.abort();
    for (const call of this.#calls) call.abort();
    await this.#connection.close();
  }

  async #sendRequest<T>(namespace: string, request: (service: WorkflowService) => Promise<T>): Promise<T> {
    // The SDK never removes its listener from a signal, so each call gets its own.
    const call = new AbortController();
    this.#calls.add(call);
    const connection = this.#connection;
    const deadline = Date.now() + (this.#state === 'new' ? INITIAL_CALL_TIMEOUT_MS : CALL_TIMEOUT_MS);
    try {
      // Temporal Cloud routes API keys by this header, which older SDKs do not set.
      return await connection.withMetadata({ 'temporal-namespace': namespace }, () =>
        connection.withDeadline(deadline, () =>
          connection.withAbortSignal(call.signal, () => request(connection.workflowService)),
        ),
      );
    } finally {
      this.#calls.delete(call);
    }
  }
}
