import { posix } from 'node:path';
import { z } from 'zod';
import { isManifest } from '../../checks/manifests.js';
import { WORKSPACE } from '../../sandbox/layout.js';
import { MODE } from '../../snapshot/objects.js';
import type { FileChange } from '../../snapshot/types.js';
import { parseJson } from '../../util/json.js';

/** Which of the files that the base's checks wrote are build caches, and which changes make each one stale. */

/** What a sandbox holds after its checks. Every path is absolute. */
export interface Leftovers {
  written: string[];
  tracked: Set<string>;
  read(path: string): Promise<string>;
}

interface Cache {
  /** Names the file in which a sandbox lists this cache's folders. */
  id: string;
  tool: string;
  /** Its folders and files. None may hold a test's result, or anything that a test itself writes. */
  find(leftovers: Leftovers): string[] | Promise<string[]>;
  /** Whether the tool could overlook this change, and go on using what it built before. */
  mayMiss(change: FileChange): boolean;
}

const isDeletion = ({ status }: FileChange) => status === 'deleted';
const isSettings = ({ path }: FileChange) =>
  isManifest(path) ||
  /(^|\/)(\.babelrc|\.swcrc|\.browserslistrc|[jt]sconfig)[^/]*$|\.config\.\w+$/.test(path);
const isMoreThanAnEditOf = (sources: RegExp) => (change: FileChange) =>
  isDeletion(change) || !sources.test(change.path);

const CACHES: Cache[] = [
  {
    id: 'go',
    tool: 'Go',
    find: ({ written }) => captured(written, /^(.+)\/[0-9a-f]{2}\/[0-9a-f]{64}-a$/),
    // Go hashes a package's own files, but not what cgo includes or links from other folders.
    mayMiss: ({ path }) => /\.(h|hh|hpp|hxx|inc|c|cc|cpp|cxx|a|so)$/.test(path),
  },
  {
    id: 'cargo',
    tool: 'Cargo',
    // The programs at the top of a profile's folder stay behind, so that no check can run one without building it.
    find: ({ written }) => [
      ...captured(written, /^(.+\/\.rustc_info\.json)$/),
      ...captured(written, /^(.+)\/\.(?:fingerprint\/|cargo-lock$)/).flatMap((profile) =>
        ['.fingerprint', 'build', 'deps', 'incremental'].map((name) => `${profile}/${name}`),
      ),
    ],
    // Macros and build scripts read files that Cargo is not told about.
    mayMiss: isMoreThanAnEditOf(/\.(rs|md)$/),
  },
  {
    id: 'gradle',
    tool: 'Gradle',
    find({ written }) {
      // Not `build-cache-1`, from which Gradle would restore test reports.
      const scripts = captured(written, /^(.*gradle[^/]*\/caches\/(?:\d[^/]*|jars-\d+|transforms-\d+))\//);
      const histories = captured(written, /^(.+\/\.gradle\/(?:\d[^/]*|buildOutputCleanup))\//);
      const builds = captured(histories, /^(.+\/)\.gradle\//);
      const outputs = captured(
        written,
        /^(.+?\/build\/(?:classes|generated|kotlin|resources|tmp\/compile\w+))\//,
      );
      return [
        ...scripts,
        ...histories,
        ...outputs.filter((path) => builds.some((root) => path.startsWith(root))),
      ];
    },
    // A task of the project's own may leave behind what it generated from a deleted file.
    mayMiss: isDeletion,
  },
  {
    id: 'maven',
    tool: 'Maven',
    find: ({ written }) =>
      captured(written, /^(.+)\/maven-status\//).flatMap((target) =>
        ['maven-status', 'classes', 'test-classes', 'generated-sources', 'generated-test-sources'].map(
          (name) => `${target}/${name}`,
        ),
      ),
    // Maven removes neither a resource nor generated code when its source has gone.
    mayMiss: isMoreThanAnEditOf(/\.(java|md)$/),
  },
  {
    id: 'tsc',
    tool: 'tsc',
    find: ({ written, tracked, read }) =>
      eachOf(captured(written, /^(.+\.tsbuildinfo)$/), async (path) => {
        const paths = withOutputs(path, await read(path));
        return paths.some((it) => holdsAny(it, tracked)) ? [] : paths;
      }),
    // tsc leaves the output of a deleted file where it is.
    mayMiss: (change) => isDeletion(change) || isSettings(change),
  },
  {
    id: 'vite',
    tool: 'Vite',
    find: async ({ written, read }) => [
      ...captured(written, /^(.+\/node_modules\/\.(?:experimental-)?vitest-cache)\//),
      ...(await eachOf(captured(written, /^(.+\/\.vite\/.+)\/_metadata\.json$/), async (folder) =>
        bundlesOnlyPackages(folder, await read(`${folder}/_metadata.json`)) ? [folder] : [],
      )),
    ],
    mayMiss: isSettings,
  },
  {
    id: 'jest',
    tool: 'Jest',
    find: ({ written }) => captured(written, /^(.+\/(?:jest-transform-cache|haste-map)-[\w-]+)$/),
    mayMiss: isSettings,
  },
];

/**
 * A portable cache holds good when the dependencies change, since its tool tells each version from the next.
 * If it is stale, a sandbox can have the tool build again, so it never has to be left out.
 */
export const isPortable = (id: string): boolean => id === 'go' || id === 'cargo';

export type FoundCache = Pick<Cache, 'id' | 'tool'> & { roots: string[] };

/** The caches among the leftovers. A folder that holds a tracked file is never one. */
export async function findCaches(leftovers: Leftovers): Promise<FoundCache[]> {
  const found: FoundCache[] = [];
  for (const { id, tool, find } of CACHES) {
    const roots = (await find(leftovers)).filter((root) => !holdsAny(root, leftovers.tracked));
    if (roots.length > 0) found.push({ id, tool, roots });
  }
  return found;
}

/** The ids of the caches that cannot be trusted after these changes to the base. */
export function staleCaches(changes: FileChange[]): string[] {
  // A link that is pointed elsewhere gives a path new content with an old date.
  const movesLink = changes.some(({ before, after }) => [before?.mode, after?.mode].includes(MODE.link));
  return CACHES.filter(({ mayMiss }) => movesLink || changes.some(mayMiss)).map(({ id }) => id);
}

function captured(paths: string[], pattern: RegExp): string[] {
  return [...new Set(paths.flatMap((path) => pattern.exec(path)?.[1] ?? []))];
}

/** One at a time, since each reads a file that may be large. */
async function eachOf(paths: string[], expand: (path: string) => Promise<string[]>): Promise<string[]> {
  const all: string[] = [];
  for (const path of paths) all.push(...(await expand(path)));
  return all;
}

function holdsAny(root: string, paths: Set<string>): boolean {
  const folder = posix.join(root, '/');
  for (const path of paths) if (path === root || path.startsWith(folder)) return true;
  return false;
}

const buildInfo = z.object({
  options: z.object({ outDir: z.string(), declarationDir: z.string(), outFile: z.string() }).partial(),
  affectedFilesPendingEmit: z.array(z.unknown()).optional(),
});
// Before TypeScript 5.6, the same fields were under `program`.
const anyBuildInfo = buildInfo.or(z.object({ program: buildInfo }).transform(({ program }) => program));

/** tsc does not write again what its record says that it wrote, so the record is of use only with those files. */
function withOutputs(path: string, text: string): string[] {
  const info = anyBuildInfo.safeParse(parseJson(text)).data;
  if (!info) return [];
  const { outDir, declarationDir, outFile } = info.options;
  // With no `outDir`, whatever it wrote is scattered among the sources.
  if (outFile || (!outDir && !info.affectedFilesPendingEmit)) return [];
  const outputs = [outDir, declarationDir].flatMap((it) =>
    it ? posix.resolve(posix.dirname(path), it) : [],
  );
  return outputs.every((it) => it.startsWith(`${WORKSPACE}/`)) ? [path, ...outputs] : [];
}

const viteMetadata = z.object({ optimized: z.record(z.string(), z.object({ src: z.string() })) });

/** Vite does not notice an edit to a package of the repository's own that it has bundled as a dependency. */
function bundlesOnlyPackages(folder: string, text: string): boolean {
  const metadata = viteMetadata.safeParse(parseJson(text)).data;
  const isInstalled = ({ src }: { src: string }) => posix.resolve(folder, src).includes('/node_modules/');
  return metadata !== undefined && Object.values(metadata.optimized).every(isInstalled);
}
