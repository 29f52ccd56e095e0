import type { AgentJob, AgentOutcome } from '../agents/types.js';
import { renderPrompt } from '../plan/template.js';
import { SandboxLost } from '../sandbox/types.js';
import type { Capture } from '../snapshot/types.js';
import { superviseAgent } from './agent.js';
import { briefing, NOTES_FILE, TASK_FILE, taskFile } from './brief.js';
import { buildCheck, openChecks, taskCheckName } from './checks.js';
import { runAtHead } from './command.js';
import { named } from './compare.js';
import { ProviderAway, patiently, troubleError } from './patience.js';
import type { Assignment } from './pick.js';
import { type Bench, type Context, SetupFailed, workDir } from './ports.js';

/** What an agent left behind, not yet judged. */
export interface Work extends Assignment {
  /** The accepted snapshot that it builds on. */
  from: string;
  outcome: AgentOutcome;
  notes: string;
  /** Absent where the sandbox was lost with the work in it. */
  capture?: Capture;
  /** Ends the run once this work has had its verdict: a spent budget, a refused key. */
  halt?: Error;
}

/** Work that the provider cut short. It is paid for, so the next attempt starts from it. */
interface Unfinished {
  from: string;
  commit: string;
}

const MOST_NOTES_BYTES = 16 * 1024;

/** The agent's half of an iteration. */
export async function work(context: Context, assignment: Assignment): Promise<Work> {
  const { state, store } = context;
  const { n, task } = assignment;
  context.record({ type: 'iteration.started', n, task: task && { id: task.id, title: task.title } });
  const prompt = await promptFor(context, n);
  let unfinished: Unfinished | undefined;

  return patiently(context, async () => {
    const done = await attempt(context, assignment, prompt, unfinished);
    const { capture, halt, from } = done;
    const tree = capture && 'tree' in capture && capture.changes.length > 0 ? capture.tree : undefined;
    if (!halt || (tree && !(halt instanceof ProviderAway))) return done;
    // A command may not expect to meet its own half-done work, so it starts over.
    if (tree && 'name' in state.loop.agent) {
      const message = 'Unfinished work, cut short by the provider';
      unfinished = {
        from,
        commit: await store.commit({ tree, parent: from, message, run: state.id, name: `${n}-unfinished` }),
      };
    }
    throw halt;
  });
}

async function attempt(
  context: Context,
  assignment: Assignment,
  prompt: string,
  unfinished?: Unfinished,
): Promise<Work> {
  const { state, store, stopNow: signal } = context;
  const { from, commit: snapshot } = unfinished ?? { from: state.head, commit: state.head };
  try {
    const { capture, ...left } = await context.step(
      { role: 'agent', snapshot, iteration: assignment.n, signal },
      (bench) => inSandbox(context, bench, { ...assignment, prompt, resumed: unfinished !== undefined }),
    );
    const whole =
      unfinished && 'tree' in capture
        ? { ...capture, changes: await store.changes(from, capture.tree) }
        : capture;
    return { ...assignment, ...left, from, capture: whole };
  } catch (error) {
    if (error instanceof SetupFailed && unfinished) return attempt(context, assignment, prompt);
    if (!(error instanceof SandboxLost && error.limit)) throw error;
    const outcome = { ending: error.limit, detail: `passed the sandbox's ${error.limit} limit`, result: '' };
    return { ...assignment, from, outcome, notes: '' };
  }
}

async function inSandbox(
  context: Context,
  bench: Bench,
  job: Assignment & { prompt: string; resumed: boolean },
) {
  const { state } = context;
  const { loop } = state;
  const continues = loop.context === 'continue';
  await bench.shell.writeFiles({ [TASK_FILE]: taskFile(state, job, job.resumed), [NOTES_FILE]: '' });
  const outcome = await superviseAgent(context, bench, {
    agent: loop.agent,
    prompt: job.prompt,
    briefing: briefing(loop),
    env: {
      ROUNDPEN_ITERATION: String(job.n),
      ROUNDPEN_TASK_FILE: TASK_FILE,
      ROUNDPEN_NOTES_FILE: NOTES_FILE,
    },
    gate: loop.gate ? gateFor(context, job) : undefined,
    conversation: continues ? { saved: context.conversation.load() } : undefined,
  });
  const [notes, capture] = await Promise.all([
    bench.shell.readFile(NOTES_FILE, MOST_NOTES_BYTES),
    bench.capture(),
  ]);

  const empty = 'changes' in capture && capture.changes.length === 0;
  const gotSomewhere = outcome.ending === 'finished' && !empty;
  const halt = gotSomewhere ? undefined : troubleError(state, bench.trouble(), job.n);
  if (continues && !(halt && empty)) context.conversation.save(outcome.session);
  return { outcome, notes: notes?.toString() ?? '', capture, halt };
}

async function promptFor(context: Context, iteration: number): Promise<string> {
  const { prompt, args, commands, name, limits } = context.state.loop;
  const ran = commands.length > 0 ? await runAtHead(context, commands) : [];
  const outputs = Object.fromEntries(commands.map((command, at) => [command.name, ran[at]?.output ?? '']));
  return renderPrompt(prompt, { args, commands: outputs, name, iteration, maxIterations: limits.iterations });
}

/** On a task, the agent answers for that task's check and for what passes already, not for the whole plan. */
function gateFor({ state }: Context, { task }: Assignment): AgentJob['gate'] {
  const { loop, tasks, headChecks } = state;
  const owed = (name: string) => !task || name === taskCheckName(task.id) || named(headChecks, name)?.passed;
  const checks = openChecks(
    loop,
    tasks.filter((it) => it.required || it.id === task?.id),
  );
  return [...buildCheck(loop), ...checks.filter((check) => !check.noNewFailures && owed(check.name))].map(
    ({ name, run, cwd, timeout }) => ({ name, run, cwd: workDir(loop, cwd), timeoutMs: timeout }),
  );
}
