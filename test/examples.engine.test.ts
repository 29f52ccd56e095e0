import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../src/host/paths.js';
import { project } from './support/cli.js';

const read = (path) => readFileSync(packageFile(path), 'utf8');
const testOf = (name, claim) =>
  `require('node:test')('${name}', () => require('node:assert').ok(${claim}));\n`;
const write = (path, text) => `cat > ${path} <<'END'\n${text}\nEND\n`;
const verdicts = ({ iterations }) => iterations.map(({ verdict }) => verdict);

/** A Node project with no dependencies, so that `npm ci` needs no registry. */
function nodeProject(files, scripts = {}) {
  return project(
    {
      'package.json': JSON.stringify({ name: 'sums', scripts: { test: 'node --test', ...scripts } }),
      'package-lock.json': JSON.stringify({ name: 'sums', lockfileVersion: 3, packages: { '': {} } }),
      'src/sum.js': 'exports.sum = (a, b) => a + b;\n',
      'test/sum.test.js': testOf('adds', "require('../src/sum.js').sum(1, 2) === 3"),
      ...files,
    },
    { npm_config_registry: 'http://127.0.0.1:9/' },
  );
}

/** Runs an example with no search for untested lines, and an agent that runs one of `steps` in each iteration. */
function runExample(name, { files, scripts, steps, flags = [] }) {
  const loop = { [`.roundpen/${name}.yaml`]: read(`examples/loops/${name}.yaml`) };
  const agent = `case $ROUNDPEN_ITERATION in\n${steps.map((step, at) => `${at + 1}) ${step}\n;;`).join('\n')}\nesac`;
  return nodeProject({ ...loop, ...files }, scripts).json(
    'run',
    name,
    '--command',
    agent,
    '--limit=mapTime=off',
    ...flags,
  );
}

test('fix-until-green takes a fix of the code, and not one of the test', async () => {
  const run = await runExample('fix-until-green', {
    files: { 'src/sum.js': 'exports.sum = (a, b) => a - b;\n' },
    steps: ["sed -i 's/=== 3/=== -1/' test/sum.test.js", "sed -i 's/-/+/' src/sum.js"],
  });
  expect([run.status, verdicts(run)], run.stderr).toEqual(['complete', ['rejected', 'accepted']]);
});

test("work-through-plan closes a task by the task's own check", async () => {
  const run = await runExample('work-through-plan', {
    files: { 'plan.md': '- [x] Sums\n- [ ] Products\n  - check: `test -f src/product.js`\n' },
    steps: ['grep -q Products "$ROUNDPEN_TASK_FILE" && touch src/product.js'],
  });
  expect(run, run.stderr).toMatchObject({
    status: 'complete',
    tasks: [{ state: 'done' }, { state: 'done', by: 'check' }],
  });
});

test('raise-coverage reaches its target by tests, and not by deleting code', async () => {
  const untested = 'exports.twice = (n) => {\n  const twice = n * 2;\n  return twice;\n};\n';
  const run = await runExample('raise-coverage', {
    files: { 'src/sum.js': `exports.sum = (a, b) => a + b;\n${untested}` },
    steps: [
      "sed -i '2,$d' src/sum.js",
      write('test/twice.test.js', testOf('doubles', "require('../src/sum.js').twice(2) === 4")),
    ],
  });
  expect([run.status, verdicts(run)], run.stderr).toEqual(['complete', ['rejected', 'accepted']]);
  expect(run.baseChecks[0].score).toBeLessThan(90);
  expect(run.checks[0].score).toBe(100);
});

test('fix-types keeps what it fixed, and stops after two rounds that bring nothing', async () => {
  const run = await runExample('fix-types', {
    scripts: { typecheck: '! grep error src/errors.txt' },
    files: { 'src/errors.txt': 'a.ts(1,1): error TS2322\nb.ts(1,1): error TS7006\n' },
    steps: ['sed -i 1d src/errors.txt'],
  });
  expect([run.status, verdicts(run)], run.stderr).toEqual([
    'stalled',
    ['accepted', 'unchanged', 'unchanged'],
  ]);
  expect([run.baseChecks[0].score, run.checks[0].score]).toEqual([2, 1]);
});

test('stabilise-flaky catches a test that passes only the first time', async () => {
  const leaky = testOf('makes a folder', "!require('node:fs').mkdirSync('/tmp/shared')");
  const run = await runExample('stabilise-flaky', {
    files: { 'test/folder.test.js': leaky },
    steps: [`sed -i "s|/tmp/shared'|&+process.pid|" test/folder.test.js`],
    flags: ['--arg', 'runs=2'],
  });
  expect([run.status, verdicts(run)], run.stderr).toEqual(['complete', ['accepted']]);
});

test('triage answers with data, from untrusted input', async () => {
  const result = { labels: ['bug'], comment: 'Look at src/sum.js.' };
  const run = await runExample('triage', {
    files: { 'issue.txt': 'Sums are wrong.' },
    steps: [`grep -q 'Sums are wrong' "$ROUNDPEN_TASK_FILE" && echo '${JSON.stringify(result)}'`],
    flags: ['--input', 'issue.txt'],
  });
  expect(run, run.stderr).toMatchObject({ status: 'unverified', head: run.base, result });
});

test('the script in docs/workflows.md keeps the tests that its checker finds sound', async () => {
  const agent = `case $(cat) in
    *'Which modules'*) echo '["half.js"]' ;;
    *'Write tests for half.js'*) ${write('test/half.test.js', testOf('halves', '4 / 2 === 2'))} ;;
    *'real faults'*) test -f test/half.test.js && echo '{"sound": true}' ;;
  esac`;
  const { roundpen, json } = nodeProject({
    'roundpen.yaml': JSON.stringify({ agent: { command: agent }, checks: ['node --test'] }),
    'flow.ts': /```ts\n(.*?)```/s.exec(read('docs/workflows.md'))[1],
  });
  await roundpen('trust', 'flow.ts');
  const run = await json('workflow', 'flow.ts');
  expect(run, run.stderr).toMatchObject({ exitCode: 0, result: [{ kept: true }] });
  expect((await roundpen('diff', '--stat')).stdout).toContain('test/half.test.js');
});
