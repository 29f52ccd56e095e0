// `npm run test:quick`: the rules, tested in process. It needs only Node and git.
import { defineConfig } from 'vitest/config';
import { LONERS } from '../vitest.config.ts';

export default defineConfig({
  test: {
    testTimeout: 240_000,
    // Vitest's default leaves one core idle, which is half of a small machine.
    maxWorkers: '100%',
    // Loading the source anew for each file would take as long as the tests do.
    isolate: false,
    globalSetup: 'test/support/temp-root.ts',
    include: ['test/**/*.test.ts'],
    exclude: [
      '**/*.{engine,cluster}.test.ts',
      ...LONERS,
      '**/fuzz.test.ts',
      // These start the CLI, git or a cloud's library hundreds of times.
      'test/{cli,deliver,doctor,forges,review,runs,snapshot}/**',
      'test/models/{clouds,contract}/**',
      // These run zsh and fish, actionlint or openssl.
      'test/sandbox/docker/connect.test.ts',
      'test/init/completion.test.ts',
      'test/action/lint.test.ts',
    ],
  },
});
