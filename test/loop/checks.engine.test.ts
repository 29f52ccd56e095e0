import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { TOOLS_IMAGE } from '../support/images.js';
import { tempDir } from '../support/temp.js';
import { passTests, runLoop, SHOW_TASK, SUITE, script, squares, write } from './scripted.js';

test('a suite gets from 3 of 10 to 10 in steps, and a rejection is explained to the next iteration', async () => {
  const agent = script(
    passTests(6),
    `${passTests(5)}echo 'Tried five.' > "$ROUNDPEN_NOTES_FILE"`,
    `${SHOW_TASK}; ${passTests(10)}`,
  );
  const run = await runLoop(SUITE, { agent, checks: ['node --test'] });
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'rejected', 'accepted'] });
  expect(run.baseChecks[0].counts).toEqual({ passed: 3, failed: 7, skipped: 0 });
  expect((await run.answers())[2]).toMatch(/squares 5[\s\S]*Tried five\./);
});

test('held-out checks gate completion, and the agent can neither read nor replace them', async () => {
  const hidden = "if (require('../src/square.js').square(31) !== 961) process.exit(1);";
  const snoop = `{ cat roundpen.yaml hidden/*; git cat-file --batch-all-objects --batch; ${SHOW_TASK}; } | grep -ac -e '=== 96[1]' -e '!== 96[1]'`;
  const run = await runLoop(
    { ...SUITE, 'hidden/large.js': hidden },
    {
      agent: script(
        `${snoop}; ${passTests(10)}`,
        `${snoop}; ${write('hidden/large.js', '')}`,
        passTests(100),
      ),
      checks: ['node --test', { name: 'large', run: 'node hidden/large.js # === 961', heldOut: true }],
      heldOut: ['hidden/**'],
    },
  );
  expect(run.status).toBe('complete');
  expect(run.iterations).toHaveLength(3);
  expect((await run.answers()).slice(0, 2)).toEqual(['0', '0']);
  expect(await run.delivered('hidden/large.js')).toEqual([hidden]);
});

test('noNewFailures lets known failures stand, and rejects a new one', async () => {
  const failing = write('test/new.test.js', "require('node:test')('new', () => { throw new Error(); });");
  const run = await runLoop(SUITE, {
    agent: script(`${failing}touch feature`, 'touch feature'),
    checks: [{ run: 'node --test', noNewFailures: true }, 'test -f feature'],
  });
  expect(run).toMatchObject({ status: 'complete', verdicts: ['rejected', 'accepted'] });
  expect(run.checks[0]).toMatchObject({ passed: true, counts: { failed: 7 } });
});

test('a score must reach its target, may waver within its tolerance, and may not vanish', async () => {
  const report = (text) => `echo '${text}' > coverage`;
  const run = await runLoop(
    { coverage: 'lines: 50%' },
    {
      agent: script(report('lines: 80%'), report('lines: 79.5%'), report('lines: n/a'), report('lines: 90%')),
      checks: [
        {
          run: 'cat coverage',
          score: { number: 'lines: (\\S+)', better: 'higher', target: 90, tolerance: 1 },
        },
      ],
    },
  );
  expect(run).toMatchObject({
    status: 'complete',
    verdicts: ['accepted', 'accepted', 'rejected', 'accepted'],
  });
  expect(run.iterations.map(({ progress }) => progress)).toEqual([true, false, false, true]);
});

/** Runs a loop with a check that passes (P) or fails (F) in this order. Sandboxes share nothing, so a server keeps count. */
async function runWavering(outcomes, keys) {
  const left = [...outcomes.replaceAll(' ', '')];
  const server = createServer((_, response) => response.writeHead(left.shift() === 'P' ? 200 : 404).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const policy = `${tempDir({ 'policy.yaml': `allow: [{ host: "${host}", phases: [checks] }]` })}/policy.yaml`;
  const checks = [{ name: 'wavering', run: `curl -sf http://${host}/`, ...keys }, 'test -f one'];
  const run = await runLoop(
    {},
    { image: TOOLS_IMAGE, agent: script('touch one', 'touch two'), checks },
    '--policy',
    policy,
  );
  return { ...run, unasked: left.length };
}

test('a flaky check does not reject, and then needs three passes in a row', async () => {
  // The base, iteration 1 and its second try, confirming; iteration 2, confirming.
  const run = await runWavering('P FP PF P PPP', {});
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'accepted'], unasked: 0 });
  expect(run.iterations[0].checks[0]).toMatchObject({ passed: true, flaky: true });
});

test('a check with `passes` does not complete the run by passing once', async () => {
  const run = await runWavering('F P F P PPP', { passes: 2 });
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'accepted'], unasked: 0 });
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

test('checks see what build made, and a broken build only rejects, even beside a security check', async () => {
  const run = await runLoop(
    { 'src/square.js': squares(3), '.gitignore': 'dist\n' },
    {
      build: 'node --check src/square.js && mkdir -p dist && cp src/square.js dist',
      agent: script(write('src/square.js', '('), passTests(10)),
      checks: ['grep "n < 10" dist/square.js', { run: 'test ! -f leak', security: true }],
    },
  );
  expect(run).toMatchObject({ status: 'complete', verdicts: ['rejected', 'accepted'] });
});

test('a security check that fails ends the run', async () => {
  const run = await runLoop(
    {},
    { agent: script('touch leak'), checks: [{ run: 'test ! -f leak', security: true }] },
  );
  expect(run).toMatchObject({ status: 'security', exitCode: 4, head: run.base });
});
