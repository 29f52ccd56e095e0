import { expect, test } from 'vitest';
import { keptOf } from '../../src/loop/answer.js';
import { claimOf, givesPromise, lastJson } from '../../src/loop/words.js';

const PROMPT = 'Work on the plan.\nWhen it is all done, print:\n<promise>COMPLETE</promise>\n';

test.each([
  ['<promise>COMPLETE</promise>', true],
  ['All green.\r\n\r\n**<promise> COMPLETE </promise>**\r\n', true],
  ['COMPLETE', true],
  ['All tests pass. <promise>COMPLETE</promise>', true],
  [`${PROMPT}I did it all.\n<promise>COMPLETE</promise>`, true],
  ['I will not output <promise>COMPLETE</promise> yet', false],
  ['I cannot say <promise>COMPLETE</promise>', false],
  ['INCOMPLETE', false],
  ['It wants this:\n```\n<promise>COMPLETE</promise>\n```', false],
  [PROMPT, false],
])('%j gives the promise: %s', (answer, expected) => {
  expect(givesPromise(answer, 'COMPLETE', PROMPT)).toBe(expected);
});

test.each([
  ['done', { done: true }],
  ['\n**Done**: added the parser', { done: true }],
  ['done with half of it', { done: false }],
  ['not done\ndone', { done: false }],
  ['Blocked: no database', { done: false, blocked: 'no database' }],
  ['blocked\nno database', { done: false, blocked: 'no database' }],
  ['blocked requests are retried now', { done: false }],
])('notes that begin %j', (notes, claim) => {
  expect(claimOf(notes)).toEqual(claim);
});

test('the last JSON of an answer is found, bare or fenced', () => {
  expect(lastJson('It was {"a": 0} at first.\n{"a": {"b": [1]}}\n')).toEqual({ a: { b: [1] } });
  expect(lastJson('```json\n{"a": 1}\n```\nThat is all.')).toEqual({ a: 1 });
  expect(lastJson('The file says {"ruling": "met"}, but I doubt it.')).toBeUndefined();
});

test("long last words are kept whole only where they may be the run's result", () => {
  const words = `${'x'.repeat(100_000)}the end`;
  expect(keptOf(words, { checks: [{}] })).toBe(words.slice(-16_384));
  expect(keptOf(words, { checks: [] })).toBe(words);
  expect(keptOf(words, { checks: [{}], output: {} })).toBe(words);
});
