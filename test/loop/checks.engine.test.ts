import { expect, test } from 'vitest';
import { note, passTests, runLoop, SHOW_TASK, script, squares, write } from './scripted.js';

test('held-out checks gate completion, and the agent can neither read nor replace them', async () => {
  const hidden = "if (require('../src/square.js').square(31) !== 961) process.exit(1);";
  const snoop = `{ cat roundpen.yaml hidden/*; git cat-file --batch-all-objects --batch; ${SHOW_TASK}; } | grep -ac -e '=== 96[1]' -e '!== 96[1]'`;
  const run = await runLoop(
    { 'src/square.js': squares(3), 'hidden/large.js': hidden },
    {
      agent: script(
        `${snoop}; ${passTests(10)}`,
        `${snoop}; ${write('hidden/large.js', '')}`,
        passTests(100),
      ),
      checks: [
        'grep "n < 10" src/square.js',
        { name: 'large', run: 'node hidden/large.js # === 961', heldOut: true },
      ],
      heldOut: ['hidden/**'],
    },
  );
  expect(run.status).toBe('complete');
  expect(run.iterations).toHaveLength(3);
  expect((await run.answers()).slice(0, 2)).toEqual(['0', '0']);
  expect(await run.delivered('hidden/large.js')).toEqual([hidden]);
});

test('a changed lockfile gets a fresh setup, and dependencies that the agent installed count for nothing', async () => {
  const run = await runLoop(
    { 'package-lock.json': 'old', '.gitignore': 'node_modules\n' },
    {
      setup: 'mkdir -p node_modules && cp package-lock.json node_modules/installed',
      agent: script('echo new > node_modules/installed; touch other', 'echo new > package-lock.json'),
      checks: ['grep new node_modules/installed'],
    },
  );
  expect(run.status).toBe('complete');
  expect(run.iterations.map(({ checks }) => checks[0].passed)).toEqual([false, true]);
});

test('checks see what build made, a broken build only rejects, and a security check that fails ends the run', async () => {
  const run = await runLoop(
    { 'src/square.js': squares(3), '.gitignore': 'dist\n' },
    {
      build: 'node --check src/square.js && mkdir -p dist && cp src/square.js dist',
      agent: script(write('src/square.js', '('), passTests(10) + note('continue'), 'touch leak'),
      checks: ['grep "n < 10" dist/square.js', { run: 'test ! -f leak', security: true }],
    },
  );
  const [broken, mended] = run.iterations;
  expect(broken.verdict).toBe('rejected');
  expect(mended).toMatchObject({ verdict: 'accepted', checks: Array(3).fill({ passed: true }) });
  expect(run).toMatchObject({ status: 'security', exitCode: 4, head: mended.commit });
});
