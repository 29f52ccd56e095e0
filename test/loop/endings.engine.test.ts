import { describe, expect, test } from 'vitest';
import { runIn, runLoop, script } from './scripted.js';

describe('an agent that does not end cleanly costs one iteration, and its work is kept', () => {
  test('when it goes silent, or leaves a child holding its output', async () => {
    const run = await runLoop(
      {},
      {
        agent: script('touch one; echo working; sleep 3600', 'touch two; sleep 3600 &'),
        checks: ['test -f one -a -f two'],
        limits: { idle: '4s' },
      },
    );
    expect([run.status, ...run.iterations.map(({ ending }) => ending)]).toEqual([
      'complete',
      'idle',
      'finished',
    ]);
  });

  test('when it never stops writing, although it is told to wrap up', async () => {
    const forever =
      'setsid sh -c \'trap "" TERM; while :; do echo x >> log; echo x >> copy; sleep 0.01; done\' & while sleep 0.2; do echo; done';
    const run = await runLoop(
      {},
      {
        agent: script(forever),
        // Files that were read while they still grew would differ by more.
        checks: [
          'test -s log && test $(($(wc -l < log) - $(wc -l < copy))) -le 1 -a $(wc -l < log) -ge $(wc -l < copy)',
        ],
        limits: { iterationTime: '3s' },
      },
    );
    expect(run).toMatchObject({
      status: 'complete',
      iterations: [{ verdict: 'accepted', ending: 'timeout' }],
    });
    expect(run.stderr).toMatch(/told to wrap up: about .* of time is left/);
  });
});

test('a RALPH.md package runs until nothing changes, with fresh output from its commands', async () => {
  const run = await runIn(
    {
      'greet/RALPH.md': `---
agent: sh -c 'cat; echo Hello > greeting'
commands:
  - { name: seen, run: cat greeting }
  - { name: who, run: "echo {{ args.who }} | $HOME" }
args: [who]
reflect_every: 2
---
<!-- Not for the agent. -->
{{ ralph.name }} {{ ralph.iteration }}: {{ commands.seen }} {{ commands.who }}`,
      greeting: 'Nothing',
    },
    'greet',
    '--arg',
    "who=O'Neil",
  );
  expect(run).toMatchObject({ status: 'unverified', verdicts: ['accepted', 'unchanged'] });
  const answers = (await run.answers()).map((answer) => answer.replace(/\s+/g, ' '));
  expect(answers).toEqual(["greet 1: Nothing O'Neil | $HOME", "greet 2: Hello O'Neil | $HOME"]);
  expect(run.stderr).toContain('reflect_every');
});
