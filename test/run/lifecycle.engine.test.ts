import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runLoop } from '../../dist/index.js';
import { project } from '../support/cli.js';
import { containersOf, printed, until } from '../support/engine.js';
import { writeFiles } from '../support/temp.js';

/** Each iteration adds a line, and `wait` runs in the second. Three lines complete the run. */
function counting(wait, keys = {}) {
  const command = `echo line >> lines; echo "in $ROUNDPEN_ITERATION"; if [ $ROUNDPEN_ITERATION = 2 ]; then ${wait}; fi`;
  const loop = { agent: { command }, checks: ['test $(wc -l < lines) -ge 3'], ...keys };
  return project({ lines: '', 'roundpen.yaml': JSON.stringify(loop) });
}
const verdicts = ({ iterations }) => iterations.map(({ n, verdict }) => `${n} ${verdict}`);
const HANG_UNTIL_TOLD = 'grep -q "go on" $ROUNDPEN_TASK_FILE || sleep 600';

test('after kill -9 no container is left, and resume goes on from the last accepted snapshot', async () => {
  const { roundpen, json } = counting(HANG_UNTIL_TOLD);
  const running = roundpen('run');
  const [, id] = await printed(running, /Run (\S+)[\s\S]*│ in 2/);
  expect(await roundpen('resume')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/still running/),
  });
  running.kill('SIGKILL');
  await running;
  await until(async () => (await containersOf(id)).every(({ State }) => State !== 'running'));
  expect((await json('show')).status).toBe('interrupted');

  const resumed = await json('resume', '--feedback', 'go on');
  expect(resumed.status).toBe('complete');
  expect(verdicts(resumed)).toEqual(['1 accepted', '2 accepted', '3 accepted']);
  expect((await roundpen('diff')).stdout.match(/^\+line$/gm)).toHaveLength(3);
  expect(await containersOf(id)).toEqual([]);
});

test('the first Ctrl-C lets the iteration finish', async () => {
  const { roundpen } = counting('sleep 3');
  const running = roundpen('run', '--json');
  await printed(running, /│ in 2/);
  running.kill('SIGINT');
  const { stdout, exitCode } = await running;
  expect(exitCode).toBe(130);
  expect(verdicts(JSON.parse(stdout))).toEqual(['1 accepted', '2 accepted']);
});

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
])('%s, repeated, drops the iteration and leaves no container', async (signal, code) => {
  const { roundpen } = counting('sleep 600');
  const running = roundpen('run', '--json');
  await printed(running, /│ in 2/);
  const pressing = setInterval(() => running.kill(signal), 300);
  const { stdout, exitCode } = await running.finally(() => clearInterval(pressing));
  const run = JSON.parse(stdout);
  expect([exitCode, run.status, verdicts(run)]).toEqual([code, 'interrupted', ['1 accepted']]);
  expect(await containersOf(run.id)).toEqual([]);
});

test('a detached run outlives its command, and stops on request or by its stop file', async () => {
  const { env, roundpen, json } = counting('sleep 600');
  const { id, status } = await json('run', '--detach');
  expect(status).toBe('running');
  const following = roundpen('logs', '-f');
  await until(async () => (await roundpen('logs')).stdout.includes('│ in 2'));
  await roundpen('stop', '--now');
  expect((await following).stdout).toMatch(/│ in 2[\s\S]*stopped/);

  const resumed = roundpen('resume', '--json');
  await printed(resumed, /│ in 2/);
  const dir = `${env.ROUNDPEN_HOME}/runs/${id}`;
  writeFileSync(`${dir}/STOP`, 'now');
  expect(JSON.parse((await resumed).stdout).status).toBe('stopped');
  expect(readFileSync(`${dir}/progress.txt`, 'utf8')).toMatch(
    /Iteration 1, accepted[\s\S]*Post-mortem, stopped[\s\S]*Still failing/,
  );
  const log = readFileSync(`${dir}/log.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(log).toContainEqual(
    expect.objectContaining({ level: 30, run: id, msg: 'iteration.ended', verdict: 'accepted' }),
  );
});

test('a limit ends the run, resume raises it, and the loop is frozen until --reload', async () => {
  const { dir, json } = counting('true', { limits: { iterations: 1 } });
  expect(await json('run')).toMatchObject({ status: 'iteration-limit', exitCode: 1 });
  writeFiles(dir, {
    'roundpen.yaml': JSON.stringify({ agent: { command: 'touch done' }, checks: ['test -e done'] }),
  });
  const frozen = await json('resume', '--iterations', '2');
  expect([frozen.status, verdicts(frozen)]).toEqual(['iteration-limit', ['1 accepted', '2 accepted']]);
  expect(await json('resume', '--reload')).toMatchObject({
    status: 'complete',
    checks: [{ name: 'test -e done', passed: true }],
  });
});

test('a reload keeps a policy that a resume added, and forgets scores on the old scale', async () => {
  const loop = (count) => ({
    agent: { command: 'sed -i 1d code' },
    checks: [{ name: 'left', run: 'cat code', score: { count, better: 'lower', target: 0 } }],
    limits: { iterations: 1 },
  });
  const { dir, json } = project({
    'roundpen.yaml': JSON.stringify(loop('FIXME')),
    'deny.yaml': 'deny: [{ host: api.test }]',
    code: `${'TODO\n'.repeat(5)}FIXME\n`,
  });
  const first = await json('run');
  const added = await json('resume', '--policy', 'deny.yaml');
  expect(added.policyHash).not.toBe(first.policyHash);

  writeFiles(dir, {
    'roundpen.yaml': JSON.stringify({ ...loop('TODO'), limits: { iterations: 2 } }),
  });
  const reloaded = await json('resume', '--reload');
  expect(reloaded.policyHash).toBe(added.policyHash);
  expect(verdicts(reloaded)).toEqual(['1 accepted', '2 accepted']);
});

test('the time limit ends an agent that would go on', async () => {
  const { json } = project({ a: '' });
  expect(await json('run', '--command', 'sleep 600', '--check', 'false', '--time', '3s')).toMatchObject({
    status: 'deadline',
    exitCode: 1,
  });
});

test('a dry run measures the base with no key, and leaves no run', async () => {
  const { json } = project({ a: '' });
  const dry = await json('run', '-p', 'Fix it', '--check', 'test -e a', '--check', 'test -e b', '--dry-run');
  expect(dry).toMatchObject({
    exitCode: 0,
    iterations: [],
    baseChecks: [{ passed: true }, { passed: false }],
  });
  expect((await json('ls')).length).toBe(0);
});

test("an ignored file enters only on the operator's word, and never reaches the diff", async () => {
  const { dir, roundpen, json } = project({ '.gitignore': '.env\n' });
  writeFiles(dir, { '.env': 'MODE=test\n', 'issue.txt': 'Please ``` help' });
  const agent =
    'rm .gitignore; grep -q "Please ``` help" $ROUNDPEN_TASK_FILE && test -e .env && touch seen'.replaceAll(
      '`',
      '\\`',
    );
  const args = [
    'run',
    '--command',
    agent,
    '--check',
    'test -e seen && grep MODE .env',
    '--input',
    'issue.txt',
    '--iterations',
    '1',
  ];
  expect((await json(...args)).status).toBe('iteration-limit');
  expect((await json(...args, '--file', '.env')).status).toBe('complete');
  expect((await roundpen('diff')).stdout).not.toContain('MODE=test');
});

test('the library streams events, and stops on its signal', async () => {
  const { dir, env } = counting('sleep 600');
  const stop = new AbortController();
  const types = [];
  const onEvent = (event) => {
    types.push(event.type);
    if (event.type === 'activity' && event.activity.text.includes('in 2')) stop.abort();
  };
  const run = await runLoop({ cwd: dir, env, signal: stop.signal, onEvent });
  expect([run.status, verdicts(run)]).toEqual(['stopped', ['1 accepted']]);
  expect([types[0], types.at(-1)]).toEqual(['run.started', 'run.ended']);
  expect(await containersOf(run.id)).toEqual([]);
});
