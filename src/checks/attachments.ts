import { posix } from 'node:path';
import { SCRATCH_DIR, WORKSPACE } from '../sandbox/layout.js';
import { readOutput, readSizes, sh } from '../sandbox/run.js';
import type { Command, Shell } from '../sandbox/types.js';
import { truncate } from '../util/format.js';
import { typeOfContent } from './attachment-types.js';
import { readHook } from './script.js';
import type { CheckResult } from './types.js';

/** Screenshots, traces and videos that a check left. Each is read as plain bytes, and is never opened. */

/** Stores a file with this ending, and gives its stored name, or nothing if there is no room. */
export type SaveAttachment = (content: Buffer, ending: string) => string | undefined;

const MAX_FILES = 12;
const MAX_FILE_BYTES = 20 * 2 ** 20;
const MAX_TOTAL_BYTES = 50 * 2 ** 20;
const MAX_PATH_LENGTH = 300;
const MAX_LISTING_BYTES = 4 * 2 ** 20;
const LIST_TIMEOUT_MS = 60_000;
const BEGAN = `${SCRATCH_DIR}/check-began`;
/** hooks/playwright.cjs adds its output folders to this file. */
const FOLDERS = `${SCRATCH_DIR}/check-folders`;

type Attached = Pick<CheckResult, 'attachments' | 'attachmentsLeftOut'>;

/** To be called before a check. The function that it gives keeps what the check has written since. */
export async function expectAttachments(
  shell: Shell,
  place: Pick<Command, 'cwd' | 'signal'>,
  save: SaveAttachment,
): Promise<() => Promise<Attached>> {
  await shell.writeFiles({ [BEGAN]: '', [FOLDERS]: '' });
  return async () => {
    const argv = [...sh(readHook('attachments.sh')), 'sh', BEGAN, FOLDERS];
    const command = { ...place, argv, timeoutMs: LIST_TIMEOUT_MS };
    return keep(shell, readSizes(await readOutput(shell, command, MAX_LISTING_BYTES)), save);
  };
}

async function keep(shell: Shell, sizes: Map<string, number>, save: SaveAttachment): Promise<Attached> {
  const attachments: NonNullable<Attached['attachments']> = [];
  let room = MAX_TOTAL_BYTES;
  for (const path of mostUseful([...sizes.keys()])) {
    const bytes = sizes.get(path) ?? 0;
    if (bytes > Math.min(room, MAX_FILE_BYTES)) continue;
    room -= bytes;
    // One byte more shows a file that is not the size that the sandbox claimed.
    const content = await shell.readFile(path, bytes + 1);
    const type = content?.length === bytes && typeOfContent(content);
    const file = type && save(content, type.ending);
    if (file)
      attachments.push({ path: truncate(posix.relative(WORKSPACE, path), MAX_PATH_LENGTH), file, bytes });
  }
  const attachmentsLeftOut = sizes.size - attachments.length;
  return {
    ...(attachments.length > 0 && { attachments }),
    ...(attachmentsLeftOut > 0 && { attachmentsLeftOut }),
  };
}

/** Screenshots of failures come first and videos last. The first traces always have a place. */
function mostUseful(paths: string[]): string[] {
  const isTrace = (path: string) => path.endsWith('.zip');
  const rank = (path: string) => {
    if (path.endsWith('.webm')) return 3;
    if (isTrace(path)) return 2;
    return /fail|-diff\./i.test(posix.basename(path)) ? 0 : 1;
  };
  const sorted = paths.toSorted().sort((a, b) => rank(a) - rank(b));
  const chosen = new Set([...sorted.filter(isTrace).slice(0, MAX_FILES / 3), ...sorted.slice(0, MAX_FILES)]);
  return [...chosen].slice(0, MAX_FILES).sort((a, b) => rank(a) - rank(b));
}
