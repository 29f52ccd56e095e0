import { listSome, plural } from '../util/format.js';
import type { Direction } from './directions.js';
import type { ProofLine } from './proved.js';
import { checkPairs } from './record.js';
import type { Iteration, RunState } from './state.js';
import { keptIterations } from './steering.js';
import { firstSentence, promptOf, shortened, titleOf } from './title.js';

/** A whole run in brief: what was asked, what the agent says that it did, and what the host saw for itself. */
export interface Digest {
  title: string;
  asked: { prompt: string; goal?: string; plan?: string };
  directions: Direction[];
  /** A line for each iteration whose work is kept, in the agent's words. Nothing has checked them. */
  claims: { n: number; text: string }[];
  /** These hold however the run ended. What a successful run proves is in `proofLists`. */
  measured: ProofLine[];
}

const MAX_CLAIM = 160;

export function digestOf(state: RunState): Digest {
  const { goal, plan } = state.loop;
  const own = keptIterations(state).filter(({ carried }) => !carried);
  return {
    title: titleOf(state),
    asked: { prompt: promptOf(state).trim(), goal, plan },
    directions: state.directions,
    claims: own.flatMap((it) => {
      const text = claimIn(it, state.loop);
      return text ? { n: it.n, text: shortened(text, MAX_CLAIM) } : [];
    }),
    measured: [...aboutIterations(state), ...aboutChecks(state), ...aboutTasks(state)],
  };
}

function claimIn(
  { message, notes, result, task, tasks }: Iteration,
  { agent }: RunState['loop'],
): string | undefined {
  const withoutStatus = notes.replace(/^\W*(?:done\b[*\s]*(?:$|[.!:–—-])|(?:continue|blocked)\b.*)/im, '');
  // What a plain command prints is a log, and no message about its work.
  const lastMessage = 'command' in agent && !agent.acp ? undefined : firstSentence(result);
  const closed = tasks.some(({ id, state }) => id === task?.id && state === 'done') ? task?.title : undefined;
  return message?.split('\n')[0] || firstSentence(withoutStatus) || lastMessage || closed;
}

function aboutIterations(state: RunState): ProofLine[] {
  const { iterations, carrying } = state;
  if (iterations.length === 0) return [];
  const others = [
    [iterations.filter(({ verdict }) => verdict === 'rejected').length, 'rejected'],
    [iterations.filter(({ verdict }) => verdict === 'unchanged').length, 'changed nothing'],
    [iterations.filter(({ undone }) => undone).length, 'undone'],
  ].flatMap(([count, what]) => (count ? `${count} ${what}` : []));
  const kept = `${keptIterations(state).length} of ${plural(iterations.length, 'iteration')} kept`;
  return [
    { text: `${[kept, ...others].join(', ')}.` },
    ...(carrying ? [{ text: 'That work has not been accepted on the new base yet.' }] : []),
  ];
}

function aboutChecks(state: RunState): ProofLine[] {
  const pairs = checkPairs(state);
  const turned = pairs.filter(({ base, head }) => head.passed && base?.passed === false);
  const failing = pairs.filter(({ head }) => !head.passed);
  const line = (some: typeof pairs, text: string) =>
    some.length > 0 ? [{ text, names: listSome(some.map(({ head }) => head.name)) }] : [];
  const counted = pairs.filter(({ base, head }) => base?.counts && head.counts);
  const passing = (side: 'base' | 'head') =>
    counted.reduce((sum, pair) => sum + (pair[side]?.counts?.passed ?? 0), 0);
  const merged = counted.some(({ base, head }) => base?.flaky || head.flaky)
    ? ' Where a check ran twice, a test counts if it passed in either run.'
    : '';
  const scores = pairs.filter(({ base, head }) => base?.score !== head.score);
  return [
    ...line(turned, `${plural(turned.length, 'check')} went from failing to passing.`),
    ...line(failing, `${plural(failing.length, 'check')} ${failing.length === 1 ? 'fails' : 'fail'}.`),
    ...line(
      passing('base') === passing('head') ? [] : counted,
      `The number of passing tests went from ${passing('base')} to ${passing('head')}.${merged}`,
    ),
    ...scores.flatMap(({ base, head }) =>
      base?.score === undefined || head.score === undefined
        ? []
        : { text: `A score went from ${base.score} to ${head.score}.`, names: head.name },
    ),
  ];
}

function aboutTasks({ tasks }: RunState): ProofLine[] {
  const checked = tasks.filter(({ state, by }) => state === 'done' && (by === 'check' || by === 'test'));
  const text = `${plural(checked.length, 'task')} closed by a check or a new test.`;
  return checked.length > 0 ? [{ text, names: listSome(checked.map(({ title }) => title)) }] : [];
}
