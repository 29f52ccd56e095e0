import { formatAuthority } from '../policy/hostname.js';
import type { Direction } from './directions.js';
import type { Draft, EventOf, Frozen, IterationOutcome } from './events.js';
import { addRule } from './hosts.js';
import type { Iteration, Lineage, RunState } from './run-state.js';
import { endTask, openTask, taskState } from './task-state.js';

/** Folds the operator's steering into a run's state. */

type Judged = Pick<Iteration, 'verdict' | 'undone'>;

/** The accepted iterations whose work the run still has. */
export function keptIterations<T extends Judged>(run: { iterations: T[] }): T[] {
  return run.iterations.filter(({ verdict, undone }) => verdict === 'accepted' && !undone);
}

export function direct(state: RunState, direction: Omit<Direction, 'after'>): void {
  state.directions.push({ ...direction, after: state.iterations.length });
}

/** Takes on a loop and policy that were read afresh. The hosts that the operator allowed stay allowed. */
export function reload(state: RunState, { loop, policy, policyHash }: Frozen, at: string): void {
  const jobOf = ({ prompt, args, goal }: Frozen['loop']) => JSON.stringify([prompt, args, goal]);
  const isNewJob = jobOf(loop) !== jobOf(state.loop) && state.iterations.length > 0;
  if (isNewJob) redo(state, { kind: 'prompt', text: 'Changed the prompt or the goal.', at });
  if (loop.promise !== state.loop.promise) state.promiseSetAfter = state.iterations.length;
  Object.assign(state, { loop, policy, policyHash, denials: [] });
  // A policy that is frozen again has only the rules of its files.
  for (const allowance of state.allowances) addRule(state, allowance);
  forgetResults(state);
}

/** An agent is starting. It is given all that the operator has said, so stalls and attempts count from here. */
export function beginIteration(state: RunState, n: number, taskId: string | undefined): void {
  if (n === state.carrying?.n) return;
  for (const direction of state.directions.filter(({ readIn }) => readIn === undefined)) {
    direction.readIn = n;
    state.resumedAfter = state.iterations.length;
  }
  const task = state.tasks.find(({ id }) => id === taskId);
  if (task?.reopened) task.reopened = false;
}

export function lineageOf(state: RunState, n: number): Lineage {
  const follows = keptIterations(state).at(-1)?.n;
  return { base: state.base, follows, ...(n === state.carrying?.n && { carried: true }) };
}

/** Work that is being carried over is never thrown away: the next iteration starts on the last attempt at it. */
export function endCarry(
  state: RunState,
  { verdict }: IterationOutcome,
  attempt: Draft | undefined,
  at: string,
) {
  const { carrying } = state;
  if (verdict === 'accepted' || !carrying) state.carrying = undefined;
  else {
    carrying.n = nextNumber(state);
    const commit = (verdict === 'rejected' && attempt?.commit) || carrying.commit;
    state.drafts[carrying.n] = { n: carrying.n, from: state.base, commit, notes: '', savedAt: at };
  }
}

export function hear(state: RunState, { text, answers, at }: EventOf<'operator.said'>): void {
  direct(state, answers === undefined ? { kind: 'note', text, at } : { kind: 'answer', text, answers, at });
  const asker = state.iterations.find(({ n }) => n === answers)?.task;
  retry(state, asker ? [asker.id] : []);
}

export function allow(state: RunState, { host, port, phases, at }: EventOf<'host.allowed'>): void {
  const denial = state.denials.find((it) => it.host === host && it.port === port);
  state.denials = state.denials.filter((it) => it !== denial);
  state.allowances.push({ host, port, phases });
  addRule(state, { host, port, phases });
  direct(state, { kind: 'allow', text: `Allowed reading from ${formatAuthority({ host, port }, 443)}.`, at });
  retry(state, denial?.tasks ?? []);
}

function retry({ tasks }: RunState, ids: string[]): void {
  for (const task of tasks) if (task.state === 'failed' && ids.includes(task.id)) openTask(task);
}

export function rewind(state: RunState, { iteration, at }: EventOf<'run.rewound'>): void {
  const accepted = state.iterations.filter(({ verdict }) => verdict === 'accepted');
  const target = accepted.find(({ n }) => n === iteration);
  const line: Iteration[] = [];
  for (const it of accepted.toReversed())
    if (it.n === (line[0] ? line[0].follows : iteration)) line.unshift(it);
  for (const it of accepted) it.undone = !line.includes(it);

  if (target && target.base !== state.base) returnTo(state, target.base);
  state.head = target?.commit ?? state.base;
  Object.assign(state, { drafts: {}, carrying: undefined, planSource: undefined });
  forgetResults(state);
  state.headChecks = target?.checks ?? [];

  // A task that was ticked before the run began has no `by`, and stays done.
  state.tasks = state.tasks.filter(({ added }) => !added);
  for (const task of state.tasks) if (task.by) openTask(task);
  for (const past of line) {
    const missing = past.addedTasks.filter(({ id }) => !state.tasks.some((task) => task.id === id));
    state.tasks.push(...missing.map((task) => ({ ...taskState(task), added: true })));
    const position = state.iterations.indexOf(past);
    const asTheyWere = state.tasks.filter(({ askedAfter = 0 }) => askedAfter <= position);
    for (const ending of past.tasks) endTask(asTheyWere, ending);
  }
  const text = `Went back to ${target ? `iteration ${iteration}` : 'the base'}, and undid the later work.`;
  redo(state, { kind: 'back', text, at });
}

function leaveBase(state: RunState): void {
  const left = { branch: state.repository.branch, tasks: structuredClone(state.tasks) };
  state.leftBases = { ...state.leftBases, [state.base]: left };
}

function returnTo(state: RunState, base: string): void {
  const { branch, tasks = state.tasks } = state.leftBases?.[base] ?? {};
  leaveBase(state);
  Object.assign(state, { base, tasks, repository: { ...state.repository, branch } });
}

export function reopen(state: RunState, { id, at }: EventOf<'task.reopened'>): void {
  const task = state.tasks.find((it) => it.id === id);
  if (!task) return;
  openTask(task);
  Object.assign(task, { reopened: true, required: true });
  redo(state, { kind: 'reopen', text: `Reopened the task "${task.title}".`, at });
}

export function replan(state: RunState, { tasks, order, source, at }: EventOf<'plan.changed'>): void {
  const byId = new Map(state.tasks.map((task) => [task.id, task]));
  for (const task of tasks) {
    // A task that stays done keeps the record of what closed it.
    const { by, askedAfter } = byId.get(task.id) ?? {};
    const standing = task.done ? { by, askedAfter } : { askedAfter: state.iterations.length };
    byId.set(task.id, { ...taskState(task), ...standing });
  }
  state.tasks = order.flatMap((id) => byId.get(id) ?? []);
  state.planSource = source ?? state.planSource;
  if (tasks.some(({ done }) => !done)) state.promiseSetAfter = state.iterations.length;
  // In a plan with no tasks to tick, only an agent can tell what an edit asks for.
  if (source && order.length === 0) redo(state, { kind: 'prompt', text: 'Changed the plan.', at });
  else if (source) direct(state, { kind: 'plan', text: 'Changed the plan.', at });
}

export function rebase(
  state: RunState,
  { base, branch, commit, conflicts, at }: EventOf<'run.rebased'>,
): void {
  const before = state.carrying?.before ?? { base: state.base, head: state.head };
  if (state.carrying) delete state.drafts[state.carrying.n];
  // Other drafts wait until the earlier work has been carried over, and are then finished on top of it.
  for (const draft of Object.values(state.drafts)) draft.finished = undefined;
  leaveBase(state);
  Object.assign(state, { base, head: base, headChecks: [], carrying: undefined });
  state.repository = { ...state.repository, branch: branch ?? state.repository.branch };
  forgetResults(state);
  direct(state, {
    kind: 'rebase',
    text: `Moved the run onto ${branch ?? 'commit'} ${base.slice(0, 12)}.`,
    at,
  });
  if (!commit) return;

  const n = nextNumber(state);
  state.carrying = { n, commit, conflicts, before };
  // Without conflicts no agent is needed. Its last answer stands, since a loop with `output` must give one.
  const result = keptIterations(state).at(-1)?.result ?? '';
  const finished = conflicts.length === 0 ? { ending: 'finished' as const, detail: '', result } : undefined;
  state.drafts[n] = { n, from: base, commit, notes: '', savedAt: at, finished };
}

/** The operator asks for new work, which an earlier promise or request for a test does not cover. */
function redo(state: RunState, direction: Omit<Direction, 'after'>): void {
  direct(state, direction);
  state.promiseSetAfter = state.iterations.length;
  state.testRequestedAfter = undefined;
  for (const draft of Object.values(state.drafts)) {
    if (draft.n !== state.carrying?.n) draft.finished = undefined;
  }
}

/** Earlier results came from other checks, another base or another machine, so everything is measured again. */
function forgetResults(state: RunState): void {
  const unknown = ['baseChecks', 'baseConfirmed', 'confirmation', 'changeMap', 'proof'];
  Object.assign(state, Object.fromEntries(unknown.map((key) => [key, undefined])));
  Object.assign(state, { rulings: [], reloadedAfter: state.iterations.length });
}

function nextNumber({ iterations, drafts }: RunState): number {
  return Math.max(0, ...iterations.map(({ n }) => n), ...Object.keys(drafts).map(Number)) + 1;
}
