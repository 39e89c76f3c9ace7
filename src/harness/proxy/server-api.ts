import http2 from 'node:http2';
import type { temporal } from '@temporalio/proto';
import { ReplayCheckError } from '../../core/error.js';
import type { HistoryEvent } from '../../core/history/history.js';
import { loadSdk } from '../sdk/load-sdk.js';
import { locateToolSdk } from '../sdk/locate-sdk.js';
import { type GrpcCall, type GrpcReply, GrpcStatus, getReplyMessage, sendGrpcCall } from './grpc.js';

type Api = typeof temporal.api;
type Messages = Api['workflowservice']['v1'] & Api['operatorservice']['v1'];
type MessageName = keyof Messages & `${string}${'Request' | 'Response'}`;
/** A decoded message of the server's API. */
export type ApiMessage<Name extends MessageName> = ReturnType<Messages[Name]['decode']>;
type Method = MessageName extends infer Name ? (Name extends `${infer M}Request` ? M : never) : never;

interface MessageCodec {
  decode(bytes: Uint8Array): unknown;
  encode(message: object): { finish(): Uint8Array };
}

/** A connection to the dev server, and the messages of its API from the tool's own SDK. */
export class ServerApi {
  readonly #session: http2.ClientHttp2Session;
  readonly #api: Api;

  constructor(address: string) {
    this.#api = loadSdk(locateToolSdk()).require<{ temporal: typeof temporal }>('@temporalio/proto').temporal.api;
    this.#session = http2.connect(`http://${address}`, { maxSessionMemory: 256 }).on('error', () => {});
  }

  decode<Name extends MessageName>(name: Name, bytes: Uint8Array): ApiMessage<Name> {
    return this.#getCodec(name).decode(bytes) as ApiMessage<Name>;
  }

  encode(name: MessageName, message: object): Uint8Array {
    return this.#getCodec(name).encode(message).finish();
  }

  forward(call: Pick<GrpcCall, 'headers' | 'body'> & { signal?: AbortSignal }): Promise<GrpcReply> {
    return sendGrpcCall(this.#session, call);
  }

  /** The server's reply, whatever its status. */
  tryCall(method: Method, request: object, signal?: AbortSignal): Promise<GrpcReply> {
    const name = `${method}Request` as const;
    const service =
      name in this.#api.workflowservice.v1 ? 'workflowservice.v1.Workflow' : 'operatorservice.v1.Operator';
    const headers = { ':path': `/temporal.api.${service}Service/${method}`, 'grpc-timeout': '70S' };
    return this.forward({ headers, body: this.encode(name, request), signal });
  }

  async call(method: Method, request: object): Promise<Uint8Array> {
    const reply = await this.tryCall(method, request);
    if (reply.status === GrpcStatus.Ok) return reply.body;
    throw new ReplayCheckError('dev-server-failed', `The dev server rejected ${method}: ${getReplyMessage(reply)}`);
  }

  async fetchEvents(namespace: string, execution: { workflowId: string; runId: string }): Promise<HistoryEvent[]> {
    const pages: HistoryEvent[][] = [];
    let nextPageToken: Uint8Array | undefined;
    do {
      const body = await this.call('GetWorkflowExecutionHistory', { namespace, execution, nextPageToken });
      const page = this.decode('GetWorkflowExecutionHistoryResponse', body);
      pages.push(page.history?.events ?? []);
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
    return pages.flat();
  }

  close(): void {
    this.#session.destroy();
  }

  #getCodec(name: MessageName): MessageCodec {
    const { workflowservice, operatorservice } = this.#api as unknown as Record<
      string,
      { v1: Record<string, MessageCodec> }
    >;
    return (workflowservice?.v1[name] ?? operatorservice?.v1[name]) as MessageCodec;
  }
}
