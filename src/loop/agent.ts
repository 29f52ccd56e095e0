import { runAgent } from '../agents/index.js';
import type { AgentJob, AgentOutcome } from '../agents/types.js';
import { WRAP_UP_FILE } from '../agents/wrap-up.js';
import { soonestBack } from '../models/failure.js';
import { type Context, type StepSandbox, workDir } from './ports.js';
import { errorForModelFailure } from './retries.js';
import { watchForWrapUp } from './wrap-up.js';

export type AgentRequest = Pick<AgentJob, 'agent' | 'prompt' | 'briefing' | 'gate' | 'conversation'> & {
  env?: Record<string, string>;
};

// Told that the budget is spent, a built-in agent stops by itself. This is for one that does not.
const BUDGET_GRACE_MS = 2000;

/** Runs an agent under the loop's limits, journalling what it does. Nothing of it is left running. */
export async function superviseAgent(
  context: Context,
  sandbox: StepSandbox,
  job: AgentRequest,
): Promise<AgentOutcome> {
  const { loop } = context.state;
  const cutOff = new AbortController();
  let wasSpent = false;
  const watch = setInterval(() => {
    if (wasSpent) cutOff.abort();
    wasSpent = sandbox.modelFailure()?.kind === 'budget';
  }, BUDGET_GRACE_MS);
  const stop = () => cutOff.abort();
  context.stopNow.addEventListener('abort', stop);
  const timeoutMs = Math.max(1, Math.min(loop.limits.iterationTime, context.timeLeftMs()));
  // A judge or a stage has no notes to write, and must not be hurried into an answer.
  const notesFile = job.env?.ROUNDPEN_NOTES_FILE;
  const unwatch = notesFile ? watchForWrapUp(context, sandbox, { timeoutMs, notesFile }) : undefined;
  try {
    context.stopNow.throwIfAborted();
    const outcome = await runAgent(sandbox.shell, {
      ...job,
      cwd: workDir(loop),
      env: { ...sandbox.env, ...job.env, ...(notesFile && { ROUNDPEN_WRAP_UP_FILE: WRAP_UP_FILE }) },
      timeoutMs,
      outputTokens: loop.limits.outputTokens,
      idleMs: loop.limits.idle,
      busy: sandbox.busy,
      modelFailure: sandbox.modelFailure,
      mcp: sandbox.mcp,
      brought: sandbox.brought,
      signal: cutOff.signal,
      onActivity: (activity) => context.record({ type: 'activity', step: sandbox.step, activity }),
    });
    context.stopNow.throwIfAborted();
    await sandbox.killAll();
    const failure = sandbox.modelFailure();
    if (failure?.kind !== 'budget') return outcome;
    if (!failure.outgrown) return { ...outcome, ending: 'stopped', detail: 'ran out of budget' };
    const detail = 'ran out of budget for so long a conversation';
    return { ...outcome, ending: 'stopped', detail, session: undefined };
  } finally {
    unwatch?.();
    clearInterval(watch);
    context.stopNow.removeEventListener('abort', stop);
  }
}

/** Runs an agent of which only the answer is kept. It throws if the provider or a budget kept that answer from coming. */
export async function askAgent(
  context: Context,
  sandbox: StepSandbox,
  job: AgentRequest,
): Promise<AgentOutcome> {
  const outcome = await superviseAgent(context, sandbox, job);
  const error = errorForModelFailure(
    context.state,
    soonestBack(sandbox.modelFailure(), outcome.beforeFallback),
  );
  if (error && outcome.ending !== 'finished') throw error;
  return outcome;
}
