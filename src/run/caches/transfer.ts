import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { packageFile } from '../../host/paths.js';
import { HOME, SCRATCH_DIR, WORKSPACE } from '../../sandbox/layout.js';
import { readOutput, readSizes, run } from '../../sandbox/run.js';
import type { Command, Process, Shell } from '../../sandbox/types.js';
import type { FileChange } from '../../snapshot/types.js';
import { SNAPSHOT_DIR } from '../../snapshot/workspace.js';
import { EnvironmentError } from '../../util/errors.js';
import { type FoundCache, findCaches } from './toolchains.js';

/** The host's side of `caches.sh`. Caches go from one sandbox straight to another, and the host never unpacks them. */

const KEPT = `${HOME}/.roundpen-caches`;
const MARK = `${SCRATCH_DIR}/checks-began`;
const MAX_LISTING_BYTES = 32 * 2 ** 20;
const MAX_RECORD_BYTES = 16 * 2 ** 20;
const TIMEOUT_MS = 20 * 60_000;

/** The caches that a sandbox's checks have filled. */
export interface Filled {
  caches: FoundCache[];
  paths: string[];
  bytes: number;
  /** When the checks began, in seconds by the sandbox's clock. */
  began: string;
  /** The tracked files that the checks wrote to. */
  edited: string[];
}

function script(args: string[], signal: AbortSignal): Command {
  const text = readFileSync(packageFile('dist/run/caches/caches.sh'), 'utf8');
  return {
    argv: ['sh', '-c', text, 'sh', ...args],
    env: { KEPT, SNAPSHOT_DIR },
    timeoutMs: TIMEOUT_MS,
    signal,
  };
}

const fields = (items: string[]) => items.map((item) => `${item}\0`).join('');

export function markStart(shell: Shell): Promise<void> {
  return shell.writeFiles({ [MARK]: '' });
}

/** Looks through all that was written since `markStart`. */
export async function findFilled(shell: Shell, files: string[], signal: AbortSignal): Promise<Filled> {
  const listing = await readOutput(shell, script(['list', MARK], signal), MAX_LISTING_BYTES);
  if (!listing) throw new EnvironmentError('The checks wrote too many files to look through.');
  const began = listing.toString('latin1', 0, listing.indexOf(0));
  const sizes = readSizes(listing);
  const written = [...sizes.keys()];
  const tracked = new Set(files.map((path) => `${WORKSPACE}/${path}`));
  const read = async (path: string) => String((await shell.readFile(path, MAX_RECORD_BYTES)) ?? '');
  const caches = await findCaches({ written, tracked, read });

  const roots = new Set(caches.flatMap((cache) => cache.roots));
  const isCached = (path: string): boolean =>
    roots.has(path) || (path !== '/' && isCached(posix.dirname(path)));
  const paths = written.filter(isCached);
  const bytes = paths.reduce((total, path) => total + (sizes.get(path) ?? 0), 0);
  return { caches, paths, bytes, began, edited: written.filter((path) => tracked.has(path)) };
}

/** Copies the caches, and nothing else, into a sandbox that holds the same snapshot and has run nothing. */
export async function copyCaches(from: Shell, to: Shell, filled: Filled, signal: AbortSignal): Promise<void> {
  const lists = filled.caches.map(({ id, roots }) => [`${KEPT}/roots/${id}`, `${roots.join('\n')}\n`]);
  await to.writeFiles(Object.fromEntries(lists));
  await pipe(from, to, ['pack'], fields(filled.paths.map((path) => path.slice(1))), signal);
  await runScript(to, ['settle', filled.began], fields(filled.edited), signal);
}

/** Copies some caches from a sandbox that started with them to one that started without. Neither has run anything. */
export function passOnCaches(from: Shell, to: Shell, ids: string[], signal: AbortSignal): Promise<void> {
  return pipe(from, to, ['repack', ...ids], '', signal);
}

/** Readies the caches in a sandbox whose workspace differs from the base by `changes`, and renews the `stale` ones. */
export function openCaches(shell: Shell, stale: string[], changes: FileChange[], signal: AbortSignal) {
  const present = changes.flatMap(({ path, after }) => (after ? `./${path}` : []));
  return runScript(shell, ['open', ...stale], fields(present), signal);
}

async function runScript(shell: Shell, args: string[], input: string | Readable, signal: AbortSignal) {
  const ran = await run(shell, { ...script(args, signal), input, keepBytes: 300 });
  if (ran.code !== 0) throw new EnvironmentError(ran.stoppedBy ?? ran.output.trim());
}

/** Unpacks in `to` what the script packs in `from`. If that fails, the packing is stopped. */
async function pipe(from: Shell, to: Shell, args: string[], input: string, signal: AbortSignal) {
  const ended = new AbortController();
  const pack = from.spawn(script(args, AbortSignal.any([signal, ended.signal])));
  pack.stdin.on('error', () => {}).end(input);
  const unpacking = runScript(to, ['unpack'], pack.stdout, signal);
  await Promise.all([succeeded(pack), unpacking]).finally(() => ended.abort());
}

async function succeeded({ stderr, exit }: Process): Promise<void> {
  let said = '';
  for await (const chunk of stderr as AsyncIterable<Buffer>)
    said = `${said}${chunk.subarray(-300)}`.slice(-300);
  const { code, stoppedBy } = await exit;
  if (code !== 0) throw new EnvironmentError(`They could not be copied: ${stoppedBy ?? said.trim()}`);
}
