import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './temp.js';

/** A folder of executable scripts, to put on PATH. */
export function programs(files) {
  const dir = tempDir(files);
  for (const name of Object.keys(files)) chmodSync(join(dir, name), 0o755);
  return dir;
}
