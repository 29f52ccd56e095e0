import type { CheckResult } from '../../checks/types.js';
import { keptIterations, type RunState } from '../../journal/state.js';
import { BUILD, visibleChecks } from '../checks.js';
import { idsIn, named } from '../compare.js';
import type { Head } from '../head.js';
import { measureAgain } from '../measure.js';
import type { Context } from '../ports.js';
import { evidenceIn, testsThatNoticeChange } from './compare-with-base.js';
import type { Compared } from './summary.js';
import { measureEdited, type Subject } from './swap.js';
import { splitChange, undoCode } from './trees.js';

/** The change of iteration `n`, once it has been compared with the base. */
interface ComparedChange {
  n: number;
  subject: Subject;
  compared: Compared[];
  /** How many more tests fail on the base's code than did before this change. */
  gained: number;
  /** Some check is better than at the head. */
  improves: boolean;
}

/**
 * Counts the tests that fail without the code of the change's own task. The base's code cannot show that for a later
 * task, since a test may fail there, fail to load or never be reached only for want of an earlier task's code.
 */
export async function countNewlyTested(
  context: Context,
  head: Head,
  change: ComparedChange,
): Promise<number> {
  const { state } = context;
  const start = startOfTask(state, change);
  if (start === state.base) return change.gained;
  const compared = change.compared.filter((it) => {
    const known = knownAtHead(head, it).tests;
    const addsTests = idsIn(it.runs.delivered, 'passed').some((id) => !known[id]);
    return addsTests || (change.gained > 0 && evidenceIn(it).length > 0);
  });
  // One more run is worth its time only if a task would close on the agent's word, or the iteration count as a stall.
  const needsTest = state.tasks.some((task) => task.state !== 'done' && task.check === undefined);
  if (compared.length === 0 || (change.improves && !needsTest)) return 0;
  return countFailingAt(context, head, start, { ...change, compared });
}

/** The commit from which work on the iteration's task began. With no task, the whole run is one change. */
function startOfTask(state: RunState, { n, subject }: ComparedChange): string {
  const task = state.underWay[n]?.task;
  if (!task) return state.base;
  const kept = keptIterations(state).filter(({ base }) => base === state.base);
  const lastOther = kept.findLastIndex((it) => it.task?.id !== task.id || it.tasks.length > 0 || it.carried);
  return kept[lastOther + 1]?.parent ?? subject.parent;
}

/** The head's result, less the agent's own failing tests. Written before their code, those are new when they pass. */
function knownAtHead({ names, checks }: Head, { name, runs: { base } }: Compared) {
  const result = names.resultIn(checks, name) ?? base;
  const known = Object.entries(result.tests ?? {}).filter(([id, it]) => it !== 'failed' || base.tests?.[id]);
  return { ...result, tests: Object.fromEntries(known) };
}

async function countFailingAt(
  context: Context,
  head: Head,
  start: string,
  change: ComparedChange,
): Promise<number> {
  const { subject, compared } = change;
  const { loop, tasks } = context.state;
  const checks = visibleChecks(loop, tasks).filter(({ name }) => named(compared, name));
  const files = undoCode(await splitChange(context, start, subject.commit));
  const run = await measureEdited(context, subject, 'task-code', files, checks);
  if (!run) return 0;

  const noticing = (results: CheckResult[]) =>
    checks.flatMap((check) => {
      const [atBase, oldCode] = [named(compared, check.name), head.names.resultIn(results, check.name)];
      // A check that timed out or never began shows nothing, unless it is because the tests did not build.
      if (!atBase || !(oldCode?.exitCode ?? named(results, BUILD)?.exitCode)) return [];
      const base = knownAtHead(head, atBase);
      const runs = { base, oldTests: base, delivered: atBase.runs.delivered, oldCode };
      const found = testsThatNoticeChange(check, runs, false);
      const mayBeChance = found.failedBefore.some((id) => !atBase.failedBefore.includes(id));
      return { ...found, name: check.name, mayBeChance };
    });
  const suspects = noticing(run.results).filter(({ mayBeChance }) => mayBeChance);
  const where = { snapshot: run.snapshot, cold: false };
  const results = await measureAgain(context, head.names, where, run.results, suspects);
  return new Set(noticing(results).flatMap(evidenceIn)).size;
}
