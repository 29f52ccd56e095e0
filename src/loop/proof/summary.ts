import { isContainer, partsOf } from '../../checks/ids/index.js';
import type { CheckResult } from '../../checks/types.js';
import type { TestList } from '../../journal/events.js';
import { groupBy } from '../../util/group-by.js';
import { BUILD } from '../checks.js';
import { failedToLoad } from '../compare.js';
import { type Comparison, evidenceIn, type Measurements } from './compare-with-base.js';

/** Gathers every check's comparison into the proof that the journal keeps. */

export interface Compared extends Comparison {
  name: string;
  /** The folder that the check runs in, from the repository's root. */
  cwd: string;
  runs: Measurements;
}

const MAX_LISTED = 50;
const MAX_FAILURE_LENGTH = 2000;

interface TestFiles {
  /** By id, the file that defines a test, where that is known. */
  paths: Map<string, string>;
  /** The test files that differ from the base's. */
  edited: Set<string>;
}

export function summarise(compared: Compared[], files: TestFiles) {
  // Two checks may run the same test, as a task's check and the whole suite do.
  const all = (list: (it: Compared) => string[]) => [...new Set(compared.flatMap(list))];
  // A build that fails on the base's code stands for the new tests only if none of them can be named.
  const evidence = all(evidenceIn);
  const isEvidence = (id: string) => id !== BUILD || evidence.length === 1;
  const unloaded = all((it) => it.unloadedBefore).filter(isEvidence);
  const changed = (it: Compared) => [...withoutBystanders(it, files), ...it.evaded];
  const isCheck = (id: string) => compared.some(({ name }) => name === id);
  const fileOf = (id: string) => (isCheck(id) ? undefined : (files.paths.get(id) ?? partsOf(id).file));
  const byFile = (ids: string[]) =>
    [...groupBy(ids, fileOf)].slice(0, MAX_LISTED).map(([file, tests]) => ({ file, ...listOf(tests) }));
  return {
    held: all((it) => it.held).length,
    metWithBaseTests: compared.filter((it) => it.metWithBaseTests).map(({ name }) => name),
    failedBefore: { ...listOf(evidence.filter(isEvidence)), unloaded: unloaded.length },
    changedExpectations: byFile(all(changed)).map((list) => {
      const [first = ''] = list.tests;
      const oldTests = compared.find((it) => changed(it).includes(first))?.runs.oldTests;
      return { ...list, failure: oldTests ? failureOf(first, oldTests) : '' };
    }),
    deleted: byFile(all((it) => it.deleted)),
    runnerReplaced: compared.some((it) => it.runnerReplaced),
  };
}

/**
 * One old test file that no longer loads stops all of Mocha, or a whole Go package. The tests that it kept from
 * running are left out if their own file is untouched and they pass in the delivered tree.
 */
function withoutBystanders({ changed, runs }: Compared, { paths, edited }: TestFiles): string[] {
  const crashed = new Set(failedToLoad(runs.oldTests).map((id) => partsOf(id).file));
  const isBystander = (id: string) => {
    const path = paths.get(id);
    if (path === undefined || edited.has(path) || runs.oldTests.tests?.[id]) return false;
    const ownFileCrashed = crashed.has(partsOf(id).file) && !path.endsWith('_test.go');
    return !ownFileCrashed && runs.delivered.tests?.[id] === 'passed';
  };
  const blamed = crashed.size > 0 ? changed.filter((id) => !isBystander(id)) : [];
  return blamed.length > 0 ? blamed : changed;
}

function listOf(tests: string[]): TestList {
  return { tests: tests.slice(0, MAX_LISTED), count: tests.length };
}

/** The test's own failure, or else that of its file, or else the end of the check's output. */
export function failureOf(id: string, { failures = {}, tests, output, summary }: CheckResult): string {
  const file = Object.keys(failures).find((it) => isContainer(it) && partsOf(it).file === partsOf(id).file);
  const known = failures[id] ?? failures[file ?? ''];
  if (known) return known;
  if (tests?.[id] === 'skipped') return 'It is skipped now.';
  return output.trim().slice(-MAX_FAILURE_LENGTH) || summary;
}
