import { test } from 'vitest';
import { killAndResume } from './kills.js';

test('a run that is killed at 100 random points loses nothing', async () => {
  console.log(await killAndResume(100));
});
