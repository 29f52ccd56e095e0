import { posix } from 'node:path';
import type { CheckResult } from '../../checks/types.js';
import type { TestProof } from '../../journal/events.js';
import { keptIterations, proofAtHead } from '../../journal/state.js';
import type { Check } from '../../loopfile/loop-schema.js';
import { buildCheck, forJournal, isTaskCheck, visibleChecks } from '../checks.js';
import { isMet, named, regression } from '../compare.js';
import type { Head } from '../head.js';
import { learnDatedNames, measureAgain, measureRepeatedly } from '../measure.js';
import type { Context } from '../ports.js';
import { compareWithBase } from './compare-with-base.js';
import { editedInlineTests, isInlineTest } from './inline-tests.js';
import { type Compared, summarise } from './summary.js';
import {
  commitEdited,
  exemptFileMatcher,
  type Measured,
  measureSwapped,
  type Subject,
  type Swapped,
  splitFromBase,
} from './swap.js';
import { findTestFiles } from './test-files.js';
import { touchesTests, undoTests } from './trees.js';

/** Turns the results of the swapped snapshots into what they prove about a commit. */

/** Compares each check with the base. Whatever would count against the change, or could be chance, is run again. */
export async function prove(
  context: Context,
  head: Head,
  swapped: Swapped,
  delivered: CheckResult[],
): Promise<{ proof: TestProof; compared: Compared[] }> {
  const { loop, tasks, baseChecks } = context.state;
  const { oldTests, oldCode } = swapped;
  const checks = [...buildCheck(loop), ...visibleChecks(loop, tasks)];
  const compare = () =>
    checks.flatMap((check) => compareCheck(context, head, check, swapped, delivered) ?? []);
  const isNoWorseThanBase = (result: CheckResult) => {
    const [check, base] = [named(checks, result.name), named(baseChecks, result.name)];
    return Boolean(check && base && !regression(check, base, result));
  };
  const first = compare();
  const rerun = async (run: Measured | undefined, isInDoubt: (it: Compared) => boolean) => {
    // A check that never started has no chance failure to rule out.
    if (!run?.results.some(({ ms }) => ms > 0)) return;
    // A failure on the base's code is never held against the change, so it is not worth a build with no cache.
    const where = { snapshot: run.snapshot, ...(run === oldCode && { cold: false }) };
    const suspects = first.filter(isInDoubt);
    run.results = await measureAgain(context, head.names, where, run.results, suspects, isNoWorseThanBase);
  };
  // On the base's code, a timeout or an old test's chance failure would be mistaken for proof of the change.
  const mayBeChance = ({ name, failedBefore, unloadedBefore, runs }: Compared) =>
    failedBefore.some((id) => id === name || runs.base.tests?.[id]) ||
    (unloadedBefore.length > 0 && runs.oldCode?.exitCode === null);
  const countsAgainst = ({ changed, evaded }: Compared) => changed.length + evaded.length > 0;
  await Promise.all([rerun(oldTests, countsAgainst), rerun(oldCode, mayBeChance)]);

  const atBase = { snapshot: context.state.base, results: baseChecks ?? [] };
  await learnDatedNames(context, head.names, atBase, oldTests?.results ?? delivered);

  const compared = compare();
  return { proof: await proofOf(context, swapped, compared), compared };
}

function compareCheck(
  { state }: Context,
  { names }: Head,
  check: Check,
  { edits, split, oldTests, oldCode }: Swapped,
  results: CheckResult[],
): Compared | undefined {
  const { loop, baseChecks } = state;
  const resultIn = (all: CheckResult[] | undefined) => names.resultIn(all, check.name);
  const [base, delivered] = [resultIn(baseChecks), resultIn(results)];
  if (!base || !delivered) return undefined;
  // If a swap would have changed no file, it was not run, and the delivered result stands in for it.
  const runs = {
    base,
    delivered,
    oldTests: resultIn(oldTests?.results) ?? delivered,
    oldCode: !oldCode && touchesTests(split) ? delivered : resultIn(oldCode?.results),
  };
  // A task's check often names a test that the agent is to write, so edits may rightly turn it green.
  const judged = isTaskCheck(loop, check.name)
    ? { ...edits, editedTests: false, runner: undefined, changedSettings: false }
    : edits;
  const cwd = posix.join(loop.dir, check.cwd ?? '');
  return { name: check.name, cwd, runs, ...compareWithBase(check, runs, judged) };
}

async function proofOf(context: Context, swapped: Swapped, compared: Compared[]): Promise<TestProof> {
  const { subject, split, edits } = swapped;
  const reported = compared.flatMap(({ changed, evaded, deleted, cwd }) =>
    [...changed, ...evaded, ...deleted].map((id) => ({ id, cwd })),
  );
  const isExempt = exemptFileMatcher(context, subject.exempted);
  const code = split.code.filter(({ path }) => !isExempt(path));
  const paths = await findTestFiles(context, reported);
  const editedInline = await editedInlineTests(context, subject.commit, code);
  const isUnedited = (id: string) => editedInline.length === 0 || !isInlineTest(id);
  return {
    commit: subject.commit,
    ...summarise(
      compared.map((it) => ({ ...it, held: it.held.filter(isUnedited) })),
      { paths, edited: new Set(split.tests.map(({ path }) => path)) },
    ),
    runnerChanges: edits.firstTests ? [] : split.runner.map(({ path, part }) => ({ path, part })),
    ...(edits.firstTests && { firstTests: true }),
    ...(editedInline.length > 0 && { editedInline }),
  };
}

function headSubject({ state }: Context): Subject {
  const { parent = state.base } = keptIterations(state).at(-1) ?? {};
  return { commit: state.head, parent, message: `The head of ${state.id}`, exempted: [] };
}

/** Records what the tests prove about the head, unless its own iteration has. */
export async function proveHead(context: Context, head: Head): Promise<void> {
  const { state } = context;
  if (!state.loop.tests || state.head === state.base || proofAtHead(state)) return;
  const swapped = await measureSwapped(context, headSubject(context), visibleChecks(state.loop, state.tasks));
  const { proof } = await prove(context, head, swapped, head.checks);
  context.record({ type: 'head.proved', proof });
}

/**
 * Adds the final checks to the proof: those that are held out or must pass several times. An edited helper could
 * pass them for the agent, so they count only if they are also met with the base's tests.
 */
export async function proveFinalChecks(context: Context, checks: Check[]): Promise<void> {
  const { state, stopNow: signal } = context;
  const proof = proofAtHead(state);
  if (!proof || checks.length === 0) return;
  const subject = headSubject(context);
  const files = undoTests((await splitFromBase(context, subject)).split);
  let unmet: CheckResult[] = [];
  if (Object.keys(files).length > 0 && !proof.runnerReplaced) {
    const where = { snapshot: await commitEdited(context, subject, 'old-tests', files), signal };
    const results = await measureRepeatedly(context, where, checks, ({ passes }) => passes);
    unmet = forJournal(results).filter((result) =>
      checks.some((it) => it.name === result.name && !isMet(it, result)),
    );
  }
  const met = new Set([...proof.metWithBaseTests, ...checks.map(({ name }) => name)]);
  const known = new Set(proof.changedExpectations.flatMap(({ tests }) => tests));
  const changed = unmet
    .filter(({ name, heldOut }) => heldOut && !known.has(name) && !proof.firstTests)
    .map(({ name, summary }) => ({ tests: [name], count: 1, failure: summary }));
  context.record({
    type: 'head.proved',
    proof: {
      ...proof,
      metWithBaseTests: [...met].filter((name) => !named(unmet, name)),
      changedExpectations: [...proof.changedExpectations, ...changed],
    },
  });
}
