import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runLoop } from '../../dist/index.js';
import { project } from '../support/cli.js';
import { containersOf, printed, until } from '../support/engine.js';
import { writeFiles } from '../support/temp.js';

/** Each iteration adds a line, and then runs `wait`. Two lines complete the run. */
function counting(wait) {
  const command = `echo line >> lines; echo "in $ROUNDPEN_ITERATION"; ${wait}`;
  const loop = { agent: { command }, checks: ['test $(wc -l < lines) -ge 2'] };
  return project({ lines: '', 'roundpen.yaml': JSON.stringify(loop) });
}
const verdicts = ({ iterations }) => iterations.map(({ n, verdict }) => `${n} ${verdict}`);
const HANG_IN_SECOND = 'test $ROUNDPEN_ITERATION = 1 || grep -q "go on" $ROUNDPEN_TASK_FILE || sleep 600';

test('after kill -9 no container is left, and resume goes on from the last accepted snapshot', async () => {
  const { roundpen, json } = counting(HANG_IN_SECOND);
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
  expect(verdicts(resumed)).toEqual(['1 accepted', '2 accepted']);
  expect((await roundpen('diff')).stdout.match(/^\+line$/gm)).toHaveLength(2);
  expect(await containersOf(id)).toEqual([]);
});

test('the first Ctrl-C lets the iteration finish, and SIGTERM drops it and leaves no container', async () => {
  const { roundpen } = counting('sleep $((ROUNDPEN_ITERATION == 1 ? 1 : 600))');
  for (const [command, signal, code] of [
    ['run', 'SIGINT', 130],
    ['resume', 'SIGTERM', 143],
  ]) {
    const running = roundpen(command, '--json');
    await printed(running, /│ in \d/);
    // execa's own kill would follow SIGTERM with SIGKILL, before a busy machine has cleaned up.
    process.kill(running.pid, signal);
    const { stdout, exitCode } = await running;
    const run = JSON.parse(stdout);
    expect([exitCode, run.status, verdicts(run)]).toEqual([code, 'interrupted', ['1 accepted']]);
    expect(await containersOf(run.id)).toEqual([]);
  }
});

test('a detached run outlives its command, and stops on request or by its stop file', async () => {
  const { env, roundpen, json } = counting(HANG_IN_SECOND);
  const { id, status } = await json('run', '--detach');
  expect(status).toBe('running');
  const following = roundpen('logs', '-f');
  await printed(following, /│ in 2/, following.stdout);
  await roundpen('stop', '--now');
  expect((await following).stdout).toMatch(/│ in 2[\s\S]*stopped/);

  const resumed = roundpen('resume', '--json');
  await printed(resumed, /\S/);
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

test('the time limit ends an agent that would go on', async () => {
  const { json } = project({ a: '' });
  expect(await json('run', '--command', 'sleep 600', '--check', 'false', '--time', '3s')).toMatchObject({
    status: 'deadline',
    exitCode: 1,
  });
});

test('a dry run measures the base with no key and no ignored file, and leaves no run', async () => {
  const { dir, json } = project({ a: '', '.gitignore': '.env\n' });
  writeFiles(dir, { '.env': 'MODE=test\n' });
  const dry = await json(
    'run',
    '-p',
    'Fix it',
    '--check',
    'test -e a',
    '--check',
    'test -e .env',
    '--dry-run',
  );
  expect(dry).toMatchObject({
    exitCode: 0,
    iterations: [],
    baseChecks: [{ passed: true }, { passed: false }],
  });
  expect((await json('ls')).length).toBe(0);
});

test('an ignored file that the operator lets in never reaches the diff', async () => {
  const { dir, roundpen, json } = project({ '.gitignore': '.env\n' });
  writeFiles(dir, { '.env': 'MODE=test\n', 'issue.txt': 'Please ``` help' });
  const agent =
    'rm .gitignore; grep -q "Please ``` help" $ROUNDPEN_TASK_FILE && test -e .env && touch seen'.replaceAll(
      '`',
      '\\`',
    );
  const flags = ['--check', 'test -e seen && grep MODE .env', '--input', 'issue.txt', '--file', '.env'];
  expect((await json('run', '--command', agent, ...flags)).status).toBe('complete');
  expect((await roundpen('diff')).stdout).not.toContain('MODE=test');
});

test('the library streams events, and stops on its signal', async () => {
  const { dir, env } = counting('sleep 600');
  const stop = new AbortController();
  const types = [];
  const onEvent = (event) => {
    types.push(event.type);
    if (event.type === 'activity' && event.activity.text.includes('in 1')) stop.abort();
  };
  const run = await runLoop({ cwd: dir, env, signal: stop.signal, onEvent });
  expect([run.status, verdicts(run)]).toEqual(['stopped', []]);
  expect([types[0], types.at(-1)]).toEqual(['run.started', 'run.ended']);
  expect(await containersOf(run.id)).toEqual([]);
});

test('work that the secret scan rejects is accepted once the operator allows that value', async () => {
  const { json } = project({ a: '' });
  const command = 'echo postgres://app:hunter2x@db.acme.internal/app > fixture';
  const run = await json('run', '--command', command, '--check', 'test -f fixture', '--iterations', '1');
  const [, id] = /--allow-secret (\w+)/.exec(run.iterations[0].reason);
  expect(await json('resume', '--allow-secret', id, '--iterations', '2')).toMatchObject({
    status: 'complete',
  });
});
