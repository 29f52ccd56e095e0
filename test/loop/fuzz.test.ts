import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AGENT_LIMITS } from '../../src/agents/limits.js';
import { claimOf, givesPromise, lastJson } from '../../src/loop/words.js';
import { madeOf, seeded } from '../support/fuzz.js';

const PIECES = [...' \n\r*`#.!:-{["', '```', '<promise>', '</promise>', 'done', 'blocked', 'word'];
const talk = madeOf(...PIECES);

test('no talk gives a promise without its word, and none takes back one on the first line', () => {
  const property = fc.property(talk, (text) => {
    expect(givesPromise(text, 'COMPLETE', 'Work.')).toBe(false);
    expect(givesPromise(`<promise>COMPLETE</promise>\n${text}`, 'COMPLETE', 'Work.')).toBe(true);
  });
  fc.assert(property, seeded);
});

test('notes are never both done and blocked, and only their first line can make them either', () => {
  const property = fc.property(talk, (text) => {
    const { done, blocked } = claimOf(text);
    expect(done && blocked !== undefined).toBe(false);
    expect(claimOf(`So far:\n${text}`)).toEqual({ done: false });
  });
  fc.assert(property, seeded);
});

test('the JSON that an answer ends with is found after any talk', () => {
  const property = fc.property(talk, fc.dictionary(fc.string(), fc.jsonValue()), (text, value) => {
    expect(JSON.stringify(lastJson(`${text}\n${JSON.stringify(value)}`))).toBe(JSON.stringify(value));
  });
  fc.assert(property, seeded);
});

test('the longest answer, of any one thing repeated, is read to its end and can be journalled', () => {
  for (const start of ['word', '<promise>', 'blocked']) {
    for (const piece of [...PIECES, '```\n', '<promise> ']) {
      const text = `${start}${piece.repeat(AGENT_LIMITS.resultChars / piece.length)}word`;
      const read = () => [givesPromise(text, 'COMPLETE', 'Work.'), claimOf(text), lastJson(text)];
      // The time-out only turns a hang into a failure.
      expect(runInNewContext('read()', { read }, { timeout: 20_000 })[0], start + piece).toBe(false);
    }
  }
  const nested = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
  expect(() => JSON.stringify(lastJson(nested))).not.toThrow();
});
