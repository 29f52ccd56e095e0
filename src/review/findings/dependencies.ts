import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse as parseToml } from 'smol-toml';
import { listSome, plural } from '../../util/format.js';
import { omit } from '../../util/objects.js';
import {
  dependenciesIn,
  type Entry,
  INSTALL_SCRIPT,
  installScripts,
  JSON_SECTIONS,
  type Versions,
} from './manifests.js';
import type { Finding, Risk } from './types.js';
import { describeUpdate, mayBreak, versionIn, withoutVersions } from './versions.js';

/** What a change to a manifest does to the project's dependencies, and whether it does anything else. */

// A dependency that does not come from the registry under its own name.
const ELSEWHERE =
  /:\/\/|^(git|github|gitlab|bitbucket|file|link|npm):|^git@|^[\w.-]+\/|\b(git|url|path) ?=|\.(tgz|tar(\.gz)?)$/i;
const NPM_METADATA =
  /^(name|version|description|keywords|author|license|private|type|main|module|types(Versions)?|exports|files|jest|mocha|ava|c8|nyc)$/;

function compare({ path, before, after }: Versions) {
  const [old, now] = [dependenciesIn(path, before), dependenciesIn(path, after)];
  const [known, unchanged] = [
    new Map(old.map(({ name, value }) => [name, value])),
    new Set(old.map(withValue)),
  ];
  const names = new Set(now.map(({ name }) => name));
  const changed = now.filter((it) => !unchanged.has(withValue(it)));
  return {
    added: changed.filter(({ name }) => !known.has(name)),
    moved: changed.filter(({ value }) => ELSEWHERE.test(value)),
    updated: changed
      .filter(({ name, value }) => known.has(name) && !ELSEWHERE.test(value))
      .map((it) => ({ ...it, from: known.get(it.name) ?? '' })),
    removed: old.filter(({ name }) => !names.has(name)).map((it) => ({ ...it, line: undefined })),
  };
}

export function manifestFindings(versions: Versions): Finding[] {
  const { path, before, after } = versions;
  const { added, moved, updated, removed } = compare(versions);
  const oldScripts = new Set(installScripts(path, before).map(withValue));
  const scripts = installScripts(path, after).filter((script) => !oldScripts.has(withValue(script)));
  const report = <T extends { line?: number }>(
    [kind, risk]: [string, Risk],
    entries: T[],
    message: (count: string) => string,
    describe: (entry: T) => string,
  ): Finding[] =>
    entries.slice(0, 1).map(({ line }) => ({
      ...{ kind, risk, message: message(plural(entries.length, 'package')), file: path, line },
      evidence: listSome(entries.map(describe), 8),
    }));
  const withVersion = ({ name, value }: Pick<Entry, 'name' | 'value'>) =>
    `${name} ${(!ELSEWHERE.test(value) && versionIn(value)) || ''}`.trim();
  const update = ({ name, from, value }: (typeof updated)[number]) => describeUpdate(name, from, value);
  const breaking = updated.filter(({ from, value }) => mayBreak(from, value));
  const routine = updated.filter((it) => !breaking.includes(it));
  return [
    ...report(
      ['install-script', 'high'],
      scripts,
      () => 'A script now runs whenever the package is installed',
      withValue,
    ),
    ...report(
      ['download-address', 'high'],
      moved,
      () => 'A dependency comes from outside the registry',
      withValue,
    ),
    ...report(
      ['dependency', 'high'],
      added,
      (count) => `The project now depends on ${count.replace(' ', ' new ')}`,
      withVersion,
    ),
    ...report(
      ['dependency-updated', 'medium'],
      breaking,
      (count) => `${count} moved to a version that may not be compatible`,
      update,
    ),
    ...report(
      ['dependency-updated', 'low'],
      routine,
      (count) => `${count} moved to a compatible version`,
      update,
    ),
    ...report(
      ['dependency-removed', 'low'],
      removed,
      (count) => `The project no longer depends on ${count}`,
      withVersion,
    ),
  ];
}

/**
 * Whether a manifest has changed in any way that `manifestFindings` does not report. With `testsAreJudged`, its
 * metadata and whatever runs its tests do not count.
 */
export function changesAnythingElse(versions: Versions, testsAreJudged: boolean): boolean {
  const { path, before, after } = versions;
  if (compare(versions).updated.some(({ from, value }) => withoutVersions(from) !== withoutVersions(value)))
    return true;
  if (!path.toLowerCase().endsWith('.json')) {
    const [old, now] = [linesBeside(path, before), linesBeside(path, after)];
    const known = new Set(old.shared);
    return old.own !== now.own || now.shared.some((words) => words !== '' && !known.has(words));
  }
  const rest = (text: string) => {
    const { scripts, ...keys } = JSON.parse(text || '{}');
    // Only what was read is set aside. A key that is written twice is read once, and installed from the other.
    const read = new Set([...dependenciesIn(path, text), ...installScripts(path, text)].map(withValue));
    const unread = (table: unknown, skips: (name: string) => boolean) =>
      Object.entries(table ?? {}).filter(
        ([name, value]) => !(skips(name) && read.has(withValue({ name, value }))),
      );
    const others = omit(keys, ...JSON_SECTIONS);
    return [
      JSON_SECTIONS.map((section) => unread(keys[section], () => true)),
      testsAreJudged ? except(others, NPM_METADATA) : others,
      unread(testsAreJudged ? except(scripts, /^test(:|$)/) : scripts, (name) => INSTALL_SCRIPT.test(name)),
    ];
  };
  return !isSame(rest, versions);
}

/** Whether a manifest's change installs nothing, and runs nothing but the tests. */
export function changesOnlyTestsOrMetadata(versions: Versions): boolean {
  const name = posix.basename(versions.path);
  const rest = (text: string) => {
    if (name === 'pyproject.toml') {
      const { project, tool, ...others } = parseToml(text);
      return [
        others,
        except(project, /^(version|description|classifiers)$/),
        except(tool, /^(pytest|coverage)$/),
      ];
    }
    const { scripts, ...others } = JSON.parse(text || '{}');
    return [except(others, NPM_METADATA), except(scripts, /^test(:|$)/)];
  };
  return ['package.json', 'pyproject.toml'].includes(name) && isSame(rest, versions);
}

/** A manifest that cannot be parsed counts as changed. */
function isSame(rest: (text: string) => unknown, { before, after }: Versions): boolean {
  try {
    return isDeepStrictEqual(rest(before), rest(after));
  } catch {
    return false;
  }
}

/** The lines that name no dependency, and the words that share a line with one. */
function linesBeside(path: string, text: string): { own: string; shared: string[] } {
  const lines = text.split('\n').map((line) => line.trim());
  const shared = new Map<number, string>();
  for (const { name, value, line, valueLine = line } of dependenciesIn(path, text)) {
    const remove = (at: number, part: string) =>
      shared.set(at, (shared.get(at) ?? lines[at - 1] ?? '').replace(part, ''));
    remove(line, name);
    remove(valueLine, value);
  }
  return {
    own: lines.filter((line, at) => line && !shared.has(at + 1)).join('\n'),
    shared: [...shared.values()].map((rest) => rest.replace(/[\s,"'=[\]]/g, '')),
  };
}

function withValue({ name, value }: { name: string; value: unknown }): string {
  return `${name}: ${value}`;
}

function except(table: unknown, keys: RegExp): object {
  return Object.fromEntries(Object.entries(table ?? {}).filter(([key]) => !keys.test(key)));
}
