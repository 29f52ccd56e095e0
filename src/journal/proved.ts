import type { CheckResult } from '../checks/types.js';
import { listSome, plural } from '../util/format.js';
import { groupBy } from '../util/group-by.js';
import type { ChangeMap, Piece, TestProof } from './events.js';
import { checksAtHead } from './record.js';
import { proofAtHead, type RunState } from './state.js';

/** What a successful run proved and what it did not, in the words that every summary and notice shares. */

export interface ProofLine {
  /** A sentence in roundpen's own words. */
  text: string;
  /** The checks, tests or lines that it is about. An agent may have chosen these names. */
  names?: string;
}

export interface Proved {
  proved: ProofLine[];
  notProved: ProofLine[];
}

/** Both lists are empty unless the run succeeded with a change to deliver. */
export function whatWasProved(state: RunState): Proved {
  const result: Proved = { proved: [], notProved: [] };
  if (!['complete', 'tested', 'unverified'].includes(state.status) || state.head === state.base)
    return result;
  const proof = proofAtHead(state);
  const map = changeMapAt(state, state.head);
  addChecks(result, state, proof);
  if (proof) addTests(result, proof, map);
  if (map) addMap(result, map);
  const onWord = state.tasks.filter(
    ({ state, by }) => state === 'done' && (by === 'word' || by === 'no-change'),
  );
  if (onWord.length > 0) {
    result.notProved.push({
      text: `No check confirms ${plural(onWord.length, 'task')} that the agent says it has finished.`,
      names: listSome(onWord.map(({ title }) => title)),
    });
  }
  return result;
}

/** What was proved and what was not, as the lists that every summary shows. Empty lists are left out. */
export function proofLists(state: RunState): { title: string; holds: boolean; claims: ProofLine[] }[] {
  const { proved, notProved } = whatWasProved(state);
  return [
    { title: 'Proved', holds: true, claims: proved },
    { title: 'Not proved', holds: false, claims: notProved },
  ].filter(({ claims }) => claims.length > 0);
}

const PASSES = {
  fixed: 'and failed at the base',
  onTarget: 'with a score that meets its target',
  byNewTests: "with the agent's own tests",
  asBefore: 'as at the base',
};

function addChecks({ proved, notProved }: Proved, state: RunState, proof: TestProof | undefined): void {
  const { loop, baseChecks = [], rulings, head, status } = state;
  const passing = checksAtHead(state).filter(({ passed }) => passed);
  const howItPasses = ({ name, score }: CheckResult): string => {
    const atBase = baseChecks.find((it) => it.name === name);
    const hasTarget = loop.checks.some((it) => it.name === name && it.score?.target !== undefined);
    if (atBase?.passed && (!hasTarget || atBase.score === score)) return PASSES.asBefore;
    if (proof && !proof.metWithBaseTests.includes(name)) return PASSES.byNewTests;
    return atBase?.passed ? PASSES.onTarget : PASSES.fixed;
  };
  for (const how of Object.values(PASSES)) {
    const names = passing.filter((check) => howItPasses(check) === how).map(({ name }) => name);
    if (names.length === 0) continue;
    const subject = `${plural(names.length, 'check')} ${names.length > 1 ? 'pass' : 'passes'}`;
    proved.push({ text: `${subject} in a fresh sandbox, ${how}.`, names: listSome(names) });
  }
  for (const [streak, checks] of groupBy(passing, (it) => it.streak ?? 1)) {
    if (streak === 1) continue;
    const text = `${plural(checks.length, 'check')} passed ${streak} times in a row on the final code.`;
    proved.push({ text, names: listSome(checks.map(({ name }) => name)) });
  }
  if (rulings.findLast(({ commit }) => commit === head)?.ruling === 'met')
    proved.push({ text: 'The judge, which is a model, ruled that the goal is met.' });

  if (passing.length === 0) notProved.push({ text: 'The loop has no checks, so nothing ran the new code.' });
  else if (status === 'unverified' && !proof?.failedBefore.count) {
    notProved.push({
      text: loop.tests
        ? "No test fails on the base's code and passes now, so nothing shows that the change works."
        : "No check that failed at the base passes now. Set `tests` in the loop to let the agent's new tests count.",
    });
  }
}

function addTests({ proved, notProved }: Proved, proof: TestProof, map: ChangeMap | undefined): void {
  const { held, failedBefore, changedExpectations, runnerReplaced } = proof;
  const { count, unloaded } = failedBefore;
  const changed = changedExpectations.reduce((sum, it) => sum + it.count, 0);
  if (runnerReplaced) {
    notProved.push({
      text: "The test runner was replaced, so the base's tests could not be run as they were written.",
    });
  } else if (held > 0) {
    proved.push({
      text: `${plural(held, 'test')} from the base still ${held > 1 ? 'pass as they were' : 'passes as it was'} written.`,
    });
  }
  if (changed > 0) {
    notProved.push({
      text: `The new code would fail ${plural(changed, 'test')} from the base, which the agent edited or removed. Decide whether you want that.`,
      names: listSome(changedExpectations.flatMap(({ file, tests }) => file ?? tests)),
    });
  }
  if (count === 0) return;
  proved.push({
    text: `${plural(count, 'new or changed test')} ${count > 1 ? 'fail' : 'fails'} on the base's code and ${count > 1 ? 'pass' : 'passes'} now.`,
  });
  notProved.push({
    text: 'The agent wrote the new tests. Read them to see that they ask for what you wanted.',
  });
  // The map answers this doubt, where it has found a piece that the tests hold.
  if (unloaded > 0 && !map?.held) {
    notProved.push({
      text: `${plural(unloaded, 'new test')} could not even load on the base's code, so that failure says nothing about the assertions.`,
    });
  }
}

function addMap(
  { proved, notProved }: Proved,
  { held, untested, inconclusive = [], notReached }: ChangeMap,
): void {
  const total = held + untested.length + inconclusive.length + notReached.length;
  const share = (count: number) => {
    if (total === 1) return 'the change';
    if (count === total) return `each of the change's ${total} pieces`;
    if (count === 1) return `1 of the change's ${total} pieces`;
    return `each of ${count} pieces (of the change's ${total})`;
  };
  if (held > 0) proved.push({ text: `A test fails when ${share(held)} is undone.` });
  const say = (pieces: Piece[], text: string) => {
    const byFile = groupBy(pieces, ({ path }) => path);
    const places = [...byFile].map(([path, some]) => `${path} (${describePieces(some)})`);
    if (pieces.length > 0) notProved.push({ text, names: listSome(places) });
  };
  say(untested, `No test notices when ${share(untested.length)} is undone.`);
  say(
    inconclusive,
    `The code does not build or load when ${share(inconclusive.length)} is undone, so no test could run.`,
  );
  say(
    notReached,
    `There was no time to try ${plural(notReached.length, 'piece')}. Raise \`limits.mapTime\` to try more.`,
  );
}

/** Which changed lines the tests hold, if that was measured at this commit. */
export function changeMapAt({ changeMap }: RunState, commit: string): ChangeMap | undefined {
  return changeMap?.commit === commit ? changeMap : undefined;
}

/** Pieces of one file, such as `line 3, lines 10-12, a deletion at line 20`. */
export function describePieces(pieces: Piece[]): string {
  const describe = ({ line, lines }: Piece) =>
    lines > 1 ? `lines ${line}-${line + lines - 1}` : `${lines === 0 ? 'a deletion at ' : ''}line ${line}`;
  return listSome(pieces.toSorted((a, b) => a.line - b.line).map(describe), 6);
}
