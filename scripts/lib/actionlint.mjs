import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDir, Failure, findProgram, run, say } from './shell.mjs';

/** The path of actionlint, which Debian does not package: the one on PATH, or else conda-forge's. */
export async function ensureActionlint() {
  const prefix = join(cacheDir('conda'), 'actionlint');
  const program = findProgram('actionlint') ?? join(prefix, 'bin/actionlint');
  if (existsSync(program)) return program;
  if (!findProgram('micromamba')) {
    throw new Failure('This needs actionlint on PATH, or micromamba to install it with.');
  }
  say('Installing actionlint');
  await run(['micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', 'actionlint']);
  return program;
}
