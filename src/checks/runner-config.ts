import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { MODE } from '../snapshot/objects.js';
import type { FileChange, FileEdit, Veto } from '../snapshot/types.js';
import { listSome } from '../util/format.js';
import { parseLoosely } from '../util/json.js';
import { Reach } from './reach/reach.js';
import {
  conversions,
  INSTALL_HOOKS,
  isRunnerConfig,
  manifestKeys,
  pythonSettings,
  SHARED_PYTHON_CONFIG,
  withPythonSettingsOf,
} from './runner-files.js';

type Side = 'before' | 'after';
type Manifest = Record<string, Record<string, unknown> | undefined>;

/** A top-level key of a package.json, or one inside it. */
type Key = [group: string, name?: string];

const VERBS = { added: 'adds', modified: 'edits', deleted: 'deletes' };
const NOT_FROM_A_REGISTRY = /^(?:file:|link:|portal:|npm:|[./])/;

/** A change to what runs the tests, rather than to what is tested. */
export interface RunnerChange {
  path: string;
  /** The path itself, or such as `the "test" script in package.json`. */
  part: string;
  status: FileChange['status'];
  /** That part was there before, so it was edited or removed and not just added. */
  existed: boolean;
  /** The file with that part as it was, and the rest as it is now. */
  undone: FileEdit;
}

export function runnerVeto({ path, part, status }: RunnerChange): Veto {
  const verb = part === path ? VERBS[status] : 'changes';
  return { kind: 'test-runner', path, message: `${verb} ${part}, which decides how the checks run` };
}

/** `isTest` says which files are tests, even where a command names them. */
export async function runnerChanges(
  changes: FileChange[],
  read: (side: Side, path: string) => Promise<Buffer | undefined>,
  commands: { run: string; cwd: string }[],
  isTest: (path: string) => boolean = () => false,
): Promise<RunnerChange[]> {
  if (commands.length === 0) return [];
  const texts = new Map<string, Promise<string | undefined>>();
  const text = (side: Side, path: string) => {
    const found =
      texts.get(side + path) ?? read(side, path).then((bytes) => bytes?.toString().replace(/^\ufeff/, ''));
    texts.set(side + path, found);
    return found;
  };

  // Only the side before is followed: whatever would lead somewhere new is itself such a change.
  const reach = new Reach((path) => text('before', path));
  for (const { run, cwd } of commands) await reach.follow(run, cwd);
  for (const { path, status } of changes) {
    if (!isPackageJson(path) || status === 'added') continue;
    for (const name of reach.workspaceScripts) await reach.followScript(name, posix.dirname(path));
  }

  const alteration = async (change: FileChange): Promise<RunnerChange | undefined> => {
    const { path, status } = change;
    const whole = { path, status, part: path, existed: status !== 'added', undone: change.before ?? null };
    if (isRunnerConfig(path, reach.tools) || (isGuarded(change, reach.files) && !isTest(path))) return whole;
    const isAttributes = posix.basename(path) === '.gitattributes';
    if (!isAttributes && !isPackageJson(path) && !SHARED_PYTHON_CONFIG.test(path)) return undefined;
    if (!isAttributes && change.after?.mode === MODE.link) return whole;

    const [before = '', after = ''] = await Promise.all([text('before', path), text('after', path)]);
    const partly = (part: string, existed: boolean, undone: string | undefined) => ({
      ...whole,
      part,
      existed,
      undone: undone === undefined || status === 'deleted' ? whole.undone : Buffer.from(undone),
    });
    if (isAttributes) {
      if (conversions(before) === conversions(after)) return undefined;
      return partly(`how ${path} has files checked out`, conversions(before) !== '', undefined);
    }
    if (!isPackageJson(path)) {
      const settings = pythonSettings(before, reach.tools);
      if (settings === pythonSettings(after, reach.tools)) return undefined;
      return partly(
        `the test settings in ${path}`,
        settings !== '',
        withPythonSettingsOf(before, after, reach.tools),
      );
    }
    const [old, manifest] = [parseManifest(before), parseManifest(after)];
    const keys = alteredKeys(old, manifest, path, reach);
    if (keys.length === 0) return undefined;
    const existed = keys.some((key) => !isAbsent(valueAt(old, key)));
    return partly(`${listSome(keys.map(describeKey))} in ${path}`, existed, withKeysOf(old, after, keys));
  };

  const found: RunnerChange[] = [];
  for (const change of changes) {
    const altered = await alteration(change);
    if (altered) found.push(altered);
  }
  return found;
}

const isPackageJson = (path: string) => posix.basename(path) === 'package.json';
const parseManifest = (text: string) => parseLoosely(text) as Manifest;

function isGuarded({ path, status, before, after }: FileChange, files: Set<string>): boolean {
  // Making a script executable changes nothing that it does.
  if (status === 'modified' && before?.id === after?.id && after?.mode === MODE.program) return false;
  // A link in the place of a folder changes every file that seems to be in it.
  return (
    files.has(path) || (after?.mode === MODE.link && [...files].some((file) => file.startsWith(`${path}/`)))
  );
}

function alteredKeys(before: Manifest, after: Manifest, path: string, reach: Reach): Key[] {
  const differs = (group: string) => (name: string) =>
    !isDeepStrictEqual(before[group]?.[name], after[group]?.[name]);
  const scripts = new Set([...(reach.scripts.get(path) ?? []), ...INSTALL_HOOKS]);
  // A dependency is free to change, unless it puts another program under a runner's name.
  const impostors = ['dependencies', 'devDependencies', 'optionalDependencies', 'overrides'].flatMap(
    (group) =>
      [...reach.tools]
        .filter((tool) => differs(group)(tool) && NOT_FROM_A_REGISTRY.test(String(after[group]?.[tool])))
        .map((tool): Key => [group, tool]),
  );
  return [
    ...[...scripts].filter(differs('scripts')).map((name): Key => ['scripts', name]),
    ...manifestKeys(reach.tools)
      .filter((key) => !isDeepStrictEqual(before[key], after[key]))
      .map((key): Key => [key]),
    ...impostors,
  ];
}

function describeKey([group, name]: Key): string {
  if (name === undefined) return `"${group}"`;
  return group === 'scripts' ? `the "${name}" script` : `${group}.${name}`;
}

function valueAt(manifest: Manifest, [group, name]: Key): unknown {
  return name === undefined ? manifest[group] : manifest[group]?.[name];
}

/** A script such as the one that `npm init` writes only says that there are no tests. */
function isAbsent(value: unknown): boolean {
  return value === undefined || /^(?:echo [^&|;`$]*(?:&& exit \d)?|exit \d)$/.test(String(value));
}

/** It keeps the file's indentation, since a check may run a formatter on it. */
function withKeysOf(old: Manifest, text: string, keys: Key[]): string {
  const undone = parseManifest(text);
  for (const [group, name] of keys) {
    undone[group] = name === undefined ? old[group] : { ...undone[group], [name]: old[group]?.[name] };
  }
  return `${JSON.stringify(undone, null, /^[ \t]+/m.exec(text)?.[0])}\n`;
}
