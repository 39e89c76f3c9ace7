// Unary gRPC as bytes, so that the proxy forwards every call, also those that only a newer SDK knows.
import http2, { type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2';
import { gunzipSync } from 'node:zlib';

export const GrpcStatus = {
  Ok: 0,
  InvalidArgument: 3,
  DeadlineExceeded: 4,
  FailedPrecondition: 9,
  Unavailable: 14,
} as const;

export interface GrpcReply {
  readonly status: number;
  readonly body: Uint8Array;
  /** The status, its message and its details. */
  readonly trailers: Readonly<Record<string, string>>;
}

export interface GrpcCall {
  /** "PollWorkflowTaskQueue". */
  readonly method: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Uint8Array;
  /** Aborts if the caller cancels. */
  readonly signal: AbortSignal;
}

const PREFIX_BYTES = 5;

export function createOkReply(body: Uint8Array = new Uint8Array()): GrpcReply {
  return { status: GrpcStatus.Ok, body, trailers: { 'grpc-status': '0' } };
}

export function createErrorReply(status: number, message: string): GrpcReply {
  const trailers = { 'grpc-status': String(status), 'grpc-message': encodeURIComponent(message) };
  return { status, body: new Uint8Array(), trailers };
}

export function getReplyMessage({ trailers }: GrpcReply): string {
  return decodeURIComponent(trailers['grpc-message'] ?? '');
}

function encodeFrame(body: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(body.length, 1);
  return Buffer.concat([prefix, body]);
}

function decodeFrame(chunks: Buffer[]): Uint8Array {
  const frame = Buffer.concat(chunks);
  return frame[0] ? gunzipSync(frame.subarray(PREFIX_BYTES)) : frame.subarray(PREFIX_BYTES);
}

/** Never rejects: a broken connection is a reply with the status `Unavailable`. */
export function sendGrpcCall(
  session: http2.ClientHttp2Session,
  { headers, body, signal }: Pick<GrpcCall, 'headers' | 'body'> & { signal?: AbortSignal },
): Promise<GrpcReply> {
  const unavailableReply = createErrorReply(GrpcStatus.Unavailable, 'The connection to the dev server was lost.');
  if (session.destroyed || session.closed) return Promise.resolve(unavailableReply);
  const { 'grpc-encoding': _, 'grpc-accept-encoding': __, 'content-length': ___, ...requestHeaders } = headers;
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    const trailers: Record<string, string> = {};
    const collectTrailers = (received: IncomingHttpHeaders): void => {
      for (const [name, value] of Object.entries(received)) {
        if (/^grpc-(status|message)/.test(name)) trailers[name] = String(value);
      }
    };
    session
      .request({ ':method': 'POST', 'content-type': 'application/grpc', te: 'trailers', ...requestHeaders }, { signal })
      .on('response', collectTrailers)
      .on('trailers', collectTrailers)
      .on('data', (chunk: Buffer) => chunks.push(chunk))
      .on('error', () => {})
      .on('close', () => {
        const status = trailers['grpc-status'];
        resolve(
          status === undefined ? unavailableReply : { status: Number(status), body: decodeFrame(chunks), trailers },
        );
      })
      .end(encodeFrame(body));
  });
}

export interface GrpcServer {
  readonly address: string;
  close(): void;
}

/** Serves calls on a free port of the loopback interface. */
export async function startGrpcServer(handle: (call: GrpcCall) => Promise<GrpcReply>): Promise<GrpcServer> {
  const sessions = new Set<http2.Http2Session>();
  const server = http2.createServer({ maxSessionMemory: 256 });
  server.on('session', (session) => sessions.add(session));
  server.on('stream', (stream: ServerHttp2Stream, headers) => {
    const chunks: Buffer[] = [];
    const controller = new AbortController();
    stream
      .on('error', () => {})
      .on('close', () => stream.headersSent || controller.abort())
      .on('data', (chunk: Buffer) => chunks.push(chunk))
      .on('end', async () => {
        if (stream.aborted) return;
        const method = headers[':path']?.split('/').at(-1) ?? '';
        const reply = await handle({ method, headers, body: decodeFrame(chunks), signal: controller.signal });
        if (stream.destroyed || stream.closed) return;
        const responseHeaders = { ':status': 200, 'content-type': 'application/grpc' };
        if (reply.status !== GrpcStatus.Ok)
          return stream.respond({ ...responseHeaders, ...reply.trailers }, { endStream: true });
        stream.respond(responseHeaders, { waitForTrailers: true });
        stream.once('wantTrailers', () => stream.sendTrailers(reply.trailers)).end(encodeFrame(reply.body));
      });
  });
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(0, '127.0.0.1', resolve));
  return {
    address: `127.0.0.1:${(server.address() as { port: number }).port}`,
    close() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  };
}
