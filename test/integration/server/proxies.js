// A gRPC proxy and a codec server, both on loopback.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { codec } from './shop/codec.js';

async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${server.address().port}`;
}

/** Writes `ca`, `server` and `client`, each as .pem and .key. Resolves to the TLS options of a server that requires mTLS. */
export async function createCertificates(directory, serverName) {
  const make = (name, ...more) =>
    execa({
      cwd: directory,
    })`openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout ${name}.key -out ${name}.pem ${more}`;
  await make('ca', '-subj', '/CN=ca');
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key'];
  await make('server', '-subj', '/CN=server', '-addext', `subjectAltName=DNS:${serverName}`, ...signed);
  await make('client', '-subj', '/CN=client', ...signed);
  const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) =>
    fs.readFileSync(path.join(directory, name)),
  );
  return { ca, cert, key, requestCert: true, rejectUnauthorized: true };
}

/** Forwards to `target` until the test ends. `gate` is called first for each call, and may answer it with `[status, message]`. */
export async function startProxy(target, { tls, gate = () => {} } = {}) {
  let upstream;
  onTestFinished(() => upstream?.destroy());
  const calls = [];
  const server = tls ? http2.createSecureServer(tls) : http2.createServer();
  server.on('stream', async (stream, headers) => {
    stream.on('error', () => {});
    const call = { method: headers[':path'].split('/').at(-1), headers, at: performance.now() };
    calls.push(call);
    const [status, message] = (await gate(call)) ?? [];
    if (stream.destroyed) return;
    if (status) {
      const refusal = { 'content-type': 'application/grpc', 'grpc-status': status, 'grpc-message': encodeURI(message) };
      return stream.resume().respond(refusal, { endStream: true });
    }
    if (!upstream || upstream.closed || upstream.destroyed)
      upstream = http2.connect(`http://${target}`).on('error', () => {});
    let trailers;
    const request = upstream.request({ ...headers, ':scheme': 'http' });
    stream.pipe(request);
    stream.on('wantTrailers', () => (trailers ? stream.sendTrailers(trailers) : stream.session?.destroy()));
    // A server that goes away takes its clients' connections with it.
    request.on('error', () => {});
    request.on('close', () => stream.headersSent || stream.session?.destroy());
    request.on('trailers', (given) => (trailers = given));
    request.on('response', (answer) => {
      if (stream.destroyed) return;
      if (answer['grpc-status']) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      request.pipe(stream);
    });
  });
  return { address: await listen(server), calls, callsOf: (name) => calls.filter(({ method }) => method === name) };
}

const mapPayloadBytes = ({ metadata, data = '' }, each) => ({
  metadata: Object.fromEntries(Object.entries(metadata).map(([key, value]) => [key, each(value)])),
  data: each(data),
});

/** `gate` sees each request first, and may answer it with a status. */
export async function startCodecServer(passphrase, gate) {
  const server = http.createServer(async (request, response) => {
    const { payloads } = await json(request);
    const status = gate(request);
    if (status) return response.writeHead(status).end(`Refused: ${request.headers.authorization}`);
    const decoded = await codec(passphrase).decode(
      payloads.map((each) => mapPayloadBytes(each, (t) => Buffer.from(t, 'base64'))),
    );
    response.end(
      JSON.stringify({ payloads: decoded.map((each) => mapPayloadBytes(each, (b) => b.toString('base64'))) }),
    );
  });
  return `http://${await listen(server)}`;
}
