import { z } from 'zod';
import { messageOf, RoundpenError } from '../errors.js';
import { truncate } from '../format.js';
import type { Ending } from '../journal/events.js';
import type { RunState } from '../journal/state.js';
import { conclude } from '../loop/conclude.js';
import { integrate } from '../loop/drive.js';
import { type Head, measureHead } from '../loop/head.js';
import { type Context, Halt } from '../loop/ports.js';
import type { HostEnv } from '../paths.js';
import type { ExecuteOptions } from '../run/execute.js';
import type { Draft, StageOptions, Workflow } from './api.js';
import { ask, jsonSchemaOf } from './ask.js';
import { makeDraft } from './draft.js';
import { loadScript, type Script } from './script.js';
import { Stages } from './stages.js';

/** What drives a run whose loop names a workflow, for `execute`. */
export function workflowDriver({ loop }: RunState, env: HostEnv): ExecuteOptions['instead'] {
  const { workflow } = loop;
  return (
    workflow && {
      agents: [loop.agent],
      drive: async (context) => drive(context, env, await loadScript(workflow)),
    }
  );
}

async function drive(context: Context, env: HostEnv, script: Script): Promise<Ending> {
  const { state, stopNow } = context;
  const head = await measureHead(context);
  const stages = new Stages(context);
  const dropped = new Promise((_, reject) => stopNow.addEventListener('abort', () => reject(stopNow.reason)));
  let result: unknown;
  try {
    result = await Promise.race([script(apiFor(context, env, head, stages)), dropped]);
  } catch (error) {
    await stages.settle();
    if (stages.halt || error instanceof Halt || error instanceof RoundpenError) throw stages.halt ?? error;
    const reason = `${state.loop.workflow?.path} threw: ${messageOf(error)}`;
    return { status: 'error', reason, next: `Fix it, then: roundpen resume ${state.id} --reload` };
  }
  await stages.settle();
  if (stages.halt) throw stages.halt;
  const failing: Ending = {
    status: 'stalled',
    reason: 'The workflow has finished, and the checks do not pass.',
    next: `roundpen review ${state.id}`,
  };
  return { ...((await conclude(context, head)) ?? failing), result };
}

function apiFor(context: Context, env: HostEnv, head: Head, stages: Stages): Workflow {
  const { state } = context;
  const nameOf = (prompt: string, { name }: StageOptions) =>
    name ?? truncate(prompt.trim().split('\n')[0] ?? '', 60);
  const count = () => {
    const most = state.loop.limits.agents;
    const next = `roundpen resume ${state.id} --limit agents=${most * 2}`;
    if (state.agentsStarted >= most)
      throw new Halt({ status: 'iteration-limit', reason: `Reached the limit of ${most} agents.`, next });
    context.record({ type: 'stage.agent' });
  };
  let keeping: Promise<unknown> = Promise.resolve();

  async function agent(prompt: string, options: StageOptions & { schema?: z.ZodType } = {}) {
    const { model, schema, on } = options;
    const name = nameOf(prompt, options);
    const value = await stages.run(
      name,
      ['agent', name, prompt, model, on?.head, schema && jsonSchemaOf(schema)],
      (stage) => {
        stage.begin();
        return ask(context, { name, prompt, model, schema, count, snapshot: on?.head ?? state.head });
      },
    );
    return schema ? schema.parse(value) : value;
  }

  return {
    args: state.loop.workflow?.args ?? [],
    inputs: state.inputs,
    z,
    agent: agent as Workflow['agent'],
    loop(prompt, options = {}) {
      const { name: _, on, ...keys } = options;
      const name = nameOf(prompt, options);
      return stages.run(name, ['loop', name, prompt, keys, on?.head], (stage) =>
        makeDraft(context, env, stage, { prompt, keys, on, count }),
      );
    },
    keep(draft) {
      return stages.run(`keep ${draft.name}`, ['keep', draft.id], () => {
        const kept = keeping.then(() => keep(context, head, draft));
        keeping = kept.catch(() => {});
        return kept;
      });
    },
    parallel,
    pipeline: ((items: unknown[], ...steps: ((value: unknown, item: unknown) => unknown)[]) =>
      parallel(
        items.map(
          (item) => () =>
            steps.reduce<Promise<unknown>>(
              (value, step) => value.then((it) => step(it, item)),
              Promise.resolve(item),
            ),
        ),
      )) as Workflow['pipeline'],
    signOff(question) {
      return stages.run<void>(question, ['sign-off', question], async ({ key }) => {
        context.record({ type: 'stage.started', key, name: question, signOff: true });
        throw new Halt({
          status: 'blocked',
          reason: `Waiting for a sign-off: ${question}`,
          next: `roundpen resume ${state.id} --sign-off`,
        });
      });
    },
  };
}

async function parallel<T>(jobs: (() => Promise<T>)[]): Promise<T[]> {
  const running = jobs.map(async (job) => job());
  await Promise.allSettled(running);
  return Promise.all(running);
}

/** A kept draft is an iteration of the workflow's run, and gets its verdict like any other. */
async function keep(context: Context, head: Head, draft: Draft): Promise<{ kept: boolean; reason: string }> {
  const { state, store } = context;
  const n = state.iterations.length + 1;
  const task = { id: draft.id, title: draft.name, details: '' };
  const capture = {
    tree: await store.edit(draft.head, {}),
    changes: await store.changes(draft.base, draft.head),
  };
  context.record({ type: 'iteration.started', n, task });
  await integrate(context, head, {
    ...{ n, task, capture, from: draft.base, notes: '' },
    outcome: { ending: 'finished', detail: 'finished', result: draft.reason },
  });
  const { verdict, reason = '' } = state.iterations.at(-1) ?? {};
  return { kept: verdict !== 'rejected', reason };
}
