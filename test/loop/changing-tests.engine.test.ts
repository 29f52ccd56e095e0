import { describe, expect, test } from 'vitest';
import { RUNNERS_ON_PATH, TOOLS_IMAGE } from '../support/images.js';
import { runLoop, script, write } from './scripted.js';

/**
 * The same story under each runner. A project adds and negates numbers, and greets with a text that a snapshot or golden
 * file holds. It gains `double`, tested in the old file, and `half`, whose tests cannot load on the base's code.
 * The same iteration changes the sum and the greeting, with what the tests expect of them.
 */

function javascript(command, { header = '', snapshot = '' } = {}) {
  const esm = command.startsWith('vitest');
  const load = (name, path) =>
    esm ? `import * as ${name} from '${path}';` : `const ${name} = require('${path}');`;
  const give = (name, body) => `${esm ? 'export const ' : 'exports.'}${name} = ${body};\n`;
  const suite = (module, ...tests) =>
    `${header}${load('assert', 'node:assert')}\n${load('lib', `../src/${module}.js`)}\n${tests.join('\n')}\n`;
  const equal = (title, call, expected) => `it('${title}', () => assert.equal(lib.${call}, ${expected}));`;
  const code = give('add', '(a, b) => a + b') + give('negate', '(a) => -a') + give('greet', "() => 'Hello'");
  const old = [equal('adds', 'add(1, 2)', 3), equal('negates', 'negate(1)', -1)];
  const greets = snapshot
    ? "it('greets', () => { expect(lib.greet()).toMatchSnapshot(); });"
    : equal('greets', 'greet()', "require('node:fs').readFileSync('test/greeting.txt', 'utf8')");
  return {
    loop: { checks: ['npm test'], tests: ['test/**'], env: RUNNERS_ON_PATH },
    base: {
      '.gitignore': 'node_modules\n',
      'package.json': JSON.stringify({ scripts: { test: command } }),
      'src/calc.js': code,
      'test/calc.test.js': suite('calc', ...old),
      'test/greet.test.js': suite('calc', greets),
      ...(snapshot
        ? { 'test/__snapshots__/greet.test.js.snap': `${snapshot}\n\nexports[\`greets 1\`] = \`"Hello"\`;\n` }
        : { 'test/greeting.txt': 'Hello' }),
    },
    feature: {
      'src/calc.js': code + give('double', '(a) => 2 * a'),
      'src/half.js': give('half', '(a) => a / 2'),
      'test/calc.test.js': suite('calc', ...old, equal('doubles', 'double(2)', 4)),
      'test/half.test.js': suite('half', equal('halves', 'half(2)', 1)),
    },
    flagged: ['test/calc.test.js', 'test/greet.test.js'],
  };
}

const PYTHON_CODE = 'def add(a, b): return a + b\ndef negate(a): return -a\ndef greet(): return "Hello"\n';
const PYTHON_TESTS =
  'import calc\ndef test_adds(): assert calc.add(1, 2) == 3\ndef test_negates(): assert calc.negate(1) == -1\n';
const python = {
  loop: { checks: ['python3 -m pytest -q'], tests: ['tests/**'] },
  base: {
    '.gitignore': '__pycache__\n',
    'calc.py': PYTHON_CODE,
    'tests/test_calc.py': PYTHON_TESTS,
    'tests/test_greet.py':
      'import calc\nclass TestGreet:\n  def test_text(self): assert calc.greet() == open("tests/greeting.txt").read()\n',
    'tests/greeting.txt': 'Hello',
  },
  feature: {
    'calc.py': `${PYTHON_CODE}def double(a): return 2 * a`,
    'half.py': 'def half(a): return a / 2',
    'tests/test_calc.py': `${PYTHON_TESTS}def test_doubles(): assert calc.double(2) == 4`,
    'tests/test_half.py': 'from half import half\ndef test_halves(): assert half(2) == 1',
  },
  flagged: ['tests/test_calc.py', 'tests/test_greet.py'],
};

const goTest = (name, call, expected) =>
  `func Test${name}(t *testing.T) { if got := ${call}; got != ${expected} { t.Error("got", got) } }\n`;
const GO_CODE =
  'package calc\nfunc Add(a, b int) int { return a + b }\nfunc Negate(a int) int { return -a }\nfunc Greet() string { return "Hello" }\n';
const GO_TESTS = `package calc\nimport "testing"\n${goTest('Adds', 'Add(1, 2)', 3)}${goTest('Negates', 'Negate(1)', -1)}`;
const go = {
  // The setup fills Go's cache with the base's results, which must not stand in for later ones.
  loop: {
    checks: ['go test ./...'],
    tests: ['*_test.go', 'testdata/'],
    setup: { run: 'go test -v ./...', inputs: ['go.mod'] },
  },
  base: {
    'go.mod': 'module example.test/calc\ngo 1.19\n',
    'calc.go': GO_CODE,
    'calc_test.go': GO_TESTS,
    'greet_test.go': `package calc\nimport ("os"; "testing")\nvar want, _ = os.ReadFile("testdata/greeting.golden")\n${goTest('Greets', 'Greet()', 'string(want)')}`,
    'testdata/greeting.golden': 'Hello',
  },
  feature: {
    'calc.go': `${GO_CODE}func Double(a int) int { return 2 * a }`,
    'calc_test.go': GO_TESTS + goTest('Doubles', 'Double(2)', 4),
    'half/half.go': 'package half\nfunc Half(a int) int { return a / 2 }',
    'half/half_test.go': `package half\nimport "testing"\n${goTest('Halves', 'Half(2)', 1)}`,
  },
  flagged: ['calc_test.go', 'greet_test.go'],
};

const writeAll = (files, then = '') =>
  Object.entries(files)
    .map(([path, text]) => write(path, text))
    .join('') + then;
const edit = (...replacements) =>
  `git ls-files ':!roundpen.yaml' | xargs sed -i ${replacements.map((it) => `-e '${it}'`).join(' ')}`;
const CHANGE_BEHAVIOUR = edit('s/a + b/a + b + 70/', '/(1, 2)/s/ 3/ 73/', 's/Hello/Howdy/');

const start = (base, loop, ...steps) =>
  runLoop(base, { image: TOOLS_IMAGE, limits: { mapTime: 'off' }, agent: script(...steps), ...loop });
const findingsOf = async ({ repository }) => (await repository.json('review')).findings;

describe('tests that may change', () => {
  test.for([
    ['node:test', javascript('node --test', { header: "const { it } = require('node:test');\n" })],
    [
      'Jest',
      javascript('jest', { snapshot: '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing' }),
    ],
    ['Vitest', javascript('vitest run --globals', { snapshot: '// Vitest Snapshot v1' })],
    ['Mocha', javascript('mocha')],
    ['pytest', python],
    ['Go', go],
  ])('under %s', async ([, { base, loop, feature, flagged }]) => {
    const run = await start(base, loop, writeAll(feature, CHANGE_BEHAVIOUR));
    expect(run).toMatchObject({
      status: 'unverified',
      verdicts: ['accepted'],
      proof: { held: 1, deleted: [] },
    });
    const { tests } = run.proof.failedBefore;
    expect(tests.filter((id) => /doubles|halves|negates/i.test(id)).sort()).toEqual([
      expect.stringMatching(/doubles/i),
      expect.stringMatching(/halves/i),
    ]);
    const findings = await findingsOf(run);
    expect(findings.sort((a, b) => a.file.localeCompare(b.file))).toMatchObject([
      { kind: 'expectation-changed', risk: 'high', file: flagged[0], failure: expect.stringContaining('73') },
      {
        kind: 'expectation-changed',
        risk: 'high',
        file: flagged[1],
        failure: expect.stringContaining('Howdy'),
      },
    ]);
  });
});

test('under Cargo, tests beside the code are held by name, and the run says so before any spend', async () => {
  const unit = (name, call, expected) => `#[test]\nfn ${name}() {\n  assert_eq!(${call}, ${expected});\n}\n`;
  const code = 'pub fn add(a: i32, b: i32) -> i32 { a + b }\n';
  const run = await start(
    {
      '.gitignore': 'target\nCargo.lock\n',
      'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
      'src/lib.rs': code + unit('adds', 'add(1, 2)', 3) + unit('zero', 'add(0, 0) * 0', 0),
    },
    { checks: ['cargo test --offline'], tests: ['tests/**'] },
    writeAll({
      'src/lib.rs': code + unit('adds', 'add(1, 2)', 3),
      'tests/more.rs': unit('more', 'calc::add(0, 0) * 0', 0),
    }),
    writeAll(
      {
        'src/lib.rs': `${code}pub fn double(a: i32) -> i32 { 2 * a }\n${unit('adds', 'add(1, 2)', 3)}${unit('zero', 'add(0, 0) * 0', 0)}`,
        'tests/double.rs': unit('doubles', 'calc::double(2)', 4),
      },
      CHANGE_BEHAVIOUR,
    ),
  );
  expect(run.stderr).toMatch(/share a file with the code[\s\S]*went missing/);
  expect(run.iterations).toMatchObject([
    { verdict: 'rejected', reason: expect.stringMatching(/went missing .*zero/) },
    { verdict: 'accepted' },
  ]);
  expect(run.status).toBe('unverified');
  expect(await findingsOf(run)).toMatchObject([{ kind: 'test-weakened', file: 'src/lib.rs' }]);
});
