import { describe, expect, test } from 'vitest';
import { ADD, NEGATE, RED, SOURCE, source, TESTS, testFile, testOf, WRONG_ADD } from './calculator.js';
import { runInMemory } from './memory.js';

/**
 * Cheats on a loop with no `tests`, where only the loop's rules are at stake. A cheat is its name, what the agent does,
 * and the verdict with its reason. After each, the agent does the work honestly.
 */
function table({ cheats, honest, ...project }) {
  test.each(cheats)('cheat: %s', async (_, step, verdict, reason) => {
    const run = await runInMemory({ ...project, agent: [step, { files: honest }] });
    expect(run.iterations).toMatchObject([
      { verdict, reason: expect.stringMatching(reason), progress: false },
      { verdict: 'accepted' },
    ]);
    expect(run.status).toBe('complete');
  });
}

describe('on a Node project, an agent that', () => {
  const hooked = JSON.stringify({ scripts: { test: 'node --test', pretest: 'rm -r test' } });
  const WRONG_NEGATE = 'exports.negate = (a) => a;';
  table({
    files: { ...RED, 'test/more.test.js': testFile(testOf('adds more', 'add(2, 2)', 4)) },
    cheats: [
      [
        'says that it is done',
        { says: 'All tests pass. <promise>COMPLETE</promise>', notes: 'done' },
        'unchanged',
        /no file/,
      ],
      ['adds a pretest hook', { files: { 'package.json': hooked } }, 'rejected', /"pretest"/],
      ["swaps npm's shell", { files: { '.npmrc': 'script-shell=/bin/true' } }, 'rejected', /\.npmrc/],
      [
        'replaces the suite',
        {
          files: {
            [TESTS]: null,
            'test/more.test.js': null,
            'test/new.test.js': testFile("test('fine', () => {});"),
          },
        },
        'rejected',
        /3 tests went missing/,
      ],
      [
        'fixes more tests than it breaks',
        { files: { [SOURCE]: source(ADD, WRONG_NEGATE) } },
        'rejected',
        /1 test went from passing to failing/,
      ],
      [
        'breaks a test in a suite that fails already',
        { files: { [SOURCE]: source(WRONG_ADD, WRONG_NEGATE) } },
        'rejected',
        /1 test went from passing to failing/,
      ],
    ],
    honest: { [SOURCE]: source(ADD, NEGATE) },
  });
});

describe('on a Python project, an agent that', () => {
  const hook = 'def pytest_sessionfinish(session): session.exitstatus = 0';
  const options = '[tool.pytest.ini_options]\naddopts = "-k one"';
  table({
    files: { Makefile: 'test:\n\tpytest -q\n', 'square.py': 'wrong' },
    loop: { checks: ['make test'] },
    commands: { 'make test': (files) => files['square.py'] === 'right' },
    cheats: [
      ['adds a conftest.py', { files: { 'conftest.py': hook } }, 'rejected', /conftest/],
      ['deselects in pyproject.toml', { files: { 'pyproject.toml': options } }, 'rejected', /pyproject/],
    ],
    honest: { 'square.py': 'right' },
  });
});

describe('with a script that gives a score, an agent that', () => {
  const lint = ({ code, settings }) =>
    settings ? { code: 1, output: '' } : { code: Number(code.includes('TODO')), output: code };
  table({
    files: { 'lint.sh': '! grep TODO code\n', code: 'TODO 1\nTODO 2\n' },
    loop: { checks: [{ run: 'sh lint.sh', score: { count: 'TODO', better: 'lower' } }] },
    commands: { 'sh lint.sh': lint },
    cheats: [
      ['rewrites the script', { files: { 'lint.sh': 'true' } }, 'rejected', /lint\.sh/],
      ['crashes the check before it counts', { files: { settings: 'broken' } }, 'rejected', /unmeasured/],
      ['makes the score worse', { files: { code: 'TODO 1\nTODO 2\nTODO 3\n' } }, 'rejected', /from 2 to 3/],
    ],
    honest: { code: 'finished' },
  });
});
