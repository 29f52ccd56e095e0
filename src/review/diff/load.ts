import { diffMany, numstat, type Range, streamPatch } from '../../snapshot/diff.js';
import { isObjectId } from '../../snapshot/objects.js';
import type { Store } from '../../snapshot/types.js';
import { type DiffLimits, type FileDiff, linesOf, parsePatch, patchParser } from './parse.js';

export const LIMITS: DiffLimits = { perFile: 16 * 2 ** 20, total: 128 * 2 ** 20 };
/** For a caller that wants only the counts. */
export const NO_LINES: DiffLimits = { perFile: 0, total: 0 };

/** The change between two snapshots, line by line. */
export async function loadDiff(
  store: Store,
  from: string,
  to: string,
  { paths = [], limits = LIMITS }: { paths?: string[]; limits?: DiffLimits } = {},
): Promise<FileDiff[]> {
  if (from === to) return [];
  let changes = await store.changes(from, to);
  if (paths.length > 0) {
    const wanted = new Set((await numstat(store, from, to, { paths })).map(({ path }) => path));
    changes = changes.filter(({ path }) => wanted.has(path));
  }
  return parsePatch(changes, streamPatch(store, from, to, { paths, binary: false }), limits);
}

/** The change of each pair of commits, in order and with one in memory at a time. */
export async function* loadDiffs(
  store: Store,
  ranges: Range[],
  limits: DiffLimits,
): AsyncGenerator<FileDiff[], undefined> {
  if (ranges.length === 0) return;
  const { changes, patches } = await diffMany(store, ranges);
  let parser: ReturnType<typeof patchParser> | undefined;
  for await (const lines of linesOf(patches)) {
    for (const line of lines) {
      // Every line of a patch has a prefix, so no file's content can pass for the start of the next.
      if (isObjectId(line)) {
        if (parser) yield parser.files;
        parser = patchParser(changes.shift() ?? [], limits);
      } else parser?.push(line);
    }
  }
  if (parser) yield parser.files;
}
