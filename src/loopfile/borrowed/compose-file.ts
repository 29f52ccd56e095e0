import { posix } from 'node:path';
import { requireYamlName } from '../../host/repo-file.js';
import { UsageError } from '../../util/errors.js';
import { isObject, type Json, listOf, objectOf } from '../../util/json.js';
import { readYaml } from '../../util/yaml.js';
import { committedVariables, interpolate } from './env-file.js';
import type { Sources, Variables } from './types.js';

/** One service of a Compose project, with its variables filled in and what it extends merged. */
export interface ComposeService {
  name: string;
  /** The file that first names it. */
  file: string;
  keys: Keys;
  /** Variables that it uses, and that only somebody's own machine could give. */
  unset: Set<string>;
}

/** Compose has several forms for these keys, and here each has one. Paths start at the root, and may lead out of it. */
interface Keys extends Json {
  build?: { context: string; dockerfile?: string; target?: string; args: Variables };
  environment: Variables;
  env_file: string[];
  /** One that the engine keeps has no source. */
  volumes: { source?: string; target: string }[];
  depends_on: string[];
}

const ADDED_UP = ['ports', 'expose', 'volumes', 'env_file', 'depends_on'];
const MAX_EXTENDS = 10;

/** Later files override earlier ones, as with `docker compose -f a -f b`. */
export function readCompose(sources: Sources, paths: string[]): ComposeService[] {
  const dir = posix.dirname(paths[0] ?? '');
  const committed = committedVariables(sources.committed, posix.join(dir, '.env'));
  const services = new Map<string, ComposeService>();
  for (const file of paths) {
    const all = servicesIn(sources, file);
    for (const name of Object.keys(all)) {
      const service = services.get(name) ?? { name, file, keys: {} as Keys, unset: new Set() };
      for (const { written, from } of lineageOf(sources, { file, from: dir, all }, name)) {
        // Compose would run in the first file's folder, whichever file a path is written in.
        const shell = { PWD: posix.relative(`/${from}`, `/${dir}`) || '.', ...committed, ...sources.env };
        service.keys = merge(service.keys, inOneForm(filledIn(written, shell, service.unset), from)) as Keys;
      }
      if (service.keys.build) service.keys.build.context ??= dir;
      services.set(name, service);
    }
  }
  return [...services.values()];
}

function servicesIn(sources: Sources, path: string): Json {
  const { text } = sources.read(requireYamlName(path), 'Compose file');
  // These two tags are Compose's own, and say how to merge. A plain merge is near enough to both.
  const top = objectOf(readYaml(Buffer.from(text.replace(/(?<=:\s+)!(reset|override)\b/g, '')), path));
  if (top.include)
    sources.note(`${path}: the files under include are not read. List them under compose.file.`);
  if (isObject(top.services) || top.include) return objectOf(top.services);
  throw new UsageError(`${path} has no services.`, 'Name a Compose file, with a "services:" section.');
}

/** What a service extends, and then the service itself. Each has the folder from which its paths start. */
function lineageOf(
  sources: Sources,
  place: { file: string; from: string; all: Json },
  name: string,
  depth = 0,
): { written: Json; from: string }[] {
  if (!Object.hasOwn(place.all, name) || depth > MAX_EXTENDS) {
    throw new UsageError(
      `${place.file}: a service extends ${name}, which ${depth > MAX_EXTENDS ? 'leads back to itself' : 'is not there'}.`,
      'Correct its "extends".',
    );
  }
  const { extends: parent, ...written } = objectOf(place.all[name]);
  const own = { written, from: place.from };
  if (!parent) return [own];
  const { service = parent, file: other } = objectOf(parent);
  const file = posix.join(place.from, String(other));
  const next = other ? { file, from: posix.dirname(file), all: servicesIn(sources, file) } : place;
  return [...lineageOf(sources, next, String(service), depth + 1), own];
}

function filledIn(written: Json, shell: Variables, unset: Set<string>): Json {
  const leaveEmpty = (name: string) => {
    unset.add(name);
    return '';
  };
  const fill = (_: string, it: unknown) => (typeof it === 'string' ? interpolate(it, shell, leaveEmpty) : it);
  const keys: Json = JSON.parse(JSON.stringify(written), fill);
  // A variable with no value is taken from the shell that runs Compose.
  const fromShell = (name: string) => (Object.hasOwn(shell, name) ? shell[name] : leaveEmpty(name));
  const environment = pairsOf(keys.environment)
    .map(([name, value]) => [name, value ?? fromShell(name)] as const)
    .filter(([name, value]) => value || !unset.has(name));
  return { ...keys, environment: Object.fromEntries(environment) };
}

function inOneForm({ build, env_file, volumes, tmpfs, depends_on, links, ...keys }: Json, dir: string): Json {
  const fromRoot = (path: unknown) =>
    /^([/\\~]|[a-z]:|$)/i.test(String(path)) ? String(path) : posix.join(dir, String(path));
  const mountOf = (volume: unknown) => {
    const { type, source, target: long } = objectOf(volume);
    if (long) return { source: type === 'bind' ? fromRoot(source) : undefined, target: String(long) };
    const [first = '', target] = String(volume).split(/(?<!^[a-z](?=:\\)):/i);
    const isPath = target && /^[.~]|[/\\]|^$/.test(first);
    return { source: isPath ? fromRoot(first) : undefined, target: target ?? first };
  };
  const buildOf = ({ context, target, args, ...rest }: Json) => ({
    ...rest,
    context: context && fromRoot(context),
    target: target?.toString(),
    args: Object.fromEntries(pairsOf(args).filter(([, value]) => value !== undefined)),
  });
  return {
    ...keys,
    build: build && buildOf(isObject(build) ? build : { context: build }),
    env_file: listOf(env_file).map((entry) => fromRoot(objectOf(entry).path ?? entry)),
    volumes: [...listOf(volumes), ...listOf(tmpfs).map((it) => String(it).replace(/:.*/, ''))].map(mountOf),
    depends_on: [...listOf(isObject(depends_on) ? Object.keys(depends_on) : depends_on), ...listOf(links)],
  };
}

/** Variables and build arguments are a mapping, or a list of `NAME=value`. */
function pairsOf(given: unknown): [string, string | undefined][] {
  const entries = Array.isArray(given)
    ? given.map((item) => String(item).split(/=(.*)/s))
    : Object.entries(objectOf(given));
  return entries.map(([name, value]) => [name, value?.toString()]);
}

function merge(earlier: Json, later: Json): Json {
  const merged = Object.entries(later).map(([key, value]) => {
    if (isObject(value)) return [key, merge(objectOf(earlier[key]), value)];
    if (Array.isArray(value) && ADDED_UP.includes(key)) return [key, [...listOf(earlier[key]), ...value]];
    return [key, value === undefined ? earlier[key] : value];
  });
  return { ...earlier, ...Object.fromEntries(merged) };
}
