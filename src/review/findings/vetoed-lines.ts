import type { Iteration } from '../../journal/state.js';
import type { Store } from '../../snapshot/types.js';
import { loadDiff } from '../diff/load.js';
import type { FileDiff } from '../diff/parse.js';
import { placeIn } from './lines.js';
import type { Finding } from './types.js';

/** Each takes a diff of its own, so only the latest are looked up. */
const MAX_ITERATIONS = 10;
const LIMITS = { perFile: 64 * 1024, total: 4 * 2 ** 20 };

/** Gives each veto that names only a file the line at which its iteration changed that file. */
export async function withVetoedLines(
  findings: Finding[],
  iterations: Iteration[],
  store: Store,
): Promise<Finding[]> {
  const lacksLine = ({ kind, file, line }: Finding) =>
    kind === 'veto' && file !== undefined && line === undefined;
  const vetoed = iterations.filter(
    ({ n, commit }) => commit && findings.some((it) => lacksLine(it) && it.iteration === n),
  );
  const diffs = new Map<number | undefined, FileDiff[]>();
  for (const { n, parent, commit = parent, vetoes } of vetoed.slice(-MAX_ITERATIONS)) {
    const paths = vetoes.flatMap(({ path }) => path ?? []);
    // A vetoed path can be one that git refuses even to look for.
    diffs.set(n, await loadDiff(store, parent, commit, { paths, limits: LIMITS }).catch(() => []));
  }
  return findings.map((it) =>
    lacksLine(it) ? { ...it, ...placeIn(diffs.get(it.iteration) ?? [], it.file) } : it,
  );
}
