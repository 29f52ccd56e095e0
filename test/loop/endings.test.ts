import { expect, test } from 'vitest';
import { recordOf } from '../../src/journal/record.js';
import { ADD, GREEN, RED, SOURCE, source } from './calculator.js';
import { runInMemory } from './memory.js';

const ruling = (isMet) => JSON.stringify({ ruling: isMet ? 'met' : 'not-met', reason: 'Look at the guide.' });
const GOAL = { goal: 'There is a guide.', judge: { command: 'judge' } };

test('a suite turns green in steps, and a rejection is explained to the next iteration', async () => {
  const run = await runInMemory({
    files: { ...RED, [SOURCE]: '' },
    agent: [
      { files: RED },
      { files: { [SOURCE]: source(ADD) }, notes: 'Tried only the sum.' },
      { files: GREEN },
    ],
  });
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'rejected', 'accepted'] });
  expect(run.taskFiles[2]).toMatch(/negates[\s\S]*Tried only the sum\./);
});

test('the judge, and not the agent, rules on the goal, and its reason reaches the agent', async () => {
  const run = await runInMemory({
    loop: { ...GOAL, checks: ['true'] },
    commands: { judge: (files) => ({ code: 0, output: ruling('guide' in files) }) },
    agent: [{ files: { other: '' }, says: ruling(true) }, { files: { guide: '' } }],
  });
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'accepted'] });
  expect(run.taskFiles[1]).toContain('Look at the guide.');
  // The last ruling is on the base, since no check shows that the work was needed.
  expect(run.state.rulings.map((it) => it.ruling)).toEqual(['not-met', 'met', 'not-met']);
});

test('after a reload that allows no further iteration, the checks shown are those of the head', async () => {
  let isMet = true;
  const first = await runInMemory({
    loop: { ...GOAL, checks: ['test -f guide'], limits: { iterations: 1 } },
    commands: { judge: () => ({ code: 0, output: ruling(isMet) }) },
    agent: [{ files: { guide: '' } }],
  });
  expect(first.status).toBe('complete');
  isMet = false;
  const { state } = await first.resume({ reload: { goal: 'There is more.' } });
  expect(recordOf(state)).toMatchObject({
    status: 'iteration-limit',
    rulings: [],
    checks: [{ passed: true }],
  });
});

test('a limit ends the run, and a reload goes on under the new loop, forgetting scores on the old scale', async () => {
  const counting = (count) => [{ run: 'cat code', score: { count, better: 'lower', target: 0 } }];
  const left = (lines) => ({ code: `${'TODO\n'.repeat(lines)}FIXME\n` });
  const first = await runInMemory({
    files: left(5),
    loop: { checks: counting('FIXME'), limits: { iterations: 1 } },
    commands: { 'cat code': ({ code }) => ({ code: 0, output: code }) },
    agent: [{ files: left(4) }, { files: left(3) }],
  });
  expect(first).toMatchObject({ status: 'iteration-limit', verdicts: ['accepted'] });
  const second = await first.resume({ reload: { checks: counting('TODO') }, limits: { iterations: 2 } });
  expect(second).toMatchObject({ status: 'iteration-limit', verdicts: ['accepted', 'accepted'] });
});
