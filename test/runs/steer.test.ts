import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { exportRun } from '../../src/deliver/archive/export.js';
import { importRun } from '../../src/deliver/archive/import.js';
import { loadRun } from '../../src/journal/runs.js';
import { applyEvent } from '../../src/journal/state.js';
import { loadManaged } from '../../src/managed/load.js';
import { MANAGED_FILE } from '../../src/managed/location.js';
import { requirePolicyAllowed } from '../../src/managed/rules.js';
import { noticeFor } from '../../src/notify/notice.js';
import { decide } from '../../src/policy/decide.js';
import { livePolicy, watchMessages } from '../../src/run/messages.js';
import { resumeRun } from '../../src/runs/resume.js';
import { allowHost, answer, say } from '../../src/runs/steer.js';
import { openRepository } from '../../src/snapshot/repository.js';
import { UsageError } from '../../src/util/errors.js';
import { cleanEnv } from '../support/cli.js';
import { recordedRun } from '../support/recorded-run.js';
import { iteration, stateAfter } from '../support/state.js';
import { tempDir } from '../support/temp.js';

vi.mock('../../src/managed/location.js', async () => ({
  MANAGED_FILE: `${(await import('node:os')).tmpdir()}/roundpen-managed-${crypto.randomUUID()}.yaml`,
}));

const denied = (host, step = 'agent-1', port = 443) => ({
  ...{ type: 'egress', step, allowed: false, method: 'CONNECT', host, port, reason: 'no-rule' },
});

async function liveRun(screen = async () => {}) {
  const run = await recordedRun({ a: 'a' });
  const record = (event) => run.journal.append(event);
  onTestFinished(await watchMessages(run.files, { state: run.state, record, screen }));
  return { ...run, record };
}

test('a live run takes a note and an answer, and refuses an answer to no question', async () => {
  const run = await liveRun();
  const { files, env } = run;
  await run.iterate(undefined, { verdict: 'unchanged', question: 'Which database?' });
  expect(await say(files, { env, text: ' Hurry. ' })).toEqual({ live: true });
  await expect(answer(files, { env, question: 2, text: 'Postgres' })).rejects.toThrow(
    'Iteration 2 has no open',
  );
  await answer(files, { env, question: 1, text: 'Postgres' });
  await expect(say(files, { env, text: ' ' })).rejects.toThrow('empty');
  expect(run.state.directions).toMatchObject([
    { kind: 'note', text: 'Hurry.' },
    { kind: 'answer', text: 'Postgres', answers: 1 },
  ]);
});

test('a note that holds a key is refused, whichever process knows the key', async () => {
  const key = 'made-up-key-0123456789';
  const run = await liveRun(async () =>
    Promise.reject(new UsageError('The note holds your key.', 'Take it out.')),
  );
  const text = `Use ${key}`;
  await expect(say(run.files, { env: { ...run.env, ANTHROPIC_API_KEY: key }, text })).rejects.toThrow(
    'ANTHROPIC_API_KEY',
  );
  await expect(say(run.files, { env: run.env, text })).rejects.toMatchObject({ cure: 'Take it out.' });
  expect(run.state.directions).toEqual([]);
});

test('a note with a key that only the resume knows is withheld, and is not exported', async () => {
  const run = await recordedRun({ a: 'a' });
  run.end('stopped');
  const { files, env } = run;
  for (const text of ['Use made-up-key.', 'Hurry.', 'Or made-up-key.']) await say(files, { env, text });
  const journal = await resumeRun(files, { env });
  const screen = async (text) => {
    if (text.includes('made-up-key')) throw new UsageError('The note holds your key.', 'Take it out.');
  };
  await (await watchMessages(files, { state: journal.state, record: (it) => journal.append(it), screen }))();
  journal.close();
  expect((await loadRun(files)).state).toMatchObject({
    directions: [{ text: 'Hurry.' }],
    warnings: ['A note was withheld from the agent: The note holds your key.'],
  });
  const file = `${tempDir()}/run.roundpen`;
  await exportRun(env, files, file);
  expect(gunzipSync(readFileSync(file)).includes('made-up-key')).toBe(false);
});

test("an imported denial cannot put a shell's words into the advice to allow it", () => {
  expect(stateAfter({}, [denied('a.test;id')]).denials).toEqual([]);
});

test('an ended run keeps a note, and a resume then has work to do', async () => {
  const run = await recordedRun({ a: 'a' }, { loop: { limits: { iterations: 1 } } });
  await run.iterate({ a: 'b' });
  run.end();
  const { files, env } = run;
  await expect(resumeRun(files, { env })).rejects.toThrow('already ended');
  expect(await say(files, { env, text: 'More.' })).toEqual({ live: false });
  const journal = await resumeRun(files, { env });
  journal.close();
  expect(journal.state.loop.limits.iterations).toBe(2);
});

test('an allowed host can be read, by the phases that were denied it and by no other', async () => {
  const run = await liveRun();
  const policy = livePolicy(run.state);
  const may = (phase, method, authority = 'docs.test:8443') =>
    decide({ policy, phase, modelHosts: [] }, { method, tls: true, authority, target: '/a' }).allowed;
  run.record(denied('docs.test', 'agent-1', 8443));
  expect(may('agent', 'GET')).toBe(false);
  await allowHost(run.files, { env: run.env, host: 'Docs.Test' });
  expect([may('agent', 'GET'), may('agent', 'POST'), may('check', 'GET')]).toEqual([true, false, false]);
  expect([may('agent', 'GET', 'docs.test'), may('agent', 'GET', 'a.docs.test:8443')]).toEqual([false, false]);
  expect(run.state.denials).toEqual([]);
});

test.each(['localhost:5432', '127.0.0.1', '[::1]', 'intranet', '*.docs.test', 'https://docs.test/a', ''])(
  '%j cannot be allowed',
  async (host) => {
    const run = await recordedRun({ a: 'a' });
    await expect(allowHost(run.files, { env: run.env, host })).rejects.toThrow(/host's name|public host/);
  },
);

test("an organisation's rules refuse a host, and do not strand a run that was allowed it earlier", async () => {
  const { files, env, state } = await liveRun();
  await allowHost(files, { env, host: 'old.test' });
  writeFileSync(MANAGED_FILE, 'version: 1\nhosts: { allow: [docs.test] }\n');
  onTestFinished(() => rmSync(MANAGED_FILE));
  await expect(allowHost(files, { env, host: 'other.test' })).rejects.toThrow('hosts.allow');
  await allowHost(files, { env, host: 'docs.test' });
  expect(state.allowances.map(({ host }) => host)).toEqual(['old.test', 'docs.test']);
  expect(() => requirePolicyAllowed(loadManaged(), livePolicy(state))).not.toThrow();
});

test('the run checks what is in its inbox for itself', async () => {
  const run = await recordedRun({ a: 'a' });
  const letter = (message) => JSON.stringify({ format: 1, message });
  mkdirSync(`${run.files.dir}/inbox`);
  const letters = [
    letter({ type: 'host.allowed', host: '*.test', port: 443, phases: ['agent'] }),
    letter({ type: 'run.ended', status: 'complete', reason: '' }),
    '{',
  ];
  for (const [at, text] of letters.entries()) writeFileSync(`${run.files.dir}/inbox/${at}.json`, text);
  const events = [];
  await (
    await watchMessages(run.files, { state: run.state, record: (it) => events.push(it.type), screen() {} })
  )();
  expect(events).toEqual(['notice', 'notice', 'notice']);
});

test('an archive carries no note and no allowance to another machine', async () => {
  const run = await recordedRun({ a: 'a' });
  run.end('stopped');
  await say(run.files, { env: run.env, text: 'Hurry.' });
  await allowHost(run.files, { env: run.env, host: 'docs.test' });
  const [file, env] = [`${tempDir()}/run.roundpen`, cleanEnv()];
  await exportRun(run.env, run.files, file);
  const id = await importRun(env, await openRepository(run.dir, env), file);
  const { state } = await loadRun({ ...run.files, journal: `${env.ROUNDPEN_HOME}/runs/${id}/journal.jsonl` });
  expect(state).toMatchObject({ directions: [], allowances: [], policy: { allow: [] } });
});

test("a task's question and the first few denied hosts are notified, once each", () => {
  const state = stateAfter({}, [{ type: 'base.measured', checks: [], tasks: [{ id: 'a', title: 'A' }] }]);
  const hosts = [1, 1, 2, 3, 4, 5, 6].map((n) => denied(`h${n}.test`));
  const notices = [...iteration(1, 'unchanged', { task: 'a', question: 'Which?' }), ...hosts].flatMap(
    (body) => {
      const event = { ...body, at: state.startedAt };
      applyEvent(state, event);
      return noticeFor(event, state) ?? [];
    },
  );
  expect(notices.map(({ event, detail }) => `${event} ${detail}`)).toEqual([
    'question Which?',
    ...[1, 2, 3, 4, 5].map((n) => `denied h${n}.test`),
  ]);
  expect(notices[0].text).toContain('roundpen say calm-cob-0001 --answer 1');
  expect(notices[1].title + notices[1].text).not.toContain('h1.test');
});

test('a workflow that has ended is not sent to --feedback, which it would refuse', async () => {
  const run = await recordedRun({ a: 'a' });
  const workflow = { path: 'flow.js', source: '', args: [] };
  const { loop, policy, policyHash } = run.state;
  const reloaded = { loop: { ...loop, workflow }, policy, policyHash };
  run.journal.append({ type: 'run.resumed', limits: loop.limits, reloaded });
  run.end();
  await expect(resumeRun(run.files, { env: run.env })).rejects.toMatchObject({
    message: expect.stringContaining('already ended'),
    cure: 'Edit the script, and resume with --reload.',
  });
});
