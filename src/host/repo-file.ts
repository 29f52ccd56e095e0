import { lstatSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { codeOf, UsageError } from '../util/errors.js';
import { formatSize } from '../util/format.js';

export const MAX_FILE_BYTES = 1024 * 1024;

/** Resolves `path`, which is relative to `dir`, from the repository's root. It may not leave the repository. */
export function repoPath(dir: string, path: string): string {
  const slashed = path.replaceAll('\\', '/');
  const joined = posix.join(dir, slashed).replace(/^\.\/?$|\/$/, '');
  const parts = joined.toLowerCase().split('/');
  if (/^(\/|~|[a-z]:)/i.test(slashed) || parts.includes('..') || parts.includes('.git')) {
    throw new UsageError(
      `${path} is outside the repository's files.`,
      'A loop can only name files that are inside it.',
    );
  }
  return joined;
}

/**
 * Reads a working-tree file that a loop names, or gives undefined if there is none. The loop may be
 * untrusted, so no part of the path may be a symlink.
 */
export function readRepoFile(root: string, path: string): Buffer | undefined {
  let at = root;
  try {
    for (const part of repoPath('', path).split('/')) {
      at = join(at, part);
      if (lstatSync(at).isSymbolicLink()) {
        throw new UsageError(
          `${path} is, or is behind, a symlink.`,
          'Name the real file, inside the repository.',
        );
      }
    }
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'].includes(codeOf(error) ?? ''))
      return undefined;
    throw error;
  }
  const stat = lstatSync(at);
  if (!stat.isFile()) throw new UsageError(`${path} is not a file.`, 'Name a file, not a folder.');
  checkSize(path, stat.size);
  return readFileSync(at);
}

/** A file that does not parse is quoted in the error, so a loop must not be able to pass `.env` off as one. */
export function requireYamlName(path: string): string {
  if (/\.(ya?ml|json)$/i.test(path)) return path;
  throw new UsageError(`${path} is not named as YAML or JSON.`, 'End its name with .yaml or .json.');
}

export function checkSize(name: string, bytes: number): void {
  if (bytes <= MAX_FILE_BYTES) return;
  throw new UsageError(
    `${name} is ${formatSize(bytes)}, and the limit is ${formatSize(MAX_FILE_BYTES)}.`,
    'Shorten it.',
  );
}
