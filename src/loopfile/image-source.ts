import { posix } from 'node:path';
import { stagesOf } from '../sandbox/docker/image/dockerfile.js';
import type { ImageSpec } from '../sandbox/types.js';
import { isWithin, withContents } from '../snapshot/committed.js';
import type { Git } from '../snapshot/git.js';
import { listTree, MODE } from '../snapshot/objects.js';
import type { TreeEntry } from '../snapshot/types.js';
import { EnvironmentError } from '../util/errors.js';
import { matchAny, matcher } from '../util/globs.js';

/** Where an image comes from, as a run holds it. With neither a name nor a Dockerfile, it is the default. */
export interface ImageSource extends Pick<ImageSpec, 'from' | 'dockerfile' | 'target' | 'args'> {
  context?: ContextChoice & { commit: string; id: string };
}

/** Which committed files a build is given. It gets only those that it copies, so that no other edit rebuilds it. */
export interface ContextChoice {
  dir: string;
  /** The sources of its COPY and ADD lines, from `dir`. */
  copied: string[];
  /** The lines of .dockerignore. */
  ignored: string[];
  /** Globs from the repository's root. An agent could read these files in the image. */
  heldOut: string[];
}

/** The paths and globs that a Dockerfile takes from its context. The engine builds no stage after `target`. */
export function copiedBy(dockerfile: string, target?: string): string[] {
  const stages = stagesOf(dockerfile);
  const last = target ? stages.findIndex(({ name }) => name === target.toLowerCase()) : -1;
  const sources = (last < 0 ? stages : stages.slice(0, last + 1)).flatMap(({ copied }) => copied);
  // Only the engine knows what a variable stands for, so it may stand for anything.
  return [...new Set(sources.map((it) => fromContext(it.replace(/[^/]*\$.*/, ''))))];
}

/** The chosen files, by their paths in the context. */
export function contextFiles(files: TreeEntry[], { dir, copied, ignored, heldOut }: ContextChoice) {
  const withInside = (glob: string) => matchAny([glob, `${glob}/**`]);
  const sources = copied.map(withInside);
  const rules = ignored.map((line) => ({
    ignores: !line.startsWith('!'),
    matches: withInside(fromContext(line.replace(/^!/, ''))),
  }));
  const isHeldOut = matcher(heldOut);
  return files
    .filter(({ path, mode }) => isWithin(dir, path) && mode !== MODE.submodule && !isHeldOut(path))
    .map((entry) => ({ ...entry, path: entry.path.slice(dir ? dir.length + 1 : 0) }))
    .filter(({ path }) => sources.some((matches) => matches(path)))
    .filter(({ path }) => !rules.findLast(({ matches }) => matches(path))?.ignores);
}

/** What an engine needs to make the image. `git` is the user's repository, and is read only if there is a build. */
export function toImageSpec({ context, ...source }: ImageSource, git: Git | undefined): Partial<ImageSpec> {
  if (!context) return source;
  async function* files(choice: NonNullable<typeof context>) {
    if (!git) {
      throw new EnvironmentError(
        'The Dockerfile copies files from a repository that is no longer there.',
        'Put the checkout back, then resume.',
      );
    }
    const chosen = contextFiles(await listTree(git, choice.commit), choice);
    for await (const { path, mode, content } of withContents(git, chosen))
      yield { path, mode: Number.parseInt(mode, 8), content };
  }
  return { ...source, context: { id: context.id, files: () => files(context) } };
}

/** Docker reads every path as one inside the context, whatever it begins with. */
function fromContext(path: string): string {
  return posix.join('/', path.trim()).replace(/^\/|\/$/g, '') || '**';
}
