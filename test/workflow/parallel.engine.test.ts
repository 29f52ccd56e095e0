import { expect, test } from 'vitest';
import { project } from '../support/cli.js';

const TASK = 'task=$(grep -o "make [a-z]*" $ROUNDPEN_TASK_FILE | head -1 | cut -c6-)';

async function mostAgentsAtOnce(roundpen) {
  const events = (await roundpen('logs', '--json')).stdout.split('\n').map((line) => JSON.parse(line));
  let open = 0;
  const agents = events.filter(({ type, step }) => type.startsWith('step.') && step.startsWith('agent'));
  return Math.max(...agents.map(({ type }) => (open += type === 'step.started' ? 1 : -1)));
}

test('four tasks that all add to one changelog run side by side, and their ticks and the tasks that they add are kept', async () => {
  const names = [...'abcd'];
  const tick = 'sed -i "s/\\[ \\] make $task$/[x] make $task/" plan.md';
  const follow = (name) => `test $task != ${name} || echo '- [ ] make ${name}${name}' >> plan.md`;
  const command = `${TASK}; touch $task; sed -i "1a - $task" CHANGELOG.md; ${follow('b')}; ${follow('c')}; ${tick}; echo done > $ROUNDPEN_NOTES_FILE`;
  const { roundpen, json } = project({
    'roundpen.yaml': JSON.stringify({ agent: { command }, plan: 'plan.md', checks: ['true'] }),
    'plan.md': names.map((name) => `- [ ] make ${name}\n`).join(''),
    'CHANGELOG.md': '# Changes\n',
  });
  const run = await json('run', '--parallel', '4');
  expect(run.tasks.map(({ state }) => state)).toEqual(Array(6).fill('done'));
  expect(run.iterations.map(({ verdict }) => verdict)).toEqual(Array(6).fill('accepted'));
  expect(await mostAgentsAtOnce(roundpen)).toBeGreaterThan(1);
  const diff = (await roundpen('diff')).stdout;
  expect(diff.match(/(?<=^\+- )[a-d]+$/gm).sort()).toEqual([...names, 'bb', 'cc'].sort());
  expect(diff.match(/^\+- \[x\]/gm)).toHaveLength(6);
});

test('a named lock has one user at a time, across processes', async () => {
  const loop = { agent: { command: 'sleep 1; touch a' }, checks: ['test -e a'], lock: 'database' };
  const { roundpen, json } = project({ 'roundpen.yaml': JSON.stringify(loop) });
  const runs = await Promise.all([json('run'), json('run')]);
  expect(runs.map(({ status }) => status)).toEqual(['complete', 'complete']);
  const logs = await Promise.all(runs.map(({ id }) => roundpen('logs', id, '--json')));
  const steps = logs
    .flatMap(({ stdout }) => stdout.split('\n').map((line) => JSON.parse(line)))
    .filter(({ type }) => type.startsWith('step.'))
    .sort((a, b) => a.at.localeCompare(b.at));
  expect(steps.map(({ type }) => type).join(' ')).toMatch(/^(step\.started step\.ended ?){6,}$/);
});
