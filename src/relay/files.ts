import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { FileChunk, FileQuery } from './protocol.js';

// Everything here is synchronous, because a sandbox at its process limit can start no worker thread.

// Without O_NONBLOCK, a FIFO that the workload left in a file's place would hang this process.
const { O_APPEND, O_CREAT, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = fs.constants;

export function writeChunk({ path, base64, append }: FileChunk): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  const fd = fs.openSync(path, O_WRONLY | O_CREAT | O_NONBLOCK | (append ? O_APPEND : O_TRUNC));
  try {
    fs.writeFileSync(fd, Buffer.from(base64, 'base64'));
  } finally {
    fs.closeSync(fd);
  }
}

export function readStart({ path, maxBytes }: FileQuery): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = fs.openSync(path, O_RDONLY | O_NONBLOCK);
    const stats = fs.fstatSync(fd);
    if (!stats.isFile()) return undefined;
    const content = Buffer.alloc(Math.min(stats.size, maxBytes));
    return content.subarray(0, fs.readSync(fd, content));
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** Removes all that this user owns in a folder, read-only folders included. */
export function removeOwn(dir: string): void {
  if (!fs.existsSync(dir)) return;
  for (const name of fs.readdirSync(dir)) {
    const path = join(dir, name);
    const stats = fs.lstatSync(path);
    if (stats.uid !== process.getuid?.()) continue;
    if (stats.isDirectory()) {
      fs.chmodSync(path, 0o700);
      removeOwn(path);
    }
    fs.rmSync(path, { recursive: true });
  }
}
