import { posix } from 'node:path';
import { repoPath } from '../../host/repo-file.js';
import { stagesOf } from '../../sandbox/docker/image/dockerfile.js';
import { isWithin } from '../../snapshot/committed.js';
import { orUndefined } from '../../util/errors.js';
import { isObject, type Json, listOf, objectOf } from '../../util/json.js';
import { shellQuote } from '../../util/shell.js';
import { isOfficialImage } from '../trust.js';
import type { ComposeService } from './compose-file.js';
import { committedVariables } from './env-file.js';
import type { ImageKey, ServiceKey, Sources, Variables } from './types.js';

/** Translates one Compose service. A key that is in neither of these lists is named, and left out. */

const TRANSLATED = `image build build.context build.dockerfile build.target build.args command entrypoint
  environment env_file ports expose healthcheck volumes`;
const WITHOUT_EFFECT = `container_name hostname restart networks labels logging profiles depends_on platform
  pull_policy init tty stdin_open stop_grace_period stop_signal shm_size mem_limit cpus deploy develop ulimits`;
const UNDERSTOOD = new Set(`${TRANSLATED} ${WITHOUT_EFFECT}`.split(/\s+/));

/** The images of well-known databases and the like, by how their names end, with the port of each. */
const USUAL_PORTS: [RegExp, number][] = [
  [/(postgres(ql)?|postgis|pgvector|timescaledb(-ha)?)$/, 5432],
  [/(mysql|mariadb)(-server)?$/, 3306],
  [/mssql\/server$/, 1433],
  [/(redis(mod|-stack)?|valkey)(-server)?$/, 6379],
  [/mongo(db(-community-server)?)?$/, 27017],
  [/rabbitmq$/, 5672],
  [/memcached$/, 11211],
  [/(elasticsearch|opensearch)$/, 9200],
  [/minio$/, 9000],
];

/** `onLocalhost` is for a service that shares its network with the project's own container. */
export function toService(sources: Sources, service: ComposeService, onLocalhost: boolean) {
  const { keys } = service;
  const { files, writable, refused } = mountsOf(sources, service);
  noteLeftOut(sources, service, refused);
  const [entrypoint, args] = [keys.entrypoint, keys.command].map(wordsOf);
  const ports = portsOf(sources, service).map(({ port, published }) => {
    const local = onLocalhost ? port : published;
    return local ? `${local}:${port}` : port;
  });
  return {
    image: imageOf(sources, service),
    ports: [...new Set(ports)],
    env: variablesOf(sources, service),
    ...(entrypoint?.length
      ? { command: `exec ${[...entrypoint, ...(args ?? [])].map(shellQuote).join(' ')}` }
      : args?.length && { args }),
    ready: readyCommand(objectOf(keys.healthcheck)),
    files,
    writable,
  } satisfies ServiceKey;
}

/** `harmless` are further keys that make no difference to this service. */
export function noteLeftOut(
  sources: Sources,
  { name, file, keys, unset }: ComposeService,
  mounts: string[],
  harmless: string[] = [],
) {
  const isUnderstood = (key: string) =>
    UNDERSTOOD.has(key) ||
    harmless.includes(key) ||
    key.startsWith('x-') ||
    (key === 'network_mode' && /^service:/.test(`${keys[key]}`));
  const refused = [
    ...Object.keys(keys).filter((key) => keys[key]),
    ...Object.keys(keys.build || {}).map((key) => `build.${key}`),
  ].filter((key) => !isUnderstood(key));
  refused.push(...mounts.map((source) => `the mount of ${source}`));
  refused.push(...[...unset].map((variable) => `this machine's $${variable}`));
  if (refused.length > 0) sources.note(`${file}: ${name} runs without ${refused.join(', ')}.`);
}

export function imageOf(sources: Sources, { file, keys }: ComposeService): ImageKey | undefined {
  if (!keys.build) return keys.image ? withGlibc(sources, file, String(keys.image)) : undefined;
  const { context, dockerfile = 'Dockerfile', target, args } = keys.build;
  const dir = repoPath('', context);
  return { dockerfile: repoPath(dir, `${dockerfile}`), context: dir || '.', target, args };
}

/** A sandbox cannot be made from Alpine, and Docker's own images have a twin that it can be made from. */
export function withGlibc(sources: Sources, file: string, image: string): string {
  const twin = image.replace(/(?:-|(:))alpine[\d.]*(@.*)?$/, (_, colon) => (colon ? ':latest' : ''));
  if (twin === image || !isOfficialImage(image)) return image;
  sources.note(`${file}: ${twin} stands in for ${image}, since a sandbox cannot be made from Alpine.`);
  return twin;
}

export function variablesOf(sources: Sources, { name, file, keys }: ComposeService): Variables {
  const fromFiles = keys.env_file.map((path) => {
    const found = committedVariables(sources.committed, path);
    if (!found) sources.note(`${file}: ${name} runs without ${path}, which is not committed.`);
    return found;
  });
  return Object.assign({}, ...fromFiles, keys.environment);
}

/** Nothing is mounted. Committed files are copied in, and a folder for data starts empty. */
function mountsOf(sources: Sources, { keys }: ComposeService) {
  const files: Variables = {};
  const writable: string[] = [];
  const refused: string[] = [];
  for (const { source, target } of keys.volumes) {
    const path = insideRepository(source);
    const held = sources.committed.files().filter((it) => path !== undefined && isWithin(path, it.path));
    const isFile = held[0]?.path === path || /\.\w+$/.test(target.replace(/\.d$/, ''));
    const folder = path !== undefined && isFile ? posix.dirname(target) : target;
    if (source === undefined) writable.push(target);
    else if (path === undefined || !/^\/./.test(folder) || (isFile && held.length === 0))
      refused.push(source || target);
    else if (held.every((it) => /\/\.(git)?(keep|ignore)$/.test(it.path))) writable.push(target);
    else files[target] = path || '.';
  }
  return { files, writable, refused };
}

export function insideRepository(path: string | undefined): string | undefined {
  return path ? orUndefined(() => repoPath('', path)) : undefined;
}

function portsOf(sources: Sources, service: ComposeService) {
  const usual = usualPortOf(sources, service);
  const exposed = tcpPorts(service.keys.expose);
  // Every port is waited for, and a database often exposes others that it never opens.
  const needed = exposed.some(({ port }) => port === usual) ? tcpPorts(usual) : exposed;
  const listed = [...tcpPorts(service.keys.ports), ...needed];
  const inDockerfile = /^\s*EXPOSE\s+(\d+)/im.exec(dockerfileOf(sources, service))?.[1];
  // A service that only other containers use lists no port.
  return listed.length > 0 ? listed : tcpPorts(inDockerfile ?? usual);
}

function tcpPorts(entries: unknown): { port: number; published: number }[] {
  return listOf(entries).flatMap((entry) => {
    const { published = '', target, protocol = 'tcp' } = objectOf(entry);
    const text = isObject(entry) ? `${published}:${target}/${protocol}` : String(entry);
    const [, local, port] = /(?:^|:)(?:(\d+):)?(\d+)(?:\/tcp)?$/.exec(text) ?? [];
    return port ? { port: Number(port), published: Number(local) } : [];
  });
}

/** Only a well-known database, or an image that is built from one, has a usual port. */
export function usualPortOf(sources: Sources, service: ComposeService): number | undefined {
  const image = stagesOf(dockerfileOf(sources, service)).at(-1)?.from ?? String(service.keys.image);
  return USUAL_PORTS.find(([name]) => name.test(image.replace(/[:@][^/]*$/, '')))?.[1];
}

function dockerfileOf(sources: Sources, service: ComposeService): string {
  const image = service.keys.build && imageOf(sources, service);
  return isObject(image) ? sources.read(image.dockerfile, 'Dockerfile').text : '';
}

function readyCommand({ test, disable }: Json): string | undefined {
  if (disable || !test) return undefined;
  if (!Array.isArray(test)) return String(test);
  const [kind, ...words] = test.map(String);
  if (kind === 'NONE') return undefined;
  return (kind === 'CMD-SHELL' ? words : words.map(shellQuote)).join(' ');
}

/** Compose splits a command as a shell would, and expands nothing in it. */
function wordsOf(command: unknown): string[] | undefined {
  if (typeof command !== 'string') return Array.isArray(command) ? command.map(String) : undefined;
  const unquote = (word: string) =>
    word.replace(
      /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs,
      (_, single, double, escaped) => single ?? escaped ?? double.replace(/\\(["\\$])/g, '$1'),
    );
  return command.match(/(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+/gs)?.map(unquote);
}
