import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

it('names only tests that exist', () => {
  const cited = [...read('docs/security.md').matchAll(/\]\(\.\.\/(test\/[^)]+)\): ((?:“[^”]+”(?:; )?)+)/g)];
  const missing = cited.flatMap(([, file, quotes]) =>
    [...quotes.matchAll(/“([^”]+)”/g)]
      .filter(([, name]) => !read(file).includes(name))
      .map(([quote]) => `${file}: ${quote}`),
  );
  expect(cited.length).toBeGreaterThan(0);
  expect(missing).toEqual([]);
});
