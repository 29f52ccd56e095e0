import { posix } from 'node:path';
import { readRepoFile, repoPath } from '../host/repo-file.js';
import { committedIn, isWithin } from '../snapshot/committed.js';
import type { Repository } from '../snapshot/types.js';
import { UsageError } from '../util/errors.js';
import { sha256 } from '../util/hash.js';
import { decodeText } from '../util/text.js';
import { companionsOf, serviceNamed, toServices } from './borrowed/compose.js';
import { readCompose } from './borrowed/compose-file.js';
import { readDevContainer } from './borrowed/devcontainer.js';
import type { ImageKey, ServiceKey, Sources, Variables } from './borrowed/types.js';
import { contextFiles, copiedBy, type ImageSource } from './image-source.js';
import { type Loop, loopSchema, type ParsedLoop } from './loop-schema.js';

/** A Dockerfile that the loop builds. */
export interface Build {
  path: string;
  content: Buffer;
  source: ImageSource;
  /** The committed files that it copies. */
  copies: string[];
  /** The key of the loop file that led to it. */
  key: 'image' | 'services' | 'borrowed';
}

export interface LoadedEnvironment {
  keys: Pick<Loop, 'image' | 'env' | 'services' | 'setup'>;
  builds: Build[];
  /** What a Compose file or a dev container asks for, which can change while the loop file does not. */
  borrowed: { images: string[]; services: number; uncommitted: string[] };
  notes: string[];
}

export function sourcesIn(repository: Pick<Repository, 'root' | 'head' | 'env'>, env: Variables = {}) {
  const [read, notes] = [new Set<string>(), new Set<string>()];
  const sources: Sources = {
    env,
    committed: committedIn(repository),
    note: (text) => void notes.add(text),
    read(path, what) {
      const content = readRepoFile(repository.root, path);
      if (!content) throw new UsageError(`The ${what} ${path} does not exist.`, 'Check its path.');
      read.add(path);
      return { path, content, text: decodeText(content, path).text };
    },
  };
  return { sources, read, notes };
}

/** Works out what a loop's sandboxes are made of. The loop's own keys win over what it borrows. */
export function loadEnvironment(
  repository: Repository,
  parsed: ParsedLoop,
  { dir, heldOut }: Pick<Loop, 'dir' | 'heldOut'>,
): LoadedEnvironment {
  const { sources, read, notes } = sourcesIn(repository, parsed.env);
  const { devcontainer, compose } = parsed;
  const container =
    devcontainer && readDevContainer(sources, repoPath(dir, devcontainer.file), devcontainer.create);
  const lent = Object.entries({
    ...container?.services,
    ...(compose && composedServices(sources, compose, dir)),
  }).filter(([name]) => !Object.hasOwn(parsed.services, name));
  const lentImage = parsed.image === undefined ? container?.image : undefined;

  const builds: Build[] = [];
  // A borrowed path starts at the root, and the loop's own at its folder.
  const startOf = (key: Build['key']) => (key === 'borrowed' ? '' : dir);
  const sourceOf = (image: ImageKey | undefined, key: Build['key']): ImageSource => {
    if (typeof image !== 'object') return { from: image };
    const build = loadBuild(sources, image, { from: startOf(key), heldOut, commit: repository.head });
    builds.push({ ...build, key });
    return build.source;
  };
  const loadServices = (services: [string, ServiceKey][], key: Build['key']) =>
    services.map(([name, { image, files, ...rest }]) => [
      name,
      {
        ...rest,
        image: typeof image === 'object' ? sourceOf(image, key) : image,
        files: files && committedPaths(sources, startOf(key), name, files),
      },
    ]);
  const keys = {
    image: lentImage ? sourceOf(lentImage, 'borrowed') : sourceOf(parsed.image, 'image'),
    env: { ...container?.env, ...parsed.env },
    setup: withCommands(parsed.setup, container?.create ?? []),
    services: Object.fromEntries([
      ...loadServices(lent, 'borrowed'),
      ...loadServices(Object.entries(parsed.services), 'services'),
    ]),
  };
  const images = [lentImage, ...lent.map(([, { image }]) => image)].filter((it) => typeof it === 'string');
  const uncommitted = [...read].filter(
    (path) =>
      !builds.some((it) => it.path === path) && !sources.committed.files().some((it) => it.path === path),
  );
  return { keys, builds, borrowed: { images, services: lent.length, uncommitted }, notes: [...notes] };
}

export function buildsAnImage({ image, services }: Loop): boolean {
  return image.dockerfile !== undefined || Object.values(services).some((it) => typeof it.image === 'object');
}

function composedServices(sources: Sources, compose: NonNullable<ParsedLoop['compose']>, dir: string) {
  const paths = compose.file.map((path) => repoPath(dir, path));
  const all = readCompose(sources, paths);
  const chosen = compose.services?.map((name) => serviceNamed(all, name, paths.join(' with ')));
  return toServices(sources, chosen ?? companionsOf(all, dir));
}

function loadBuild(
  sources: Sources,
  { dockerfile, context, target, args = {} }: Exclude<ImageKey, string>,
  { from, heldOut, commit }: { from: string; heldOut: string[]; commit: string },
): Omit<Build, 'key'> {
  const { path, content, text } = sources.read(repoPath(from, dockerfile), 'Dockerfile');
  const source = { dockerfile: text, target, args: Object.keys(args).length > 0 ? args : undefined };
  const copied = copiedBy(text, target);
  if (copied.length === 0) return { path, content, source, copies: [] };

  const dir = repoPath(from, context ?? '.');
  const { committed } = sources;
  const ignoreFile =
    committed.read(`${path}.dockerignore`) ?? committed.read(posix.join(dir, '.dockerignore'));
  const lines = ignoreFile ? decodeText(ignoreFile, '.dockerignore').text.split(/[\r\n]+/) : [];
  const choice = { dir, copied, heldOut, ignored: lines.filter((line) => /^\s*[^#\s]/.test(line)) };
  const files = contextFiles(committed.files(), choice);
  return {
    ...{ path, content },
    source: { ...source, context: { ...choice, commit, id: sha256(JSON.stringify(files)) } },
    copies: files.map((it) => it.path),
  };
}

function committedPaths(
  { committed }: Sources,
  from: string,
  service: string,
  files: Record<string, string>,
) {
  const resolved = Object.entries(files).map(([target, given]) => {
    const path = repoPath(from, given);
    if (committed.files().some((it) => isWithin(path, it.path))) return [target, path];
    throw new UsageError(`The service ${service} needs ${path}, which is not committed.`, 'Commit it.');
  });
  return Object.fromEntries(resolved);
}

function withCommands(setup: ParsedLoop['setup'], lines: string[]): ParsedLoop['setup'] {
  if (lines.length === 0) return setup;
  const run = [setup?.run, ...lines].filter(Boolean).join('\n');
  return setup ? { ...setup, run } : loopSchema.shape.setup.parse(run);
}
