import type { FileChunk } from '../../relay/protocol.js';
import type { Files } from '../types.js';

/** Small enough that a request never counts for much against the sandbox's memory. */
const BATCH_BYTES = 4 * 2 ** 20;

/** Cuts files into the bodies of requests: many small files to a body, and a large one over several. */
export function* batchFiles(files: Files, place: (name: string) => string): Generator<FileChunk[]> {
  let batch: FileChunk[] = [];
  let room = BATCH_BYTES;
  for (const [name, content] of Object.entries(files)) {
    const path = place(name);
    const bytes =
      typeof content === 'string'
        ? Buffer.from(content)
        : Buffer.from(content.buffer, content.byteOffset, content.length);
    let offset = 0;
    do {
      const piece = bytes.subarray(offset, offset + room);
      batch.push({ path, base64: piece.toString('base64'), append: offset > 0 });
      offset += piece.length;
      room -= piece.length;
      if (room === 0) {
        yield batch;
        batch = [];
        room = BATCH_BYTES;
      }
    } while (offset < bytes.length);
  }
  if (batch.length > 0) yield batch;
}
