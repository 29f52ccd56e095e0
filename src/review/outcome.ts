import type { CheckResult } from '../checks/types.js';
import { hasNews } from '../journal/directions.js';
import type { Status } from '../journal/events.js';
import { checksAtHead, standingOf } from '../journal/record.js';
import { deliveredOf } from '../journal/standing.js';
import { openDrafts, type RunState, type TaskState } from '../journal/state.js';
import { isSuccess } from '../journal/status.js';
import { formatUsd } from '../util/format.js';
import { groupBy } from '../util/group-by.js';
import { type Finding, RISKS } from './findings/types.js';
import type { Moved } from './moved.js';

/** How a run went, in the words that the terminal, the report and a pull request share. */

export type Tone = 'good' | 'warn' | 'bad' | 'live';

const STATUSES: Record<Status, [Tone, string]> = {
  running: ['live', 'The run is still going.'],
  complete: ['good', 'The work was verified in a fresh sandbox.'],
  tested: ['good', "The agent's own tests show that its change works, and no existing test broke."],
  unverified: ['warn', 'The agent finished, but the checks do not prove its work. Review it yourself.'],
  'nothing-to-do': ['good', 'There was nothing to do.'],
  'iteration-limit': ['warn', 'The run used all its iterations before it was done.'],
  budget: ['warn', 'The run reached its budget before it was done.'],
  deadline: ['warn', 'The run ran out of time before it was done.'],
  stalled: ['warn', 'The agent stopped making progress.'],
  'repeated-failure': ['warn', 'The agent kept failing in the same way.'],
  blocked: ['warn', 'The agent cannot go on without you.'],
  stopped: ['warn', 'The run was stopped before it was done.'],
  interrupted: ['warn', 'The run was cut off, and can be resumed.'],
  error: ['bad', 'The engine, setup or provider failed.'],
  security: ['bad', 'The run was ended for security. Treat its work with suspicion.'],
};

export function outcomeOf(status: Status): { tone: Tone; meaning: string } {
  const [tone, meaning] = STATUSES[status] ?? ['warn', 'A newer roundpen ended this run.'];
  return { tone, meaning };
}

export function costOf({ costUsd, estimated, notional, loop }: RunState): string {
  const amount = `${estimated ? 'at most ' : ''}${formatUsd(costUsd)} of ${formatUsd(loop.limits.usd)}`;
  return notional ? `${amount} at list prices` : amount;
}

export function tokensOf({ usage }: RunState): string {
  const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
  const input = usage.input + usage.cacheRead + usage.cacheWrite;
  return `${compact.format(input)} in, ${compact.format(usage.output)} out`;
}

/** `2 accepted, 1 rejected`. */
export function verdictsOf({ iterations }: RunState): string {
  return tally(
    iterations.map(({ verdict, undone }) => (undone ? 'undone' : verdict)),
    ['accepted', 'rejected', 'unchanged'],
  );
}

const CLOSED_BY: Record<NonNullable<TaskState['by']>, string> = {
  check: 'by its check',
  test: 'with a test that fails without it',
  word: "on the agent's word",
  'no-change': "with no change needed, on the agent's word",
};

/** How a task came to be done, such as `by its check`. Empty for any other task. */
export function closedBy({ state, by }: TaskState): string {
  return (state === 'done' && by && CLOSED_BY[by]) || '';
}

/** `3 done, 1 done on the agent's word, 1 failed`. */
export function taskCountsOf({ tasks }: RunState): string {
  const kinds = {
    check: 'done',
    test: 'done and tested',
    word: "done on the agent's word",
    'no-change': 'needed no change',
  };
  return tally(
    tasks.map((task) => (task.state === 'done' && task.by && kinds[task.by]) || standingOf(task)),
    [...Object.values(kinds), 'failed', 'open'],
  );
}

/** `1 high, 3 low`. */
export function riskCountsOf(findings: Finding[]): string {
  return tally(
    findings.map(({ risk }) => risk),
    RISKS,
  );
}

function tally(values: string[], order: readonly string[]): string {
  const groups = groupBy(values, (value) => value);
  const names = [...new Set([...order, ...values])].filter((name) => groups.has(name));
  return names.map((name) => `${groups.get(name)?.length} ${name}`).join(', ') || 'none';
}

/** The failing checks, open tasks and unmet goal that keep the run from succeeding. */
export function whatIsLeft(state: RunState): string[] {
  const ruling = state.rulings.findLast(({ commit }) => commit === state.head);
  const missed = ({ name, score }: CheckResult) => {
    const rule = state.loop.checks.find((check) => check.name === name)?.score;
    if (rule?.target === undefined || score === undefined) return [];
    const met = rule.better === 'lower' ? score <= rule.target : score >= rule.target;
    return met ? [] : [`Check ${name} scores ${score}; the target is ${rule.target}`];
  };
  return [
    ...checksAtHead(state).flatMap((check) =>
      check.passed ? missed(check) : [`Check ${check.name} fails: ${check.summary}`],
    ),
    ...state.tasks
      .filter((task) => task.state !== 'done')
      .map(({ title, state, required, reason }) =>
        state === 'failed'
          ? `Task failed: ${title}${reason ? ` (${reason})` : ''}`
          : `${required ? 'Task open' : 'Optional task skipped'}: ${title}`,
      ),
    ...(ruling && ruling.ruling !== 'met'
      ? [`The judge ruled the goal ${ruling.ruling}: ${ruling.reason}`]
      : []),
  ];
}

export interface NextStep {
  command: string;
  why: string;
}

export function nextSteps(state: RunState, findings: Finding[], moved?: Moved): NextStep[] {
  const { id, status, head, base } = state;
  const step = (when: unknown, command: string, why: string) =>
    when ? [{ command: `roundpen ${command}`, why }] : [];
  if (status === 'running') {
    return [
      ...step(true, `logs ${id} -f`, 'watch it'),
      ...step(!state.loop.workflow, `say ${id} "…"`, 'give the agent a note'),
      ...step(true, `stop ${id}`, 'end it early'),
    ];
  }
  const changed = head !== base;
  const rejected = state.iterations.findLast(({ verdict, commit }) => verdict === 'rejected' && commit);
  const drafts = openDrafts(state);
  const held = findings.some(({ risk }) => risk === 'high');
  const denied = state.egress.some(({ allowed }) => !allowed);
  return [
    ...step(changed, `diff ${id}`, 'read the change'),
    ...drafts.flatMap(({ n }) => step(true, `diff ${id} --iteration ${n}`, 'read the unverified draft')),
    ...step(rejected && !changed, `diff ${id} --iteration ${rejected?.n}`, 'see what was last rejected'),
    ...step(
      moved && !state.loop.workflow,
      `resume ${id} --rebase`,
      'move it onto the branch as it is now, and verify it again',
    ),
    ...step(
      changed && status !== 'security' && !deliveredOf(state)?.current,
      `apply ${id} --expect ${head.slice(0, 12)}`,
      held ? 'take it; add --accept-risks once you have read the high findings' : 'take it, as a branch',
    ),
    ...step(
      denied && status !== 'complete' && status !== 'tested',
      `policy suggest ${id}`,
      'rules for what was denied',
    ),
    ...step(
      drafts.length > 0 && !state.ending?.next?.includes('resume'),
      `resume ${id}`,
      'go on from the draft',
    ),
    ...step(
      state.iterations.length > 0 && !state.loop.workflow,
      `resume ${id} --feedback "…"`,
      'send it back with a note',
    ),
  ];
}

/** The ending's own advice as a step, where it is only a command. Other advice is a sentence that explains itself. */
export function endingStep(state: RunState): NextStep | undefined {
  const { id, status, ending } = state;
  const command = ending?.next ?? '';
  // The ending was written before the operator spoke.
  if (hasNews(state) && (isSuccess(status) || command.includes('--feedback')))
    return { command: `roundpen resume ${id}`, why: 'go on with what you have said' };
  if (command === `roundpen review ${id}`) return { command, why: 'see what happened' };
  if (!command.startsWith(`roundpen resume ${id}`) || command.includes(', or ')) return undefined;
  const flags = command.slice(`roundpen resume ${id}`.length);
  if (flags.includes('--feedback')) return { command, why: 'send it back with a note' };
  if (flags.includes('--sign-off')) return { command, why: 'approve it, and go on' };
  if (/--(iterations|usd|tokens|time|until|limit)\b/.test(flags))
    return { command, why: 'go on with a higher limit' };
  return { command, why: 'go on from where it stopped' };
}

/** `Delivered to the branch roundpen/…`, or nothing. */
export function deliveryOf(state: RunState): string | undefined {
  const delivered = deliveredOf(state);
  if (!delivered) return undefined;
  const { how, where, current } = delivered;
  const place =
    { branch: 'to the branch', here: 'to the working tree in', pr: 'as the pull request' }[how] ?? 'to';
  return `${current ? 'Delivered' : 'Some of the work was delivered'} ${place} ${where}`;
}

/** The steps to print under the ending's own advice, which for a stuck run is already to send it back. */
export function furtherSteps(state: RunState, findings: Finding[], moved?: Moved): NextStep[] {
  const sendsBack = (text = '') => text.includes(`resume ${state.id} --feedback`);
  return nextSteps(state, findings, moved).filter(
    ({ command }) => !(sendsBack(command) && sendsBack(state.ending?.next)),
  );
}
