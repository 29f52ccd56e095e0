import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { linesOfKind, parsePatch } from '../../src/review/diff/parse.js';
import { madeOf, seeded } from '../support/fuzz.js';
import { tempDir } from '../support/temp.js';

const cwd = tempDir();
const line = madeOf(
  'a',
  'é',
  ' ',
  '\r',
  '+',
  '-',
  '@@ -1 +1 @@',
  'diff --git a/x b/x',
  '\\ No newline',
  'Binary files ',
);
const file = fc.array(line).map((lines) => lines.map((it) => `${it}\n`));

test("git's patch, cut into any chunks, is read as the change that it was, however its lines imitate a patch", async () => {
  const property = fc.asyncProperty(
    file,
    file,
    fc.integer({ min: 1, max: 50 }),
    async (before, after, size) => {
      writeFileSync(join(cwd, 'before'), before.join(''));
      writeFileSync(join(cwd, 'after'), after.join(''));
      const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
      const { stdout } = spawnSync('git', ['diff', '--no-index', 'before', 'after'], { cwd, env });
      const chunks = Array.from({ length: Math.ceil(stdout.length / size) }, (_, at) =>
        stdout.subarray(at * size, (at + 1) * size),
      );
      const [diff] = await parsePatch([{ path: 'after' }], chunks, { perFile: 1e6, total: 1e6 });

      const removed = new Set(linesOfKind(diff, 'removed').map((it) => it.before));
      const patched = before.filter((_, at) => !removed.has(at + 1));
      for (const it of linesOfKind(diff, 'added')) patched.splice(it.after - 1, 0, `${it.text}\n`);
      expect(patched).toEqual(after);
      expect([diff.binary, diff.added - diff.removed]).toEqual([false, after.length - before.length]);
    },
  );
  await fc.assert(property, seeded);
});
