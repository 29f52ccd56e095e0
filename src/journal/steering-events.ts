import { z } from 'zod';
import { amount, commit, tasks, text, texts } from './fields.js';

/** The events by which an operator steers a run. No sandbox can cause them. */
export const STEERING_EVENTS = {
  /** A note for the agent. With `answers`, it replies to the question of that iteration. */
  'operator.said': z.object({ text, answers: amount.optional() }),
  /** A note turned out to hold a key, so no agent gets it. `direction` is its place among the run's directions. */
  'note.withheld': z.object({ direction: amount }),
  /** Sandboxes of these phases may read from the host, for the rest of the run. */
  'host.allowed': z.object({
    host: text,
    port: amount,
    phases: z.array(z.enum(['setup', 'agent', 'check'])),
  }),
  /** The head goes back to an accepted iteration's commit, or with 0 to the base. */
  'run.rewound': z.object({ iteration: amount }),
  'task.reopened': z.object({ id: text }),
  /** The operator edited the plan. `tasks` are the new and the changed ones, and `order` has the ids of all that remain. */
  'plan.changed': z.object({
    tasks,
    order: texts,
    /** A snapshot that holds the plan as the operator wrote it, to compare their next edit with. */
    source: commit.optional(),
  }),
  /** The run starts again from another base. Its work so far, merged into `commit`, must be accepted afresh. */
  'run.rebased': z.object({
    base: commit,
    branch: text.optional(),
    /** Absent where the run has nothing that the new base lacks. */
    commit: commit.optional(),
    conflicts: texts,
  }),
};
