import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { holderOf } from '../host/lock.js';
import { type HostEnv, stateHome } from '../host/paths.js';
import { writeWhole } from '../host/write-whole.js';
import { codeOf, orUndefined, unlessMissing } from '../util/errors.js';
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
  // Another user's file, or a folder, cannot be read and still asks for a stop.
  return orUndefined(() => readFileSync(files.stop, 'utf8').trim()) === 'now' ? 'now' : 'soon';
}

export function clearStop(files: RunFiles): void {
  rmSync(files.stop, { force: true, recursive: true });
}

export function loadSession(files: RunFiles): Buffer | undefined {
  return unlessMissing(() => readFileSync(files.session));
}

/** Whole or not at all, so that a kill or a full disk leaves the last conversation as it was. */
export function saveSession(files: RunFiles, session: Buffer | undefined): void {
  if (session) writeWhole(files.session, session);
  else rmSync(files.session, { force: true });
}
