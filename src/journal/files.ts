import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../errors.js';
import { holderOf } from '../lock.js';
import { type HostEnv, stateHome } from '../paths.js';
import { newRunId } from './names.js';

/** Where one run keeps its files. */
export interface RunFiles {
  id: string;
  dir: string;
  journal: string;
  /** pino's JSON lines. */
  log: string;
  /** A cache for `ls`. */
  summary: string;
  /** Held by the one process that drives the run. */
  lock: string;
  /** Creating this file stops the run: after the iteration, or at once if it says `now`. */
  stop: string;
  /** The agent's conversation, under `context: continue`. */
  session: string;
}

export function runsDir(env: HostEnv): string {
  return join(stateHome(env), 'runs');
}

export function runFiles(env: HostEnv, id: string): RunFiles {
  const dir = `${runsDir(env)}/${id}`;
  return {
    id,
    dir,
    journal: `${dir}/journal.jsonl`,
    log: `${dir}/log.jsonl`,
    summary: `${dir}/summary.json`,
    lock: `${dir}/lock`,
    stop: `${dir}/STOP`,
    session: `${dir}/session`,
  };
}

/** Makes the folder of a new run, under an id that no other has. */
export function createRunFiles(env: HostEnv): RunFiles {
  mkdirSync(runsDir(env), { recursive: true, mode: 0o700 });
  for (;;) {
    const files = runFiles(env, newRunId());
    try {
      mkdirSync(files.dir, { mode: 0o700 });
      return files;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
}

export function isLive(files: RunFiles): boolean {
  return holderOf(files.lock) !== undefined;
}

export type StopKind = 'soon' | 'now';

export function requestStop(files: RunFiles, kind: StopKind): void {
  writeFileSync(files.stop, kind);
}

export function stopRequested(files: RunFiles): StopKind | undefined {
  if (!existsSync(files.stop)) return undefined;
  return readFileSync(files.stop, 'utf8').trim() === 'now' ? 'now' : 'soon';
}

export function clearStop(files: RunFiles): void {
  rmSync(files.stop, { force: true });
}
