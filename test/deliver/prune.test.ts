import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { discard } from '../../src/cli/commands/discard.js';
import { askYesNo, isAttended } from '../../src/cli/view/confirm.js';
import { applyRun } from '../../src/deliver/apply.js';
import { discardRun } from '../../src/deliver/discard.js';
import { sortRuns } from '../../src/deliver/prune.js';
import { squash } from '../../src/snapshot/transfer.js';
import { project } from '../support/cli.js';
import { recordedRun } from '../support/recorded-run.js';
import { tempDir } from '../support/temp.js';
import { finishedRun } from './finished-run.js';

vi.mock('../../src/cli/view/confirm.js');
vi.mock('../../src/cli/view/output.js');

const STEPS = [{ a: '2' }, { b: '3' }, { c: '4' }];

function setUp() {
  const { dir, env } = project({ a: '1' });
  return {
    dir,
    env,
    run: (steps = STEPS, started = {}) => finishedRun(dir, steps, { env, started }),
    apply: ({ files }, choice) =>
      applyRun(files, { env, cwd: dir, acknowledge: async () => true, ...choice }),
    async prunable() {
      const { old } = await sortRuns(env, { since: Date.now() + 60_000, undelivered: false });
      return old.map(({ id }) => id).sort();
    },
  };
}

test('prune removes old runs, but never a live one, and undelivered work only when told to', async () => {
  // Other tests share the engine, so this one keeps prune away from it.
  const noEngine = { DOCKER_HOST: `unix://${tempDir()}/none` };
  const { dir, env, roundpen, json, end } = await recordedRun({ a: '1' }, { env: noEngine });
  onTestFinished(() => end());
  const run = async (steps) => (await finishedRun(dir, steps, { env })).id;
  const [empty, waiting, applied] = [await run([]), await run([{ a: '42' }]), await run([{ a: '42' }])];
  expect((await roundpen('apply', applied)).exitCode).toBe(0);
  const left = async () => (await json('ls')).map(({ status }) => status);
  const prune = (...args) => json('prune', '--older-than', '1ms', ...args);

  expect(await json('prune')).toMatchObject({ runs: [], undelivered: [] });
  expect(await prune('--dry-run')).toMatchObject({ dryRun: true, runs: [applied, empty] });
  expect(await left()).toHaveLength(4);
  expect(await prune()).toMatchObject({ runs: [applied, empty], undelivered: [waiting], images: [] });
  expect((await roundpen('diff', waiting)).stdout).toContain('+42');
  expect(await prune('--undelivered')).toMatchObject({
    runs: [waiting],
    stderr: expect.stringContaining('Still running'),
  });
  expect(await left()).toEqual(['running']);
});

test('an age needs its unit', async () => {
  const { exitCode, stderr } = await project({}).roundpen('prune', '--older-than', '7');
  expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringContaining('is not an age') });
});

test('a squashed run is delivered, also in an older journal, unless some of its work was left out', async () => {
  const { run, apply, prunable } = setUp();
  const [whole, part] = [await run(), await run()];
  await apply(whole, { squash: true });
  await apply(part, { squash: true, iteration: 2 });
  expect(await prunable()).toEqual([whole.id]);
  // An older release named only the squashed commit, whose subject was a count and not the run's title.
  for (const { files, store, id, base } of [whole, part]) {
    const lines = readFileSync(files.journal, 'utf8').trim().split('\n');
    const { verified, ...delivered } = JSON.parse(lines.pop());
    const commit = await squash(store, base, verified, `Roundpen-Run: ${id}`);
    expect(await store.git.text(['log', '-1', '--format=%s', commit])).toMatch(/^Apply \d verified changes$/);
    writeFileSync(files.journal, `${[...lines, JSON.stringify({ ...delivered, commit })].join('\n')}\n`);
  }
  expect(await prunable()).toEqual([whole.id]);
});

test("the runs of a workflow's stages stay and go with the workflow's own", async () => {
  const { env, run, apply, prunable } = setUp();
  const [delivered, keptNothing] = [await run(), await run([])];
  const ofDelivered = [await run(STEPS, { parent: delivered.id }), await run([], { parent: delivered.id })];
  const onlyCopy = await run(STEPS, { parent: keptNothing.id });
  expect(await prunable()).toEqual([]);
  await apply(delivered);
  expect(await prunable()).toEqual([delivered, ...ofDelivered].map(({ id }) => id).sort());
  await discardRun(env, keptNothing.id);
  expect(await prunable()).toContain(onlyCopy.id);
});

test('discard with no id asks a person before it removes undelivered work, and never asks a script', async () => {
  const { dir, env, run, apply } = setUp();
  const runs = [await run(), await run(), await run()];
  const left = () => runs.filter(({ files }) => existsSync(files.dir)).length;
  await apply(runs[2]);
  vi.stubEnv('ROUNDPEN_HOME', env.ROUNDPEN_HOME);
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(dir);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    cwd.mockRestore();
    process.exitCode = undefined;
  });

  isAttended.mockReturnValue(true);
  askYesNo.mockResolvedValue(false);
  await discard(undefined);
  await discard(undefined);
  expect([left(), askYesNo.mock.calls]).toEqual([2, [[expect.stringContaining(runs[1].id)]]]);
  askYesNo.mockResolvedValue(true);
  await discard(undefined);
  isAttended.mockReturnValue(false);
  await discard(undefined);
  expect([left(), askYesNo.mock.calls.length]).toEqual([0, 2]);
});
