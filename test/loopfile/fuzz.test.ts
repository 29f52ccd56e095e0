import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadLoop } from '../../src/loopfile/load-loop.js';
import { loopSchema } from '../../src/loopfile/loop-schema.js';
import { openRepository } from '../../src/snapshot/repository.js';
import { UsageError } from '../../src/util/errors.js';
import { formatDuration } from '../../src/util/format.js';
import { globFromRoot, globOfPath, matcher } from '../../src/util/globs.js';
import { decodeText, encodeText } from '../../src/util/text.js';
import { parseDuration, parseSize } from '../../src/util/units.js';
import { damaged, madeOf, seeded } from '../support/fuzz.js';
import { tempRepo, writeFiles } from '../support/temp.js';

const root = tempRepo({ 'PROMPT.md': 'Work.' });
const repository = await openRepository(root, { PATH: process.env.PATH });

/** A loop is refused in plain words, or survives the journal, from which a resume reads it. */
function expectLoopOrRefusal(file, content) {
  writeFiles(root, { [file]: content });
  try {
    const { loop } = loadLoop(repository, { loop: file, overrides: {} });
    expect(JSON.parse(JSON.stringify(loop)).limits).toEqual(loop.limits);
    for (const globs of [loop.protect, loop.allowEdit, loop.heldOut]) matcher(globs)('src/a.js');
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}

const LOOP = `agent: { name: claude, maxTurns: 9 }
prompt: PROMPT.md
setup: { run: npm ci, inputs: [package.json] }
args: &args { who: world }
env: *args
checks:
  - npm test
  - { name: types, run: "tsc {{ args.who }}", score: { count: "error TS", better: lower } }
protect: ["test/**", "!test/new"]
limits: { iterations: 15, usd: $2.50, time: 1h30m, until: "07:00", memory: 4g }
`;
const PACKAGE = `---
agent: claude -p --model opus
commands:
  - { name: tests, run: "./check.sh {{ args.who }}", timeout: 60 }
args: []
---
<!-- A remark. -->
Fix {{ commands.tests }}.
`;

test.each([
  ['roundpen.yaml', LOOP],
  ['tidy/RALPH.md', PACKAGE],
])('a damaged %s is read or refused', (file, whole) => {
  writeFiles(root, { [file]: whole });
  expect(loadLoop(repository, { loop: file }).loop.agent.name).toBe('claude');
  const texts = fc.oneof({ weight: 9, arbitrary: damaged(whole) }, fc.uint8Array());
  fc.assert(
    fc.property(texts, (text) => expectLoopOrRefusal(file, text)),
    seeded,
  );
});

test('any value under any key of a loop is read or refused', () => {
  const key = fc.constantFrom(...Object.keys(loopSchema.shape));
  const inner = fc.constantFrom('run', 'name', 'text', 'command', 'time', 'usd', 'toString', '__proto__');
  const word = fc.constantFrom('', '!', '/', '.', '..', '9'.repeat(400), `${'9'.repeat(400)}h`, 'a\0');
  const value = fc.anything({ key: inner, values: [word, fc.jsonValue({ maxDepth: 0 })], maxDepth: 2 });
  const property = fc.property(key, value, (key, value) =>
    expectLoopOrRefusal('roundpen.yaml', JSON.stringify({ checks: ['true'], [key]: value })),
  );
  fc.assert(property, {
    ...seeded,
    examples: [
      ['checks', { toString: 1 }],
      ['compose', []],
    ],
  });
});

test('a loop that holds itself is refused', () => {
  for (const key of Object.keys(loopSchema.shape)) {
    writeFiles(root, { 'roundpen.yaml': `${key === 'checks' ? '' : 'checks: [a]\n'}${key}: &it { a: *it }` });
    expect(() => loadLoop(repository, {}), key).toThrow('&it holds itself');
  }
});

test('a duration or a size is a whole number above 0, or nothing', () => {
  const amount = madeOf('0', '1', '9'.repeat(200), '.', '0.0001', '-', ' ', 'e');
  const unit = madeOf('ms', 's', 'm', 'h', 'd', 'k', 'g', 'iB', 'in', ' ');
  const property = fc.property(fc.array(fc.tuple(amount, unit), { maxLength: 2 }), (parts) => {
    for (const parse of [parseDuration, parseSize]) {
      const value = parse(parts.flat().join(''));
      expect(value === undefined || (Number.isSafeInteger(value) && value > 0), `${value}`).toBe(true);
    }
  });
  fc.assert(property, { ...seeded, examples: [[[['0.0001', 'ms']]], [[['9'.repeat(400), 'm']]]] });
});

test('a duration that roundpen prints can be given back to it', () => {
  const property = fc.property(fc.integer({ min: 1, max: 10 ** 6 }), (minutes) => {
    expect(parseDuration(formatDuration(minutes * 60_000))).toBe(minutes * 60_000);
  });
  fc.assert(property, seeded);
});

test('bytes that decode as undamaged text encode back to themselves', () => {
  const mark = fc.constantFrom([], [0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf]);
  const property = fc.property(mark, fc.uint8Array(), (first, rest) => {
    const bytes = Buffer.from([...first, ...rest]);
    try {
      const decoded = decodeText(bytes, 'file');
      if (!decoded.text.includes('\ufffd')) expect(encodeText(decoded)).toEqual(bytes);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  });
  fc.assert(property, seeded);
});

const name = madeOf(...'ab.-é \n\\*?[]{},()!+@|^$"\'#:').filter((it) => !['', '.', '..'].includes(it));
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));

test("a path's own glob matches it and what is in it, and no other", () => {
  const property = fc.property(path, path, (own, other) => {
    const matches = matcher([globOfPath(own)]);
    expect([own, `${own}/file`, other].map(matches)).toEqual([true, true, `${other}/`.startsWith(`${own}/`)]);
  });
  fc.assert(property, seeded);
});

test('a glob means in any folder what it means at the root', () => {
  const glob = fc.constantFrom('a', '*.b', 'a/**', '/a', '**/a/b', 'a/');
  const file = fc.constantFrom('a', 'a/b', 'b/a', 'a.b', 'c/a/b', 'c');
  const property = fc.property(path, glob, file, (dir, glob, file) => {
    expect(matcher([globFromRoot(dir, glob)])(`${dir}/${file}`)).toBe(matcher([glob])(file));
  });
  fc.assert(property, seeded);
});
