import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { containersOf, docker, until } from '../support/engine.js';
import { advised, FINISH, subject, WORK } from './subject.js';

/** Pauses the two sandboxes that wait beside an agent, and the agent's own if `all`. */
async function pause(it, all) {
  const engine = await docker();
  let seen = '';
  const sandboxes = await until(async () => {
    const found = await containersOf(it.events()[0].id);
    const tops = await Promise.all(found.map(({ Id }) => engine.getContainer(Id).top())).catch(() => []);
    // An earlier step's sandbox may be one of three for a moment, but not twice in a row.
    const steady = tops.length === 3 && seen === `${found.map(({ Id }) => Id)}`;
    seen = `${found.map(({ Id }) => Id)}`;
    await sleep(1000);
    return steady && found;
  });
  for (const container of sandboxes.map(({ Id }) => engine.getContainer(Id))) {
    const hasAgent = JSON.stringify(await container.top()).includes('--input-type');
    if (hasAgent && !all) continue;
    await container.pause();
    onTestFinished(() => container.remove({ force: true }).catch(() => {}));
  }
}

test.each([
  ['every sandbox is paused while the agent works', true],
  ['the sandboxes that were started ahead are paused', false],
])('a run recovers when %s', { timeout: 6 * 60_000 }, async (_, all) => {
  const it = await subject(async (call) => {
    if (call === 2) await pause(it, all);
    return call < 3 ? WORK : FINISH;
  });
  await it.expectWhole(await it.record('run'));
  expect(it.events('waiting')).not.toEqual([]);
});

test('a run that waits for a paused sandbox can be stopped', { timeout: 6 * 60_000 }, async () => {
  const it = await subject(async (call) => {
    if (call === 1) await pause(it, false);
    return FINISH;
  });
  const running = it.record('run');
  await until(() => it.events('step.ended').some(({ step }) => step.startsWith('agent')));
  await it.roundpen('stop', '--now');
  const stopped = await running;
  expect(stopped.status).toBe('stopped');
  await it.expectWhole(await it.record(...advised(stopped)));
});
