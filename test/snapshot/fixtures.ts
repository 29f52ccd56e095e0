import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openRepository } from '../../src/snapshot/repository.js';
import { openStore } from '../../src/snapshot/store.js';
import { commitFiles, git, tempDir, writeFiles } from '../support/temp.js';

/** The repository at `dir`, adopted by a new store. */
export async function adopted(dir, { limits, home = tempDir(), ...options } = {}) {
  const env = { PATH: process.env.PATH, HOME: home };
  const repository = await openRepository(dir, env);
  const store = await openStore(home, repository.storeKey, { env, limits });
  const { commit, warnings } = await store.adopt(repository, options);
  return { repository, store, home, commit, warnings, view: { commit, hidden: [] } };
}

/** Every file under `dir`, with its content's hash and when it was written. */
export function fingerprint(dir) {
  const files = readdirSync(dir, { recursive: true }).filter((path) => lstatSync(join(dir, path)).isFile());
  const describe = (file) =>
    `${createHash('sha1').update(readFileSync(file)).digest('hex')} ${lstatSync(file).mtimeMs}`;
  return Object.fromEntries(files.map((path) => [path, describe(join(dir, path))]));
}

export async function pathsOf(store, commit) {
  return (await store.list(commit)).map(({ path }) => path);
}

/** Shaped like a GitHub token. */
export function madeUpToken(seed = 'aB3') {
  return ['ghp', seed.repeat(12)].join('_');
}

export function addSubmodule(dir, source, path) {
  git(dir, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', source, path);
  git(dir, '-c', 'protocol.file.allow=always', 'submodule', 'update', '-q', '--init', '--recursive');
  commitFiles(dir, {}, 'Add a submodule');
}

/** Commits a pointer, and with `cached` puts the content where Git LFS keeps it. */
export function addLfsFile(dir, path, content, { cached }) {
  const hash = createHash('sha256').update(content).digest('hex');
  commitFiles(dir, {
    '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n',
    [path]: `version https://git-lfs.github.com/spec/v1\noid sha256:${hash}\nsize ${content.length}\n`,
  });
  if (cached)
    writeFiles(dir, { [`.git/lfs/objects/${hash.slice(0, 2)}/${hash.slice(2, 4)}/${hash}`]: content });
}
