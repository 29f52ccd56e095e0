import { defineConfig } from 'vitest/config';

// For `npm run endure`, which names the files. One at a time, so that no part is another's load.
export default defineConfig({
  test: {
    include: ['test/endurance/*.part.ts', 'test/**/*.test.ts'],
    fileParallelism: false,
    testTimeout: 30 * 60_000,
    hookTimeout: 30 * 60_000,
  },
});
