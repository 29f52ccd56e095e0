import { posix } from 'node:path';
import type { HostEnv } from '../host/paths.js';
import { childEnv, runProcess } from '../host/process.js';
import { readRepoFile } from '../host/repo-file.js';
import { EnvironmentError, UsageError } from '../util/errors.js';
import { shellQuote } from '../util/shell.js';
import { decodeText } from '../util/text.js';

/** What `init` may know of a folder: the files that git does not ignore, by their paths from it. */
export interface Project {
  files: string[];
  has(path: string): boolean;
  /** A file's text, or nothing where it is missing or cannot be read as text. */
  read(path: string): string;
  /** The repository's root on this machine, and this folder's path from there. */
  root: string;
  dir: string;
  /** Another folder of the repository, by its path from this one. */
  at(path: string): Project;
}

/** For a glob's braces. */
export const SOURCE_EXTENSIONS =
  'js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,astro,py,go,rs,java,kt,scala,rb,php,c,cc,cpp,h,cs,swift,ex,exs,lua,sh';

export async function openProject(dir: string, env: HostEnv): Promise<Project> {
  const notIgnored = ['--cached', '--others', '--exclude-standard'];
  const listed = await git(dir, env, ['ls-files', '-z', ...notIgnored, '--full-name', ':/']);
  const place = await git(dir, env, ['rev-parse', '--show-toplevel', '--show-prefix']);
  const [root = dir, prefix = ''] = place.split('\n');
  return folderOf(root, new Set(listed.split('\0').filter(Boolean)), prefix.replace(/\/$/, ''));
}

async function git(dir: string, env: HostEnv, args: string[]): Promise<string> {
  const ran = await runProcess('git', args, { cwd: dir, env: childEnv('operatorTool', env) });
  if (ran.code === 'ENOENT') throw new EnvironmentError('git is not installed.', 'Install git.');
  if (!ran.failed) return ran.stdout;
  throw new UsageError(
    `git cannot list the files in ${dir}: ${ran.stderr.split('\n')[0]?.replace(/^fatal: /, '')}`,
    'Run this inside a git repository, or make one with `git init`.',
  );
}

function folderOf(root: string, all: Set<string>, dir: string): Project {
  const start = dir && `${dir}/`;
  let files: string[] | undefined;
  return {
    root,
    dir,
    get files() {
      files ??= [...all].filter((path) => path.startsWith(start)).map((path) => path.slice(start.length));
      return files;
    },
    has: (path) => all.has(posix.join(dir, path)),
    at: (path) => folderOf(root, all, posix.join('/', dir, path).slice(1)),
    read(path) {
      try {
        const bytes = readRepoFile(root, posix.join(dir, path));
        return bytes ? decodeText(bytes, path).text : '';
      } catch (error) {
        if (error instanceof UsageError) return '';
        throw error;
      }
    },
  };
}

/** This folder and each one above it, up to the repository's root. */
export function upFrom(project: Project): Project[] {
  return project.dir === '' ? [project] : [project, ...upFrom(project.at('..'))];
}

/** The nearest folder, from this one up, that has one of these files. */
export function nearestWith(project: Project, ...names: string[]): Project | undefined {
  return upFrom(project).find((folder) => names.some(folder.has));
}

/** The text of the nearest file of this name, or nothing. */
export function nearestText(project: Project, name: string): string {
  return nearestWith(project, name)?.read(name) ?? '';
}

/** The path from one folder to another, or to a file in it. */
export function pathTo(from: Project, to: Project, file = ''): string {
  return posix.relative(`/${from.dir}`, posix.join('/', to.dir, file)) || '.';
}

/** Shell text that runs `command` in the folder `to`, and stays in `from`. */
export function runIn(from: Project, to: Project, command: string): string {
  return from.dir === to.dir ? command : `(cd ${shellQuote(pathTo(from, to))} && ${command})`;
}

/** Those of the files that the last commit lacks, or has in another form. Ignored files are not among them. */
export async function uncommittedOf(dir: string, env: HostEnv, paths: string[]): Promise<string[]> {
  const status = ['--no-optional-locks', '--literal-pathspecs', 'status', '--porcelain', '-uall', '--'];
  const changes = await Promise.all(paths.map((path) => git(dir, env, [...status, path])));
  return paths.filter((_, at) => changes[at]);
}
