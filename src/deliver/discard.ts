import { readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { tryLock } from '../host/lock.js';
import { type HostEnv, stateHome } from '../host/paths.js';
import { runFiles } from '../journal/files.js';
import { startedIn } from '../journal/read.js';
import { loadRun } from '../journal/runs.js';
import { deliveredOf, standingDeliveries } from '../journal/standing.js';
import { openDrafts, type RunState } from '../journal/state.js';
import { storeOf } from '../review/open.js';
import { openStore } from '../snapshot/store.js';
import { UsageError } from '../util/errors.js';
import { sha256 } from '../util/hash.js';
import { squashed } from './delivery.js';

/** Names all the work that a run has, whether it was accepted, rejected or left as a draft. */
export function workKey({ head, iterations, drafts }: RunState): string {
  const saved = Object.values(drafts).map(({ commit }) => commit);
  return sha256(JSON.stringify([head, iterations.length, saved])).slice(0, 16);
}

/**
 * Removes a run that is not live, even a damaged one. Its spend still counts, and its branches stay. `expect` is the
 * `workKey` of the run as a person saw it.
 */
export async function discardRun(env: HostEnv, id: string, expect?: string): Promise<void> {
  const files = runFiles(env, id);
  const lock = tryLock(files.lock);
  if (!lock) throw new UsageError(`Run ${id} is still running.`, `End it first: roundpen stop --now ${id}`);
  try {
    if (expect !== undefined && expect !== workKey((await loadRun(files)).state))
      throw new UsageError(`Run ${id} has new work, so it was not discarded.`, 'Look at it again first.');
    // Without a readable first event, there is no way to find the run's store.
    const started = await startedIn(files.journal).catch(() => undefined);
    const storeKey = started?.repository?.storeKey;
    if (storeKey) await (await openStore(stateHome(env), storeKey, { env })).forget(id);
    // The lock goes last, so that nobody can resume half a run.
    const contents = (await readdir(files.dir)).filter((name) => name !== basename(files.lock));
    for (const name of contents) await rm(join(files.dir, name), { recursive: true, force: true });
    await rm(files.dir, { recursive: true, force: true });
  } finally {
    lock.release();
  }
}

/** Whether discarding the run would lose accepted work, or edits that are all that the run has to show. */
export async function hasUndeliveredWork(env: HostEnv, state: RunState): Promise<boolean> {
  const { base, head } = state;
  const deliveries = standingDeliveries(state);
  if (deliveries.length === 0) return head !== base || openDrafts(state).length > 0;
  if (deliveredOf(state)?.current) return false;
  // An older journal names only the squashed commit. Squashing the same work with no title gives that commit again.
  const squash = await storeOf(state, env)
    .then((store) => squashed(store, state, head))
    .catch(() => undefined);
  return !deliveries.some(({ commit }) => commit === squash);
}
