import { createReadStream, createWriteStream } from 'node:fs';
import { join, posix } from 'node:path';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { withTempDir } from '../../../host/temp-dir.js';

export type TextFiles = Record<string, string>;

/** A tar of these files, root's and readable by all, whatever the host's user and umask. */
export async function tarOf(files: TextFiles): Promise<Buffer> {
  const tar = (await import('tar-stream')).pack();
  const folders = new Set(Object.keys(files).map(posix.dirname));
  for (const name of folders) if (name !== '.') tar.entry({ name, type: 'directory' });
  for (const [name, text] of Object.entries(files)) tar.entry({ name }, text);
  tar.finalize();
  return buffer(tar);
}

export interface GitFile {
  path: string;
  mode: number;
  content: Buffer;
}

const SYMLINK = 0o120000;

/**
 * Lends `use` a tar of `own` and a project's files. None is unpacked on the host, and one at a time is in memory.
 * The tar is finished first, so that a file which cannot be read never leaves a build with half a context.
 */
export async function withProjectTar(
  own: TextFiles,
  files: AsyncIterable<GitFile>,
  use: (tar: Readable) => Promise<void>,
): Promise<void> {
  const tar = (await import('tar-stream')).pack();
  const add = ({ path: name, mode, content }: GitFile) =>
    new Promise<void>((resolve, reject) => {
      const done = (error?: Error | null) => (error ? reject(error) : resolve());
      if (mode === SYMLINK) tar.entry({ name, type: 'symlink', linkname: content.toString() }, done);
      else tar.entry({ name, mode: mode & 0o777 }, content, done);
    });
  const fill = async () => {
    for (const [path, text] of Object.entries(own))
      await add({ path, mode: 0o644, content: Buffer.from(text) });
    for await (const file of files) if (!Object.hasOwn(own, file.path)) await add(file);
    tar.finalize();
  };
  await withTempDir(async (dir) => {
    const path = join(dir, 'context.tar');
    await Promise.all([fill(), pipeline(tar, createWriteStream(path))]).finally(() => tar.destroy());
    await use(createReadStream(path));
  });
}
