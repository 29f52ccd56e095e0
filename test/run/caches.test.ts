import { expect, test } from 'vitest';
import { drive } from '../../src/loop/drive.js';
import { BuildCaches } from '../../src/run/caches/index.js';
import { findCaches, staleCaches } from '../../src/run/caches/toolchains.js';
import { memoryContext } from '../loop/memory.js';

/** The roots that are found when checks have written these files, which are relative to the workspace. */
async function rootsAmong(files, tracked = []) {
  const contents = new Map(
    Object.entries(files).map(([path, content]) => [`/workspace/${path}`, JSON.stringify(content)]),
  );
  const found = await findCaches({
    written: [...contents.keys()],
    tracked: new Set(tracked.map((path) => `/workspace/${path}`)),
    read: async (path) => contents.get(path),
  });
  return found.flatMap(({ roots }) => roots.map((root) => root.replace('/workspace/', '')));
}

const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, '']));

test('what holds the results of tests is never a cache', async () => {
  const results = empty(
    'home/.gradle/caches/build-cache-1/0123',
    'build/test-results/test/TEST-a.xml',
    'build/tmp/test/work/a',
    'target/surefire-reports/TEST-a.xml',
    'node_modules/.vite/vitest/da39/results.json',
    'node_modules/.cache/turbo/0123.tar.zst',
    '.nx/cache/0123/code',
    'jest_1b2g/perf-cache-0123',
  );
  expect(await rootsAmong({ ...results, ...empty('.gradle/8.7/fileHashes/a.bin') })).toEqual(['.gradle/8.7']);
});

test("a build folder counts only under Gradle's own record of it", async () => {
  const written = empty(
    'jvm/.gradle/8.7/a',
    'jvm/lib/build/classes/java/A.class',
    'web/build/resources/a.css',
  );
  expect(await rootsAmong(written)).toEqual(['jvm/.gradle/8.7', 'jvm/lib/build/classes']);
});

test.each([
  ['with its output', { options: { outDir: './dist' } }, [], ['a.tsbuildinfo', 'dist']],
  ['in the older layout', { program: { options: { outDir: './dist' } } }, [], ['a.tsbuildinfo', 'dist']],
  ['alone if it wrote nothing', { options: {}, affectedFilesPendingEmit: [1] }, [], ['a.tsbuildinfo']],
  ['not if its output is among the sources', { options: {} }, [], []],
  ['not if its output is tracked', { options: { outDir: './dist' } }, ['dist/a.js'], []],
  ['not if its output is elsewhere', { options: { outDir: '../home' } }, [], []],
  ['not if it is unreadable', 'text', [], []],
])("tsc's record is kept %s", async (_, record, tracked, roots) => {
  expect(await rootsAmong({ 'a.tsbuildinfo': record }, tracked)).toEqual(roots);
});

test("Vite's bundles are kept only if they hold none of the repository's own code", async () => {
  const bundling = (src) => ({ 'node_modules/.vite/deps/_metadata.json': { optimized: { a: { src } } } });
  expect(await rootsAmong(bundling('../../react/index.js'))).toEqual(['node_modules/.vite/deps']);
  expect(await rootsAmong(bundling('../../../packages/ui/index.js'))).toEqual([]);
});

test.each([
  ['modified', 'README.md', []],
  ['modified', 'src/lib.rs', ['maven']],
  ['deleted', 'src/main/resources/a.md', ['cargo', 'gradle', 'maven', 'tsc']],
  ['added', 'src/main/java/A.java', ['cargo']],
  ['modified', 'include/a.h', ['go', 'cargo', 'maven']],
  ['deleted', 'src/a.ts', ['cargo', 'gradle', 'maven', 'tsc']],
  ['modified', 'babel.config.js', ['cargo', 'maven', 'tsc', 'vite', 'jest']],
])('%s %s makes these caches stale: %j', (status, path, stale) => {
  expect(staleCaches([{ status, path }])).toEqual(stale);
});

test('a link that changes makes every cache stale', () => {
  expect(staleCaches([{ status: 'modified', path: 'a.md', after: { mode: '120000' } }])).toHaveLength(7);
});

/** Runs one iteration, whose `check` is told whether its sandbox has the caches. */
async function runWithCaches(check, { baseIsWarm = false } = {}) {
  let warm = false;
  const { context } = memoryContext({
    loop: { checks: ['check'], limits: { iterations: 1 } },
    agent: [{ files: { work: '' }, notes: 'done' }],
    commands: { check: (files) => check({ warm, worked: 'work' in files }) },
  });
  const { step, state } = context;
  context.step = (request, work) => {
    warm = !request.cold && !request.freshSetup && (baseIsWarm || Boolean(state.baseChecks));
    return step(request, (sandbox) => work({ ...sandbox, warm }));
  };
  return [(await drive(context)).status, state.iterations[0].verdict];
}

test('work that fails only with the caches is kept, and work that also fails without them is not', async () => {
  expect(await runWithCaches(({ warm }) => !warm)).toEqual(['unverified', 'accepted']);
  expect(await runWithCaches(({ worked }) => !worked)).toEqual(['iteration-limit', 'rejected']);
});

test("a base that fails only with an earlier run's caches does not make any change look like a fix", async () => {
  const failsOnWarmBase = ({ warm, worked }) => worked || !warm;
  expect(await runWithCaches(failsOnWarmBase, { baseIsWarm: true })).toEqual(['unverified', 'accepted']);
});

test('if their image cannot start, a step does without the caches, and in the end so does the run', async () => {
  const { context, events } = memoryContext({});
  const [cold, signal] = [{ image: { id: 'cold' } }, new AbortController().signal];
  const image = { id: 'warm', note: '' };
  const caches = new BuildCaches({
    ...context,
    engine: { findPrepared: async () => [image], removePrepared() {} },
    environments: { ofBase: async () => cold },
  });
  image.note = `${caches.noteFor(cold)}go`;
  const tried = [];
  const take = (working) =>
    caches.take(cold, { snapshot: context.state.base, signal }, async ({ image: { id } }) => {
      tried.push(id);
      if (id !== working) throw new Error('It did not start.');
      return id;
    });

  // An engine that is down says nothing about the caches.
  await expect(take('neither')).rejects.toThrow('It did not start.');
  expect(events).toEqual([]);
  for (let step = 0; step < 7; step++) expect(await take('cold')).toEqual({ taken: 'cold', warm: false });
  expect(tried.filter((id) => id === 'warm')).toHaveLength(1 + 5);
  expect(events[0].text).toMatch(/could not use the build caches.*It did not start/);
});
