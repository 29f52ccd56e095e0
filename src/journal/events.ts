import { z } from 'zod';
import type { AgentOutcome } from '../agents/types.js';
import type { Budget } from '../ledger/types.js';
import type { Limits, Loop } from '../loopfile/loop-schema.js';
import { modelCallSchema } from '../models/types.js';
import { egressSchema } from '../policy/types.js';
import type { EngineChoice } from '../sandbox/backends.js';
import { activity, amount, checks, commit, flag, tasks, text, texts, veto, word } from './fields.js';
import { JOURNAL_FORMAT } from './format.js';
import { isRunId } from './names.js';
import { STEERING_EVENTS } from './steering-events.js';

/** Every event of a run's journal. The types are inferred from this schema, and an import is checked by it. */

/** An open set: later releases may add to it. */
export type Status =
  | 'running'
  | 'complete'
  | 'tested'
  | 'unverified'
  | 'nothing-to-do'
  | 'iteration-limit'
  | 'budget'
  | 'deadline'
  | 'stalled'
  | 'repeated-failure'
  | 'blocked'
  | 'stopped'
  | 'error'
  | 'security'
  | 'interrupted';

export type Verdict = 'accepted' | 'rejected' | 'unchanged';

export type Role = 'setup' | 'agent' | 'check' | 'judge' | 'stage' | 'command' | 'shell';

/** What a run is bound to from its start. */
const frozen = z.object({
  loop: z.custom<Loop>(),
  /** The effective rules. Credentials appear as their sources, never their values. */
  policy: z.unknown(),
  policyHash: text,
});

const repository = z.object({ root: text, branch: text.optional(), storeKey: text });

/** The first 50 ids, and how many there are. A check that gives no test ids is listed under its own name. */
const testList = z.object({ tests: texts, count: amount });

/** What the tests prove about a commit, compared with the base. */
const testProof = z.object({
  commit,
  /** How many of the base's passing tests still pass in the base's own form. */
  held: amount,
  /** The checks that are met with the base's own tests. */
  metWithBaseTests: texts,
  /** Tests that pass here and fail on the base's code. `unloaded` of them could not even load there. */
  failedBefore: testList.extend({ unloaded: amount }),
  /** For each file, the base's passing tests whose old form now fails, and the first such failure. */
  changedExpectations: z.array(testList.extend({ file: text.optional(), failure: text })),
  /** For each file, the base's tests that are gone although they would still pass. */
  deleted: z.array(testList.extend({ file: text.optional() })),
  /** Changes to what runs the tests. `part` is the path itself, or such as `the "test" script in package.json`. */
  runnerChanges: z.array(z.object({ path: text, part: text })),
  /** The runner was replaced, so the base's tests could not run in their old form. */
  runnerReplaced: z.boolean(),
  /** The base had no tests, so the agent wrote all of them. */
  firstTests: flag,
  /** Source files whose own tests were edited. Such tests cannot be run in their old form. */
  editedInline: texts.optional(),
});

/** Lines of a file at the head. With `lines: 0`, lines were only deleted at that place. */
const piece = z.object({ path: text, line: amount, lines: amount });

/** Which pieces of the change the tests notice when each is undone. */
const changeMap = z.object({
  commit,
  held: amount,
  untested: z.array(piece),
  /** Without these the code does not build or load, so the tests could not run. */
  inconclusive: z.array(piece).optional(),
  notReached: z.array(piece),
});

const taskEnding = z.object({
  id: text,
  state: z.enum(['done', 'failed']),
  /** What closed it: its own check, a new test that fails without it, or the agent's word that it is done or needs no change. */
  by: word<'check' | 'test' | 'word' | 'no-change'>().optional(),
  reason: text.optional(),
});

/** An agent's edits that have had no verdict yet. They are unverified, and are never delivered. */
const draft = z.object({
  n: z.int().positive(),
  task: z.object({ id: text, title: text, details: text }).optional(),
  /** The accepted snapshot that the edits were made on. */
  from: commit,
  commit,
  notes: text,
  message: text.optional(),
  /** The paths that are not in the draft, each with the rule that it broke. */
  leftOut: z.array(veto).optional(),
  /** How the agent ended, if it has had its full turn, so that only the verdict is missing. */
  finished: z
    .object({
      ending: word<AgentOutcome['ending']>(),
      detail: text,
      result: text,
      reportedUsd: amount.optional().catch(undefined),
    })
    .optional(),
});

const iterationOutcome = z.object({
  n: z.int().positive(),
  verdict: word<Verdict>(),
  reason: text,
  /** The snapshot that the change is measured from. */
  parent: commit,
  /** The change, kept for rejected iterations too. Absent where there was none, or it was refused. */
  commit: commit.optional(),
  /** What the checks ran on, where the host's ticks in the plan then made `commit` differ. */
  checked: commit.optional(),
  /** The files in which it conflicts with work that was accepted meanwhile. That is not the agent's fault. */
  conflicts: texts.optional(),
  progress: z.boolean(),
  ending: word<AgentOutcome['ending']>(),
  /** The agent's last message, and its notes. Both are the agent's words. */
  result: text,
  notes: text,
  /** The agent's own commit message, made safe. */
  message: text.optional(),
  /** Why the agent says that it is blocked. */
  question: text.optional(),
  /** What the agent says that it cost, to set beside the meter. */
  reportedUsd: amount.optional().catch(undefined),
  promised: z.boolean(),
  vetoes: z.array(veto),
  /** Paths that may not enter a snapshot. The change was judged without them. */
  leftOut: z.array(veto).optional(),
  /** Protected files that changed under an `allowEdit` glob. */
  exempted: texts,
  checks,
  /** Present where the loop has `tests`, and this iteration's verdict needed the base's tests run. */
  proof: testProof.optional(),
  /** Tasks that this iteration closed or failed, and those that it added to the plan. */
  tasks: z.array(taskEnding),
  addedTasks: tasks,
});

/** The judge's answer on the goal. It is `none` where the judge failed or gave no ruling. */
const ruling = z.object({ commit, ruling: word<'met' | 'not-met' | 'impossible' | 'none'>(), reason: text });

const ending = z.object({
  status: word<Exclude<Status, 'running'>>(),
  reason: text,
  /** What to do about it. */
  next: text.optional(),
  /** For `budget`: the ledger's account that had no room for a call. */
  account: text.optional(),
  /** A report-only loop's answer: text, or JSON that fits its `output` schema. */
  result: z.unknown().optional(),
});

export const EVENTS = {
  'run.started': frozen.extend({
    format: z.number().max(JOURNAL_FORMAT, 'is from a newer roundpen'),
    /** The release of roundpen that began the run. */
    version: text,
    id: text.refine(isRunId, 'is not a run id'),
    repository,
    base: commit,
    /** Text from outside, handed to the agent as untrusted data. */
    inputs: z.array(z.object({ name: text, text })),
    /** The issue on the forge that the run is to resolve. Anyone may have written its title. */
    issue: z.object({ number: z.int().positive(), title: text }).optional(),
    /** For a run on someone else's commit: the tasks of the operator's plan, and the ids of those that only the commit has. */
    trustedPlan: z.object({ tasks, ignored: texts }).optional(),
    /** What began the run, where no person did. */
    trigger: z.object({ kind: text, routine: text }).optional(),
    /** The workflow's run, for one of its loops. */
    parent: text.optional(),
    /** Budgets that this run shares with others, such as its routine's. */
    budgets: z.array(z.custom<Budget>()).optional(),
    /** Untracked files that the operator lets into the workspace, from the repository's root. */
    files: texts.optional(),
    /** The ids of the secret scan's findings that the operator has allowed. */
    allowSecret: texts.optional(),
    /** The policies that the operator named by flag, which a reload keeps. */
    operatorPolicy: texts.optional(),
    /** Where the loop was read from, for a reload. */
    source: z
      .object({
        prefix: text,
        loop: z.union([text, z.literal(false)]),
        overrides: z.record(text, z.unknown()),
        planOnly: z.boolean(),
        recurring: z.enum(['fixed', 'auto']),
      })
      .partial()
      .optional(),
  }),
  'run.resumed': z.object({
    limits: z.custom<Limits>(),
    feedback: text.optional(),
    allowEdit: texts.optional(),
    allowSecret: texts.optional(),
    reloaded: frozen.optional(),
    /** The untracked files that are let in from now on, after a reload. */
    files: texts.optional(),
    /** The operator's policies from now on, where the resume added some. */
    operatorPolicy: texts.optional(),
  }),
  ...STEERING_EVENTS,
  'engine.chosen': z.object({ choice: z.custom<EngineChoice>() }),
  'run.prepared': z.object({ engine: text, image: z.object({ id: text, name: text }) }),
  notice: z.object({ level: z.enum(['info', 'warning']), text }),
  'base.measured': z.object({ checks, tasks }),
  /** The base's results again, after its failing checks had a second run to rule out chance. */
  'base.confirmed': z.object({ checks }),
  /** New results for a head that is past the base, after a reload or a second look at a failure. */
  'head.measured': z.object({ checks }),
  'step.started': z.object({
    step: text,
    role: word<Role>(),
    snapshot: commit,
    iteration: amount.optional(),
  }),
  'step.ended': z.object({ step: text, ms: amount }),
  activity: z.object({ step: text, activity }),
  egress: z.object({ step: text, ...egressSchema.shape }),
  model: z.object({ step: text, ...modelCallSchema.shape, provider: word() }),
  /** Spend that the ledger holds and no `model` event does: calls cut off when a process died. */
  'spend.recovered': z.object({ usd: amount }),
  'iteration.started': z.object({
    n: z.int().positive(),
    task: z.object({ id: text, title: text }).optional(),
  }),
  'draft.saved': draft,
  'iteration.ended': iterationOutcome,
  /** The host moved the head itself, to tick tasks whose checks already pass. */
  'head.moved': z.object({ commit, reason: text }),
  'task.ended': taskEnding,
  waiting: z.object({ reason: text, until: text }),
  'judge.ruled': ruling,
  /** What the tests prove about the head, where no iteration's verdict had to measure that. */
  'head.proved': z.object({ proof: testProof }),
  /** The agent is asked, once, for a test that notices its change. */
  'test.requested': z.object({}),
  'change.mapped': changeMap,
  /** The final checks of a head: those that are held out, and those that must pass several times. */
  'head.confirmed': z.object({ commit, checks }),
  /** A workflow's stages. A stage that is a loop has a run of its own. */
  'stage.started': z.object({ key: text, name: text, run: text.optional(), signOff: flag }),
  'stage.agent': z.object({}),
  'stage.ended': z.object({ key: text, value: z.unknown().optional() }),
  'run.ended': ending,
  /** The journal so far came from another machine, and grants nothing on this one. */
  'run.imported': z.object({ repository }),
  'run.delivered': z.object({
    how: z.enum(['branch', 'here', 'pr']),
    commit,
    /** The run's own commit, where a squashed or signed one with the same files was handed over. */
    verified: commit.optional(),
    where: text,
  }),
};

type EventType = keyof typeof EVENTS;
type Fields<T extends EventType> = z.output<(typeof EVENTS)[T]>;

export type EventBody = {
  // zod types an empty object as one that can have no key at all, which would rule out `type`.
  [T in EventType]: { type: T } & (string extends keyof Fields<T> ? unknown : Fields<T>);
}[EventType];

/** `at` is an ISO 8601 time. */
export type RunEvent = EventBody & { at: string };

export type EventOf<T extends EventType> = Extract<RunEvent, { type: T }>;
export type RunStarted = Extract<EventBody, { type: 'run.started' }>;
export type Frozen = z.output<typeof frozen>;
export type Draft = z.output<typeof draft>;
export type IterationOutcome = z.output<typeof iterationOutcome>;
export type TestProof = z.output<typeof testProof>;
export type TestList = z.output<typeof testList>;
export type ChangeMap = z.output<typeof changeMap>;
export type Piece = z.output<typeof piece>;
export type TaskEnding = z.output<typeof taskEnding>;
export type Ruling = z.output<typeof ruling>;
export type Ending = z.output<typeof ending>;
