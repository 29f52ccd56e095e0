import { isFromFile } from '../checks/ids/suite.js';
import type { CheckResult } from '../checks/types.js';
import { buildCheck, openChecks } from './checks.js';
import { improvement, named, regression, withBestScore } from './compare.js';
import type { Head } from './head.js';
import { measure } from './measure.js';
import type { Context } from './ports.js';

export interface Verified {
  checks: CheckResult[];
  regressions: string[];
  improvements: string[];
}

/** Runs the checks on a change, and compares them with the head's. */
export async function verify(
  context: Context,
  head: Head,
  change: { commit: string; n: number; exempted: string[] },
): Promise<Verified> {
  const { loop, tasks, iterations, reloadedAfter, baseChecks = [] } = context.state;
  const open = openChecks(loop, tasks);
  const all = [...buildCheck(loop), ...open];
  const where = { snapshot: change.commit, iteration: change.n, signal: context.stopNow };
  // Tests may be renamed or removed in a file that the agent was allowed to edit.
  const excused = (test: string) => change.exempted.some((path) => isFromFile(test, path));
  const accepted = iterations
    .slice(reloadedAfter)
    .flatMap(({ verdict, checks }) => (verdict === 'accepted' ? checks : []));
  const compare = (how: typeof improvement, after: CheckResult) => {
    const check = all.find(({ name }) => name === after.name);
    const before = named(head.checks, after.name);
    return check && before ? how(check, before, after) : undefined;
  };
  const worse = (result: CheckResult) =>
    compare(
      (check, before, after) =>
        regression(check, withBestScore(check, before, [...baseChecks, ...accepted]), after, excused),
      result,
    );

  let checks = await measure(context, where, open);
  const doubted = checks.filter(worse).map(({ name }) => name);
  // A security check gets no second chance.
  if (doubted.length > 0 && !open.some((check) => check.security && doubted.includes(check.name))) {
    const again = await measure(
      context,
      where,
      open.filter(({ name }) => doubted.includes(name)),
    );
    checks = checks.map((first) => {
      const second = doubted.includes(first.name) ? named(again, first.name) : undefined;
      return second && !worse(second) ? { ...second, flaky: true } : first;
    });
  }
  return {
    checks,
    regressions: checks.flatMap((result) => worse(result) ?? []),
    improvements: checks.flatMap((result) => compare(improvement, result) ?? []),
  };
}
