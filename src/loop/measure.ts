import { runCheckCommand } from '../checks/run.js';
import type { CheckResult } from '../checks/types.js';
import type { Check } from '../loopfile/loop-schema.js';
import { SandboxLost } from '../sandbox/types.js';
import { buildCheck, JOURNALLED_OUTPUT, taskChecks } from './checks.js';
import { excuseKnownFailures, isMet, named } from './compare.js';
import { bestOfTwo } from './flaky.js';
import { type Context, type StepRequest, type StepSandbox, workDir } from './ports.js';
import { withRetries } from './retries.js';
import { differOnlyInNumbers, type UnstableNames } from './unstable-names.js';

type Where = Omit<StepRequest, 'role'>;

/** Runs `build` and then the checks in one fresh sandbox, which has no way to a model. */
export async function measure(context: Context, where: Where, checks: Check[]): Promise<CheckResult[]> {
  const build = buildCheck(context.state.loop);
  const all = [...build, ...checks];
  if (all.length === 0) return [];
  return withRetries(context, async () => {
    const results: CheckResult[] = [];
    let whyNotRun = 'not run, as the build failed';
    try {
      await context.step({ ...where, role: 'check' }, async (sandbox) => {
        for (const check of all) {
          const result = await runOne(context, sandbox, check, where.signal);
          results.push(sandbox.warm ? { ...result, warm: true } : result);
          if (build.includes(check) && !result.passed) return;
        }
      });
    } catch (error) {
      if (!(error instanceof SandboxLost && error.limit)) throw error;
      whyNotRun = `the sandbox exceeded its ${error.limit} limit`;
    }
    return all.map((check, at) => {
      const result = results[at] ?? notRun(check, whyNotRun);
      if (check.heldOut) return { ...result, heldOut: true };
      // The agent is shown the build's output, which could quote a held-out file.
      return where.heldOut ? { ...result, output: '', log: undefined, failures: undefined } : result;
    });
  });
}

export function notRun({ name }: Check, why: string): CheckResult {
  return { name, passed: false, summary: why, exitCode: null, output: '', ms: 0 };
}

/**
 * Runs the `suspects` a second time, and returns all the results with only the failures that happened twice.
 * If `isGood` accepts a check's second result and not its first, the second is kept.
 */
export async function measureAgain(
  context: Context,
  names: UnstableNames,
  where: Omit<Where, 'signal'>,
  results: CheckResult[],
  suspects: { name: string }[],
  isGood: (second: CheckResult) => boolean = () => false,
): Promise<CheckResult[]> {
  if (suspects.length === 0) return results;
  const { loop, tasks } = context.state;
  const checks = [...loop.checks, ...taskChecks(tasks)].filter(({ name }) => named(suspects, name));
  // A stale build cache would make a check fail both times, so one of the two runs has none.
  const cold = results.some(({ warm }) => warm);
  const again = await measure(context, { cold, ...where, signal: context.stopNow }, checks);
  return results.map((first) => {
    const second = named(suspects, first.name) && named(again, first.name);
    if (!second) return first;
    names.learn(first, second);
    return bestOfTwo(names.apply(first), names.apply(second), !isGood(first) && isGood(second));
  });
}

/** Finds test names that contain the date. Two runs made today agree on them, so the earlier snapshot is run again. */
export async function learnDatedNames(
  context: Context,
  names: UnstableNames,
  earlier: { snapshot: string; results: CheckResult[] },
  results: CheckResult[],
): Promise<void> {
  const suspects = results.filter((result) => {
    const before = named(earlier.results, result.name);
    return before && differOnlyInNumbers(names.apply(before), names.apply(result));
  });
  await measureAgain(context, names, { snapshot: earlier.snapshot }, earlier.results, suspects);
}

async function runOne(
  { state, checkLogs }: Context,
  sandbox: StepSandbox,
  check: Check,
  signal: AbortSignal,
): Promise<CheckResult> {
  const result = await runCheckCommand(sandbox.shell, check, {
    cwd: workDir(state.loop, check.cwd),
    env: sandbox.env,
    signal,
    saveLog: (text) => (text.length > JOURNALLED_OUTPUT.passed ? checkLogs.save(text) : undefined),
    saveAttachment: checkLogs.saveAttachment,
  });
  signal.throwIfAborted();
  return excuseKnownFailures(check, result, named(state.baseChecks, check.name) ?? result);
}

/**
 * Runs each check until it has passed as often as it must, each time in a new sandbox, or until it fails.
 * Held-out checks get sandboxes of their own, so that no output that an agent sees can come from their files.
 */
export async function measureRepeatedly(
  context: Context,
  where: Where,
  checks: Check[],
  passesFor: (check: Check) => number,
): Promise<CheckResult[]> {
  const results = new Map<string, CheckResult>();
  for (const heldOut of [false, true]) {
    let due = checks.filter((check) => check.heldOut === heldOut);
    for (let round = 1; due.length > 0; round++) {
      for (const result of await measure(context, { ...where, heldOut }, due)) {
        const failedAfterPassing = results.get(result.name)?.passed && !result.passed;
        if (failedAfterPassing)
          results.set(result.name, { ...result, flaky: true, summary: `${result.summary}, on run ${round}` });
        else if (round > 1 || !results.has(result.name)) results.set(result.name, result);
      }
      due = due.filter((check) => passesFor(check) > round && isMet(check, results.get(check.name)));
    }
  }
  return [...results.values()];
}
