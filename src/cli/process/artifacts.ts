import { createWriteStream } from 'node:fs';
import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { exportRun } from '../../deliver/archive/export.js';
import { recordOf } from '../../journal/record.js';
import { findRun } from '../../journal/runs.js';
import { markdownSummary } from '../../review/markdown.js';
import { storeOf } from '../../review/open.js';
import { reviewOf } from '../../review/review.js';
import { reportOf } from '../../review/web/report.js';
import { streamPatch } from '../../snapshot/diff.js';
import { codeOf, UsageError } from '../../util/errors.js';
import { safeJson, warn } from '../view/output.js';

const FILES = ['run.json', 'summary.md', 'report.html', 'change.patch', 'run.roundpen'] as const;

/**
 * `run --out DIR`: returns a function that writes a run's files for a CI job to keep. The folder is created first,
 * so that a bad path costs nothing. An earlier run's files are removed, so that they cannot pass for this run's.
 */
export async function prepareArtifacts(dir: string): Promise<(id: string) => Promise<void>> {
  try {
    await mkdir(dir, { recursive: true });
    await writeFile(join(dir, FILES[0]), '');
    for (const name of FILES) await rm(join(dir, name), { force: true });
  } catch (error) {
    throw new UsageError(
      `Cannot write in ${dir} (${codeOf(error)}).`,
      'Give --out a folder that you may write.',
    );
  }
  return (id) => writeArtifacts(id, (name) => join(dir, name));
}

async function writeArtifacts(id: string, path: (name: (typeof FILES)[number]) => string): Promise<void> {
  const { env } = process;
  const run = await findRun(env, process.cwd(), id);
  const { state } = run;
  const store = await storeOf(state, env);
  await writeFile(path('run.json'), `${safeJson(recordOf(state), 2)}\n`);
  await writeFile(path('summary.md'), markdownSummary(state, (await reviewOf(state, store)).findings));
  await writeFile(path('report.html'), await reportOf(run, store));
  await pipeline(
    streamPatch(store, state.base, state.head, { binary: true }),
    createWriteStream(path('change.patch')),
  );
  try {
    await exportRun(env, run.files, path('run.roundpen'));
    // A job in a container writes as root, and the runner uploads as another user.
    await chmod(path('run.roundpen'), 0o644);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    warn(error.message);
  }
}
