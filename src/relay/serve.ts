import { createServer, type ServerHttp2Stream } from 'node:http2';
import { Socket } from 'node:net';
import { SESSION_OPTIONS, SESSION_WINDOW } from './protocol.js';
import { joinPipes } from './wire.js';

/** Serves `/NAME/argument`. What it throws reaches the host as status 500. */
export type Route = (stream: ServerHttp2Stream, argument: string) => void | Promise<void>;

/** Answers the host over this process's stdio, and exits when the host has gone. */
export function serveStdio(routes: Record<string, Route>): void {
  // Node would open its inspector to whoever sends this signal.
  process.on('SIGUSR1', () => {});
  // Writes to `process.stdout` block, which would let a stalled host stop every timer here.
  const input = new Socket({ fd: 0, writable: false });
  const output = new Socket({ fd: 1, readable: false });
  input.on('error', () => {}).on('close', () => process.exit(0));

  createServer(SESSION_OPTIONS)
    .on('session', (session) => {
      session.setLocalWindowSize(SESSION_WINDOW);
      session.on('close', () => process.exit(1));
    })
    .on('sessionError', (error) => console.error(error.message))
    .on('stream', async (stream, headers) => {
      stream.on('error', () => {});
      const [, name = '', argument = ''] = String(headers[':path']).split('/');
      try {
        const route = routes[name];
        if (!route) throw new Error(`The image is from another version of roundpen: it has no /${name}.`);
        await route(stream, argument);
      } catch (error) {
        answer(stream, (error as Error).message, 500);
      }
    })
    .emit('connection', joinPipes(input, output));
}

export function answer(stream: ServerHttp2Stream, body: string | Buffer = '', status = 200): void {
  if (stream.destroyed || stream.closed) return;
  if (!stream.headersSent) stream.respond({ ':status': status });
  stream.resume().end(body);
}

export function readJson<T>(stream: ServerHttp2Stream): Promise<T> {
  const chunks: Buffer[] = [];
  // Iterating over the stream would destroy it before it is answered.
  return new Promise<void>((resolve) => {
    stream.on('data', (chunk: Buffer) => chunks.push(chunk)).on('end', resolve);
  }).then(() => JSON.parse(Buffer.concat(chunks).toString()));
}
