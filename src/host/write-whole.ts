import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { syncPath } from './sync-path.js';

/** Writes a private file whole or not at all. If it is `durable`, a power cut cannot take it back. */
export function writeWhole(file: string, content: string | Buffer, { durable = false } = {}): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.draft`;
  writeFileSync(draft, content, { mode: 0o600 });
  if (durable) syncPath(draft);
  renameSync(draft, file);
  if (durable) syncPath(dirname(file));
}
