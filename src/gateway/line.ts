import type { Duplex } from 'node:stream';
import type { Endpoint } from '../policy/host.js';

/** One connection from a sandbox. It is cut when nothing has moved on it for too long. */
export class Line {
  /** Where its CONNECT pointed. Every later request on it must be for the same place. */
  bound: (Endpoint & { tls: boolean }) | undefined;
  /** A model may be silent for longer than the limit, and its calls are watched elsewhere. */
  modelCalls = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(
    readonly socket: Duplex,
    idleMs: number,
  ) {
    const expire = () => (this.modelCalls > 0 ? this.touch() : socket.destroy());
    this.timer = setTimeout(expire, Math.min(idleMs, 2 ** 31 - 1)).unref();
    socket.on('error', () => {}).once('close', () => clearTimeout(this.timer));
  }

  readonly touch = (): void => {
    if (!this.socket.destroyed) this.timer.refresh();
  };
}

/** The first byte that a client sends, left in place for the next reader. */
export function peek(socket: Duplex): Promise<number | undefined> {
  return new Promise((resolve) => {
    const gone = () => resolve(undefined);
    socket.once('close', gone).once('readable', () => {
      socket.off('close', gone);
      const first: Buffer | null = socket.read();
      if (first) socket.unshift(first);
      resolve(first?.[0]);
    });
  });
}
