import type { CheckResult } from '../checks/types.js';
import type { Check, Loop } from '../loopfile/loop-schema.js';
import { forJournal, mayRerun } from './checks.js';
import { isMet, named, regression } from './compare.js';
import { type Head, haltOnSecurityFailure } from './head.js';
import { measure, measureAgain, measureRepeatedly, notRun } from './measure.js';
import { type Context, SetupFailed } from './ports.js';

const PASSES_AFTER_A_FLAKE = 3;

/** Runs the final checks, which must be met before a run may succeed. Returns whether they are. */
export async function confirm(context: Context, head: Head, checks: Check[]): Promise<boolean> {
  const { state } = context;
  // A head gets one try. Otherwise a flaky check would pass in the end, just by being run often enough.
  if (state.confirmation?.commit !== state.head) {
    const results = await measureFinally(context, head, checks);
    if (results.length === 0) return true;
    context.record({ type: 'head.confirmed', commit: state.head, checks: forJournal(results) });
    haltOnSecurityFailure(context, results);
  }
  return noneUnmet(checks, state.confirmation?.checks ?? []);
}

function noneUnmet(checks: Check[], results: CheckResult[]): boolean {
  return checks.every((check) => !named(results, check.name) || isMet(check, named(results, check.name)));
}

/**
 * Runs the checks that are held out and those that must pass several times in a row. All the others run once more
 * as well if the cached setup or a build cache may be stale, or if the host has ticked the plan since they ran.
 */
async function measureFinally(context: Context, head: Head, checks: Check[]): Promise<CheckResult[]> {
  const { loop, baseChecks = [], iterations, confirmation, base, head: snapshot } = context.state;
  const freshSetup = snapshot !== base && (repeatsSetup(loop) || head.checks.some(({ warm }) => warm));
  const open = checks.filter(({ heldOut }) => !heldOut);
  const fresh = freshSetup && open.length > 0 ? await measureOnFreshSetup(context, head, open) : [];
  if (!noneUnmet(checks, fresh)) return fresh;

  const measured = [
    ...baseChecks,
    ...iterations.flatMap((it) => it.checks),
    ...head.checks,
    ...(confirmation?.checks ?? []),
    ...fresh,
  ];
  const flaky = new Set(measured.filter((result) => result.flaky).map(({ name }) => name));
  const ranOnHead = freshSetup || head.checked === snapshot;
  const passesNeeded = ({ name, passes }: Check) =>
    Math.max(passes, flaky.has(name) ? PASSES_AFTER_A_FLAKE : 1);
  const passesLeft = (check: Check) =>
    passesNeeded(check) - (ranOnHead && !check.heldOut && !flaky.has(check.name) ? 1 : 0);
  const due = checks.filter((check) => passesLeft(check) > 0);
  const where = { snapshot, freshSetup, cold: true, signal: context.stopNow };
  const results = await measureRepeatedly(context, where, due, passesLeft).catch((error) =>
    failedSetup(error, due),
  );
  const judged = results.map((result) => {
    const [check, atBase] = [named(due, result.name), named(baseChecks, result.name)];
    const lost = check?.heldOut && atBase && result.passed && regression(check, atBase, result);
    if (lost) return { ...result, passed: false, summary: lost };
    if (check && isMet(check, result) && passesNeeded(check) > 1)
      return { ...result, streak: passesNeeded(check) };
    const disagrees = !result.passed && ranOnHead && named(head.checks, result.name)?.passed;
    return disagrees ? { ...result, flaky: true } : result;
  });
  return [...fresh.filter(({ name }) => !named(judged, name)), ...judged];
}

function repeatsSetup({ setup }: Loop): boolean {
  return Boolean(setup && !setup.inputs);
}

/** Runs `setup` again before the checks, in case they passed only on stale code that the cached setup generated. */
async function measureOnFreshSetup(context: Context, head: Head, checks: Check[]): Promise<CheckResult[]> {
  const where = { snapshot: context.state.head, freshSetup: true };
  try {
    const first = await measure(context, { ...where, signal: context.stopNow }, checks);
    const unmet = (result: CheckResult) => !noneUnmet(checks, [result]);
    const suspects = first.filter(unmet);
    const results = mayRerun(checks, suspects)
      ? await measureAgain(context, head.names, where, first, suspects, (it) => !unmet(it))
      : first;
    const when = repeatsSetup(context.state.loop)
      ? 'once setup has run again on the changed files'
      : 'with no build cache';
    return results.map((it) => (unmet(it) ? { ...it, summary: `${it.summary}, ${when}` } : it));
  } catch (error) {
    return failedSetup(error, checks);
  }
}

function failedSetup(error: unknown, checks: Check[]): CheckResult[] {
  if (!(error instanceof SetupFailed)) throw error;
  return checks.map((check) => ({
    ...notRun(check, 'not run, as setup fails on the changed files'),
    output: error.message,
  }));
}
