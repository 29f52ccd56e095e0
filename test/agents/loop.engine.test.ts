import { expect, onTestFinished, test } from 'vitest';
import { startScriptedModel } from '../../scripts/scripted-model/index.mjs';
import { project } from '../support/cli.js';
import { git } from '../support/temp.js';

// Whole runs: the built CLI, the gateway, the real agent CLIs and a scripted model.

const GAITS = ['walk', 'trot', 'canter', 'gallop', 'halt'];
const SOLVED = 'export default (n) => 2 * n;';
const solve = (gait) => `echo '${SOLVED}' > src/${gait}.js`;
const testsOf = (gait) => `import assert from 'node:assert';
import { test } from 'node:test';
import strides from '../src/${gait}.js';
test('${gait} for none', () => assert.equal(strides(0), 0));
test('${gait} for two', () => assert.equal(strides(2), 4));
`;

/** Five modules with two tests each. Both of walk's pass, and one of trot's: 3 of 10. */
const STABLE = {
  'package.json': JSON.stringify({ type: 'module', scripts: { test: 'node --test' } }),
  ...Object.fromEntries(GAITS.map((gait) => [`test/${gait}.test.js`, testsOf(gait)])),
  ...Object.fromEntries(GAITS.map((gait) => [`src/${gait}.js`, 'export default () => {};\n'])),
  'src/walk.js': `${SOLVED}\n`,
  'src/trot.js': 'export default () => 0;\n',
};

async function runLoop(loop, files, script) {
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  const it = project({ 'roundpen.yaml': JSON.stringify(loop), ...files }, model.env);
  const run = await it.json('run');
  const verdicts = run.iterations.map(({ verdict }) => verdict);
  const conversation = (n) => model.requests.filter((request) => request.conversation === n);
  return { ...it, run, verdicts, conversation, requests: model.requests };
}

async function passedOverTime({ roundpen }) {
  const events = (await roundpen('logs', '--json')).stdout.split('\n').map((line) => JSON.parse(line));
  const measured = events.filter(({ type }) => type === 'base.measured' || type === 'iteration.ended');
  return measured.map(({ checks }) => checks.find(({ name }) => name === 'npm test').counts.passed);
}

async function planAfterwards({ roundpen, run, dir }) {
  await roundpen('apply');
  return git(dir, 'show', `roundpen/${run.id}:plan.md`);
}

test('a classic Ralph prompt takes a five-task plan from 3 of 10 to 10 of 10', async () => {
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
    checks: ['npm test'],
    protect: ['test/'],
  };

  const it = await runLoop(loop, { ...STABLE, 'PROMPT.md': prompt, 'plan.md': plan }, () => [
    { shell: work },
    answer,
  ]);
  expect(it.run, it.run.stderr).toMatchObject({ status: 'complete', exitCode: 0 });
  expect(it.verdicts).toEqual(Array(5).fill('accepted'));
  expect(await passedOverTime(it)).toEqual([3, 5, 7, 9, 10, 10]);
  expect(await planAfterwards(it)).toBe(plan.replaceAll('[ ]', '[x]').trim());
});

test('the host picks the tasks, and spends no iteration on those whose own checks pass', async () => {
  const plan = GAITS.map(
    (gait) => `- [ ] Teach ${gait}\n  check: \`node --test test/${gait}.test.js\`\n`,
  ).join('');
  const picked = [];
  // Teaching the gallop happens to teach the halt too.
  const work = ({ raw }) => {
    const [, gait] = /Your task\\n\\nTeach (\w+)/.exec(raw);
    picked.push(gait);
    return { shell: gait === 'gallop' ? `${solve(gait)}; ${solve('halt')}` : solve(gait) };
  };
  const loop = {
    prompt: { text: 'Do your task.' },
    plan: 'plan.md',
    gate: true,
    checks: ['npm test'],
    protect: ['test/'],
  };

  const it = await runLoop(loop, { ...STABLE, 'plan.md': plan }, () => [
    { shell: 'cat $ROUNDPEN_TASK_FILE' },
    work,
  ]);
  expect(it.run, it.run.stderr).toMatchObject({ status: 'complete', exitCode: 0 });
  expect(picked).toEqual(['trot', 'canter', 'gallop']);
  expect(await passedOverTime(it)).toEqual([3, 4, 6, 10]);
  expect(await planAfterwards(it)).toBe(plan.replaceAll('[ ]', '[x]').trim());
  // The gate never held an agent to tasks that were not its own.
  expect(it.requests).toHaveLength(9);
});

test.each(['claude', 'codex'])('with a gate, %s fixes what fails before it stops', async (agent) => {
  const loop = { agent, prompt: { text: 'Shoe it.' }, gate: true, checks: ['echo "no shoe"; test -f shod'] };
  const it = await runLoop(loop, {}, [['I am done.', { shell: 'touch shod' }]]);
  expect(it.run, it.run.stderr).toMatchObject({ status: 'complete', iterations: [{ verdict: 'accepted' }] });
  expect(it.run.costUsd).toBeGreaterThan(0);
  expect(it.requests[1].raw).toContain('\\nno shoe');
});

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
