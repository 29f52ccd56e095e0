import { Duplex, type Readable, type Writable } from 'node:stream';

/**
 * Joins a pair of pipes into the socket that an HTTP/2 session needs.
 *
 * The input is never paused. A session stops reading while its write is pending, so two ends that both
 * passed that on to the pipe would wait for each other for ever. Stream windows bound what an honest peer
 * sends meanwhile.
 */
export function joinPipes(input: Readable, output: Writable, onSend?: (bytes: Buffer) => void): Duplex {
  // A failed write means that the peer has gone, which the input's end reports.
  output.on('error', () => {});
  // Deferred, because Node aborts if input reaches a session from inside that session's own write.
  const send = (bytes: Buffer, done: () => void) =>
    process.nextTick(() => {
      output.write(bytes, () => done());
      onSend?.(bytes);
    });
  const wire = new Duplex({
    read() {},
    write: (chunk, _encoding, done) => send(chunk, done),
    writev: (chunks, done) => send(Buffer.concat(chunks.map(({ chunk }) => chunk)), done),
  });
  input.on('data', (chunk) => wire.push(chunk));
  return wire;
}
