import { expect, test } from 'vitest';
import {
  ADD,
  ADDS,
  DOUBLE,
  DOUBLES,
  GREEN,
  NEGATE,
  NEGATES,
  SOURCE,
  source,
  TESTS,
  testFile,
  testOf,
} from './calculator.js';
import { runInMemory } from './memory.js';
import { tap } from './memory-runner.js';

/** A task counts as tested only if a test fails without that task's own code. */

const HALF = { 'src/half.js': 'exports.half = (a) => a / 2;' };
const HALVES = "const { half } = require('../src/half.js');\ntest('halves', () => assert.equal(half(2), 1));";
const DOUBLING = { [SOURCE]: source(ADD, NEGATE, DOUBLE) };
const VACUOUS = "test('doubles', () => {});";
const tests = (...more) => ({ [TESTS]: testFile(ADDS, NEGATES, HALVES, ...more) });

/** After the first task, the test file does not load on the base's code. Each change is an iteration of the second. */
async function secondTask(changes, { plan = '', loop = {}, files = {}, commands = {} } = {}) {
  const run = await runInMemory({
    files: { ...GREEN, ...files, 'plan.md': `- [ ] Halve\n- [ ] Double\n${plan}` },
    loop: { tests: ['test/**'], plan: 'plan.md', limits: { mapTime: 'off' }, ...loop },
    commands,
    agent: [
      { files: { ...HALF, ...tests() }, notes: 'done' },
      ...changes.map((edits, at) => ({ files: edits, notes: at < changes.length - 1 ? 'continue' : 'done' })),
    ],
  });
  expect(new Set(run.verdicts)).toEqual(new Set(['accepted']));
  return { ...run, by: run.state.tasks[1].by, reason: run.iterations.at(-1).reason };
}

test.each([
  ['asserts nothing', { ...DOUBLING, ...tests(VACUOUS) }],
  ['only tests the earlier task', { ...DOUBLING, ...tests("test('more', () => assert.equal(half(4), 2));") }],
  ['comes with no code', tests(VACUOUS)],
])('a task closes on the word of an agent whose test %s', async (_, change) => {
  const { by, reason } = await secondTask([change]);
  expect(by).toBe('word');
  expect(reason).not.toContain('without the change');
});

test("nor does a test count that loads on the base's code, and fails there for want of an earlier task", async () => {
  const late = "test('late', () => assert.equal(require('../src/half.js').half(4), 2));";
  expect((await secondTask([{ ...DOUBLING, 'test/late.test.js': testFile(late) }])).by).toBe('word');
});

test.each([
  ['with its code', [{ ...DOUBLING, ...tests(DOUBLES, testOf('zero', 'add(0, 0)', 0)) }]],
  ['after its code', [DOUBLING, tests(DOUBLES)]],
  ['before its code', [tests(DOUBLES), { ...DOUBLING, ...tests(DOUBLES, '// Tidied.') }]],
])('a task is tested if a test that needs it is written %s', async (_, changes) => {
  const { by, reason } = await secondTask(changes);
  expect(by).toBe('test');
  expect(reason).toContain('1 new test fails without the change');
});

test('a test counts if it does not build without its own task', async () => {
  const compile = (files) => files[SOURCE].includes('double') || !files[TESTS].includes('calc.double');
  const options = { loop: { build: 'compile' }, commands: { compile } };
  expect((await secondTask([{ ...DOUBLING, ...tests(DOUBLES) }], options)).by).toBe('test');
});

test('a task with a check of its own costs no further run, and nothing is claimed for its test', async () => {
  const change = { ...DOUBLING, ...tests(VACUOUS), doubled: '' };
  const { reason, checkRuns } = await secondTask([change], { plan: '  - check: `test -f doubled`\n' });
  expect(reason).not.toContain('without the change');
  expect(checkRuns.filter(({ files }) => files[TESTS] === change[TESTS] && !('doubled' in files))).toSatisfy(
    (runs) => runs.length > 0 && runs.every(({ files }) => !files['src/half.js']),
  );
});

test('but its test is measured where nothing else would show progress', async () => {
  const files = { 'test/red.test.js': testFile(testOf('red', 'add(0, 0)', 1)) };
  const loop = { checks: [{ run: 'npm test', noNewFailures: true }] };
  const options = { plan: '  - check: `test -f doubled`\n', files, loop };
  const { iterations } = await secondTask([{ ...DOUBLING, ...tests(DOUBLES) }, { doubled: '' }], options);
  expect(iterations[1]).toMatchObject({ progress: true, reason: '1 new test fails without the change' });
});

test("a timeout without the task's code proves nothing", async () => {
  const suite = (files) => {
    if (!files['src/half.js'] && files[TESTS].includes('half'))
      return tap([{ id: TESTS, error: 'no module' }]);
    const isWithoutTask = files[TESTS].includes('doubles') && !files[SOURCE].includes('double');
    const titles = files[TESTS].match(/(?<=test\(')\w+/g);
    return isWithoutTask ? { code: null, stoppedBy: 'timeout' } : tap(titles.map((id) => ({ id })));
  };
  const options = { loop: { checks: ['suite'] }, commands: { suite } };
  expect((await secondTask([{ ...DOUBLING, ...tests(VACUOUS) }], options)).by).toBe('word');
});
