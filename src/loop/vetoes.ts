import { runnerVeto } from '../checks/runner-config.js';
import { isPlanFile } from '../plan/files.js';
import type { Change, FileChange, Veto } from '../snapshot/types.js';
import { matcher } from '../util/globs.js';
import type { Context } from './ports.js';
import { type SplitChange, splitChange } from './proof/trees.js';

interface Vetted {
  vetoes: Veto[];
  /** The edited tests, runner files and protected files that an `allowEdit` glob covers. */
  exempted: string[];
  split: SplitChange;
}

/** Finds what rejects a change whatever the checks say. */
export async function vet(
  context: Context,
  change: Change & { parent: string; allowEdit: string[]; secrets?: Veto[] },
): Promise<Vetted> {
  const { loop } = context.state;
  const { parent, tree, changes } = change;
  const [secrets, protectedVetoes, split] = await Promise.all([
    change.secrets ?? context.store.findSecrets(changes),
    protectedEdits(context, tree, changes),
    splitChange(context, parent, tree, changes),
  ]);
  const isExempt = matcher([...loop.allowEdit, ...change.allowEdit]);
  const runner = split.runner.filter(({ path }) => !protectedVetoes.some((veto) => veto.path === path));
  // If the loop has `tests`, a change to the test runner is not vetoed here, since `proof/` measures its effect.
  const forbidden = [...protectedVetoes, ...(loop.tests ? [] : runner.map(runnerVeto))];
  const edited = [...protectedVetoes, ...runner, ...split.tests.filter(({ status }) => status !== 'added')];
  return {
    vetoes: [...secrets, ...forbidden.filter(({ path = '' }) => !isExempt(path))].slice(0, 100),
    exempted: [...new Set(edited.map(({ path = '' }) => path).filter(isExempt))],
    split,
  };
}

async function protectedEdits(
  { state, store }: Context,
  tree: string,
  changes: FileChange[],
): Promise<Veto[]> {
  const { protect, ownFiles, plan, planOnly } = state.loop;
  const isProtected = matcher(protect);
  const others = changes.filter(({ path }) => !isPlanFile(plan, path));
  const suspects = new Set(
    others.filter(({ path, status }) => status !== 'added' && isProtected(path)).map(({ path }) => path),
  );
  // A test that an earlier iteration added is the agent's own, and it may go on working on it.
  const sinceBase = suspects.size > 0 ? await store.changes(state.base, tree) : [];
  const inBase = new Set(
    sinceBase.filter(({ path, status }) => suspects.has(path) && status !== 'added').map(({ path }) => path),
  );

  return others.flatMap(({ path, status }): Veto[] => {
    const veto = (why: string): Veto[] => [
      { kind: 'protected', path, message: `${status === 'modified' ? 'edited' : status} ${path}, ${why}` },
    ];
    if (planOnly) return veto('but this run may only write the plan');
    if (ownFiles.includes(path)) return veto('which defines the loop');
    return inBase.has(path) ? veto('which is protected') : [];
  });
}
