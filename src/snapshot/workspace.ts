import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { packageFile } from '../host/paths.js';
import { HOME } from '../sandbox/layout.js';
import type { Exit, Shell } from '../sandbox/types.js';
import { EnvironmentError } from '../util/errors.js';
import type { Git } from './git.js';
import { IDENTITY, streamPack } from './objects.js';
import { DEPENDENCY_FOLDERS } from './uncommitted.js';
import type { RenderedBase, Rendering } from './views.js';

/** The host's side of `workspace.sh`. */

const SCRIPT = readFileSync(packageFile('dist/snapshot/workspace.sh'), 'utf8');
/** The script's exit code when the sandbox does not hold what the host expected. */
const START_OVER = 75;
const TIMEOUT_MS = 30 * 60_000;
const MAX_STDERR = 2000;

/** roundpen's own git folder in a sandbox. */
export const SNAPSHOT_DIR = `${HOME}/.roundpen-snapshot`;

const ENV = {
  SNAPSHOT_DIR,
  SNAPSHOT_NAME: IDENTITY.name,
  SNAPSHOT_EMAIL: IDENTITY.email,
  SNAPSHOT_IGNORED: [...DEPENDENCY_FOLDERS, '__pycache__'].join('\n'),
};

export interface Outcome extends Exit {
  stderr: string;
}

interface ScriptOptions {
  input?: AsyncIterable<Uint8Array>;
  onOutput?: (chunk: Buffer) => Promise<void>;
  signal?: AbortSignal;
}

export async function runScript(shell: Shell, args: string[], options: ScriptOptions = {}): Promise<Outcome> {
  const { input = [], onOutput, signal } = options;
  const child = shell.spawn({
    argv: ['sh', '-c', SCRIPT, 'sh', ...args],
    env: ENV,
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  let failure: unknown;
  const source = Readable.from(input).on('error', (error) => {
    failure = error;
    child.stdin.end();
  });
  // The script may exit without reading its input.
  source.pipe(child.stdin).on('error', () => {});

  let stderr: Buffer = Buffer.alloc(0);
  const readErrors = async () => {
    for await (const chunk of child.stderr) stderr = Buffer.concat([stderr, chunk]).subarray(-MAX_STDERR);
  };
  const readOutput = async () => {
    for await (const chunk of child.stdout) await onOutput?.(chunk);
  };
  const [exit] = await Promise.all([child.exit, readErrors(), readOutput()]).finally(() => source.destroy());
  if (failure) throw failure;
  return { ...exit, stderr: stderr.toString().trim() };
}

export async function checkOut(
  git: Git,
  shell: Shell,
  to: Rendering,
  base: RenderedBase,
  from?: Rendering & { hasBase: boolean },
): Promise<void> {
  const oldest = to.history.at(-1) ?? to.commit;
  // Late in a long run, the base is further back than the history that is sent.
  const roots = to.history.includes(base.commit) ? [oldest] : [oldest, base.commit];
  const whole = { want: [to.commit, base.commit], shallow: roots };
  const send = (pack: Parameters<typeof streamPack>[1], ...trees: string[]) =>
    runScript(shell, ['check_out', to.commit, roots.join(' '), base.refs, ...trees], {
      input: streamPack(git, pack),
    });
  const sendDelta = ({ commit, tree, hasBase }: NonNullable<typeof from>) => {
    // Against a commit, git visits only the folders that differ. Against a tree, it visits them all.
    const isOneStep = hasBase && to.history[1] === commit;
    return send(
      isOneStep ? { want: [to.commit], have: [commit] } : { ...whole, have: [tree] },
      tree,
      to.tree,
    );
  };
  let outcome = await (from ? sendDelta(from) : send(whole));
  if (outcome.code === START_OVER) outcome = await send(whole);
  requireSuccess(outcome, 'check the snapshot out');
}

/** Rebuilds roundpen's git folder in a sandbox whose agent has damaged it. */
export function recover(git: Git, shell: Shell, { commit }: Rendering): Promise<Outcome> {
  return runScript(shell, ['recover', commit], {
    input: streamPack(git, { want: [commit], shallow: commit }),
  });
}

/** In a new container every file of the image looks modified, until its state is recorded again. */
export async function stamp(shell: Shell): Promise<void> {
  requireSuccess(await runScript(shell, ['stamp_and_look']), 'record the state of the workspace');
}

export async function tidy(shell: Shell, keep: string[]): Promise<void> {
  const patterns = [...DEPENDENCY_FOLDERS, ...keep].map((path) => `**/${path.replace(/^\.?\/|\/+$/g, '')}`);
  requireSuccess(await runScript(shell, ['tidy', patterns.join('\n')]), 'tidy the workspace after setup');
}

function requireSuccess({ code, stoppedBy, stderr }: Outcome, action: string): void {
  if (code === 0) return;
  if (stoppedBy && stoppedBy !== 'timeout') {
    throw new EnvironmentError(
      `The sandbox exceeded its ${stoppedBy} limit, and could not ${action}.`,
      `Raise limits.${stoppedBy}.`,
    );
  }
  throw new EnvironmentError(
    `The sandbox could not ${action}: ${stoppedBy ?? stderr}`,
    code === 127 ? 'The image needs git: add it with `packages: [git]`.' : undefined,
  );
}
