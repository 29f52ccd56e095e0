import type { CheckResult } from '../checks/types.js';
import type { Veto } from '../snapshot/types.js';
import { pick } from '../util/objects.js';
import type { Status, TestProof, Verdict } from './events.js';
import { type Delivered, deliveredOf, type Need, needsOf, openDenials, openQuestions } from './standing.js';
import { openDrafts, proofAtHead, type RunState, type TaskState } from './state.js';
import { titleOf } from './title.js';
import { stillHolds } from './warnings.js';

/**
 * The JSON that scripts read. Fields may be added here, and never changed or taken away. Each is picked by name, so
 * that renaming one inside roundpen fails to compile, and breaks no script.
 */

export interface RunSummary {
  schemaVersion: 1;
  id: string;
  title: string;
  loop: string;
  repository: string;
  status: Status;
  reason?: string;
  base: string;
  head: string;
  costUsd: number;
  startedAt: string;
  updatedAt: string;
  parent?: string;
  trigger?: { kind: string; routine: string };
  needs?: Need;
  delivered?: Delivered;
  iterations: { n: number; verdict: Verdict; reason: string; undone?: boolean }[];
}

export function summaryOf(state: RunState): RunSummary {
  return {
    schemaVersion: 1,
    id: state.id,
    title: titleOf(state),
    loop: state.loop.name,
    repository: state.repository.root,
    status: state.status,
    reason: state.ending?.reason,
    base: state.base,
    head: state.head,
    costUsd: roundUsd(state.costUsd),
    startedAt: state.startedAt,
    updatedAt: state.updatedAt,
    parent: state.parent,
    trigger: state.trigger,
    needs: needsOf(state),
    delivered: deliveredOf(state),
    iterations: state.iterations.map((it) => pick(it, 'n', 'verdict', 'reason', 'undone')),
  };
}

export type RunRecord = ReturnType<typeof recordOf>;

/** The full record of a run, for `run --json`, `show --json` and an auditor. */
export function recordOf(state: RunState) {
  const { limits } = state.loop;
  return {
    ...summaryOf(state),
    next: state.ending?.next,
    result: state.ending?.result,
    durationMs: state.activeMs,
    version: state.version,
    engine: state.engine,
    image: state.image,
    policyHash: state.policyHash,
    limits: {
      ...pick(limits, 'iterations', 'usd', 'tokens', 'until', 'stalls', 'attempts', 'repeats'),
      ...pick(limits, 'iterationUsd', 'iterationTokens', 'outputTokens'),
      ...pick(limits, 'agents', 'concurrency', 'cpus', 'pids'),
      timeMs: limits.time,
      iterationTimeMs: limits.iterationTime,
      idleMs: limits.idle,
      memoryBytes: limits.memory,
      diskBytes: limits.disk,
    },
    tokens: pick(state.usage, 'input', 'output', 'cacheRead', 'cacheWrite'),
    costEstimated: state.estimated,
    costNotional: state.notional,
    baseChecks: (state.baseChecks ?? []).map(checkRecord),
    checks: checksAtHead(state).map(checkRecord),
    tasks: state.tasks.map((task) => {
      const { id, title, required, by, reason } = task;
      return { id, title, required, state: standingOf(task), by, reason };
    }),
    proof: proofRecord(proofAtHead(state)),
    changeMap:
      state.changeMap?.commit === state.head
        ? pick(state.changeMap, 'held', 'untested', 'inconclusive', 'notReached')
        : undefined,
    drafts: openDrafts(state).map((it) => ({
      ...pick(it, 'n', 'from', 'commit', 'savedAt', 'notes'),
      task: it.task?.id,
      finished: it.finished !== undefined,
      leftOut: (it.leftOut ?? []).map(vetoRecord),
    })),
    rulings: state.rulings.map((it) => pick(it, 'commit', 'ruling', 'reason')),
    iterations: state.iterations.map((it) => ({
      n: it.n,
      verdict: it.verdict,
      reason: it.reason,
      commit: it.commit,
      task: it.task?.id,
      progress: it.progress,
      ending: it.ending,
      costUsd: roundUsd(it.costUsd),
      startedAt: it.startedAt,
      endedAt: it.endedAt,
      result: it.result,
      notes: it.notes,
      ...pick(it, 'message', 'undone', 'carried'),
      promised: it.promised,
      vetoes: it.vetoes.map(vetoRecord),
      leftOut: (it.leftOut ?? []).map(vetoRecord),
      exempted: it.exempted,
      checks: it.checks.map(checkRecord),
    })),
    egress: state.egress.map((it) =>
      pick(
        it,
        'allowed',
        'method',
        'host',
        'port',
        'path',
        'reason',
        'detail',
        'credential',
        'tool',
        'count',
      ),
    ),
    deniedTools: state.deniedTools.map((it) => pick(it, 'tool', 'summary', 'iteration')),
    questions: openQuestions(state).map((it) => pick(it, 'n', 'text', 'task')),
    deniedHosts: openDenials(state).map((it) => pick(it, 'host', 'port', 'count')),
    directions: state.directions.map((it) => pick(it, 'kind', 'text', 'at', 'after', 'answers', 'readIn')),
    warnings: standingWarnings(state),
    deliveries: state.deliveries.map((it) => pick(it, 'how', 'commit', 'where')),
  };
}

export function standingOf({ state, required }: TaskState): TaskState['state'] | 'skipped' {
  return state === 'open' && !required ? 'skipped' : state;
}

/** The latest word on each check at the head, held-out ones included. */
export function checksAtHead({ headChecks, confirmation, head }: RunState): CheckResult[] {
  const confirmed = confirmation?.commit === head ? confirmation.checks : [];
  return [...new Map([...headChecks, ...confirmed].map((check) => [check.name, check])).values()];
}

/** Each check at the head, beside what it gave at the base. */
export function checkPairs(state: RunState): { base?: CheckResult; head: CheckResult }[] {
  return checksAtHead(state).map((head) => ({
    base: state.baseChecks?.find(({ name }) => name === head.name),
    head,
  }));
}

/** The run's warnings, less those that are no longer true. */
export function standingWarnings(state: RunState): string[] {
  const results = [...(state.baseChecks ?? []), ...checksAtHead(state)];
  const latest = state.loop.checks.flatMap(({ name }) => results.findLast((it) => it.name === name) ?? []);
  return state.warnings.filter((warning) => stillHolds(warning, latest));
}

function checkRecord(check: CheckResult) {
  const { name, passed, summary, exitCode, score, counts, flaky, heldOut } = check;
  const rest = pick(check, 'couldNotRun', 'attachments', 'attachmentsLeftOut');
  return { name, passed, summary, exitCode, score, counts, flaky, heldOut, ...rest };
}

function vetoRecord(veto: Veto) {
  return pick(veto, 'kind', 'path', 'line', 'message');
}

function proofRecord(proof: TestProof | undefined) {
  return (
    proof &&
    pick(
      proof,
      'held',
      'metWithBaseTests',
      'failedBefore',
      'changedExpectations',
      'deleted',
      'runnerChanges',
      'runnerReplaced',
    )
  );
}

/** Sums of prices carry binary noise far below a millionth of a cent. */
function roundUsd(usd: number): number {
  return Number(usd.toFixed(8));
}
