import pLimit from 'p-limit';
import { z } from 'zod';
import type { Ending } from '../journal/events.js';
import { conclude } from '../loop/conclude.js';
import { type Head, measureHead } from '../loop/head.js';
import { type Context, Halt } from '../loop/ports.js';
import type { Loop } from '../loopfile/loop-schema.js';
import { unlessAborted } from '../run/control.js';
import { messageOf, RoundpenError } from '../util/errors.js';
import { truncate } from '../util/format.js';
import type { StageOptions, Workflow } from './api.js';
import { ask, jsonSchemaOf } from './ask.js';
import { makeDraft, type StageRuns } from './draft.js';
import { keep } from './keep.js';
import { refuseOtherOptions } from './options.js';
import { loadScript } from './script.js';
import { waitingForSignOff } from './sign-off.js';
import { awaitedLater, Stages } from './stages.js';

class AwaitsSignOff extends Halt {}

/** The driver of a run whose loop names a workflow: it calls the script, and then concludes from the checks. */
export async function driveWorkflow(
  context: Context,
  workflow: NonNullable<Loop['workflow']>,
  runs: StageRuns,
): Promise<Ending> {
  const { state, stopNow } = context;
  const script = await loadScript(workflow);
  const head = await measureHead(context);
  const stages = new Stages(context);
  const settle = async () => {
    await stages.settle();
    // Other questions may have been asked since the first one halted the run.
    if (stages.halt instanceof AwaitsSignOff) throw new Halt(waitingForSignOff(state));
    if (stages.halt) throw stages.halt;
  };
  let result: unknown;
  try {
    result = await unlessAborted(Promise.resolve(script(apiFor(context, runs, head, stages))), stopNow);
  } catch (error) {
    await settle();
    if (error instanceof Halt || error instanceof RoundpenError) throw error;
    const reason = `${workflow.path} threw: ${messageOf(error)}`;
    return { status: 'error', reason, next: `Fix it, then: roundpen resume ${state.id} --reload` };
  }
  await settle();
  const failing: Ending = {
    status: 'stalled',
    reason: 'The workflow has finished, and the checks do not pass.',
    next: `roundpen review ${state.id}`,
  };
  return { ...((await conclude(context, head)) ?? failing), result };
}

function apiFor(context: Context, runs: StageRuns, head: Head, stages: Stages): Workflow {
  const { state } = context;
  const nameOf = (prompt: string, { name }: StageOptions) =>
    name ?? truncate(prompt.trim().split('\n')[0] ?? '', 60);
  const countAgent = () => {
    const limit = state.loop.limits.agents;
    const next = `roundpen resume ${state.id} --limit agents=${limit * 2}`;
    if (state.agentsStarted >= limit)
      throw new Halt({ status: 'iteration-limit', reason: `Reached the limit of ${limit} agents.`, next });
    context.record({ type: 'stage.agent' });
  };
  const inTurn = pLimit(1);

  async function agent(prompt: string, options: StageOptions & { schema?: z.ZodType } = {}) {
    refuseOtherOptions('agent', options, ['schema']);
    const { model, schema, on } = options;
    const name = nameOf(prompt, options);
    const value = await stages.run(
      name,
      ['agent', name, prompt, model, on?.head, schema && jsonSchemaOf(schema)],
      (stage) => {
        stage.begin();
        return ask(context, { name, prompt, model, schema, countAgent, snapshot: on?.head ?? state.head });
      },
    );
    return schema ? schema.parse(value) : value;
  }

  return {
    args: state.loop.workflow?.args ?? [],
    inputs: state.inputs,
    z,
    agent: ((prompt, options) => awaitedLater(agent(prompt, options))) as typeof agent as Workflow['agent'],
    loop(prompt, options = {}) {
      const { name: _, model, on, ...keys } = options;
      const name = nameOf(prompt, options);
      return stages.run(name, ['loop', name, prompt, keys, model, on?.head], (stage) =>
        makeDraft(context, runs, stage, { prompt, keys, model, on, countAgent }),
      );
    },
    keep(draft) {
      return stages.run(`keep ${draft.name}`, ['keep', draft.id], () => inTurn(keep, context, head, draft));
    },
    parallel,
    pipeline: pipeline as Workflow['pipeline'],
    signOff(question) {
      return stages.run<void>(question, ['sign-off', question], async ({ key }) => {
        context.record({ type: 'stage.started', key, name: question, signOff: true });
        throw new AwaitsSignOff(waitingForSignOff(state));
      });
    },
  };
}

function parallel<T>(jobs: (() => Promise<T>)[]): Promise<T[]> {
  const running = jobs.map(async (job) => job());
  return awaitedLater(Promise.allSettled(running).then(() => Promise.all(running)));
}

function pipeline(items: unknown[], ...steps: ((value: unknown, item: unknown) => unknown)[]) {
  const jobs = items.map((item) => async () => {
    let value = await item;
    for (const step of steps) value = await step(value, item);
    return value;
  });
  return parallel(jobs);
}
