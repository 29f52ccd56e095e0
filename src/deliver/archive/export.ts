import { createWriteStream, openSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { HostEnv } from '../../host/paths.js';
import { withTemporary } from '../../host/temporary.js';
import type { IterationOutcome, RunEvent } from '../../journal/events.js';
import type { RunFiles } from '../../journal/files.js';
import { Journal } from '../../journal/journal.js';
import { JournalReader } from '../../journal/read.js';
import { keptIterations, type RunState } from '../../journal/state.js';
import { containedSecret } from '../../review/agent-text.js';
import { storeOf } from '../../review/open.js';
import { packHistory } from '../../snapshot/history.js';
import { readCommits } from '../../snapshot/objects.js';
import { startOf, wholeHistory } from '../../snapshot/transfer.js';
import { UsageError } from '../../util/errors.js';
import { encodeArchive } from './format.js';

/** Writes a run that is not live to `file`: its journal, and its snapshots since the base. */
export async function exportRun(env: HostEnv, files: RunFiles, file: string): Promise<void> {
  const journal = await Journal.open(files);
  const draft = `${file}.${process.pid}.part`;
  try {
    const { state } = journal;
    const store = await storeOf(state, env);
    // An import can verify only a base commit that its own repository has.
    if ((await startOf(store, state.base)) !== state.base) {
      throw new UsageError(
        `Run ${state.id} began with uncommitted work, which no other machine has.`,
        `Carry its change as a patch: roundpen diff ${state.id} > change.patch`,
      );
    }
    const rebasedAt = state.directions.findLast(({ kind }) => kind === 'rebase')?.at ?? '';
    if (state.carrying || Object.values(state.drafts).some(({ savedAt }) => savedAt < rebasedAt)) {
      throw new UsageError(
        `Run ${state.id} is in the middle of a rebase.`,
        `Finish its rebase first: roundpen resume ${state.id}`,
      );
    }
    const line = await readCommits(wholeHistory(store.git), [state.head, `^${state.base}`]);
    const exportable = exportableIn(state, new Set([state.base, ...line.map(({ id }) => id)]));
    const iterations = state.iterations.map(exportable);
    const pack = () => packHistory(store, state.base, snapshotsOf({ ...state, iterations }));
    await withTemporary(draft, async () => {
      const output = createWriteStream(draft, { fd: openSync(draft, 'w', 0o600) });
      await pipeline(encodeArchive(eventsOf(files, exportable), pack), createGzip(), output);
      await rename(draft, file);
    });
  } finally {
    journal.close();
  }
}

/** Every snapshot that a reader of the run may ask for. */
export function snapshotsOf({ base, head, iterations, drafts }: RunState): string[] {
  return [
    ...new Set([
      head,
      ...iterations.flatMap((it) => (it.commit ? [it.parent, it.commit] : it.base === base ? it.parent : [])),
      ...Object.values(drafts).flatMap(({ from, commit }) => [from, commit]),
    ]),
  ];
}

async function* eventsOf(
  files: RunFiles,
  exportable: ReturnType<typeof exportableIn>,
): AsyncGenerator<RunEvent> {
  for await (const event of new JournalReader(files.journal).events()) {
    // An import would drop a note, and one that was withheld holds a key.
    if (event.type === 'operator.said') continue;
    yield event.type === 'iteration.ended' ? exportable(event) : event;
  }
}

/**
 * A change stays on this machine if it was vetoed for a secret, or made on a base that the run has left. So does kept
 * work that a rebase has since made again, even on the same base. `headLine` has the commits that lead to the head.
 */
function exportableIn(state: RunState, headLine: Set<string>) {
  const remade = new Set(
    keptIterations(state).flatMap(({ n, commit = '' }) => (headLine.has(commit) ? [] : n)),
  );
  return <T extends IterationOutcome>(iteration: T): T => {
    const isOnBase = state.iterations.find(({ n }) => n === iteration.n)?.base === state.base;
    return isOnBase && !containedSecret(iteration) && !remade.has(iteration.n)
      ? iteration
      : { ...iteration, commit: undefined };
  };
}
