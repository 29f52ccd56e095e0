// These scripts run before `npm ci` has, so they import only Node's own modules until it is done.
import { spawn } from 'node:child_process';
import { accessSync, constants, existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** A failure with nothing to debug: `script` prints its message and no stack. */
export class Failure extends Error {}

export function say(text) {
  console.error(`==> ${text}`);
}

/** Runs a script's work, whose result is the exit code. */
export async function script(work) {
  try {
    process.exitCode = (await work()) ?? 0;
  } catch (error) {
    if (!(error instanceof Failure || 'cure' in error)) throw error;
    console.error(`error: ${error.message}${error.cure ? `\n${error.cure}` : ''}`);
    process.exitCode ||= 1;
  }
}

let running = 0;

export function isRunningProgram() {
  return running > 0;
}

/** Runs a program in the project's folder and gives its exit code. Stopping this script stops it too. */
export function exitCodeOf([file, ...args], options = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(file, args, { cwd: root, stdio: ['ignore', 'inherit', 'inherit'], ...options });
    const forward = () => child.kill('SIGTERM');
    // A terminal sends Ctrl-C to the child itself, and this script waits for it.
    const wait = () => {};
    running++;
    process.on('SIGTERM', forward).on('SIGINT', wait);
    child.on('error', (error) => reject(new Failure(`${file} could not be run: ${error.message}`)));
    child.on('close', (code, signal) => {
      running--;
      process.off('SIGTERM', forward).off('SIGINT', wait);
      resolve(code ?? (signal === 'SIGINT' ? 130 : 143));
    });
  });
}

export async function run(argv, options) {
  const code = await exitCodeOf(argv, options);
  if (code !== 0) throw new Failure(`\`${argv.join(' ')}\` ended with exit code ${code}.`);
}

export function findProgram(name) {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/sbin'];
  return folders
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** A folder outside the clone for what is slow to make, so that every clone on a machine shares it. */
export function cacheDir(name) {
  const dir = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'roundpen-dev', name);
  mkdirSync(dir, { recursive: true });
  return dir;
}

export function isDebianRoot() {
  return process.getuid?.() === 0 && existsSync('/etc/debian_version');
}

/** Makes sure of programs, given as `{ program: 'its Debian package' }`. */
export async function ensurePrograms(packagesByProgram) {
  const missing = Object.keys(packagesByProgram).filter((program) => !findProgram(program));
  if (missing.length === 0) return;
  const packages = [...new Set(missing.map((program) => packagesByProgram[program]))];
  if (!isDebianRoot()) {
    throw new Failure(
      `This needs ${missing.join(', ')} on PATH. On Debian, run:\n\n  sudo apt-get install ${packages.join(' ')}`,
    );
  }
  say(`Installing ${packages.join(', ')} from the distribution's packages`);
  const quiet = {
    env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
    stdio: ['ignore', 'ignore', 'inherit'],
  };
  // A third party's source may be broken while the distribution's own work.
  await exitCodeOf(['apt-get', '-qq', 'update'], quiet);
  await run(['apt-get', '-qq', 'install', '-y', '--no-install-recommends', ...packages], quiet);
}
