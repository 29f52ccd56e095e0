import { expect, onTestFinished, test } from 'vitest';
import { containersOf, docker, until } from '../support/engine.js';
import { advised, FINISH, subject, WORK } from './subject.js';

/** Pauses the run's sandboxes once there are so many, newest first, and only those that `choose` picks. */
async function pause(it, count, choose = (all) => all) {
  const [{ id }] = it.events();
  const running = await until(async () => {
    const found = (await containersOf(id)).filter(({ State }) => State === 'running');
    return found.length >= count && found;
  });
  const engine = await docker();
  for (const { Id } of await choose(running)) {
    await engine.getContainer(Id).pause();
    onTestFinished(() =>
      engine
        .getContainer(Id)
        .remove({ force: true })
        .catch(() => {}),
    );
  }
}

/** Those of the sandboxes in which no agent waits for the model. */
async function spare(sandboxes) {
  const engine = await docker();
  const tops = await Promise.all(sandboxes.map(({ Id }) => engine.getContainer(Id).top()));
  return sandboxes.filter((_, at) => !JSON.stringify(tops[at]).includes('--input-type'));
}

test.each([
  ['every sandbox is paused while the agent works', undefined],
  ['the sandboxes that were started ahead are paused', spare],
])('a run recovers when %s', { timeout: 6 * 60_000 }, async (_, choose) => {
  const it = await subject(async (call) => {
    if (call === 2) await pause(it, 3, choose);
    return call < 3 ? WORK : FINISH;
  });
  await it.expectWhole(await it.record('run'));
  expect(it.events('waiting')).not.toEqual([]);
});

test('a run that waits for a paused sandbox can be stopped', { timeout: 6 * 60_000 }, async () => {
  const it = await subject(async (call) => {
    if (call === 1) await pause(it, 3, spare);
    return FINISH;
  });
  const running = it.record('run');
  await until(() => it.events('step.ended').some(({ step }) => step.startsWith('agent')));
  await it.roundpen('stop', '--now');
  const stopped = await running;
  expect(stopped.status).toBe('stopped');
  await it.expectWhole(await it.record(...advised(stopped)));
});
