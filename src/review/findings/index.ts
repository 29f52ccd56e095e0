import type { TestProof } from '../../journal/events.js';
import type { Iteration, RunState } from '../../journal/state.js';
import type { Repository, Store } from '../../snapshot/types.js';
import { listSome, truncate } from '../../util/format.js';
import { matcher } from '../../util/globs.js';
import { loadDiff } from '../diff/load.js';
import type { FileDiff } from '../diff/parse.js';
import { gapsInChecks } from './checks.js';
import { concealed } from './concealed.js';
import { conduct } from './conduct.js';
import { changesAnythingElse, changesOnlyTestsOrMetadata, manifestFindings } from './dependencies.js';
import { unfilteredFiles } from './filters.js';
import { lockedChanges } from './locked.js';
import { lockfileFindings } from './lockfiles.js';
import { listsDependencies } from './manifests.js';
import { withRenamedTests } from './moved-tests.js';
import { isLockfile, runsLater } from './runs-later.js';
import { shortcuts } from './shortcuts.js';
import { editedTests } from './test-patterns.js';
import { proofFindings } from './test-proof.js';
import { type Finding, RISKS } from './types.js';
import { untestedChanges } from './untested.js';
import { withVetoedLines } from './vetoed-lines.js';
import { weakTests } from './weak-tests.js';

export type { Finding } from './types.js';

const QUOTE_LENGTHS = { evidence: 240, failure: 600, agentReason: 600 };
const FIXTURE = /(^|\/)(_{0,2}fixtures?_{0,2}|testdata)\//;
/** Ordinary in a test: it casts types, stubs methods, and holds long expected values. */
const ORDINARY_IN_TESTS = ['suppression', 'placeholder', 'long-line'];
/** Ordinary in a fixture, which nobody installs or builds. */
const ORDINARY_IN_FIXTURES = [
  'manifest',
  'lockfile',
  'dependency',
  'dependency-updated',
  'dependency-removed',
];

/** What deserves a look in the work from the base up to `commit`, the riskiest first. */
export async function findingsOf(
  state: RunState,
  store: Store,
  commit = state.head,
  repository?: Repository,
): Promise<Finding[]> {
  return findingsIn(await loadDiff(store, state.base, commit), state, store, commit, repository);
}

/** The same, for a caller that has the diff already. */
export async function findingsIn(
  files: FileDiff[],
  state: RunState,
  store: Store,
  commit = state.head,
  repository?: Repository,
): Promise<Finding[]> {
  const iterations = iterationsUpTo(state, commit).filter(({ undone }) => !undone);
  const proof = [state.proof, ...iterations.map((it) => it.proof)].find((it) => it?.commit === commit);
  const isTest = matcher(state.loop.tests ?? []);
  const isOrdinary = ({ kind, file = '' }: Finding) =>
    isTest(file) &&
    (ORDINARY_IN_TESTS.includes(kind) || (FIXTURE.test(file) && ORDINARY_IN_FIXTURES.includes(kind)));

  const byFile: Finding[] = [];
  for (const file of files)
    byFile.push(...(await supplyChain(file, state, store, commit)), ...concealed(file));
  return [
    ...byFile,
    ...(await unfilteredFiles(store, state.base, commit, repository)),
    ...testFindings(
      state,
      proof,
      iterations,
      await withRenamedTests(store, state.base, commit, files),
      isTest,
    ),
    ...shortcuts(files),
    ...gapsInChecks(state, iterations, files),
    ...(await withVetoedLines(conduct(state, iterations), iterations, store)),
    ...untestedChanges(state, commit),
  ]
    .filter((finding) => !isOrdinary(finding))
    .map(withShortQuotes)
    .sort((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk));
}

function iterationsUpTo({ iterations, head }: RunState, commit: string): Iteration[] {
  const last = commit === head ? -1 : iterations.findIndex((iteration) => iteration.commit === commit);
  return last === -1 ? iterations : iterations.slice(0, last + 1);
}

/** Where the base's tests were run on the new code, that result replaces guesses from the diff. */
function testFindings(
  { loop }: RunState,
  proof: TestProof | undefined,
  iterations: Iteration[],
  files: FileDiff[],
  isTest: (path: string) => boolean,
): Finding[] {
  const tests = files.filter(({ path }) => isTest(path));
  if (!proof) {
    const unproved = tests.slice(0, 1).map(
      ({ path }): Finding => ({
        kind: 'tests-not-compared',
        risk: 'medium',
        message: "Tests changed, and the base's tests were not run on this commit",
        file: path,
        evidence: tests.length > 1 ? listSome(tests.map((it) => it.path)) : undefined,
      }),
    );
    return [...(loop.checks.length > 0 ? unproved : []), ...editedTests(files)];
  }
  const explained = new Set([...proof.changedExpectations, ...proof.deleted].map(({ file }) => file));
  return [
    ...proofFindings(proof, iterations, files),
    ...weakTests(tests, explained),
    // Tests outside `tests`, such as Rust's beside its code, were not run in their old form.
    ...editedTests(files.filter(({ path }) => !isTest(path))),
  ];
}

/** A file that runs after the work has left the sandbox. Details replace the general finding, if they cover the whole change. */
async function supplyChain(
  file: FileDiff,
  state: RunState,
  store: Store,
  commit: string,
): Promise<Finding[]> {
  const { path } = file;
  const general = runsLater(file);
  if (!file.after || file.binary || file.cut || !(isLockfile(path) || listsDependencies(path)))
    return general;
  // The decoder drops a byte-order mark, as package managers do.
  const text = async (at: string) => new TextDecoder().decode(await store.read(at, path));
  const versions = { path, before: await text(state.base), after: await text(commit) };
  if (isLockfile(path)) {
    const details = [...lockfileFindings(file, versions.before), ...lockedChanges(file, versions)];
    return details.length > 0 ? details : general;
  }
  const details = manifestFindings(versions);
  if (details.length > 0)
    return [...details, ...(changesAnythingElse(versions, state.loop.tests !== undefined) ? general : [])];
  return state.loop.tests && changesOnlyTestsOrMetadata(versions) ? [] : general;
}

function withShortQuotes(finding: Finding): Finding {
  const short = { ...finding };
  for (const key of ['evidence', 'failure', 'agentReason'] as const)
    short[key] &&= truncate(short[key], QUOTE_LENGTHS[key]);
  return short;
}
