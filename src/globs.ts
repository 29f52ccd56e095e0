import { posix } from 'node:path';
import picomatch from 'picomatch';

/**
 * Matches paths from the repository's root, much as .gitignore would: a pattern with no slash matches
 * at any depth, a folder stands for all that is in it, and a leading ! makes an exception.
 */
export function matcher(globs: string[]): (path: string) => boolean {
  const compile = (some: string[]) => {
    const anchored = some.map((glob) => anchor('', glob));
    return picomatch(
      anchored.flatMap((glob) => [glob, `${glob}/**`]),
      { dot: true, flags: 's' },
    );
  };
  const wanted = compile(globs.filter((glob) => !glob.startsWith('!')));
  const excepted = compile(globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1)));
  return (path) => wanted(path) && !excepted(path);
}

/** A pattern written in the folder `dir`, as one that means the same from the root. */
export function globFromRoot(dir: string, glob: string): string {
  if (dir === '') return glob;
  return glob.startsWith('!') ? `!${globFromRoot(dir, glob.slice(1))}` : `/${anchor(escapeGlob(dir), glob)}`;
}

/** The pattern that matches this one path. */
export function globOfPath(path: string): string {
  return `/${escapeGlob(path)}`;
}

function anchor(dir: string, glob: string): string {
  const bare = glob.replace(/\/+$/, '');
  const anywhere = !bare.includes('/') && bare !== '.';
  return posix.join(dir, anywhere ? `**/${bare}` : bare.replace(/^\/+/, '')).replace(/^\.$/, '**');
}

function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]{}()!+@|]/g, '\\$&');
}
