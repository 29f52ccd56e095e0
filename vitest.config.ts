import { defineConfig } from 'vitest/config';

// No test measures speed, so time-outs only catch hangs and can be generous.
const patient = { testTimeout: 240_000, hookTimeout: 600_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        test: {
          ...patient,
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['**/*.engine.test.ts', '**/*.cluster.test.ts'],
        },
      },
      { test: { ...patient, name: 'engine', include: ['test/**/*.engine.test.ts'] } },
    ],
  },
});
