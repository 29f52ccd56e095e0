import { mkdirSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { clearStop, createRunFiles, stopRequested } from '../../src/journal/files.js';
import { deadlineOf, Stopper, unlessAborted } from '../../src/run/control.js';
import { stateAfter } from '../support/state.js';
import { tempDir } from '../support/temp.js';

const HOUR = 3_600_000;
const jump = (ms) => vi.setSystemTime(Date.now() + ms);

afterEach(() => vi.useRealTimers());

test('a clock that is set back lengthens neither the time limit nor a wait', async () => {
  const deadline = deadlineOf(stateAfter({ limits: { time: '8h' } }, []));
  const sleeping = new Stopper().sleepUntil(Date.now() + 50);
  jump(-24 * HOUR);
  await sleeping;
  expect(deadline.leftMs()).toBeLessThan(8 * HOUR);
});

test('a run that slept far past its limit is advised a limit that leaves it time', () => {
  const deadline = deadlineOf(stateAfter({ limits: { time: '8h' } }, []));
  expect(deadline.ending().next).toMatch(/--time 16h$/);
  jump(60 * HOUR);
  expect(deadline.leftMs()).toBeLessThan(0);
  expect(deadline.ending().next).toMatch(/--time 68h$/);
});

test('until goes by the clock, wherever it is set', () => {
  vi.setSystemTime(new Date(2030, 0, 10, 5));
  const deadline = deadlineOf(stateAfter({ limits: { until: '07:00' } }, []));
  jump(-HOUR);
  expect(deadline.leftMs()).toBe(3 * HOUR);
  expect(deadline.ending().reason).toContain('07:00');
});

test('a stop file that cannot be read still stops the run, and can be cleared', () => {
  const files = createRunFiles({ ROUNDPEN_HOME: tempDir() });
  mkdirSync(files.stop);
  expect(stopRequested(files)).toBe('soon');
  clearStop(files);
  expect(stopRequested(files)).toBeUndefined();
});

test('what arrives after an abort is handed over to be discarded', async () => {
  const stop = new AbortController();
  const discard = vi.fn();
  const waiting = unlessAborted(
    new Promise((resolve) => setImmediate(resolve, 'late')),
    stop.signal,
    discard,
  );
  stop.abort(new Error('Stopped.'));
  await expect(waiting).rejects.toThrow('Stopped.');
  await vi.waitFor(() => expect(discard).toHaveBeenCalledWith('late'));
});
