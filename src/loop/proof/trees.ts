import { posix } from 'node:path';
import { isManifest } from '../../checks/manifests.js';
import { type RunnerChange, runnerChanges } from '../../checks/runner-config.js';
import { isPlanFile } from '../../plan/files.js';
import type { FileChange, FileEdit } from '../../snapshot/types.js';
import { matcher } from '../../util/globs.js';
import { buildCheck, taskChecks } from '../checks.js';
import type { Context } from '../ports.js';

/** A change split into the tests and the code, so that either half can be swapped for its earlier form. */
export interface SplitChange {
  /** Files that the loop's `tests` globs match. */
  tests: FileChange[];
  /** Scripts, settings and keys that run the tests. A manifest is in `code` as well, for its other keys. */
  runner: RunnerChange[];
  code: FileChange[];
}

export async function splitChange(
  { state, store }: Context,
  from: string,
  to: string,
  changes?: FileChange[],
): Promise<SplitChange> {
  const { loop, tasks } = state;
  const all = changes ?? (await store.changes(from, to));
  const commands = [...buildCheck(loop), ...loop.checks, ...taskChecks(tasks)].map(({ run, cwd }) => ({
    run,
    cwd: posix.join(loop.dir, cwd ?? '').replace(/^\.$/, ''),
  }));
  const matches = matcher(loop.tests ?? []);
  const isTest = (path: string) => !isPlanFile(loop.plan, path) && matches(path);
  const read = (side: 'before' | 'after', path: string) => store.read(side === 'before' ? from : to, path);
  // A check that names a test file, as in `node test/run.js`, does not make that file a runner.
  const runner = await runnerChanges(all, read, commands, isTest);
  const wholeFiles = new Set(runner.filter(({ path, part }) => part === path).map(({ path }) => path));
  return {
    tests: all.filter(({ path }) => isTest(path)),
    runner,
    code: all.filter(({ path }) => !isTest(path) && !wholeFiles.has(path)),
  };
}

export function touchesTests({ tests, runner }: SplitChange): boolean {
  return tests.length + runner.length > 0;
}

/** The edits that put the tests, and what runs them, back as they were. */
export function undoTests({ tests, runner }: SplitChange): Record<string, FileEdit> {
  return Object.fromEntries([
    ...tests.map(({ path, before }) => [path, before ?? null]),
    ...runner.map(({ path, undone }) => [path, undone]),
  ]);
}

/** The edits that put the code back as it was. Manifests stay new, since the new tests may need their packages. */
export function undoCode({ code, runner }: SplitChange): Record<string, FileEdit> {
  const stays = (path: string) => isManifest(path) || runner.some((change) => change.path === path);
  return Object.fromEntries(
    code.filter(({ path }) => !stays(path)).map(({ path, before }) => [path, before ?? null]),
  );
}
