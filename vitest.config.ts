import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';

// No test measures speed, so time-outs only catch hangs and can be generous.
const patient = { testTimeout: 240_000, hookTimeout: 600_000 };

const ALL = 'test/**/*.test.ts';
const NEED_AN_ENGINE = ['**/*.engine.test.ts', '**/*.cluster.test.ts'];

/** Files that cannot share their modules with others, because they replace one, or close the browser that one holds. */
export const LONERS = readdirSync(new URL('test', import.meta.url), { recursive: true })
  .map((path) => `test/${path}`)
  .filter((path) => path.endsWith('.test.ts'))
  .filter(
    (path) =>
      path.endsWith('.browser.test.ts') ||
      /\bvi\.(mock|doMock)\(/.test(readFileSync(new URL(path, import.meta.url), 'utf8')),
  );

export default defineConfig({
  test: {
    // Tests often wait for a container or a timer, so it takes three to keep two cores busy.
    maxWorkers: 3,
    globalSetup: 'test/support/temp-root.ts',
    // Projects run in the order of their names, so the short files fill the end.
    projects: [
      {
        test: {
          ...patient,
          name: 'engine',
          include: ['test/**/*.engine.test.ts'],
          setupFiles: 'test/support/remove-prepared.ts',
        },
      },
      { test: { ...patient, name: 'isolated', include: LONERS, exclude: NEED_AN_ENGINE } },
      {
        test: {
          ...patient,
          name: 'unit',
          include: [ALL],
          exclude: [...NEED_AN_ENGINE, ...LONERS],
          // Loading the source anew for each file would take as long as most of these tests do.
          isolate: false,
        },
      },
    ],
  },
});
