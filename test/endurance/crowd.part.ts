import { expect, test } from 'vitest';
import { openLedger } from '../../src/ledger/index.js';
import { tempDir } from '../support/temp.js';
import { subject, WORK } from './subject.js';

test('16 loops share one repository, engine and ledger', async () => {
  const ROUNDPEN_HOME = tempDir();
  const it = await subject(() => `${WORK}; [ $ROUNDPEN_ITERATION -lt 3 ] || touch finished`, {
    env: { ROUNDPEN_HOME },
  });
  const runs = await Promise.all(Array.from({ length: 16 }, () => it.record('run')));

  expect(new Set(runs.map(({ id }) => id)).size).toBe(16);
  const ledger = openLedger(ROUNDPEN_HOME);
  for (const run of runs) {
    await it.expectWhole(run, { servedUsd: it.servedUsd() / 16 });
    expect((await ledger.spent(`run/${run.id}`)).usd).toBeCloseTo(it.servedUsd() / 16, 8);
  }
  expect(it.model.requests).toHaveLength(16 * 3);
});
