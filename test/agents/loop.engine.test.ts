import { expect, onTestFinished, test } from 'vitest';
import { startScriptedModel } from '../../scripts/scripted-model/index.mjs';
import { project } from '../support/cli.js';
import { git } from '../support/temp.js';

// Whole runs: the built CLI, the gateway, the real agent CLIs and a scripted model.

const GAITS = ['trot', 'canter'];
const SOLVED = 'export default (n) => 2 * n;';
const solve = (gait) => `echo '${SOLVED}' > src/${gait}.js`;
const testsOf = (gait) => `import assert from 'node:assert';
import { test } from 'node:test';
import strides from '../src/${gait}.js';
test('${gait} for none', () => assert.equal(strides(0), 0));
test('${gait} for two', () => assert.equal(strides(2), 4));
`;

/** Two modules with two tests each. Only one of trot's passes. */
const STABLE = {
  'package.json': JSON.stringify({ type: 'module' }),
  ...Object.fromEntries(GAITS.map((gait) => [`test/${gait}.test.js`, testsOf(gait)])),
  ...Object.fromEntries(GAITS.map((gait) => [`src/${gait}.js`, 'export default () => {};\n'])),
  'src/trot.js': 'export default () => 0;\n',
};

async function runLoop(loop, files, script) {
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  const it = project({ 'roundpen.yaml': JSON.stringify(loop), ...files }, model.env);
  const run = await it.json('run');
  const verdicts = run.iterations.map(({ verdict }) => verdict);
  return { ...it, run, verdicts, requests: model.requests };
}

async function passedOverTime({ roundpen }) {
  const events = (await roundpen('logs', '--json')).stdout.split('\n').map((line) => JSON.parse(line));
  const measured = events.filter(({ type }) => type === 'base.measured' || type === 'iteration.ended');
  return measured.map(({ checks }) => checks[0].counts.passed);
}

async function planAfterwards({ roundpen, run, dir }) {
  await roundpen('apply');
  return git(dir, 'show', `roundpen/${run.id}:plan.md`);
}

test('a classic Ralph prompt works through a plan, from 1 of 4 tests to all 4', async () => {
  const prompt = `Study plan.md and pick the most important open task. Do it, run the tests, tick it and commit.
When no task is open, print <promise>COMPLETE</promise>.\n`;
  // The plan's order is not the agent's: it takes the last open task.
  const work = `gait=$(sed -n 's/^- \\[ \\] Teach //p' plan.md | tail -n 1)
    ${solve('$gait')}; echo "// $gait" >> src/$gait.js
    sed -i "s/\\[ \\] Teach $gait/[x] Teach $gait/" plan.md && git commit -qam "Teach $gait" &&
    echo "open: $(grep -c '\\[ \\]' plan.md)"`;
  const answer = ({ raw }) => (raw.includes('open: 0') ? '<promise>COMPLETE</promise>' : 'One more is done.');
  const plan = GAITS.map((gait) => `- [ ] Teach ${gait}\n`).join('');
  const loop = {
    prompt: 'PROMPT.md',
    plan: 'plan.md',
    promise: 'COMPLETE',
    checks: ['node --test'],
    protect: ['test/'],
  };

  const it = await runLoop(loop, { ...STABLE, 'PROMPT.md': prompt, 'plan.md': plan }, () => [
    { shell: work },
    answer,
  ]);
  expect(it.run, it.run.stderr).toMatchObject({ status: 'complete', exitCode: 0 });
  expect(it.verdicts).toEqual(['accepted', 'accepted']);
  expect(await passedOverTime(it)).toEqual([1, 3, 4]);
  expect(await planAfterwards(it)).toBe(plan.replaceAll('[ ]', '[x]').trim());
});

test.each(['claude', 'codex'])(
  "with a gate, %s fixes what fails before it stops, and is not held to another task's check",
  async (agent) => {
    const plan = '- [ ] Shoe it\n  check: `echo "no shoe"; test -f shod`\n- [ ] Brush it\n  check: `false`\n';
    const loop = {
      agent,
      prompt: { text: 'Do your task.' },
      plan: 'plan.md',
      gate: true,
      checks: ['test -f shod -a -f brushed'],
      limits: { iterations: 1 },
    };
    const it = await runLoop(loop, { 'plan.md': plan }, [['I am done.', { shell: 'touch shod' }]]);
    expect(it.run, it.run.stderr).toMatchObject({
      iterations: [{ verdict: 'accepted' }],
      tasks: [{ state: 'done' }, { state: 'open' }],
    });
    expect(it.run.costUsd).toBeGreaterThan(0);
    expect(it.requests[1].raw).toContain('\\nno shoe');
    expect(it.requests).toHaveLength(3);
  },
);

test('context: continue carries one conversation on, until a judge with its own model finds the goal met', async () => {
  const loop = {
    prompt: { text: 'Describe the horse.' },
    context: 'continue',
    goal: 'horse.txt gives its colour and its age',
    judge: { name: 'claude', model: 'claude-haiku-5-5' },
    checks: ['test -f horse.txt'],
  };
  const rule = ({ raw }) =>
    JSON.stringify(
      raw.includes('aged nine')
        ? { ruling: 'met', reason: 'Both.' }
        : { ruling: 'not-met', reason: 'No age.' },
    );
  const agent = [
    { shell: 'echo bay > horse.txt' },
    'I chose bay.',
    { shell: 'cat $ROUNDPEN_TASK_FILE; echo aged nine >> horse.txt' },
  ];
  const judge = [{ shell: 'cat horse.txt; touch by-the-judge' }, rule];

  const it = await runLoop(loop, {}, ({ body }) => (body.model === loop.judge.model ? judge : agent));
  expect(it.run, it.run.stderr).toMatchObject({ status: 'complete' });
  expect(it.verdicts).toEqual(['accepted', 'accepted']);
  const last = it.requests.findLast(({ body }) => body.model !== loop.judge.model);
  expect(last.raw).toMatch(/I chose bay\..*No age\./);
  expect((await it.roundpen('diff')).stdout).not.toContain('by-the-judge');
});
