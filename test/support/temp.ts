import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';

export const tempDirs = [];
// Where test files share a process, this runs after the first alone. temp-root.ts removes the rest.
afterAll(() => {
  for (const dir of tempDirs.splice(0)) rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
});

/** A folder that is removed after the tests. */
export function tempDir(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'test-')));
  tempDirs.push(dir);
  writeFiles(dir, files);
  return dir;
}

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

/** Runs git with none of this machine's settings. */
export function git(dir, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.test'];
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    LC_ALL: 'C',
  };
  return execFileSync('git', [...identity, ...args], {
    cwd: dir,
    env,
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
}

export function commitFiles(dir, files, message = 'Change files') {
  writeFiles(dir, files);
  git(dir, 'add', '-A');
  git(dir, 'commit', '-q', '--allow-empty', '-m', message);
  return git(dir, 'rev-parse', 'HEAD');
}

/** A repository with these files in one commit on `main`. */
export function tempRepo(files = {}) {
  const dir = tempDir();
  git(dir, 'init', '-q', '-b', 'main');
  commitFiles(dir, files, 'Start');
  return dir;
}
