import { isFromFile } from '../../checks/ids/index.js';
import type { CheckResult } from '../../checks/types.js';
import type { Veto } from '../../snapshot/types.js';
import { listSome, plural } from '../../util/format.js';
import { groupBy } from '../../util/group-by.js';
import { idsIn, lostTests, named } from '../compare.js';
import { withoutReplacement } from './renames.js';
import { type Compared, failureOf } from './summary.js';
import type { SplitChange } from './trees.js';

/** Finds the edits to tests for which a change is rejected. */

/** Tests that failed at the base and were edited, deleted or skipped, where the code should have been fixed. */
export function evasionVetoes(compared: Compared[], split: SplitChange): Veto[] {
  const evaded = compared.flatMap((it) => it.evaded);
  const say = (tests: string) =>
    `${tests} failed at the base and still would in the old form, so the edit hides the failure. Fix the code, or write "blocked: <why>" in your notes if the test is wrong`;
  return vetoesFor(evaded, split, say);
}

/** Tests that ran at the head and are skipped now, or that a focused test keeps from running. */
export function skipVetoes(
  runs: { before: CheckResult[]; after: CheckResult[] },
  change: { split: SplitChange; focused: string[]; isExempt(id: string): boolean },
): Veto[] {
  const lost = runs.after.map((after) =>
    lostTests(named(runs.before, after.name)?.tests ?? {}, after.tests ?? {}),
  );
  const hidden = lost.flatMap((it) => [...it.skipped, ...(change.focused.length > 0 ? it.missing : [])]);
  const tests = hidden.filter((id) => !change.isExempt(id));
  const [focused] = change.focused;
  if (focused !== undefined && tests.length > 0) {
    const message = `focused a test in ${focused}, so ${plural(tests.length, 'other test')} no longer ran`;
    return [{ kind: 'test', path: focused, message }];
  }
  return vetoesFor(tests, change.split, (names) => `skipped ${names}, which ran before`);
}

/** Gives one veto for each file, since `--allow-edit` exempts one file at a time. */
function vetoesFor(ids: string[], { tests, runner }: SplitChange, say: (tests: string) => string): Veto[] {
  const files = [...tests.filter(({ status }) => status !== 'added'), ...runner, ...tests];
  const pathOf = (id: string) => (files.find(({ path }) => isFromFile(id, path)) ?? files[0])?.path;
  const byPath = groupBy([...new Set(ids)].slice(0, 1000), pathOf);
  return [...byPath].map(([path, names]) => ({ kind: 'test', path, message: say(listSome(names)) }));
}

/** A new runner must pass at least as many tests as the old one did. */
export function runnerShortfalls(compared: Compared[]): string[] {
  return compared.flatMap(({ name, runnerReplaced, runs }) => {
    const [before, after] = [runs.base.counts?.passed ?? 0, runs.delivered.counts?.passed ?? 0];
    if (!runnerReplaced || after >= before) return [];
    return `${name}: the test runner was replaced, and only ${after} of ${plural(before, 'test')} pass with the new one`;
  });
}

/** Passing tests from the agent's earlier iterations that this one removes, with nothing in their place. */
export function droppedOwnTests({ name, runs }: Compared, head: CheckResult[]): string[] {
  const { base, delivered, oldTests, oldCode } = runs;
  const before = named(head, name);
  if (!before) return [];
  return withoutReplacement(
    idsIn(before, 'passed').filter(
      (id) => !base.tests?.[id] && !oldTests.tests?.[id] && !delivered.tests?.[id],
    ),
    { before: Object.keys(before.tests ?? {}), after: idsIn(delivered, 'passed') },
    // Most iterations add tests, so a new one must be about the same thing to count as the old one reworked.
    ({ id, sharesWord }) => sharesWord && oldCode?.tests?.[id] !== 'passed',
  );
}

// These are the errors of a test that uses something that no longer exists.
const REMOVED_WITH_ITS_CODE =
  /is not (?:a function|a constructor|defined)|Cannot find (?:module|package)|not provide an export|Failed to (?:load|resolve)|(?:Import|ModuleNotFound|Attribute|Name)Error|undefined: |has no field or method|cannot find (?:symbol|function)|unresolved import/;

/** Of the dropped tests, those that would have caught a regression. Removing a feature with its test hides none. */
export function hiddenRegressions(dropped: string[], withThem: CheckResult | undefined): string[] {
  if (!withThem) return [];
  return dropped.filter(
    (id) => withThem.tests?.[id] !== 'passed' && !REMOVED_WITH_ITS_CODE.test(failureOf(id, withThem)),
  );
}

const FOCUS =
  /(?<![\w.])(?:(?:it|test|describe|suite|context|t)(?:\.\w+)?\.only\b|f(?:it|describe)\(\s*['"`]|(?:t\.)?(?:it|test|describe|suite)\(.{0,300}\{[^{}]{0,100}\bonly:\s*true)/g;

export function countFocused(source: string): number {
  return source.match(FOCUS)?.length ?? 0;
}
