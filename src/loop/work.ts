import { isDeepStrictEqual } from 'node:util';
import type { AgentOutcome } from '../agents/types.js';
import { converses } from '../agents/types.js';
import type { Draft } from '../journal/events.js';
import { soonestBack } from '../models/failure.js';
import { SandboxLost } from '../sandbox/types.js';
import type { Capture, Change } from '../snapshot/types.js';
import { SecurityError } from '../util/errors.js';
import { superviseAgent } from './agent.js';
import { prepareAgent, promptFor } from './agent-setup.js';
import { answerToStore } from './answer.js';
import { NOTES_FILE } from './brief.js';
import { withBuild } from './build.js';
import { isCarrying } from './carry.js';
import { agentMessage } from './commit-message.js';
import { draftFor, type Saved, saveDraft, startCheckpoints } from './drafts.js';
import { withFullestFolder } from './full-disk.js';
import type { Assignment } from './pick.js';
import { type Context, Halt, SetupFailed, type StepSandbox } from './ports.js';
import { errorForModelFailure, ProviderUnavailable, withRetries } from './retries.js';

/** What an agent left behind, not yet judged. */
export interface Work extends Assignment {
  /** The accepted snapshot that it builds on. */
  from: string;
  outcome: AgentOutcome;
  notes: string;
  /** The agent's commit message, made safe. */
  message?: string;
  /** Absent where the sandbox was lost with the work in it. */
  capture?: Capture;
  saved?: Saved;
  /** Ends the run once this work has had its verdict: a spent budget, a refused key. */
  halt?: Error;
}

/** One start of an agent. It works on `draft` if there is one, and otherwise on `from`. */
interface Attempt {
  assignment: Assignment;
  prompt: string;
  from: string;
  draft?: Draft;
}

const MAX_NOTES_BYTES = 16 * 1024;
/** How long a sandbox may live on after a stop, so that its edits can be saved. */
const SAVE_GRACE_MS = 30_000;

/** The agent's half of an iteration. */
export async function work(context: Context, assignment: Assignment): Promise<Work> {
  const { state } = context;
  const { n, task } = assignment;
  const resumed = draftFor(state, assignment);
  if (resumed?.finished) return workOf(context, assignment, resumed, resumed.finished);
  context.record({ type: 'iteration.started', n, task: task && { id: task.id, title: task.title } });
  const prompt = await promptFor(context, n);
  let interrupted: Work | undefined;

  try {
    return await withRetries(context, async () => {
      // A command may not expect to meet its own half-done work, so only a person's `resume` makes it go on from that.
      const draft = converses(state.loop.agent) ? draftFor(state, assignment) : resumed;
      const done = await attempt(context, { assignment, prompt, draft, from: draft?.from ?? state.head });
      const changed = done.capture && 'tree' in done.capture && done.capture.changes.length > 0;
      if (!done.halt || (changed && !(done.halt instanceof ProviderUnavailable))) return done;
      interrupted = changed ? done : undefined;
      throw done.halt;
    });
  } catch (error) {
    // The run ended while it waited for the provider. The edits so far may be all that was needed.
    if (interrupted && error instanceof Halt && !context.stopNow.aborted)
      return { ...interrupted, halt: error };
    throw error;
  }
}

/** A saved draft, as work that is ready for its verdict. */
async function workOf(
  { state, store }: Context,
  assignment: Assignment,
  draft: Draft,
  outcome: AgentOutcome,
): Promise<Work> {
  const { from, commit, notes, message, leftOut } = draft;
  const capture = { tree: await store.edit(commit, {}), changes: await store.changes(from, commit), leftOut };
  // A clean rebase keeps the run's own commits.
  const isRebased = isCarrying(state, assignment) && commit === state.carrying?.commit;
  const saved = isRebased ? { commit, secrets: await store.findSecrets(capture.changes) } : undefined;
  return { ...assignment, from, outcome, notes, message, capture, saved };
}

async function attempt(context: Context, job: Attempt): Promise<Work> {
  const { state, stopNow } = context;
  const { assignment, from, draft } = job;
  stopNow.throwIfAborted();
  const abandon = new AbortController();
  let hasStarted = false;
  const onStop = () => {
    const mayWait = hasStarted && !(stopNow.reason instanceof SecurityError);
    if (mayWait) setTimeout(() => abandon.abort(stopNow.reason), SAVE_GRACE_MS).unref();
    else abandon.abort(stopNow.reason);
  };
  stopNow.addEventListener('abort', onStop);
  try {
    const snapshot = draft?.commit ?? from;
    return await context.step(
      { role: 'agent', snapshot, iteration: assignment.n, signal: abandon.signal },
      async (sandbox) =>
        inSandbox(context, await withBuild(context, sandbox), job, () => {
          hasStarted = true;
        }),
    );
  } catch (error) {
    stopNow.throwIfAborted();
    // The draft broke `setup`, so the agent starts from the head and is given the draft as a patch.
    if (error instanceof SetupFailed && draft)
      return attempt(context, { ...job, draft: undefined, from: state.head });
    if (!(error instanceof SandboxLost && error.limit)) throw error;
    const outcome = {
      ending: error.limit,
      detail: `exceeded the sandbox's ${error.limit} limit`,
      result: '',
    };
    const checkpoint = draftFor(state, assignment);
    return checkpoint
      ? workOf(context, assignment, checkpoint, outcome)
      : { ...assignment, from, outcome, notes: '' };
  } finally {
    stopNow.removeEventListener('abort', onStop);
  }
}

async function inSandbox(
  context: Context,
  sandbox: StepSandbox,
  job: Attempt,
  onStart: () => void,
): Promise<Work> {
  const { state, store } = context;
  const { assignment, from, draft } = job;
  const read = async (live = false) => {
    const [notes, capture] = await Promise.all([
      sandbox.shell.readFile(NOTES_FILE, MAX_NOTES_BYTES),
      sandbox.capture({ live }),
    ]);
    return { notes: notes?.toString() ?? '', capture };
  };
  // A capture lists the edits to the draft that the sandbox started on. The work is all that differs from `from`.
  const whole = async (own: Change) => (draft ? store.changes(from, own.tree) : own.changes);
  const earlierNotes = draft?.notes ?? '';
  let checkpointed: object | undefined;
  const checkpoint = async (live: boolean) => {
    const { notes, capture } = await read(live);
    if (!('tree' in capture)) return;
    const latest = { from, tree: capture.tree, leftOut: capture.leftOut, notes: notes || earlierNotes };
    if (isDeepStrictEqual(latest, checkpointed)) return;
    await saveDraft(context, assignment, { ...latest, changes: await whole(capture) });
    checkpointed = latest;
  };

  const agentJob = await prepareAgent(context, sandbox, { ...assignment, prompt: job.prompt, draft });
  onStart();
  const stopCheckpoints = startCheckpoints(() => checkpoint(true));
  const outcome = await superviseAgent(context, sandbox, agentJob).then(
    (ended) => stopCheckpoints().then(() => withFullestFolder(sandbox.shell, ended)),
    async (error) => {
      await stopCheckpoints();
      // If this fails too, the sandbox is gone, and the last checkpoint stands.
      if (context.stopNow.aborted)
        await sandbox
          .killAll()
          .then(() => checkpoint(false))
          .catch(() => {});
      throw error;
    },
  );

  const { notes, capture: own } = await read();
  const isEmpty = 'changes' in own && own.changes.length === 0;
  const halt =
    outcome.ending === 'finished' && !isEmpty
      ? undefined
      : errorForModelFailure(
          state,
          soonestBack(sandbox.modelFailure(), outcome.beforeFallback),
          assignment.n,
        );
  if (agentJob.conversation && !(halt && isEmpty)) context.conversation.save(outcome.session);
  const message = (isEmpty ? undefined : await agentMessage(sandbox.shell, notes)) ?? draft?.message;
  const done = { ...assignment, from, outcome, notes, message, halt };
  if (!('tree' in own)) return { ...done, capture: own };

  const { ending, detail, reportedUsd } = outcome;
  const finished = isCutShort(context, done)
    ? undefined
    : { ending, detail, reportedUsd, result: answerToStore(outcome.result, state.loop) };
  const capture = { ...own, changes: await whole(own) };
  const saved = await saveDraft(context, assignment, {
    from,
    ...capture,
    notes: finished ? notes : notes || earlierNotes,
    message,
    finished,
  });
  return { ...done, saved, capture };
}

/** Whether the run's budget, deadline or provider ended the agent, which then had no chance to finish. */
export function isCutShort(
  { timeLeftMs }: Context,
  { outcome, halt }: Pick<Work, 'outcome' | 'halt'>,
): boolean {
  return outcome.ending !== 'finished' && (halt !== undefined || timeLeftMs() <= 0);
}
