import { expect, test } from 'vitest';
import { recordOf } from '../../src/journal/record.js';
import { drive } from '../../src/loop/drive.js';
import { GREEN, RED, SOURCE, TESTS } from './calculator.js';
import { memoryContext, runInMemory } from './memory.js';

const touch = (...paths) => ({ files: Object.fromEntries(paths.map((path) => [path, ''])) });
const picked = ({ iterations }) => iterations.map(({ task }) => task.id);

test('the host picks by priority and dependency, and spends nothing on a task whose check passes', async () => {
  const userStories = [
    { id: 'last', title: 'Last', priority: 1, dependsOn: ['second'], passes: false, check: 'test -f last' },
    { id: 'free', title: 'Free', priority: 1, passes: false, check: 'test -f prd.json' },
    { id: 'second', title: 'Second', priority: 3, passes: false, check: 'test -f second' },
    { id: 'first', title: 'First', priority: 2, passes: false, check: 'test -f first' },
    { id: 'by-the-way', title: 'By the way', priority: 4, passes: false, check: 'test -f extra' },
  ];
  const plan = JSON.stringify({ userStories }, null, 4).replaceAll('\n', '\r\n');
  const run = await runInMemory({
    files: { 'prd.json': plan },
    loop: { plan: 'prd.json', checks: ['true'] },
    agent: [touch('first', 'extra'), touch('second'), touch('last')],
  });
  expect([run.status, picked(run)]).toEqual(['complete', ['first', 'second', 'last']]);
  expect(run.taskFiles[1]).toContain('It is done when this passes: test -f second');
  expect(run.files['prd.json']).toBe(plan.replaceAll('false', 'true'));
});

test('a Ralph prompt picks, ticks and promises for itself, and an optional task may stay open', async () => {
  const plan = (small, large) => `- [${small}] Small\n- [${large}] Large\n\n## Optional\n- [ ] Huge\n`;
  const run = await runInMemory({
    files: { ...RED, 'plan.md': plan(' ', ' ') },
    loop: { plan: 'plan.md', promise: 'COMPLETE' },
    agent: [
      { files: { [SOURCE]: GREEN[SOURCE], 'plan.md': plan(' ', 'x') } },
      { files: { small: '', 'plan.md': plan('x', 'x') }, says: '<promise>COMPLETE</promise>' },
    ],
  });
  expect(run).toMatchObject({ status: 'complete', verdicts: ['accepted', 'accepted'] });
  expect(recordOf(run.state).tasks).toMatchObject([
    { id: 'small', state: 'done', by: 'word' },
    { id: 'large', state: 'done', by: 'word' },
    { id: 'huge', state: 'skipped' },
  ]);
});

test("a pick command is given each iteration's failing tests, and chooses its task", async () => {
  const facts = [];
  const { context, taskFiles } = memoryContext({
    files: { ...RED, [SOURCE]: '' },
    loop: { pick: 'pick' },
    commands: { pick: () => ({ code: 0, output: `Fix number ${facts.length + 1}` }) },
    agent: [{ files: RED }, { files: GREEN }],
  });
  const { step } = context;
  const listening = (shell) => (command) => {
    const child = shell.spawn(command);
    if (command.argv.at(-1) === 'pick') child.stdin.on('data', (text) => facts.push(JSON.parse(text)));
    return child;
  };
  context.step = (request, work) =>
    step(request, ({ shell, ...rest }) => work({ ...rest, shell: { ...shell, spawn: listening(shell) } }));

  expect(await drive(context)).toMatchObject({ status: 'complete' });
  expect(facts.map(({ checks }) => checks[0].failing)).toEqual([
    [`${TESTS} > adds`, `${TESTS} > negates`],
    [`${TESTS} > adds`],
  ]);
  expect(picked(context.state)).toEqual(['Fix number 1', 'Fix number 2']);
  expect(taskFiles[1]).toContain('Fix number 2');
});
