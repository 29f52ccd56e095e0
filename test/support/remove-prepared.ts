// Removes the images that a test file's runs prepared. They would pile up, and each one slows every later run.
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { removePrepared } from '../../scripts/lib/prepared.mjs';
import { docker } from './engine.js';
import { tempDirs } from './temp.js';

const started = Date.now();

afterAll(async () => {
  const homes = tempDirs.map((dir) => join(dir, 'state'));
  await removePrepared(await docker(), homes, started);
});
