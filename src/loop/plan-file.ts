import type { TaskEnding } from '../journal/events.js';
import { readPlan } from '../plan/read.js';
import type { Plan } from '../plan/types.js';
import type { Context } from './ports.js';
import { corrections } from './tasks.js';

/** The plan in a commit or tree, if the loop has one and it is there. */
export async function planAt({ state, store }: Context, snapshot: string): Promise<Plan | undefined> {
  const path = state.loop.plan;
  const bytes = path === undefined ? undefined : await store.read(snapshot, path);
  return path === undefined || bytes === undefined ? undefined : readPlan(bytes, path);
}

/** A tree in which the plan's ticks are the host's, or undefined if they already are. */
export async function withTrueTicks(
  { state, store }: Context,
  snapshot: string,
  plan: Plan | undefined,
  closing: TaskEnding[],
): Promise<string | undefined> {
  if (!plan || state.loop.plan === undefined) return undefined;
  const ticks = corrections(state.tasks, closing, plan);
  return Object.keys(ticks).length > 0
    ? store.edit(snapshot, { [state.loop.plan]: plan.mark(ticks) })
    : undefined;
}
