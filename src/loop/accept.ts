import type { CheckResult } from '../checks/types.js';
import type { IterationOutcome, TaskEnding } from '../journal/events.js';
import { proofAtHead, type RunState } from '../journal/state.js';
import type { Loop } from '../loopfile/loop-schema.js';
import { isPlanFile } from '../plan/files.js';
import type { Plan } from '../plan/types.js';
import type { Change, Veto } from '../snapshot/types.js';
import { UsageError } from '../util/errors.js';
import { listSome, plural, truncate } from '../util/format.js';
import { globFromRoot } from '../util/globs.js';
import { answerToStore, readAnswer } from './answer.js';
import { carriedExemptions, isCarrying, whyNotCarried } from './carry.js';
import { whyUnchecked } from './checks.js';
import { commitMessage } from './commit-message.js';
import { isMet, named } from './compare.js';
import { draftFor } from './drafts.js';
import { dueChecks } from './due-checks.js';
import { confirmBase, type Head } from './head.js';
import { planAt, withTrueTicks } from './plan-file.js';
import { type Context, SetupFailed } from './ports.js';
import { replay } from './replay.js';
import { addedTasks, closedByCheck, closedByClaim, isProgressFile, needsNoChange } from './tasks.js';
import { type Verified, verify } from './verify.js';
import { vet } from './vetoes.js';
import { claimOf, givesPromise } from './words.js';
import type { Work } from './work.js';

type Decision = Pick<IterationOutcome, 'verdict' | 'reason'> & Partial<IterationOutcome>;

/** The host's half of an iteration: the verdict. Its `checks` still hold their test ids. */
export async function verdictOn(context: Context, head: Head, work: Work): Promise<IterationOutcome> {
  const { loop, head: parent } = context.state;
  const { outcome } = work;
  const decision = await weigh(context, head, work);
  const ended = outcome.ending === 'finished' ? '' : `; the agent ${outcome.detail}`;
  const leftOut = (work.capture && 'tree' in work.capture && work.capture.leftOut) || [];
  const strays = leftOut.filter((it) => !decision.vetoes?.includes(it)).map(({ message }) => message);
  const without = strays.length > 0 ? `; left out: ${listSome(strays)}` : '';
  const promised = loop.promise !== undefined && givesPromise(outcome.result, loop.promise, loop.prompt);
  // These two are sent to other people, so an iteration that held a secret has neither.
  const isShareable = !decision.vetoes?.some(({ kind }) => kind === 'secret');
  const { blocked } = claimOf(work.notes);
  return {
    n: work.n,
    parent,
    progress: false,
    ending: outcome.ending,
    result: answerToStore(outcome.result, loop),
    notes: work.notes,
    ...(isShareable && { message: work.message, question: blocked && truncate(blocked, 1000) }),
    reportedUsd: outcome.reportedUsd,
    promised: promised && decision.verdict !== 'rejected',
    vetoes: [],
    exempted: [],
    checks: [],
    tasks: [],
    addedTasks: [],
    ...decision,
    reason: truncate(`${decision.reason}${ended}`, 1000) + truncate(without, 500),
    leftOut: leftOut.length > 0 ? leftOut : undefined,
  };
}

async function weigh(context: Context, head: Head, work: Work): Promise<Decision> {
  const { state } = context;
  const { capture } = work;
  if (!capture) return { verdict: 'rejected', reason: 'its work was lost with the sandbox' };
  if ('refused' in capture) {
    // The last checkpoint is all that can be kept of it.
    const { commit, from: parent = state.head } = draftFor(state, work) ?? {};
    return {
      verdict: 'rejected',
      reason: capture.refused.message,
      vetoes: [capture.refused],
      commit,
      parent,
    };
  }
  if (capture.changes.length === 0 && capture.leftOut?.length) {
    const reason = listSome(capture.leftOut.map(({ message }) => message));
    return { verdict: 'rejected', reason, vetoes: capture.leftOut };
  }

  const answer = state.loop.output && (await readAnswer(state.loop.output, work.outcome.result));
  const badAnswer = answer && 'problem' in answer ? answer.problem : undefined;
  if (capture.changes.length === 0) {
    if (badAnswer) return { verdict: 'rejected', reason: badAnswer };
    return (await closeUnchanged(context, head, work)) ?? { verdict: 'unchanged', reason: 'no file changed' };
  }
  const change = work.from === state.head ? capture : await replay(context, work, capture.tree);
  if ('conflicts' in change) {
    const commit = work.saved?.commit ?? (await commitOf(context, work, capture.tree, work.from));
    const reason = `it conflicts with work accepted meanwhile, in ${listSome(change.conflicts)}`;
    return {
      verdict: 'rejected',
      reason,
      commit,
      parent: work.from,
      conflicts: change.conflicts.slice(0, 100),
    };
  }
  if (change.changes.length === 0)
    return { verdict: 'unchanged', reason: 'the same change was accepted meanwhile' };

  // A change that was replayed on a newer head is not the one that was saved and scanned.
  const saved = change === capture ? work.saved : undefined;
  const allowEdit = isCarrying(state, work)
    ? carriedExemptions(state)
    : (work.task?.allowEdit ?? []).map((glob) => globFromRoot(state.loop.dir, glob));
  const [commit, { vetoes, exempted, split }] = await Promise.all([
    saved?.commit ?? commitOf(context, work, change.tree),
    vet(context, { ...change, parent: state.head, allowEdit, secrets: saved?.secrets }),
  ]);
  const rejected = (reason: string, more: Partial<Decision> = {}): Decision => ({
    verdict: 'rejected',
    reason,
    commit,
    exempted,
    ...more,
  });
  const vetoed = (vetoes: Veto[], checks: CheckResult[] = []) =>
    rejected(
      listSome(
        vetoes.map(({ message }) => message),
        2,
      ),
      { vetoes, checks },
    );
  if (vetoes.length > 0) return vetoed(vetoes);
  const fault = badAnswer ?? (await whyNotCarried(context, change));
  if (fault) return rejected(fault);

  let plan: Plan | undefined;
  let verified: Verified;
  try {
    plan = await planAt(context, commit);
    await confirmBase(context, head);
    const message = commitMessage(state, work);
    verified = await verify(context, head, {
      commit,
      parent: state.head,
      message,
      n: work.n,
      exempted,
      split,
      checks: dueChecks(state, head, claimedTasks(state, work, plan)),
    });
  } catch (error) {
    if (error instanceof UsageError) return rejected(`it left the plan unreadable: ${error.message}`);
    if (error instanceof SetupFailed) return rejected(error.message);
    throw error;
  }
  if (state.loop.planOnly && !plan?.tasks.length) return rejected(`${state.loop.plan} has no tasks`);
  if (verified.vetoes.length > 0) return vetoed(verified.vetoes, verified.checks);
  if (verified.regressions.length > 0)
    return rejected(verified.regressions.join('; '), { checks: verified.checks });
  return { exempted, ...(await accept(context, head, work, { ...change, commit, plan }, verified)) };
}

async function accept(
  context: Context,
  head: Head,
  work: Work,
  change: Change & { commit: string; plan: Plan | undefined },
  { checks, improvements, proof, newlyTested = 0 }: Verified,
): Promise<Decision> {
  const { state, store } = context;
  const { plan } = change;
  const worked = change.changes.some(
    ({ path }) => !isPlanFile(state.loop.plan, path) && !isProgressFile(path),
  );
  const isCarried = isCarrying(state, work);
  const tasks = [
    ...closedByCheck(state.tasks, checks),
    ...closedByClaim(state.tasks, {
      // A tick that a rebase carries over is no claim to have done what the task asks for now.
      plan: isCarried ? undefined : plan,
      claimed: claimOf(work.notes).done ? work.task?.id : undefined,
      endedNormally: work.outcome.ending === 'finished',
      worked,
      checksTurned: checksTurned(state, checks),
      tested: newlyTested > 0,
    }),
    ...(worked ? [] : closedAsUnchanged(state, checks, work, plan)),
  ].filter((ending, at, all) => all.findIndex(({ id }) => id === ending.id) === at);
  const corrected = await withTrueTicks(context, change.commit, plan, tasks);
  if (corrected && (await store.changes(state.head, corrected)).length === 0) {
    return { verdict: 'unchanged', reason: 'it only changed ticks in the plan, with no work behind them' };
  }
  const gains = [
    ...(isCarried ? ['the earlier work breaks nothing on the new base'] : []),
    ...describeClosed(state, tasks),
    ...(newlyTested > 0
      ? [`${plural(newlyTested, 'new test')} ${newlyTested === 1 ? 'fails' : 'fail'} without the change`]
      : []),
    ...improvements,
  ];
  const parent = isCarried ? change.commit : state.head;
  const commit = corrected ? await commitOf(context, work, corrected, parent) : change.commit;
  const changed = `changed ${plural(change.changes.length, 'file')}`;
  const leftOut = head.checks.filter(({ name }) => !named(checks, name));
  const unchecked = whyUnchecked(state.loop, checks);
  return {
    verdict: 'accepted',
    reason: unchecked
      ? `${(!isCarried && gains[0]) || changed}, unchecked, as ${unchecked}`
      : gains.slice(0, 3).join('; ') || `${changed}, and nothing got worse`,
    commit,
    checked: corrected && change.commit,
    progress: !unchecked && (gains.length > 0 || countsAsProgress(state, head, checks, worked)),
    checks: [...checks, ...leftOut],
    proof: proof && { ...proof, commit },
    tasks,
    addedTasks: state.loop.planOnly ? [] : addedTasks(state.tasks, plan),
  };
}

/** The ids of the task that the agent was given, and of the open ones that it ticked. */
function claimedTasks({ tasks }: RunState, { task }: Work, plan: Plan | undefined): string[] {
  const ticked = new Set(plan?.tasks.filter(({ done }) => done).map(({ id }) => id));
  return tasks
    .filter(({ id, state }) => id === task?.id || (state !== 'done' && ticked.has(id)))
    .map(({ id }) => id);
}

/** Where the checks have no way to show progress, or nothing left to show, any accepted work counts. */
function countsAsProgress(
  { loop, tasks }: RunState,
  head: Head,
  checks: CheckResult[],
  worked: boolean,
): boolean {
  if (tasks.length > 0) return false;
  if (!checks.some((check) => check.counts || check.score !== undefined)) return true;
  return worked && allMet(loop, head.checks) && allMet(loop, checks);
}

function describeClosed({ tasks }: RunState, closed: TaskEnding[]): string[] {
  const titles = closed.map(({ id, by }) => {
    const title = truncate(tasks.find((task) => task.id === id)?.title ?? id, 80);
    return `"${title}"${by === 'no-change' ? ', which needs no change' : ''}`;
  });
  return titles.length > 0 ? [`closed ${listSome(titles)}`] : [];
}

/** The picked task, if the agent says that it is done without an edit, and that can be believed. */
function closedAsUnchanged(state: RunState, checks: CheckResult[], work: Work, plan?: Plan): TaskEnding[] {
  const task = state.tasks.find(({ id }) => id === work.task?.id);
  const claimed = claimOf(work.notes).done || plan?.tasks.some(({ id, done }) => done && id === task?.id);
  if (!task || !claimed || work.outcome.ending !== 'finished' || !allMet(state.loop, checks)) return [];
  const previous = state.iterations.findLast((it) => it.task?.id === task.id);
  return needsNoChange(task, previous) ? [{ id: task.id, state: 'done', by: 'no-change' }] : [];
}

/** An iteration that changed nothing can still close its task. The change is then the host's tick in the plan. */
async function closeUnchanged(context: Context, head: Head, work: Work): Promise<Decision | undefined> {
  const { state } = context;
  const tasks = closedAsUnchanged(state, head.checks, work);
  if (tasks.length === 0) return undefined;
  const tree = await withTrueTicks(context, state.head, await planAt(context, state.head), tasks);
  const commit = tree ? await commitOf(context, work, tree) : state.head;
  const proof = proofAtHead(state);
  return {
    verdict: 'accepted',
    reason: describeClosed(state, tasks).join(),
    commit,
    checked: head.checked,
    progress: true,
    checks: head.checks,
    proof: proof && { ...proof, commit },
    tasks,
  };
}

function allMet({ checks }: Loop, results: CheckResult[] | undefined): boolean {
  return checks.every((check) => check.heldOut || isMet(check, named(results, check.name)));
}

function checksTurned({ loop, baseChecks }: RunState, checks: CheckResult[]): boolean {
  return !allMet(loop, baseChecks) && allMet(loop, checks);
}

function commitOf({ state, store }: Context, work: Work, tree: string, parent = state.head): Promise<string> {
  return store.commit({
    tree,
    parent,
    message: commitMessage(state, work),
    run: state.id,
    name: String(work.n),
  });
}
