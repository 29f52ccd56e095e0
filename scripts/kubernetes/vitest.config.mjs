import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/**/*.cluster.test.ts'], maxWorkers: 2, testTimeout: 400_000, hookTimeout: 600_000 },
});
