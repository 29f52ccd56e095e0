import { isFromFile } from '../checks/ids/index.js';
import { isManifest } from '../checks/manifests.js';
import type { CheckResult } from '../checks/types.js';
import { wasRedirected } from '../journal/directions.js';
import type { TestProof } from '../journal/events.js';
import type { Check } from '../loopfile/loop-schema.js';
import type { Veto } from '../snapshot/types.js';
import { listSome } from '../util/format.js';
import { buildCheck, mayRerun, visibleChecks } from './checks.js';
import {
  type Allowance,
  improvement,
  named,
  regression,
  withBestScore,
  withNewFailuresFirst,
} from './compare.js';
import type { Head } from './head.js';
import { learnDatedNames, measure, measureAgain } from './measure.js';
import type { Context } from './ports.js';
import { isInlineTest } from './proof/inline-tests.js';
import { countNewlyTested } from './proof/newly-tested.js';
import {
  countFocused,
  droppedOwnTests,
  evasionVetoes,
  hiddenRegressions,
  runnerShortfalls,
  skipVetoes,
} from './proof/objections.js';
import { prove } from './proof/prove.js';
import type { Compared } from './proof/summary.js';
import { measureEdited, measureSwapped, type Subject, type Swapped, splitFromBase } from './proof/swap.js';
import { type SplitChange, touchesTests, undoTests } from './proof/trees.js';

/** A change on top of the head. `split` is what it does to the head's tests and code. */
interface Candidate extends Subject {
  n: number;
  split: SplitChange;
  checks: Check[];
}

export interface Verified {
  checks: CheckResult[];
  vetoes: Veto[];
  regressions: string[];
  improvements: string[];
  proof?: TestProof;
  /** How many of this change's own tests were seen to fail without it. */
  newlyTested?: number;
}

/** Runs the checks on a change, and compares them with the head's and, where tests have changed, the base's. */
export async function verify(context: Context, head: Head, candidate: Candidate): Promise<Verified> {
  const { loop } = context.state;
  const where = { snapshot: candidate.commit, iteration: candidate.n, signal: context.stopNow };
  const measuring = measure(context, where, candidate.checks);
  const [first, swapped] = await settleBoth(measuring, swapIfNeeded(context, candidate, measuring));

  const { worse, better } = comparisons(context, head, candidate, swapped);
  const suspects = first.filter(worse);
  const isFinal = !mayRerun(loop.checks, suspects);
  const checks = isFinal
    ? first
    : await measureAgain(context, head.names, where, first, suspects, (it) => !worse(it));
  const atHead = { snapshot: head.checked, results: head.checks };
  await learnDatedNames(context, head.names, atHead, checks.filter(worse));

  const verified = {
    checks: checks.map((result) => withNewFailuresFirst(result, named(head.checks, result.name))),
    vetoes: [],
    regressions: checks.flatMap((result) => worse(result) ?? []),
    improvements: checks.flatMap((result) => better(result) ?? []),
  };
  return swapped && !isFinal ? verifyTests(context, head, candidate, swapped, verified) : verified;
}

/** Like `Promise.all`, but it waits for both, so that no sandbox is still at work when an error ends the verdict. */
async function settleBoth<A, B>(a: Promise<A>, b: Promise<B>): Promise<[A, B]> {
  await Promise.allSettled([a, b]);
  return [await a, await b];
}

/**
 * Skips the swapped runs if this iteration left the tests alone, since `proveHead` does them once at the end. They are
 * not skipped if a check failed at the base: an earlier edit to a test may only now begin to hide a failure.
 */
async function swapIfNeeded(context: Context, candidate: Candidate, measuring: Promise<unknown>) {
  const { loop, baseChecks } = context.state;
  if (!loop.tests) return undefined;
  if (!touchesTests(candidate.split)) {
    if (loop.checks.every(({ name, heldOut }) => heldOut || named(baseChecks, name)?.passed))
      return undefined;
    if (!touchesTests((await splitFromBase(context, candidate)).split)) return undefined;
  }
  // Snapshots with the same manifests share one cached setup. Wait, so that it is made from the real change.
  if (candidate.split.code.some(({ path }) => isManifest(path))) await measuring;
  return measureSwapped(context, candidate, candidate.checks);
}

function exemptTestMatcher({ exempted }: Candidate): (test: string) => boolean {
  return (test) => exempted.some((path) => isFromFile(test, path));
}

/** Two functions that say why a result is worse, or better, than the head's. Each gives undefined if it is not. */
function comparisons({ state }: Context, head: Head, candidate: Candidate, swapped: Swapped | undefined) {
  const { loop, tasks, iterations, reloadedAfter, baseChecks = [] } = state;
  const all = [...buildCheck(loop), ...visibleChecks(loop, tasks)];
  const accepted = iterations
    .slice(reloadedAfter)
    .flatMap((it) => (it.verdict === 'accepted' ? it.checks : []));
  const exempt = exemptTestMatcher(candidate);
  const editsTests = swapped !== undefined && touchesTests(candidate.split);
  const allowance = (name: string): Allowance => {
    const stillDefined = head.names.resultIn(swapped?.oldCode?.results, name)?.tests ?? {};
    // If a missing test still runs on the base's code, it was lost through the new code and not through a test edit.
    const removed = (id: string) => editsTests && !stillDefined[id] && !isInlineTest(id);
    return { exempt, removed, newFailures: editsTests };
  };
  const against =
    (
      earlier: () => CheckResult[],
      how: (check: Check, before: CheckResult, after: CheckResult) => string | undefined,
    ) =>
    (after: CheckResult) => {
      const [check, before] = [named(all, after.name), named(earlier(), after.name)];
      return check && before && how(check, head.names.apply(before), head.names.apply(after));
    };
  return {
    better: against(() => head.checks, improvement),
    worse: against(
      () => head.baseline,
      (check, before, after) =>
        regression(
          check,
          withBestScore(check, before, [...baseChecks, ...accepted]),
          after,
          allowance(check.name),
        ),
    ),
  };
}

async function verifyTests(
  context: Context,
  head: Head,
  candidate: Candidate,
  swapped: Swapped,
  verified: Verified,
): Promise<Verified> {
  const { split } = candidate;
  const renamed = (results: CheckResult[]) => results.map((result) => head.names.apply(result));
  const runs = { before: renamed(head.checks), after: renamed(verified.checks) };
  const focused = await newlyFocused(context, candidate);
  const skips = touchesTests(split)
    ? skipVetoes(runs, { split, focused, isExempt: exemptTestMatcher(candidate) })
    : [];
  if (skips.length + verified.regressions.length > 0) return { ...verified, vetoes: skips };

  const { proof, compared } = await prove(context, head, swapped, verified.checks);
  const vetoes = evasionVetoes(compared, swapped.split);
  const regressions = runnerShortfalls(compared);
  if (vetoes.length + regressions.length > 0) return { ...verified, vetoes, regressions };
  const dropped = await checkDroppedTests(context, candidate, compared, renamed(head.checks));
  if (dropped.length > 0) return { ...verified, regressions: dropped };
  const gained = proof.failedBefore.count - (context.state.proof?.failedBefore.count ?? 0);
  const change = { ...swapped, n: candidate.n, compared, gained, improves: verified.improvements.length > 0 };
  return { ...verified, proof, newlyTested: await countNewlyTested(context, head, change) };
}

async function newlyFocused({ store }: Context, { commit, parent, split }: Candidate): Promise<string[]> {
  const count = async (snapshot: string, path: string) =>
    countFocused(String((await store.read(snapshot, path)) ?? ''));
  const focused: string[] = [];
  for (const { path } of split.tests.filter((it) => /\.[cm]?[jt]sx?$/.test(it.path))) {
    const now = await count(commit, path);
    if (now > 0 && now > (await count(parent, path))) focused.push(path);
  }
  return focused;
}

/** The agent may rework its own earlier tests, but not drop one that its change would fail. */
async function checkDroppedTests(
  context: Context,
  candidate: Candidate,
  compared: Compared[],
  before: CheckResult[],
): Promise<string[]> {
  const { loop, tasks } = context.state;
  // After feedback a dropped test is allowed, since the reviewer may have asked for its behaviour to be removed.
  if (wasRedirected(context.state) || compared.some((it) => it.runnerReplaced)) return [];
  const dropped = compared
    .map((it) => ({ name: it.name, tests: droppedOwnTests(it, before) }))
    .filter(({ tests }) => tests.length > 0);
  if (dropped.length === 0) return [];
  const checks = visibleChecks(loop, tasks).filter(({ name }) => named(dropped, name));
  const run = await measureEdited(context, candidate, 'head-tests', undoTests(candidate.split), checks);
  return dropped.flatMap(({ name, tests }) => {
    const hidden = hiddenRegressions(tests, named(run?.results, name));
    return hidden.length > 0
      ? `${name}: it removes ${listSome(hidden)}, which passed before and would fail now. To change what such a test expects, keep its name`
      : [];
  });
}
