import type { Usage } from '../models/types.js';
import { tokensIn } from '../models/usage.js';
import type { Draft, EventOf, RunEvent, RunStarted, TestProof } from './events.js';
import { countDenial } from './hosts.js';
import type { EgressTotal, Iteration, RunState } from './run-state.js';
import { isSuccess } from './status.js';
import * as steering from './steering.js';
import { endTask, openTask, type TaskState, taskState } from './task-state.js';

export { keptIterations } from './steering.js';
export type { EgressTotal, Iteration, RunState, TaskState };

// A sandbox can make endless distinct requests. The journal has them all; the state stays small.
const MAX_LISTED = 500;

export function initialState({ type: _, at, ...started }: RunStarted & { at: string }): RunState {
  return {
    ...started,
    status: 'running',
    startedAt: at,
    updatedAt: at,
    activeMs: 0,
    head: started.base,
    headChecks: [],
    iterations: [],
    underWay: {},
    drafts: {},
    openSteps: {},
    resumedAfter: 0,
    reloadedAfter: 0,
    promiseSetAfter: 0,
    tasks: [],
    rulings: [],
    stages: {},
    agentsStarted: 0,
    costUsd: 0,
    usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    estimated: false,
    notional: false,
    egress: [],
    deniedTools: [],
    warnings: [],
    deliveries: [],
    directions: [],
    denials: [],
    allowances: [],
  };
}

/** Folds one event in. It changes `state` in place, so that a long run costs no more per event. */
export function applyEvent(state: RunState, event: RunEvent): void {
  // A message may be journalled for a run whose process died long ago, so it says nothing about the run's time.
  if (event.type === 'operator.said') return void steering.hear(state, event);
  if (event.type === 'host.allowed') return void steering.allow(state, event);
  if (state.status === 'running' && !['run.resumed', 'run.imported', 'run.delivered'].includes(event.type)) {
    state.activeMs += Math.max(0, Date.parse(event.at) - Date.parse(state.updatedAt));
  }
  state.updatedAt = event.at;

  switch (event.type) {
    case 'run.resumed':
      resume(state, event);
      break;
    case 'note.withheld':
      state.directions.splice(event.direction, 1);
      break;
    case 'run.rewound':
      steering.rewind(state, event);
      break;
    case 'task.reopened':
      steering.reopen(state, event);
      break;
    case 'plan.changed':
      steering.replan(state, event);
      break;
    case 'run.rebased':
      steering.rebase(state, event);
      break;
    case 'engine.chosen':
      state.choice = event.choice;
      break;
    case 'run.prepared':
      state.engine = event.engine;
      state.image = event.image;
      break;
    case 'notice':
      if (event.level === 'warning' && !state.warnings.includes(event.text)) state.warnings.push(event.text);
      break;
    case 'base.measured':
      state.baseChecks = event.checks;
      if (state.head === state.base) state.headChecks = event.checks;
      // A reloaded loop measures the base again; the tasks stay as they were frozen.
      if (state.tasks.length === 0) state.tasks = event.tasks.map(taskState);
      break;
    case 'base.confirmed':
      state.baseChecks = event.checks;
      state.baseConfirmed = true;
      if (state.head === state.base) state.headChecks = event.checks;
      break;
    case 'head.measured':
      state.headChecks = event.checks;
      state.proof = undefined;
      break;
    case 'step.started':
      state.openSteps[event.step] = event.iteration;
      break;
    case 'step.ended':
      delete state.openSteps[event.step];
      break;
    case 'activity':
      if (event.activity.kind === 'tool-denied' && state.deniedTools.length < MAX_LISTED) {
        const { tool, summary } = event.activity;
        state.deniedTools.push({ tool, summary, iteration: state.openSteps[event.step] });
      }
      break;
    case 'egress':
      countEgress(state.egress, event);
      countDenial(state, event, state.underWay[state.openSteps[event.step] ?? -1]?.task?.id);
      break;
    case 'model':
      countSpend(state, event);
      break;
    case 'spend.recovered':
      state.costUsd += event.usd;
      state.estimated = true;
      break;
    case 'iteration.started':
      steering.beginIteration(state, event.n, event.task?.id);
      state.underWay[event.n] = {
        costUsd: 0,
        ...state.underWay[event.n],
        startedAt: event.at,
        task: event.task,
      };
      break;
    case 'draft.saved':
      state.drafts[event.n] = { ...fieldsOf(event), savedAt: event.at };
      break;
    case 'iteration.ended':
      endIteration(state, event);
      break;
    case 'head.moved':
      // Only the plan's ticks differ, so the proof still holds.
      if (state.proof?.commit === state.head) state.proof = { ...state.proof, commit: event.commit };
      state.head = event.commit;
      break;
    case 'task.ended':
      endTask(state.tasks, event);
      break;
    case 'judge.ruled':
      state.rulings.push(fieldsOf(event));
      break;
    case 'head.proved':
      state.proof = event.proof;
      break;
    case 'change.mapped':
      state.changeMap = fieldsOf(event);
      break;
    case 'test.requested':
      state.testRequestedAfter = state.iterations.length;
      break;
    case 'head.confirmed':
      state.confirmation = fieldsOf(event);
      break;
    case 'stage.started':
      state.stages[event.key] = { run: event.run, question: event.signOff ? event.name : undefined };
      break;
    case 'stage.agent':
      state.agentsStarted += 1;
      break;
    case 'stage.ended':
      state.stages[event.key] = { done: true, value: event.value };
      break;
    case 'run.ended':
      state.status = event.status;
      state.ending = fieldsOf(event);
      break;
    case 'run.imported':
      // A rebase may have moved the run to another branch than the one that it began on.
      state.repository = { ...event.repository, branch: state.repository.branch };
      state.imported = true;
      Object.assign(state, { files: [], operatorPolicy: [], source: undefined, budgets: undefined });
      break;
    case 'run.delivered':
      state.deliveries.push(fieldsOf(event));
      break;
  }
}

function fieldsOf<E extends RunEvent>({ type: _, at: _at, ...fields }: E): Omit<E, 'type' | 'at'> {
  return fields;
}

function resume(state: RunState, event: EventOf<'run.resumed'>): void {
  if (event.reloaded) {
    steering.reload(state, event.reloaded, event.at);
    state.imported = false;
  }
  // An exemption changes which tests are put back in their old form.
  if (event.allowEdit?.length) state.proof = undefined;
  if (event.feedback !== undefined) {
    state.feedback = state.lastFeedback = event.feedback;
    steering.direct(state, { kind: 'feedback', text: event.feedback, at: event.at });
    state.testRequestedAfter = undefined;
    // An agent that finished before the feedback came has not seen it, so another goes on from its edits.
    for (const draft of Object.values(state.drafts)) draft.finished = undefined;
  }
  if (event.allowSecret)
    state.allowSecret = [...new Set([...(state.allowSecret ?? []), ...event.allowSecret])];
  state.files = event.files ?? state.files;
  state.operatorPolicy = event.operatorPolicy ?? state.operatorPolicy;
  const allowEdit = [...state.loop.allowEdit, ...(event.allowEdit ?? [])];
  state.loop = { ...state.loop, limits: event.limits, allowEdit };
  state.status = 'running';
  state.ending = undefined;
  state.openSteps = {};
  state.resumedAfter = state.iterations.length;
  // The script asks again, unless it has changed so that it no longer needs to.
  for (const stage of Object.values(state.stages)) stage.question = undefined;
  for (const task of state.tasks) if (task.state === 'failed') openTask(task);
}

function endIteration(state: RunState, { type: _, at, ...outcome }: EventOf<'iteration.ended'>): void {
  const begun = state.underWay[outcome.n] ?? { startedAt: at, costUsd: 0 };
  const [lineage, draft] = [steering.lineageOf(state, outcome.n), state.drafts[outcome.n]];
  delete state.underWay[outcome.n];
  delete state.drafts[outcome.n];
  state.iterations.push({ ...outcome, ...begun, ...lineage, endedAt: at });
  if (lineage.carried) steering.endCarry(state, outcome, draft, at);
  if (outcome.verdict === 'accepted' && outcome.commit) {
    state.head = outcome.commit;
    state.headChecks = outcome.checks;
    state.proof = outcome.proof ?? state.proof;
    if (!lineage.carried) state.feedback = undefined;
  }
  // A report is sent back for another answer, which need change no file.
  const reportsOnly = state.loop.checks.length === 0;
  if (reportsOnly && outcome.verdict === 'unchanged' && outcome.ending === 'finished')
    state.feedback = undefined;
  state.tasks.push(...outcome.addedTasks.map((task) => ({ ...taskState(task), added: true })));
  for (const ending of outcome.tasks) endTask(state.tasks, ending);
}

function countSpend(state: RunState, event: EventOf<'model'>): void {
  state.costUsd += event.usd;
  state.estimated ||= event.estimated ?? false;
  state.notional ||= event.notional ?? false;
  for (const kind of Object.keys(state.usage) as (keyof Usage)[]) state.usage[kind] += event.usage[kind];
  const iteration = state.underWay[state.openSteps[event.step] ?? -1];
  if (iteration) iteration.costUsd += event.usd;
}

function countEgress(
  totals: EgressTotal[],
  { type: _, at: _at, step: _step, ...request }: EventOf<'egress'>,
): void {
  const key = request.allowed ? { ...request, path: undefined, detail: undefined } : request;
  const fields = ['allowed', 'host', 'port', 'method', 'path', 'reason', 'tool'] as const;
  const total = totals.find((it) => fields.every((field) => it[field] === key[field]));
  if (total) total.count += 1;
  else if (totals.length < MAX_LISTED) totals.push({ ...key, count: 1 });
}

/** What the tests prove about the head, if that has been measured. */
export function proofAtHead({ proof, head }: RunState): TestProof | undefined {
  return proof?.commit === head ? proof : undefined;
}

/** The drafts that a resume would go on from. One whose task was closed some other way is no longer needed. */
export function openDrafts({ drafts, tasks, status }: RunState): RunState['drafts'][number][] {
  const isNeeded = ({ task }: Draft) => !tasks.some(({ id, state }) => id === task?.id && state === 'done');
  return isSuccess(status) ? [] : Object.values(drafts).filter(isNeeded);
}

export function totalTokens({ usage }: RunState): number {
  return tokensIn(usage);
}
