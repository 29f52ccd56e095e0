import type { HostEnv } from '../host/paths.js';
import { digestOf } from '../journal/digest.js';
import { whatWasProved } from '../journal/proved.js';
import { recordOf } from '../journal/record.js';
import { openDrafts, type RunState } from '../journal/state.js';
import type { Store } from '../snapshot/types.js';
import { loadDiff, NO_LINES } from './diff/load.js';
import type { FileDiff } from './diff/parse.js';
import { summariseFile } from './diff/stat.js';
import { type Finding, findingsIn } from './findings/index.js';
import { baseMoved, type Moved } from './moved.js';
import { nextSteps, whatIsLeft } from './outcome.js';

/** A run, its change from base to head, and what deserves a look in it. */
export interface Review {
  state: RunState;
  files: FileDiff[];
  findings: Finding[];
  /** The files of each draft, by its iteration. They are no part of the change. */
  draftFiles?: Record<number, FileDiff[]>;
  moved?: Moved;
}

/** With `env` it also looks at the user's repository, to see whether the base has moved. */
export async function reviewOf(state: RunState, store: Store, env?: HostEnv): Promise<Review> {
  const files = await loadDiff(store, state.base, state.head);
  const draftFiles: Review['draftFiles'] = {};
  for (const { n, from, commit } of openDrafts(state))
    draftFiles[n] = await loadDiff(store, from, commit, { limits: NO_LINES });
  const moved = env && (await baseMoved(state, store, files, env));
  return { state, files, findings: await findingsIn(files, state, store), draftFiles, moved };
}

/** The run's record, with what a review adds to it. */
export function reviewRecord({ state, files, findings, draftFiles, moved }: Review) {
  const { asked, claims, measured } = digestOf(state);
  const record = recordOf(state);
  return {
    ...record,
    drafts: record.drafts.map((draft) => ({ ...draft, files: draftFiles?.[draft.n]?.map(summariseFile) })),
    asked,
    claims,
    measured,
    baseMoved: moved,
    ...whatWasProved(state),
    findings,
    files: files.map(summariseFile),
    left: whatIsLeft(state),
    nextSteps: nextSteps(state, findings, moved),
  };
}
