import { isFromFile } from '../../checks/ids/index.js';
import type { CheckResult } from '../../checks/types.js';
import { keptIterations } from '../../journal/state.js';
import type { Check } from '../../loopfile/loop-schema.js';
import type { FileEdit } from '../../snapshot/types.js';
import { matcher } from '../../util/globs.js';
import { buildCheck } from '../checks.js';
import { failedToLoad, named } from '../compare.js';
import { measure, notRun } from '../measure.js';
import { type Context, SetupFailed } from '../ports.js';
import { foundNoTests } from './check-kinds.js';
import type { TestEdits } from './compare-with-base.js';
import { type SplitChange, splitChange, touchesTests, undoCode, undoTests } from './trees.js';

/** Runs the base's tests on the new code, and the new tests on the base's code. */

/** The commit to be judged. Its swapped forms get its parent and message, so git does not reveal a swap. */
export interface Subject {
  commit: string;
  parent: string;
  message: string;
  /** Files that this commit may change freely, beside those that the loop allows. */
  exempted: string[];
}

export interface Measured {
  snapshot: string;
  results: CheckResult[];
}

/** The two swapped snapshots and their first results. One is absent where swapping would change nothing. */
export interface Swapped {
  subject: Subject;
  split: SplitChange;
  edits: TestEdits;
  oldTests?: Measured;
  oldCode?: Measured;
}

/** Whether the operator let the agent change a file. */
export function exemptFileMatcher({ state }: Context, exempted: string[]): (path: string) => boolean {
  const earlier = keptIterations(state).flatMap((it) => it.exempted);
  const [allowed, exempt] = [matcher(state.loop.allowEdit), new Set([...earlier, ...exempted])];
  return (path) => allowed(path) || exempt.has(path);
}

/** What differs from the base. `whole` is all of it, and `split` leaves out the edits that the operator allowed. */
export async function splitFromBase(context: Context, subject: Pick<Subject, 'commit' | 'exempted'>) {
  const whole = await splitChange(context, context.state.base, subject.commit);
  const isExempt = exemptFileMatcher(context, subject.exempted);
  const added = new Set(whole.tests.filter(({ status }) => status === 'added').map(({ path }) => path));
  // A glob does not exempt a new test file. Only its exact path does, which lets the agent add a missing fixture.
  const isNamed = (path: string) =>
    context.state.loop.allowEdit.some((glob) => glob.replace(/^\//, '') === path);
  const isJudged = ({ path }: { path: string }) => !(added.has(path) ? isNamed(path) : isExempt(path));
  const split = { ...whole, tests: whole.tests.filter(isJudged), runner: whole.runner.filter(isJudged) };
  return { whole, split };
}

export async function measureSwapped(context: Context, subject: Subject, checks: Check[]): Promise<Swapped> {
  const { baseChecks } = context.state;
  const { whole, split } = await splitFromBase(context, subject);
  const atBase = (check: Check) => named(baseChecks, check.name);
  // A check that passed at the base without test ids, such as a linter, says little about the new tests.
  const hasSuite = checks.some((it) => atBase(it)?.counts);
  const suites = checks.filter((it) => !hasSuite || atBase(it)?.counts || !atBase(it)?.passed);
  const [edits, oldTests, oldCode] = await Promise.all([
    describeEdits(context, split),
    measureEdited(context, subject, 'old-tests', undoTests(split), checks),
    measureEdited(context, subject, 'old-code', touchesTests(whole) ? undoCode(whole) : {}, suites),
  ]);
  return { subject, split, edits, oldTests, oldCode };
}

/** Runs checks on the subject with some files changed. A setup that fails there fails every check. */
export async function measureEdited(
  context: Context,
  subject: Subject,
  name: string,
  files: Record<string, FileEdit>,
  checks: Check[],
): Promise<Measured | undefined> {
  if (Object.keys(files).length === 0) return undefined;
  const snapshot = await commitEdited(context, subject, name, files);
  const results = await measure(context, { snapshot, signal: context.stopNow }, checks).catch((error) => {
    if (!(error instanceof SetupFailed)) throw error;
    return [...buildCheck(context.state.loop), ...checks].map((check) => notRun(check, error.message));
  });
  return { snapshot, results };
}

export async function commitEdited(
  { state, store }: Context,
  { commit, parent, message }: Omit<Subject, 'exempted'>,
  name: string,
  files: Record<string, FileEdit>,
) {
  return store.commit({ tree: await store.edit(commit, files), parent, message, run: state.id, name });
}

async function describeEdits({ state, store }: Context, { tests, runner }: SplitChange): Promise<TestEdits> {
  const { loop, baseChecks = [] } = state;
  const isTest = matcher(loop.tests ?? []);
  const editedRunner = runner.some(({ existed }) => existed);
  const editedTests = tests.some(({ status }) => status !== 'added');
  const ranTests = baseChecks.some((check) => Object.keys(check.tests ?? {}).length > 0);
  const unloaded = baseChecks.flatMap(failedToLoad);
  const baseFiles = ranTests && unloaded.length === 0 ? [] : await store.list(state.base);
  const isIn = (id: string, files: { path: string }[]) => files.some(({ path }) => isFromFile(id, path));
  // A new project's template often has a runner, and a folder of tests with nothing in it.
  const hadNoTests =
    !baseFiles.some(({ path }) => isTest(path)) || (!editedTests && baseChecks.some(foundNoTests));
  return {
    editedTests,
    runner: runner.length === 0 ? undefined : editedRunner ? 'edited' : 'added',
    changedSettings: runner.some(({ path }) => !isTest(path)),
    unwritten: unloaded.filter((id) => isIn(id, tests) && !isIn(id, baseFiles)),
    firstTests: !ranTests && !editedRunner && hadNoTests,
  };
}
