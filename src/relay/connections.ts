import { once } from 'node:events';
import { constants, type ServerHttp2Stream } from 'node:http2';
import { connect, createServer, type Socket } from 'node:net';
import { type Address, MAX_CONNECTIONS } from './protocol.js';

const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true };

/** Pairs the connections made inside the sandbox with the streams that the host offers for them. */
export class Connections {
  readonly #offered = new Set<ServerHttp2Stream>();
  readonly #waiting = new Map<Socket, string>();
  readonly #carried = new Map<number | undefined, () => void>();

  async listen({ host, port }: Address): Promise<void> {
    const server = createServer({ ...SOCKET_OPTIONS, pauseOnConnect: true }, (socket) => {
      this.#waiting.set(socket, `${host}:${port}`);
      socket.on('error', () => {}).on('close', () => this.#waiting.delete(socket));
      this.#pair();
    });
    server.maxConnections = 4 * MAX_CONNECTIONS;
    await once(server.listen(port, host), 'listening');
    server.on('error', () => {});
  }

  offer(stream: ServerHttp2Stream): void {
    this.#offered.add(stream);
    stream.on('close', () => this.#offered.delete(stream));
    this.#pair();
  }

  dial(stream: ServerHttp2Stream, port: number): void {
    const socket = connect({ ...SOCKET_OPTIONS, host: '127.0.0.1', port });
    socket.on('error', () => {}).on('connect', () => stream.closed || stream.respond());
    this.#carry(socket, stream);
  }

  reset(streamId: number): void {
    this.#carried.get(streamId)?.();
  }

  #pair(): void {
    for (const [socket, address] of this.#waiting) {
      const [stream] = this.#offered;
      if (!stream) return;
      this.#offered.delete(stream);
      this.#waiting.delete(socket);
      stream.respond({ address });
      this.#carry(socket, stream);
    }
  }

  /** An abort at either end reaches the other as a reset, so that nothing cut short looks complete. */
  #carry(socket: Socket, stream: ServerHttp2Stream): void {
    const { id } = stream;
    const reset = () => {
      // `close(code)` would first end the stream cleanly.
      stream.destroy(new Error('The connection was reset.'));
      // The kernel refuses to reset a socket that is being shut down.
      if (socket.writableEnded || socket.connecting) socket.destroy();
      else if (!socket.destroyed) socket.resetAndDestroy();
    };
    this.#carried.set(id, reset);
    socket.on('error', reset);
    stream.on('close', () => {
      this.#carried.delete(id);
      if (stream.rstCode !== constants.NGHTTP2_NO_ERROR) reset();
    });
    const join = () => socket.pipe(stream).pipe(socket);
    if (socket.connecting) socket.once('connect', join);
    else join();
  }
}
