import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/engine.js';
import { tempDir } from '../support/temp.js';
import { advised, FINISH, NEVER, subject, WORK } from './subject.js';

const HOUR = 3_600_000;
const patient = { timeout: 4 * 60_000 };

/** The orchestrator's clock alone. The machine's is never touched. */
function clock() {
  const file = join(tempDir({ shift: '0' }), 'shift');
  const preload = new URL('./shifted-clock.mjs', import.meta.url);
  return {
    env: { NODE_OPTIONS: `--import=${preload}`, CLOCK_SHIFT_FILE: file },
    shift(ms) {
      writeFileSync(`${file}.next`, String(ms));
      renameSync(`${file}.next`, file);
    },
  };
}

test('jumps either way within the time limit cost nothing', patient, async () => {
  const { env, shift } = clock();
  const turn = (call) => {
    shift([2 * HOUR, -3 * HOUR, -3 * HOUR][call - 1]);
    return call < 3 ? WORK : FINISH;
  };
  const it = await subject(turn, { env });
  await it.expectWhole(await it.record('run'));
});

test('a jump past the time limit stops the run, with advice that works', patient, async () => {
  const { env, shift } = clock();
  const turn = (call) => {
    if (call === 2) shift(60 * HOUR);
    return [WORK, { text: WORK, wait: NEVER }, FINISH][call - 1];
  };
  const it = await subject(turn, { env });
  const stopped = await it.record('run');
  expect(stopped).toMatchObject({ status: 'deadline', iterations: [{ verdict: 'accepted' }] });
  await it.expectWhole(await it.record(...advised(stopped)));
});

test('a jump back does not lengthen the time limit', patient, async () => {
  const { env, shift } = clock();
  const turn = () => {
    shift(-24 * HOUR);
    return WORK;
  };
  const it = await subject(turn, { env, loop: { limits: { time: '30s' } } });
  expect((await it.record('run')).status).toBe('deadline');
  expect(it.model.requests).not.toEqual([]);
});

test('a jump back does not lengthen a wait for the provider', patient, async () => {
  const { env, shift } = clock();
  const it = await subject(
    (call) => (call > 1 ? FINISH : { status: 429, headers: { 'retry-after': '10' } }),
    {
      env,
    },
  );
  const running = it.record('run');
  await until(() => it.events('waiting').length > 0);
  shift(-24 * HOUR);
  await it.expectWhole(await running);
});
