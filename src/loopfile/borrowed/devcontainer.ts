import { posix } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { repoPath, requireYamlName } from '../../host/repo-file.js';
import { WORKSPACE } from '../../sandbox/layout.js';
import { isWithin } from '../../snapshot/committed.js';
import { UsageError } from '../../util/errors.js';
import { truncate } from '../../util/format.js';
import { isObject, type Json, listOf, objectOf } from '../../util/json.js';
import { shellQuote } from '../../util/shell.js';
import { databasesOf, leftOut, serviceNamed, toServices } from './compose.js';
import { readCompose } from './compose-file.js';
import { imageOf, insideRepository, noteLeftOut, variablesOf, withGlibc } from './compose-service.js';
import { shellVariables } from './env-file.js';
import type { ImageKey, ServiceKey, Sources, Variables } from './types.js';

export interface DevContainer {
  image?: ImageKey;
  env: Variables;
  services: Record<string, ServiceKey>;
  /** Its create commands, as lines for `setup`. */
  create: string[];
  /** The ids of its features, which are not installed. */
  features: string[];
}

const CREATE_COMMANDS = ['onCreateCommand', 'updateContentCommand', 'postCreateCommand'];
/** These would run on this machine, or loosen the container. */
const NEVER_PASSED_ON = ['initializeCommand', 'mounts', 'runArgs', 'privileged', 'capAdd', 'securityOpt'];
const BEYOND_SETUP =
  /(?:^|[\s;&|(])(sudo|apt(?:-get)?|docker(?:-compose)?|curl|wget|corepack|pre-commit|playwright install|npm (?:i|install) (?:-g|--global))(?=\s)/m;
/** It may follow a flag, as in `-I/usr/include`, but not a name or a variable. */
const ABSOLUTE_PATH = /(?<=^|[^\w.})-]|(?:^|\s)-\w)(?:\/[\w.@+-]+)+/g;

/** With `create` off, the create commands are not looked at. */
export function readDevContainer(sources: Sources, path: string, create = true): DevContainer {
  const here = posix.dirname(path);
  const project = repoPath('', here.replace(/(^|\/)\.devcontainer(\/[^/]+)?$/, '$1'));
  const folder = posix.join(WORKSPACE, project);
  const written = readJsonc(sources, path);
  const refused = new Set([...NEVER_PASSED_ON, 'postStartCommand'].filter((key) => isGiven(written[key])));
  const fill = (text: unknown) =>
    substitute(movedTo(folder, written.workspaceFolder, String(text)), folder, refused);
  const variables = (given: unknown): Variables =>
    Object.fromEntries(
      Object.entries(objectOf(given)).flatMap(([name, value]) =>
        value === null || (value && !fill(value)) ? [] : [[name, fill(value)]],
      ),
    );

  const composed = written.dockerComposeFile ? fromCompose(sources, written, path, project) : undefined;
  const build = objectOf(written.build);
  if (isGiven(build.options)) refused.add('build.options');
  // The format's older spelling has these two keys outside `build`.
  const { dockerfile = written.dockerFile, context = written.context ?? '.' } = build;
  const built = Boolean(dockerfile) && {
    dockerfile: repoPath(here, String(dockerfile)),
    context: repoPath(here, String(context)) || '.',
    target: build.target?.toString(),
    args: variables(build.args),
  };
  const image = built || (written.image ? withGlibc(sources, path, fill(written.image)) : composed?.image);
  const env = shellVariables({
    ...composed?.env,
    ...variables(written.containerEnv),
    ...variables(written.remoteEnv),
  });

  const commands = (create ? CREATE_COMMANDS : []).flatMap((key) => commandsIn(written[key])).map(fill);
  const runnable = commands.filter((command) => {
    const program = BEYOND_SETUP.exec(withItsScripts(sources, folder, command))?.[1];
    if (program)
      sources.note(
        `${path}: \`${truncate(command, 60)}\` is not run. It uses ${program}, and setup has neither root nor the open network.`,
      );
    return !program;
  });
  const features = Object.keys(objectOf(written.features));
  for (const id of features) refused.add(`the feature ${posix.basename(id)}`);
  if (refused.size > 0) sources.note(`${path}: sandboxes run without ${[...refused].join(', ')}.`);
  return {
    ...{ image, env, features },
    services: composed?.services ?? {},
    create: runnable.flatMap((command) => [`cd ${shellQuote(folder)}`, command]),
  };
}

function fromCompose(sources: Sources, written: Json, path: string, project: string) {
  const files = listOf(written.dockerComposeFile).map((it) => repoPath(posix.dirname(path), String(it)));
  const all = readCompose(sources, files);
  const own = serviceNamed(all, String(written.service), files.join(' with '));
  const others = all.filter((it) => it !== own);
  const listed = written.runServices ? listOf(written.runServices) : undefined;
  const databases = databasesOf(sources, others, project).filter(
    ({ name }) => !listed || own.keys.depends_on.includes(name),
  );
  const chosen = others.filter((it) => databases.includes(it) || listed?.includes(it.name));
  const left = !listed && leftOut(others, chosen, project);
  if (left) sources.note(`${path}: ${left} will not start. List what the tests need under runServices.`);
  // The mount of the project, or of a folder around it, is what the workspace replaces.
  const mounts = own.keys.volumes.flatMap(({ source }) =>
    source && insideRepository(source) === undefined && !/^(\.\.\/?)+$/.test(source) ? source : [],
  );
  noteLeftOut(sources, own, mounts, ['user', 'working_dir']);
  return {
    image: imageOf(sources, own),
    env: variablesOf(sources, own),
    services: toServices(sources, chosen, own),
  };
}

function readJsonc(sources: Sources, path: string): Json {
  const { text } = sources.read(requireYamlName(path), 'dev container');
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first && isObject(value)) return value;
  const line = text.slice(0, first?.offset ?? 0).split('\n').length;
  const cause = first ? printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&') : 'object expected';
  throw new UsageError(`${path}, line ${line}: ${cause.toLowerCase()}.`, 'Correct its JSON.');
}

/** Rewrites the paths that lie in the folder where the dev container's own tools would put the project. */
function movedTo(folder: string, workspaceFolder: unknown, text: string): string {
  const given = `${workspaceFolder}`.replace(/\/$/, '');
  // A folder of one part, such as /app, is as likely to be the path of a URL.
  const isDistinct = /^\/.+\/./.test(given);
  return text.replace(ABSOLUTE_PATH, (path) =>
    isDistinct && isWithin(given, path)
      ? folder + path.slice(given.length)
      : path.replace(/^\/workspaces\/[^/]+/, WORKSPACE),
  );
}

/** Fills in the format's own variables. Those of this machine are never read: they get their default, or nothing. */
function substitute(text: string, folder: string, refused: Set<string>): string {
  return text.replace(
    /\$\{(?:(containerEnv|localEnv|env):(\w+)(?::([^}]*))?|(?:container|local)WorkspaceFolder(Basename)?)\}/g,
    (_, scope, name, fallback, basename) => {
      if (!scope) return basename ? posix.basename(folder) : folder;
      if (scope === 'containerEnv') return `\${${name}:-${fallback ?? ''}}`;
      if (fallback === undefined) refused.add(`this machine's $${name}`);
      return fallback ?? '';
    },
  );
}

/** A command is shell text, a list of words, or several of either by name. */
function commandsIn(given: unknown): string[] {
  if (isObject(given)) return Object.values(given).flatMap(commandsIn);
  const text = Array.isArray(given) ? given.map((word) => shellQuote(String(word))).join(' ') : given;
  return typeof text === 'string' && text.trim() ? [text] : [];
}

/** A command and the committed shell scripts that it names, without their comments. */
function withItsScripts({ committed }: Sources, folder: string, command: string): string {
  const scripts = (command.match(/[\w./-]+/g) ?? []).map((word) => {
    const text = committed.read(posix.relative(WORKSPACE, posix.resolve(folder, word)))?.toString() ?? '';
    return /\.(ba)?sh$/.test(word) || /^#!.*sh\b/.test(text) ? text : '';
  });
  return [command, ...scripts].join('\n').replace(/^\s*#.*/gm, '');
}

function isGiven(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}
