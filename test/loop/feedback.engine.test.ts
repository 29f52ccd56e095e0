import { expect, test } from 'vitest';
import { RUNNERS_ON_PATH, TOOLS_IMAGE } from '../support/images.js';
import { runLoop, SHOW_TASK, script, write } from './scripted.js';

/** Runs the command that the task file offers for taking up the rejected change. */
const TAKE_UP = `eval "$(grep '^git -C' "$ROUNDPEN_TASK_FILE")"`;

test("under Jest with coverage, the agent and the person both get the failing test's own message", async () => {
  const modules = Array.from({ length: 120 }, (_, at) => [`src/module-number-${at}.js`, 'exports.x = 1;\n']);
  const run = await runLoop(
    {
      ...Object.fromEntries(modules),
      '.gitignore': 'coverage\n',
      'package.json': '{ "jest": { "collectCoverageFrom": ["src/*.js"], "coverageProvider": "v8" } }',
      'src/add.js': 'exports.add = (a, b) => a + b;\n',
      'add.test.js': "test('adds', () => expect(require('./src/add').add(1, 2)).toBe(3));\n",
    },
    {
      image: TOOLS_IMAGE,
      env: RUNNERS_ON_PATH,
      checks: [{ name: 'unit', run: 'FORCE_COLOR=1 jest --coverage' }],
      agent: script(
        write('src/add.js', 'exports.add = (a, b) => a * b;'),
        `${SHOW_TASK}; grep -c module-number /tmp/roundpen/check-1.log`,
      ),
    },
  );
  const cause = /Expected: 3\s.*Received: 2\s.*add\.test\.js:1/s;
  const told = (await run.answers())[1];
  expect(told).toMatch(cause);
  expect(told).not.toContain('module-number');
  expect(told).toMatch(/\n120$/);

  const { roundpen } = run.repository;
  expect(run.stderr).toMatch(cause);
  const whole = await roundpen('logs', '--check', 'unit', '--iteration', '1');
  expect(whole.stdout).toMatch(cause);
  expect(whole.stdout.match(/module-number/g)).toHaveLength(120);
  expect(whole.stdout + run.stderr).not.toContain('^[');
  expect((await roundpen('logs', '--check', 'lint')).stderr).toContain('one of these: unit');
});

test('one command takes up a rejected change without its protected file, from any folder', async () => {
  const run = await runLoop(
    { rules: 'strict\n', 'src/a': 'old\n' },
    {
      protect: ['rules'],
      checks: ['grep new src/a'],
      agent: script(`echo lax > rules; echo new > src/a; printf '\\0\\1' > binary`, `cd src; ${TAKE_UP}`),
    },
  );
  expect(run).toMatchObject({ status: 'complete', verdicts: ['rejected', 'accepted'] });
  expect(await run.delivered('rules', 'src/a', 'binary')).toEqual(['strict', 'new', '\0\x01']);
});

test('after a conflict, the agent is handed its own patch to settle on the new head', async () => {
  const work = `name=$(grep -o 'Add [ab]$' "$ROUNDPEN_TASK_FILE" | head -1 | cut -c5)
if grep -q rejected.patch "$ROUNDPEN_TASK_FILE"; then ${TAKE_UP}; sed -i '/^[<=>]\\{7\\}/d' list
else echo $name >> list; echo first try > $name; fi`;
  const run = await runLoop(
    {
      list: 'start\n',
      'PLAN.md': '- [ ] Add a (check: `grep -x a list`)\n- [ ] Add b (check: `grep -x b list`)\n',
    },
    { plan: 'PLAN.md', parallel: 2, checks: ['true'], agent: { command: work } },
  );
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'rejected', 'accepted'] });
  expect(run.iterations[1].reason).toMatch(/conflicts.*list/);
  const [list, ...own] = await run.delivered('list', 'a', 'b');
  expect([list.split('\n').sort(), ...own]).toEqual([['a', 'b', 'start'], 'first try', 'first try']);
});

test("the agent's sandbox is built and can run the checks, and the build's files are not its change", async () => {
  const run = await runLoop(
    { source: 'one\n', stamp: 'tracked\n', 'sub/keep': '' },
    {
      build: 'cp source built\necho rebuilt > stamp',
      checks: [
        { name: 'two lines', run: 'test -f made\ntrue', cwd: 'sub' },
        { name: 'built', run: 'grep one built' },
        { name: 'secret', run: 'true', heldOut: true },
      ],
      agent: script(`cat built
sh /tmp/roundpen/check.sh | sed -n '/Summary/,$p'
touch sub/made
sh /tmp/roundpen/check.sh 'two lines' | sed -n '/Summary/,$p'
sh /tmp/roundpen/check.sh typo | head -1`),
    },
  );
  expect((await run.answers())[0].split('\n')).toEqual([
    'one',
    ...['## Summary', '(build): passed', 'two lines: FAILED with exit code 1', 'built: passed'],
    ...['## Summary', '(build): passed', 'two lines: passed'],
    'No check is named "typo". The checks are:',
  ]);
  const { stdout } = await run.repository.roundpen('diff');
  expect(stdout.match(/^diff .*/gm)).toEqual(['diff --git a/sub/made b/sub/made']);
});

test('a client that setup generated from an old schema does not make a run complete', async () => {
  const run = await runLoop(
    { 'schema.txt': 'good\n', '.gitignore': 'node_modules\n' },
    {
      setup: 'mkdir -p node_modules && cp schema.txt node_modules/client',
      checks: ['test -f made && grep good node_modules/client && git show main:schema.txt | grep -x good'],
      agent: script('touch made; echo broken > schema.txt', `${SHOW_TASK}; echo still good > schema.txt`),
    },
  );
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'accepted'] });
  // The cached setup, which is the base's, serves until the run is about to succeed.
  expect(run.iterations[0].checks).toMatchObject([{ passed: true }]);
  expect((await run.answers())[1]).toContain('once setup has run again');
});

test('--dry-run and review say why a check fails', async () => {
  const check = { name: 'lint', run: "printf '\\033[31mline 3: no semicolon\\033[0m\\n'; false" };
  const { repository, id } = await runLoop({}, { checks: [check], agent: script() }, '--iterations', '1');
  expect((await repository.roundpen('run', '--dry-run')).stderr).toContain('│ line 3: no semicolon\n');
  expect((await repository.roundpen('review')).stdout).toContain(
    `roundpen logs ${id} --check lint\n  │ line 3: no semicolon\n`,
  );
});
