import { expect, test } from 'vitest';
import { summaryLines } from '../../src/cli/view/summary.js';
import { nextSteps } from '../../src/review/outcome.js';
import { recordedRun } from '../support/recorded-run.js';

test('no summary advises a command that would be refused', async () => {
  const run = await recordedRun({ 'a.js': '1\n' });
  await run.iterate({ 'a.js': '2\n' });
  run.end();
  const advice = (state) =>
    [...summaryLines(state), ...nextSteps(state, []).map((it) => it.command)].join('\n');
  const workflow = { path: 'flow.js', source: '', args: [] };

  expect(advice(run.state)).toMatch(/roundpen apply.*--feedback/s);
  expect(advice({ ...run.state, status: 'security' })).not.toContain('roundpen apply');
  expect(advice({ ...run.state, loop: { ...run.state.loop, workflow } })).not.toContain('--feedback');
});
