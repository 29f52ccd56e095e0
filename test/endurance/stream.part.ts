import { expect, onTestFinished, test } from 'vitest';
import { startScriptedModel } from '../../scripts/scripted-model/index.mjs';
import { project } from '../support/cli.js';
import { advised, CALL_USD, FINISH, subject, WORK } from './subject.js';

const CUT = { text: WORK, cut: true };

test('replies that are cut are charged, waited out, and count as no iteration', async () => {
  const it = await subject((call) => [WORK, CUT, CUT, FINISH][call - 1]);
  const run = await it.record('run');
  await it.expectWhole(run);
  expect([run.iterations.length, it.events('waiting').length, run.costEstimated]).toEqual([2, 2, true]);
});

test('a provider that cuts every reply meets the cap, and the run can be resumed', async () => {
  let mended = false;
  const usd = 3.5 * CALL_USD;
  const it = await subject((call) => (mended ? FINISH : call === 1 ? WORK : CUT), {
    loop: { limits: { usd } },
  });
  const stopped = await it.record('run');
  expect(stopped).toMatchObject({ status: 'budget', iterations: [{ verdict: 'accepted' }] });
  expect(it.servedUsd()).toBeLessThanOrEqual(usd);
  mended = true;
  await it.expectWhole(await it.record(...advised(stopped).slice(0, 2), '--usd', '1'));
});

test('Claude Code takes up its unfinished work after its stream was cut for good', async () => {
  const model = await startScriptedModel([
    [{ shell: 'touch half' }, { text: 'And now', cut: true, times: Infinity }],
    [{ shell: 'test -f half && touch whole' }],
  ]);
  onTestFinished(() => model.close());
  const { json } = project({ a: '' }, model.env);
  const run = await json('run', '-p', 'Fix it', '--check', 'test -f whole');
  expect(run).toMatchObject({ status: 'complete', costEstimated: true, iterations: [{ n: 1 }] });
});
