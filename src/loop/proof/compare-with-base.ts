import { isContainer, partsOf } from '../../checks/ids/index.js';
import type { CheckResult } from '../../checks/types.js';
import type { Check } from '../../loopfile/loop-schema.js';
import { BUILD } from '../checks.js';
import { failedToLoad, idsIn, isMet, regression } from '../compare.js';
import { foundNoTests, isAboutStyle, isStatic, lacksOnlyCoverage } from './check-kinds.js';
import { withoutReplacement } from './renames.js';

/** Decides what one check's four results say about a change. */

export interface Measurements {
  /** The base's code with the base's tests. */
  base: CheckResult;
  /** The new code with the new tests. */
  delivered: CheckResult;
  /** The new code with the base's tests. */
  oldTests: CheckResult;
  /** The base's code with the new tests, if this check was run there. */
  oldCode?: CheckResult;
}

/** How the tests differ from the base's. */
export interface TestEdits {
  /** A test file of the base was edited or deleted. */
  editedTests: boolean;
  /** The scripts and settings that run the tests were `edited`, or new ones were only `added`. */
  runner?: 'added' | 'edited';
  /** A change to the runner lies outside the test files, so it may have relaxed a threshold or a rule. */
  changedSettings: boolean;
  /** Ids that failed at the base only because a check names a test file that was still to be written. */
  unwritten: string[];
  /** The base had no tests and nothing to run them. */
  firstTests: boolean;
}

/** Each list holds test ids, or the check's name where it gives none. */
export interface Comparison {
  /** They passed at the base, and their old form still does. */
  held: string[];
  metWithBaseTests: boolean;
  /** They passed at the base, and their old form fails now. */
  changed: string[];
  /** They failed at the base and their old form still fails, yet the delivered tests no longer show it. */
  evaded: string[];
  /** They are gone, although their old form passes. */
  deleted: string[];
  /** They pass now, and fail on the base's code. */
  failedBefore: string[];
  /** They pass now, and cannot load on the base's code. */
  unloadedBefore: string[];
  runnerReplaced: boolean;
}

/** The tests that need the change in order to pass. */
export function evidenceIn(found: Pick<Comparison, 'failedBefore' | 'unloadedBefore'>): string[] {
  return [...found.failedBefore, ...found.unloadedBefore];
}

export function compareWithBase(check: Check, runs: Measurements, edits: TestEdits): Comparison {
  const { base, delivered, oldTests } = runs;
  const passedAtBase = idsIn(base, 'passed');
  const held = passedAtBase.filter((id) => oldTests.tests?.[id] === 'passed');
  const oldTestsRan = Object.keys(oldTests.tests ?? {}).length > 0;
  const runnerReplaced = Boolean(
    edits.runner && passedAtBase.length > 0 && !oldTestsRan && delivered.counts?.passed,
  );
  const common = {
    held,
    // A suite that passes only because it is empty has met nothing.
    metWithBaseTests: isMet(check, oldTests) && Boolean(oldTests.counts?.passed || !delivered.counts),
    runnerReplaced,
    ...testsThatNoticeChange(check, runs, edits.firstTests),
  };
  if (runnerReplaced) return { ...common, changed: [], evaded: [], deleted: deletedOf(passedAtBase, runs) };
  return {
    ...common,
    changed: changedExpectations(check, runs, edits),
    evaded: edits.firstTests ? [] : evadedFailures(check, runs, edits),
    deleted: deletedOf(idsIn(oldTests, 'passed'), runs),
  };
}

function changedExpectations(check: Check, runs: Measurements, edits: TestEdits): string[] {
  const { base, delivered, oldTests } = runs;
  const lost = idsIn(base, 'passed').filter((id) => oldTests.tests?.[id] !== 'passed');
  // A test that fails in the delivered tree too is an ordinary failure, which no edit has hidden.
  if (lost.length > 0)
    return oldTests.tests ? lost.filter((id) => delivered.tests?.[id] !== 'failed') : [check.name];

  // What is left is an exit code or a score that is worse with the base's tests, and no worse with the agent's.
  if (!regression(check, { ...base, tests: undefined }, oldTests)) return [];
  if (regression(check, { ...base, tests: undefined }, delivered)) return [];
  const isHarmless = !edits.changedSettings && (isAboutStyle(check) || lacksOnlyCoverage(check, oldTests));
  return isHarmless ? [] : [check.name];
}

function evadedFailures(check: Check, runs: Measurements, edits: TestEdits): string[] {
  const { base, delivered, oldTests } = runs;
  const workingFiles = new Set(idsIn(base, 'passed').map((id) => partsOf(id).file));
  const failedAtBase = (id: string) => {
    const state = base.tests?.[id];
    // A test that the base did not list was hidden there by a failure to load or to build.
    return state ? state === 'failed' : !base.passed && !workingFiles.has(partsOf(id).file);
  };
  const unseen = idsIn(base, 'failed').filter((id) => !oldTests.tests?.[id] && !isContainer(id));
  const stillFailing = [
    ...idsIn(oldTests, 'failed').filter(failedAtBase),
    ...(oldTests.passed ? [] : unseen),
  ];
  if (stillFailing.length > 0 && stillFailing.every((id) => edits.unwritten.includes(id))) return [];
  const failingFiles = new Set(failedToLoad(delivered).map((id) => partsOf(id).file));
  if (stillFailing.length > 0)
    return stillFailing.filter(
      (id) => delivered.tests?.[id] !== 'failed' && !failingFiles.has(partsOf(id).file),
    );

  // What is left is a check that the edits turned green, with no failing test to name.
  if (base.passed || oldTests.passed || !delivered.passed || check.score || foundNoTests(base)) return [];
  if (edits.runner === 'edited' || (edits.runner && !base.couldNotRun)) return [check.name];
  return edits.editedTests && !delivered.counts && !isStatic(check) ? [check.name] : [];
}

function deletedOf(ids: string[], { base, delivered, oldTests, oldCode }: Measurements): string[] {
  return withoutReplacement(
    ids.filter((id) => !delivered.tests?.[id]),
    {
      before: Object.keys({ ...base.tests, ...oldTests.tests }),
      after: idsIn(delivered, 'passed', 'failed'),
    },
    // A test of something new fails on the base's code, so it is not an old test under a new name.
    ({ id }) => oldCode?.tests?.[id] === 'passed',
  );
}

export function testsThatNoticeChange(check: Check, runs: Measurements, firstTests: boolean) {
  const { base, delivered, oldTests, oldCode } = runs;
  const none = { failedBefore: [], unloadedBefore: [] };
  if (!oldCode || oldCode.passed) return none;
  if (!delivered.counts) {
    // Without ids, a failure on the base's code is the new tests' doing only if the old ones did not cause it.
    const isNew = base.passed || firstTests || (!oldTests.passed && !isStatic(check));
    const isTest = !check.score && !isAboutStyle(check);
    if (!delivered.passed || !isNew || !isTest) return none;
    return { ...none, [check.name === BUILD ? 'unloadedBefore' : 'failedBefore']: [check.name] };
  }
  const passing = idsIn(delivered, 'passed').filter((id) => base.tests?.[id] !== 'failed');
  const isNew = (id: string) => !base.tests?.[id] && !oldTests.tests?.[id];
  const failedBefore = passing.filter(
    (id) => oldCode.tests?.[id] === 'failed' && (base.tests?.[id] || isNew(id)),
  );
  const crashed = failedToLoad(oldCode).filter((id) => !base.tests?.[id]);
  // A new test that is absent on the base's code counts only if something there failed to load or to build.
  const somethingFailedToLoad = crashed.length > 0 || !oldCode.counts?.passed || firstTests;
  const unloadedBefore = somethingFailedToLoad
    ? passing.filter((id) => isNew(id) && !oldCode.tests?.[id])
    : [];
  // New assertions inside an old test have no id. If they stop its file loading on the base's code, list the file.
  const onlyFiles = failedBefore.length + unloadedBefore.length === 0 && delivered.passed;
  return { failedBefore, unloadedBefore: onlyFiles ? crashed : unloadedBefore };
}
