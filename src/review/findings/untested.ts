import { changeMapAt, describePieces } from '../../journal/proved.js';
import type { RunState } from '../../journal/state.js';
import { groupBy } from '../../util/group-by.js';
import type { Finding } from './types.js';

/** One finding for each file with changed lines that no test holds. */
export function untestedChanges(state: RunState, commit: string): Finding[] {
  const untested = changeMapAt(state, commit)?.untested ?? [];
  return [...groupBy(untested, ({ path }) => path)].map(([file, pieces]) => {
    pieces.sort((a, b) => a.line - b.line);
    return {
      kind: 'untested-change',
      risk: 'low',
      message: `The tests still pass when ${pieces.length > 1 ? `any of these ${pieces.length} changes` : 'this change'} is undone`,
      file,
      line: pieces[0]?.line,
      evidence: describePieces(pieces),
    };
  });
}
