import type { Draft } from '../journal/events.js';
import type { RunState } from '../journal/state.js';
import type { Change, Veto } from '../snapshot/types.js';
import { commitMessage } from './commit-message.js';
import type { Assignment } from './pick.js';
import type { Context } from './ports.js';

/** An agent's edits are saved as a draft until they have a verdict, so that no ending of the run loses them. */

const MIN_CHECKPOINT_MS = 20_000;
const MAX_CHECKPOINT_MS = 3 * 60_000;
/** In a repository that is slow to read, a checkpoint may take one part in this many of the agent's time. */
const CHECKPOINT_SHARE = 30;

/** The draft that an earlier attempt at this assignment left, if any. */
export function draftFor({ drafts }: RunState, { n, task }: Assignment): Draft | undefined {
  return drafts[n]?.task?.id === task?.id ? drafts[n] : undefined;
}

export interface Saved {
  /** The draft's commit, if it holds the whole tree. */
  commit?: string;
  secrets: Veto[];
}

/**
 * Saves a workspace as the assignment's draft, without the files that add a secret.
 * With `finished`, a resume gives the draft its verdict and starts no agent for it.
 */
export async function saveDraft(
  context: Context,
  assignment: Assignment,
  {
    from,
    tree,
    changes,
    ...rest
  }: Pick<Draft, 'from' | 'notes' | 'message' | 'finished' | 'leftOut'> & Change,
): Promise<Saved> {
  const { state, store } = context;
  const { n, task } = assignment;
  if (changes.length === 0 && !draftFor(state, assignment)) return { secrets: [] };
  const secrets = await store.findSecrets(changes);
  let clean = tree;
  // The scan lists only the first secrets of a change, so what is left is scanned again.
  for (let found = secrets, rest = changes; found.length > 0; found = await store.findSecrets(rest)) {
    const unsafe = rest.filter(({ path }) => found.some((secret) => secret.path === path));
    clean = await store.edit(
      clean,
      Object.fromEntries(unsafe.map(({ path, before }) => [path, before ?? null])),
    );
    rest = rest.filter((change) => !unsafe.includes(change));
  }

  const message = commitMessage(state, { ...assignment, message: rest.message });
  // A name of its own, since the verdict may write another commit and then be cut short.
  const name = `${n}-draft`;
  const commit = await store.commit({ tree: clean, parent: from, message, run: state.id, name });
  const draft = { n, from, commit, task: task && { id: task.id, title: task.title, details: task.details } };
  if (secrets.length === 0) {
    context.record({ type: 'draft.saved', ...draft, ...rest });
    return { commit, secrets };
  }
  const leftOut = [...secrets, ...(rest.leftOut ?? [])];
  context.record({ type: 'draft.saved', ...draft, notes: rest.notes, leftOut });
  return { secrets };
}

/** Calls `checkpoint` now and then. The function that it returns ends that, and waits for one that is under way. */
export function startCheckpoints(checkpoint: () => Promise<void>): () => Promise<void> {
  let running = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;
  const schedule = (ms: number) => {
    timer = setTimeout(() => {
      const started = performance.now();
      // A checkpoint that fails must not disturb the agent, and the next one may well succeed.
      running = checkpoint()
        .catch(() => {})
        .then(() => {
          const took = performance.now() - started;
          if (timer)
            schedule(Math.min(Math.max(took * CHECKPOINT_SHARE, MIN_CHECKPOINT_MS), MAX_CHECKPOINT_MS));
        });
    }, ms);
  };
  schedule(MIN_CHECKPOINT_MS);
  return () => {
    clearTimeout(timer);
    timer = undefined;
    return running;
  };
}
