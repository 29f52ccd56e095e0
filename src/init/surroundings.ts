import { posix } from 'node:path';
import type { HostEnv } from '../host/paths.js';
import { databasesOf, isTheProject, leftOut, toServices } from '../loopfile/borrowed/compose.js';
import { readCompose } from '../loopfile/borrowed/compose-file.js';
import { variablesOf } from '../loopfile/borrowed/compose-service.js';
import { readDevContainer } from '../loopfile/borrowed/devcontainer.js';
import { EXAMPLE_ENDINGS, parseEnvFile, shellVariables } from '../loopfile/borrowed/env-file.js';
import type { Sources, Variables } from '../loopfile/borrowed/types.js';
import { sourcesIn } from '../loopfile/environment.js';
import { UsageError } from '../util/errors.js';
import { listSome } from '../util/format.js';
import type { Warn } from './choices.js';
import { nearestWith, type Project, pathTo, upFrom } from './project.js';
import type { Recipe } from './stacks/recipe.js';

/** What a repository already says about the place where its code runs, as keys of a loop file. */
export interface Surroundings extends Pick<Recipe, 'image' | 'env'> {
  devcontainer?: string;
  compose?: { file: string | string[]; services: string[] };
  /** The files that these came from. */
  used: string[];
}

const DEV_CONTAINER = /^(\.devcontainer\/([^/]+\/)?|\.)devcontainer\.json$/;
const USUAL_COMPOSE_FILE = /^(docker-)?compose\.ya?ml$/;
/** Likeliest first: one for the tests, then the usual one, then one for development. */
const COMPOSE_FILES = [
  /^(docker\/)?(docker-)?compose[.-]test(ing)?\.ya?ml$|^tests?\/(docker-)?compose\.ya?ml$/,
  USUAL_COMPOSE_FILE,
  /^(docker\/|db\/)?(docker-)?compose([.-](dev|development|local))?\.ya?ml$/,
];
const TOOLCHAIN_FEATURE = /\/(node|python|go|rust|java)(:|$)/;
/** These belong to the sandbox or to the agent. Test runners set NODE_ENV themselves. */
const NOT_THE_PROJECTS =
  /^(PATH|HOME|CI|NODE_ENV|(HTTPS?|ALL|NO)_PROXY|(ANTHROPIC|CLAUDE|OPENAI|CODEX|ROUNDPEN)_\w+)$/i;

export function findSurroundings(project: Project, recipe: Recipe, env: HostEnv, warn: Warn): Surroundings {
  // What is left out of these files is said whenever the loop is loaded, and so not here.
  const { sources } = sourcesIn({ root: project.root, head: 'HEAD', env });
  const fromHere = (path: string) => posix.relative(`/${project.dir}`, `/${path}`);
  const unlessBroken = <T>(path: string, read: () => T) => {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      return void warn(`${path} is not used: ${error.message}`);
    }
  };

  const [file] = findFiles(project, [DEV_CONTAINER]);
  const container = file ? unlessBroken(file, () => readDevContainer(sources, file)) : undefined;
  const devcontainer = file && container && fromHere(file);

  const hasServices = Object.keys(container?.services ?? {}).length > 0;
  const paths = hasServices ? [] : findFiles(project, COMPOSE_FILES);
  const offers = paths.flatMap(
    (path) => unlessBroken(path, () => offerOf(project, sources, path, paths)) ?? [],
  );
  const composed = offers.find(({ services }) => services.length > 0);
  const { path, left } = composed ?? offers[0] ?? {};
  if (left) warn(`${path}: ${left} will not start. Add what the tests need under compose.services.`);
  const composeFiles = composed?.files.map(fromHere) ?? [];
  const example = exampleVariables(project);

  const seeded = Object.entries(shellVariables({ ...example?.variables, ...composed?.env })).filter(
    ([name, value]) => value && !Object.hasOwn(container?.env ?? {}, name),
  );
  const reserved = seeded.map(([name]) => name).filter((name) => NOT_THE_PROJECTS.test(name));
  if (reserved.length > 0) warn(`env leaves out ${listSome(reserved)}, which the sandbox or its tools set.`);
  const variables = {
    ...Object.fromEntries(seeded.filter(([name]) => !reserved.includes(name))),
    ...recipe.env,
  };
  // Features are not installed, so an image that gets its toolchain from one would have none.
  const isBare = container?.features.some((id) => TOOLCHAIN_FEATURE.test(id) && isNeeded(id, recipe));
  return {
    devcontainer,
    compose: composed && {
      file: composeFiles.length > 1 ? composeFiles : String(composeFiles),
      services: composed.services,
    },
    image: !container?.image ? recipe.image : isBare ? (recipe.image ?? 'node:24') : undefined,
    env: Object.keys(variables).length > 0 ? variables : undefined,
    used: [devcontainer, ...composeFiles, example?.path].filter((it) => it !== undefined),
  };
}

function isNeeded(feature: string, { name }: Recipe): boolean {
  return name.toLowerCase().startsWith(TOOLCHAIN_FEATURE.exec(feature)?.[1] ?? '');
}

/** The files with one of these names, nearest first, by their paths from the root. */
function findFiles(project: Project, names: RegExp[]): string[] {
  const found = upFrom(project).flatMap((folder) =>
    names
      .flatMap((name) => folder.files.filter((path) => name.test(path)).sort((a, b) => a.length - b.length))
      .map((path) => posix.join(folder.dir, path)),
  );
  return [...new Set(found)];
}

/** The services of a Compose file that tests are likely to need, and the variables by which the project finds them. */
function offerOf(project: Project, sources: Sources, path: string, neighbours: string[]) {
  const files = withItsOtherHalf(sources, path, neighbours);
  const all = readCompose(sources, files);
  const chosen = databasesOf(sources, all, project.dir);
  // This throws if one of them cannot be used, so that the loop does not name it.
  toServices(sources, chosen);
  const own = all.filter((it) => isTheProject(it, project.dir));
  const main = own.find(({ keys }) => keys.depends_on.length > 0) ?? own[0];
  const env = main && variablesOf(sources, main);
  return {
    path,
    files,
    env,
    services: chosen.map(({ name }) => name),
    left: leftOut(all, chosen, project.dir),
  };
}

/** Compose lays an override over the usual file unasked. A file for tests may hold only its changes to that one. */
function withItsOtherHalf(sources: Sources, path: string, neighbours: string[]): string[] {
  const usual = neighbours.find(
    (it) => USUAL_COMPOSE_FILE.test(posix.basename(it)) && posix.dirname(it) === posix.dirname(path),
  );
  const override = path.replace(/\.ya?ml$/, '.override$&');
  if (path === usual) return sources.committed.read(override) ? [path, override] : [path];
  const isWhole = readCompose(sources, [path]).every(({ keys }) => keys.image || keys.build);
  return usual && !isWhole ? [usual, path] : [path];
}

function exampleVariables(project: Project): { path: string; variables: Variables } | undefined {
  const names = EXAMPLE_ENDINGS.map((ending) => `.env${ending}`);
  const folder = nearestWith(project, ...names);
  const name = folder && names.find(folder.has);
  if (!name) return undefined;
  // A real variable wins over a file's, so one from here would hide what the tests' own file says.
  const own = parseEnvFile(['.env', '.env.test'].filter(folder.has).map(folder.read).join('\n'));
  const entries = Object.entries(parseEnvFile(folder.read(name))).filter(([key]) => !Object.hasOwn(own, key));
  return { path: pathTo(project, folder, name), variables: Object.fromEntries(entries) };
}
