import { fstatSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { changeMapAt } from '../../journal/proved.js';
import { findRun } from '../../journal/runs.js';
import { openDrafts, type RunState } from '../../journal/state.js';
import { loadDiff, NO_LINES } from '../../review/diff/load.js';
import { rangeOf } from '../../review/diff/range.js';
import { withRenames } from '../../review/diff/renames.js';
import { summariseFile } from '../../review/diff/stat.js';
import { DRAFT_CAVEAT, describeDraft } from '../../review/drafts.js';
import { storeOf } from '../../review/open.js';
import { readablePatch, statLines } from '../../review/terminal/diff.js';
import { numstat, streamPatch } from '../../snapshot/diff.js';
import { codeOf } from '../../util/errors.js';
import { styleFor } from '../../util/style.js';
import { visibleLine } from '../../util/visible.js';
import { fromRoot } from '../repo-path.js';
import { print, printJson, progress } from '../view/output.js';

interface DiffOptions {
  stat?: boolean;
  iteration?: string;
  raw?: boolean;
  json?: boolean;
}

export async function diff(first: string | undefined, rest: string[], options: DiffOptions): Promise<void> {
  const { env, stdout } = process;
  // No id has a dot or a slash, and what follows `--` is a path, so the id may be left out before paths.
  const noId = first !== undefined && (/[./]/.test(first) || process.argv.at(-rest.length - 2) === '--');
  const { state } = await findRun(env, process.cwd(), noId ? undefined : first);
  const paths = (noId ? [first, ...rest] : rest).map(fromRoot);
  const { from, to, draft } = rangeOf(state, options.iteration);
  const store = await storeOf(state, env);
  const style = styleFor(stdout, env);
  // On stderr, so that the patch stays exact.
  if (draft) progress(styleFor(process.stderr, env).yellow(`${describeDraft(draft)}. ${DRAFT_CAVEAT}`));
  else if (options.iteration === undefined) pointToDrafts(state);

  if (options.json || options.stat) {
    const limits = options.stat ? NO_LINES : undefined;
    const files = await loadDiff(store, from, to, { paths, limits });
    if (!options.json)
      return print(statLines(await withRenames(store, from, to, files, paths), style).join('\n'));
    const records = files.map((file) => ({
      ...summariseFile(file),
      ...(!options.stat && { hunks: file.hunks, cut: file.cut }),
    }));
    return printJson({
      schemaVersion: 1,
      id: state.id,
      from,
      to,
      draft: draft !== undefined,
      files: records,
    });
  }

  if (from === to || (paths.length > 0 && (await numstat(store, from, to, { paths })).length === 0)) {
    return progress(visibleLine(`Nothing changed${paths.length > 0 ? ` in ${paths.join(', ')}` : ''}.`));
  }
  const forReading = !options.raw && (stdout.isTTY || isCiLog());
  if (forReading && !stdout.isTTY)
    progress('This diff was escaped for a CI log. For `git apply`, add --raw or write to a file.');
  const untested = (forReading && from === state.base && changeMapAt(state, to)?.untested) || [];
  const plain = untested.length > 0 ? await loadDiff(store, from, to, { paths, limits: NO_LINES }) : [];
  const files = await withRenames(store, from, to, plain, paths);
  const marks = files.map((file) => untested.filter(({ path }) => path === file.path));
  const patch = streamPatch(store, from, to, { paths, binary: !forReading, renames: forReading });
  await pipeline(forReading ? readablePatch(patch, style, marks) : patch, stdout, { end: false }).catch(
    (error) => {
      if (codeOf(error) !== 'EPIPE') throw error;
    },
  );
}

function pointToDrafts(state: RunState): void {
  for (const draft of openDrafts(state))
    progress(`${describeDraft(draft)}. To see it: roundpen diff ${state.id} --iteration ${draft.n}`);
}

/** In CI, a pipe cannot be told apart from the runner's log, so anything but a file counts as the log. */
function isCiLog(): boolean {
  const { GITHUB_ACTIONS, GITLAB_CI, TF_BUILD, TEAMCITY_VERSION } = process.env;
  return Boolean(GITHUB_ACTIONS || GITLAB_CI || TF_BUILD || TEAMCITY_VERSION) && !fstatSync(1).isFile();
}
