import { posix } from 'node:path';
import { objectOf, parseLoosely } from '../../util/json.js';

/** Reads what each kind of lockfile says about each package: its version, where it comes from, and its checksums. */

export interface Locked {
  /** Empty for the lines before the first package. */
  name: string;
  version: string;
  /** Without the version and checksums, so that two releases from one place have the same sources. */
  sources: string[];
  checksums: string[];
  /** Only npm's lockfile says. */
  runsScript: boolean;
}

const NPM_LOCK = /^(package-lock|npm-shrinkwrap)\.json$/;
/** How a package's entry begins. It lasts until the next one. */
const ENTRIES: [file: RegExp, entry: RegExp][] = [
  [/^yarn\.lock$/, /^"?(@?[^@\s"]{1,214})@.*:\r?\n +version:? "?([^"\s]+)/gm],
  [/^pnpm-lock\.yaml$/, /^ {2}'?\/?(@?[^@\s']{1,214})@(\d[^\s(:']*)/gm],
  [/^(cargo|poetry|uv|pdm)\.lock$/, /^name = "([^"\n]+)"\r?\nversion = "([^"\n]+)"/gm],
  [/^go\.sum$/, /^(\S+) (v[^\s/]+)[ /]/gm],
  [/^gemfile\.lock$/, /^ {2}(?: {2})?([\w.-]+) \((\d[^\s)]*)\)/gm],
  [/^composer\.lock$/, /^ {1,20}"name": "([^"\n]+)",\r?\n +"version": "([^"\n]+)"/gm],
];
const NAMES_A_SOURCE =
  /:\/\/|\b(git\+|(github|file|link|patch|portal):)|^\s*"?(resolved|resolution|source|remote|revision|(resolved_)?reference|url|path|directory|git|editable)\b(?![-.])/;
const CHECKSUM = /\b(sha\d+[-:=]|h1:)[\w+/=]+|\b[0-9a-f]{32,}\b/g;
/** The parts of an address's line that differ with every release. A git commit is none of them: it may be a fork's. */
const OF_ONE_RELEASE =
  /\bsha\d+[-:][\w+/=]+|(?<=\.tgz)#[0-9a-f]+|(?<=\/packages)(\/[0-9a-f]+){3}(?=\/)|, (size = \d+|upload[-_]time = "[^"]*")/g;
const OF_THE_MANIFEST = /^content[-_]hash = /;
const PLAIN_VERSION = /^v?\d[\w.+!-]*$/;

/** Nothing if the lockfile is of an unknown kind, or cannot be read. */
export function lockedIn(path: string, text: string): Locked[] {
  const fileName = posix.basename(path).toLowerCase();
  if (NPM_LOCK.test(fileName)) return npmEntries(text);
  const pattern = ENTRIES.find(([file]) => file.test(fileName))?.[1];
  if (!pattern) return [];
  const starts = [...text.matchAll(pattern)];
  return [
    entryOf('', '', text.slice(0, starts[0]?.index)),
    ...starts.map(({ 1: name = '', 2: version = '', index }, at) =>
      entryOf(name, version, text.slice(index, starts[at + 1]?.index)),
    ),
  ];
}

function entryOf(name: string, version: string, text: string): Locked {
  const lines = text.split('\n').filter((line) => !OF_THE_MANIFEST.test(line));
  const sources = lines.filter((line) => NAMES_A_SOURCE.test(line));
  const checksums = lines.flatMap((line) => line.match(CHECKSUM) ?? []);
  return { name, version, sources: shapesOf(name, version, sources), checksums, runsScript: false };
}

function npmEntries(text: string): Locked[] {
  return Object.entries(objectOf(parseLoosely(text).packages)).flatMap(([path, value]) => {
    const at = path.lastIndexOf('node_modules/');
    if (at === -1) return [];
    const entry = Object(value);
    const name = path.slice(at + 'node_modules/'.length);
    const version = typeof entry.version === 'string' ? entry.version : 'linked';
    // An entry with a name of its own installs that package, in place of the one that its folder is named for.
    const sources = shapesOf(name, version, [JSON.stringify([entry.name, entry.resolved, entry.link])]);
    const checksums = entry.integrity ? [JSON.stringify(entry.integrity)] : [];
    return { name, version, sources, checksums, runsScript: Boolean(entry.hasInstallScript) };
  });
}

function shapesOf(name: string, version: string, lines: string[]): string[] {
  // npm takes a version such as `github:a/b` for an address.
  if (!PLAIN_VERSION.test(version)) return [version, ...lines];
  return lines.map((line) =>
    line
      .trim()
      .replace(OF_ONE_RELEASE, '')
      .replace(`/${name}/-/${posix.basename(name)}-${version}.tgz`, '\0')
      .replace(`"${name}@npm:`, '\0')
      .replaceAll(version, '\0'),
  );
}
