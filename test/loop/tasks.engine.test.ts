import { expect, test } from 'vitest';
import { runIn, runLoop, script } from './scripted.js';

test('a named loop fills in its arguments, and its pick command chooses from the measured facts', async () => {
  const loop = {
    args: { file: null },
    prompt: { text: '{{ args.file }}' },
    pick: `node -p "'Fix ' + JSON.parse(fs.readFileSync(0)).checks[0].name"`,
    agent: script('grep "Fix the gate" "$ROUNDPEN_TASK_FILE" && touch "$(cat)"'),
    checks: [{ name: 'the gate', run: 'test -f {{ args.file }}' }],
  };
  const run = await runIn({ '.roundpen/make.yaml': JSON.stringify(loop) }, 'make', '--arg', 'file=a b');
  expect(run).toMatchObject({ status: 'complete', iterations: [{ task: 'Fix the gate' }] });
  expect(await run.repository.roundpen('run', 'make')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--arg file='),
  });
});

test('--plan-only takes a plan with tasks, and nothing else', async () => {
  const plan = 'sed "s/^/- [ ] /" specs/a.md > plan.md';
  const agent = script(`${plan}; touch code`, 'echo Thinking > plan.md', plan);
  const run = await runLoop(
    { 'specs/a.md': 'Log in' },
    { agent, checks: ['false'], limits: { stalls: 3 } },
    '--plan-only',
  );
  expect(run).toMatchObject({ status: 'unverified', verdicts: ['rejected', 'rejected', 'accepted'] });
  expect(await run.delivered('plan.md')).toEqual(['- [ ] Log in']);
});
