import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runLoop, script } from '../loop/scripted.js';
import { containersOf } from '../support/engine.js';
import { tempDir } from '../support/temp.js';

/** Each would end by itself, were its limit not held. */
const WORKLOADS = {
  memory: { limits: { memory: '256m' }, run: "node -e 'Buffer.alloc(512 * 2 ** 20, 1)'", said: /memory/ },
  pids: { limits: { pids: 128 }, run: 'for n in $(seq 300); do sleep 60 & done', said: /process|pids/ },
  disk: {
    limits: { disk: '32m' },
    run: 'for n in $(seq 8); do head -c 8388608 /dev/zero > /tmp/$n; done; sleep 60',
    said: /disk/,
  },
  output: { limits: {}, run: 'yes "$(seq -s " " 1000)" | head -c 1200000000', said: /printed more|output/ },
};

async function reviews({ repository }) {
  const file = join(tempDir(), 'report.html');
  await repository.roundpen('report', '--out', file);
  return [(await repository.roundpen('review')).stdout, readFileSync(file, 'utf8')];
}

test.each(Object.keys(WORKLOADS))('an agent that passes the %s limit costs one iteration', async (ending) => {
  const { limits, run: workload, said } = WORKLOADS[ending];
  const run = await runLoop({}, { agent: script(workload, 'touch done'), checks: ['test -f done'], limits });
  expect(run).toMatchObject({
    status: 'complete',
    iterations: [{ ending, reason: expect.stringMatching(said) }, { verdict: 'accepted' }],
  });
  const limit = ending === 'pids' ? 'process' : ending;
  for (const text of await reviews(run)) expect(text).toContain(`its ${limit} limit`);
  expect(await containersOf(run.id)).toEqual([]);
});

test.each(['memory', 'pids', 'disk'])(
  'a change that makes a check pass the %s limit is rejected',
  async (name) => {
    const { limits, run: workload, said } = WORKLOADS[name];
    const checks = [{ name: 'tests', run: `test ! -f greedy || { ${workload}; }` }, 'test -f done'];
    const run = await runLoop({}, { agent: script('touch greedy', 'touch done'), checks, limits });
    expect(run).toMatchObject({
      status: 'complete',
      iterations: [{ verdict: 'rejected', reason: expect.stringMatching(said) }, { verdict: 'accepted' }],
    });
  },
);

test('a limit that an agent runs into and outlives is reported too', async () => {
  const { limits, run: workload } = WORKLOADS.memory;
  const run = await runLoop(
    {},
    { agent: script(`${workload}; touch done`), checks: ['test -f done'], limits },
  );
  expect(run).toMatchObject({ status: 'complete', iterations: [{ ending: 'finished' }] });
  for (const text of await reviews(run)) expect(text).toContain('its memory limit');
});
