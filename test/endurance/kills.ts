import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, vi } from 'vitest';
import { containersOf, until } from '../support/engine.js';
import { seed } from '../support/fuzz.js';
import { CALL_USD, FINISH, subject, WORK } from './subject.js';

/**
 * A point is so many journal events into a process's life, and a little after. Unlike a time alone, that
 * spreads the kills over start-up and the first iterations in the same way on a quick machine and a slow one.
 */
const point = fc.record({
  events: fc.integer({ min: 0, max: 18 }),
  afterMs: fc.oneof(fc.constant(0), fc.integer({ min: 0, max: 250 })),
});

/** Kills one run so many times, resuming it after each, and then lets it finish. */
export async function killAndResume(times) {
  let finishing = false;
  // A slow reply, so that some kills fall between a reservation and its settlement.
  const it = await subject(() => ({ text: finishing ? FINISH : WORK, wait: sleep(100) }));
  const points = fc.sample(point, { seed, numRuns: times, unbiased: true });
  const lastEvents = {};
  let before = [];

  for (const [at, { events, afterMs }] of points.entries()) {
    const running = it.roundpen(at === 0 ? 'run' : 'resume');
    // Before its first event there is no run to resume.
    const due = Math.max(1, before.length + events);
    const hasEnded = () => running.exitCode !== null;
    await vi.waitUntil(() => hasEnded() || it.events().length >= due, { timeout: 180_000, interval: 10 });
    await sleep(afterMs);
    running.kill('SIGKILL');
    const { signal, stderr } = await running;
    expect(signal, `Kill ${at + 1} found no process:\n${stderr}`).toBe('SIGKILL');

    const after = it.events();
    expect(after.slice(0, before.length)).toEqual(before);
    const last = after.length > before.length ? after.at(-1).type : 'none';
    lastEvents[last] = (lastEvents[last] ?? 0) + 1;
    before = after;
    // Asked before the next resume, whose sweep would hide a sandbox that does not end by itself.
    await until(async () => (await containersOf(after[0].id)).every(({ State }) => State !== 'running'));
  }

  finishing = true;
  const run = await it.record('resume');
  await it.expectWhole(run);
  // A kill may cost a reservation for a call that never went out, and no more.
  expect(run.costUsd).toBeLessThanOrEqual(it.servedUsd() + times * 1.1 * CALL_USD);
  return { lastEvents, iterations: run.iterations.length, costUsd: run.costUsd, servedUsd: it.servedUsd() };
}
