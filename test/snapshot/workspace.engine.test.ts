import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openEngine } from '../../src/sandbox/open.js';
import { run, sh } from '../../src/sandbox/run.js';
import type { Engine, Sandbox, SandboxSpec } from '../../src/sandbox/types.js';
import { openRepository } from '../../src/snapshot/repository.js';
import { containersOf, docker, until } from '../support/engine.js';
import { commitFiles, git, tempDir, tempRepo } from '../support/temp.js';
import { addLfsFile, addSubmodule, adopted, pathsOf } from './fixtures.js';

let engine: Engine;
let spec: SandboxSpec;
let sandbox: Sandbox;

beforeAll(async () => {
  engine = await openEngine({ env: process.env });
  spec = {
    image: await engine.image({ packages: [], agents: [] }, () => {}),
    run: 'workspace-test',
    resources: { memoryBytes: 2 ** 30, cpus: 2, pids: 512, diskBytes: 2 ** 30 },
    lifetimeMs: 1_200_000,
  };
  sandbox = await engine.start(spec);
});
afterAll(() => sandbox?.dispose());

async function inside(script, shell = sandbox) {
  const { code, output } = await run(shell, { argv: sh(`set -e\n${script}`) });
  expect(code, output).toBe(0);
  return output.trim();
}

/** The shared sandbox, emptied, with the repository at `dir` checked out. */
async function checkedOut(dir, hidden = [], limits = {}) {
  await inside('find /workspace "$HOME" -mindepth 1 -delete');
  const { store, commit, warnings } = await adopted(dir, { limits });
  const view = { commit, hidden };
  await store.checkOut(sandbox, { to: view });
  const after = async (script) => {
    await inside(script);
    return store.capture(sandbox, view);
  };
  const changesAfter = async (script) => {
    const { changes, leftOut = [], refused } = await after(script);
    return (
      refused ?? [
        ...changes.map(({ status, path }) => `${status} ${path}`),
        ...leftOut.map(({ message }) => message),
      ]
    );
  };
  return { store, view, warnings, after, changesAfter };
}

test('the agent gets a plain repository, and its work is taken whatever it does to that', async () => {
  const dir = tempRepo({ a: '1', b: '2', '.gitignore': '*.log\n' });
  git(dir, 'remote', 'add', 'origin', 'https://user:password@git.test/a.git');
  git(dir, 'branch', 'other');
  const { changesAfter } = await checkedOut(dir);
  expect(await inside('git status -sb; git remote; git branch -a; git log --format=%s')).toBe(
    '## roundpen-work\n  main\n* roundpen-work\nStart',
  );
  expect(await changesAfter('true')).toEqual([]);

  const work = ['modified a', 'deleted b', 'added c'];
  const sabotage = [
    'echo x >a; git checkout -qb side; git rm -q b; echo >x.log; git add -f x.log; git commit -qam Work; echo >c',
    'git reset -q main; git update-index --skip-worktree a; echo c >>.git/info/exclude; : >.git/index.lock',
    'echo junk >.git/HEAD; echo junk >.git/config',
    'rm -rf .git',
    'git init -q; echo junk >"$HOME/.gitconfig"',
    'find "$HOME" -mindepth 1 -delete',
    'echo junk >"$HOME/.roundpen-snapshot/index"',
  ];
  for (const script of sabotage) expect(await changesAfter(script), script).toEqual(work);
});

test("the user's branches and tags name the base however long the run, and bring no history", async () => {
  const origin = tempRepo({ old: 'the password' });
  git(origin, 'tag', 'v1.0');
  git(origin, 'rm', '-q', 'old');
  commitFiles(origin, { a: '1', held: 'the answer' });
  git(origin, 'tag', 'v1.1');
  const dir = tempDir();
  git(dir, 'clone', '-q', origin, '.');
  git(dir, 'checkout', '-qb', 'topic/x');
  commitFiles(dir, { a: '2' });
  const { store, view } = await checkedOut(dir, ['held']);

  let from = view;
  let commit = view.commit;
  for (let count = 1; count <= 32; count++) {
    const tree = await store.edit(commit, { b: Buffer.from(String(count)) });
    commit = await store.commit({ tree, parent: commit, message: 'More', run: 'r', name: '1' });
    // A sandbox gets 30 commits, so the base leaves its history at the 30th.
    if (count > 1 && count < 29) continue;
    const to = { ...view, commit, base: view.commit };
    await store.checkOut(sandbox, { from, to });
    from = to;
    const look = `for ref in topic/x main origin/main...HEAD v1.0; do git diff --name-only $ref; done
      git describe --tags --abbrev=0; git log --oneline >/dev/null
      git cat-file --batch-all-objects --batch | grep -ac -e password -e answer || true`;
    expect(await inside(look)).toBe('b\nb\nb\nb\nv1.1\n0');
  }
});

test('a workspace that is at the commit already is left alone, unless the commit has a new name', async () => {
  const dir = tempRepo({ a: '1' });
  const { store, view, changesAfter } = await checkedOut(dir);
  const again = () => store.checkOut(sandbox, { from: view, to: { ...view, base: view.commit } });
  await inside('touch .git/as-it-was');
  await again();
  await inside('test -e .git/as-it-was');

  git(dir, 'tag', 'v2');
  await store.adopt(await openRepository(dir, process.env), {});
  await again();
  expect(await inside('git describe --tags; git status --short')).toBe('v2');
  expect(await changesAfter('echo 2 >a')).toEqual(['modified a']);
});

test('changes of kind, modes and repositories within the workspace are taken', async () => {
  const { changesAfter } = await checkedOut(
    tempRepo({ 'folder/a': '1', file: '2', 'linked/a': '3', tool: '4' }),
  );
  const script = `rm -r folder file linked; echo >folder; mkdir file; echo >file/a; ln -s file linked; chmod +x tool
    git init -q sub; git init -q sub/deep; echo >sub/deep/a; mkfifo pipe`;
  expect(await changesAfter(script)).toEqual([
    'deleted file',
    'added file/a',
    'added folder',
    'deleted folder/a',
    'added linked',
    'deleted linked/a',
    'added sub/deep/a',
    'modified tool',
  ]);
});

test.each([
  ['a repository in a tracked folder', 'git init -q a; echo >a/new', ['added a/new']],
  ['a deletion deep down', 'rm a/b/c/one', ['deleted a/b/c/one']],
  [
    'a folder that is moved and linked to',
    'mv a/b b; ln -s b a/to; mv a/to a/b',
    ['added a/b', 'deleted a/b/c/one', 'deleted a/b/c/two', 'added b/c/one', 'added b/c/two'],
  ],
  [
    'a file that is no longer ignored',
    'echo >a/b/x.log; rm .gitignore',
    ['deleted .gitignore', 'added a/b/x.log'],
  ],
  ['an edit through a hard link', 'ln a/b/c/two ~/two; echo x >~/two', ['modified a/b/c/two']],
  [
    'the deletion of everything',
    'rm -r a .gitignore',
    ['deleted .gitignore', 'deleted a/b/c/one', 'deleted a/b/c/two', 'deleted a/top'],
  ],
  [
    'more files than are worth listing',
    'echo >a/top; cd a; seq -f %0200g.log 1100 | xargs touch',
    ['modified a/top'],
  ],
])('looking only at what has changed does not miss %s', async (_, script, changes) => {
  const files = { 'a/top': '1', 'a/b/c/one': '1', 'a/b/c/two': '2', '.gitignore': '*.log\n' };
  const { changesAfter } = await checkedOut(tempRepo(files));
  expect(await changesAfter(script)).toEqual(changes);
});

test('strays are left out and named, and the edits beside them are taken', async () => {
  const limits = { files: 20, fileBytes: 1000, totalBytes: 10_000 };
  const dir = tempRepo({ a: '1', grows: '2', locked: '3', 'was-large': 'x'.repeat(2000) });
  const { changesAfter } = await checkedOut(dir, [], limits);
  const script = `echo >a; touch was-large; chmod 0 locked; ln -s /etc/passwd out; mkdir new many heavy; echo >new/b
    for file in grows 'new/a log' ./-n; do head -c 100000 /dev/urandom >"$file"; done
    git init -q many; for n in $(seq 30); do echo >many/$n; done
    for n in $(seq 15); do head -c 900 /dev/urandom >heavy/$n; done`;
  expect(await changesAfter(script)).toEqual([
    'modified a',
    'added new/b',
    '-n is larger than 1000 B',
    'grows is larger than 1000 B',
    'heavy is a folder of over 20 files or 9.8 KiB',
    'locked cannot be read',
    'many is a folder of over 20 files or 9.8 KiB',
    'new/a log is larger than 1000 B',
    'out is a link that may lead out of the working tree',
  ]);
});

test('held-out files are in neither tree nor objects, and cannot be overwritten', async () => {
  const dir = tempRepo({ a: '1', 'test/held/x': 'the answer' });
  const { store, view, after } = await checkedOut(dir, ['test/held']);
  const everything = 'git cat-file --batch-all-objects --batch | grep -ac -e answer -e held || true; ls';
  expect(await inside(everything)).toBe('0\na');
  expect(await after('echo >test')).toMatchObject({
    changes: [],
    leftOut: [{ kind: 'protected', path: 'test' }],
  });

  const { tree } = await after('rm test; mkdir -p test/held; echo mine | tee test/held/x test/held/y test/z');
  expect(await pathsOf(store, tree)).toEqual(['a', 'test/held/x', 'test/z']);
  const commit = await store.commit({ tree, parent: view.commit, message: 'One', run: 'r', name: '1' });

  await store.tidy(sandbox, []);
  await store.checkOut(sandbox, { from: view, to: { commit, hidden: [] } });
  expect(await inside('cat test/held/x')).toBe('the answer');
  await store.checkOut(sandbox, { from: { commit, hidden: [] }, to: { ...view, commit } });
  expect(await inside(`${everything} test; git log --format=%s; git status -s`)).toBe('0\nz\nOne\nStart');
});

test('odd names and line endings make no phantom change', async () => {
  const names = ['-n', 'a b', 'é', 'new\nline', 'back\\slash', '*', ':(top)x', '"q"'];
  const dir = tempRepo({ ...Object.fromEntries(names.map((name) => [name, '1'])), 'old.txt': 'a\r\n' });
  writeFileSync(Buffer.from(`${dir}/caf\xe9`, 'latin1'), '1');
  commitFiles(dir, { 'run.bat': 'a\n' });
  // Added alone, so that old.txt stays in the commit as it was: not normalised.
  writeFileSync(`${dir}/.gitattributes`, '*.txt text\n*.bat eol=crlf\n');
  git(dir, 'add', '.gitattributes');
  git(dir, 'commit', '-qm', 'Add attributes');

  const { store, after, changesAfter } = await checkedOut(dir);
  expect(await inside('od -An -c run.bat')).toMatch(/a\s+\\r\s+\\n/);
  expect(await changesAfter('touch ./*')).toEqual([]);
  const { tree, changes } = await after(`for file in ./*; do printf 'b\\r\\n' >"$file"; done`);
  expect(changes.map(({ path }) => path).sort()).toEqual(
    [...names, 'caf\udce9', 'old.txt', 'run.bat'].sort(),
  );
  expect(await store.list(tree)).toHaveLength(changes.length + 1);
  expect(String(await store.read(tree, 'run.bat'))).toBe('b\n');
});

test('submodules and LFS content come from the host, and stay what they were in the commit', async () => {
  const library = tempRepo({ 'lib.c': 'library ' });
  addSubmodule(library, tempRepo({ 'deep.c': 'nested ' }), 'deep');
  const dir = tempRepo({ a: '1' });
  addSubmodule(dir, library, 'lib');
  addLfsFile(dir, 'model.bin', 'weights', { cached: true });

  const { warnings, changesAfter } = await checkedOut(dir);
  expect(warnings).toEqual([]);
  expect(await inside('git status -s; cat lib/lib.c lib/deep/deep.c model.bin')).toBe(
    'library nested weights',
  );
  expect(await changesAfter('touch model.bin lib/lib.c; echo >a')).toEqual(['modified a']);
  expect(await changesAfter('echo >model.bin; echo >lib/new')).toEqual([
    'modified a',
    expect.stringContaining('submodule lib'),
    expect.stringContaining('Git LFS'),
  ]);
  expect(await changesAfter('rm lib/new model.bin')).toEqual(['modified a', 'deleted model.bin']);
});

test('a prepared image keeps only dependencies, takes a delta, and hides no edit', async () => {
  const files = {
    lock: 'locked',
    x: '1',
    y: '2',
    z: '3',
    'p/f': '4',
    'q/f': '5',
    gone: '6',
    '.gitignore': '!node_modules',
  };
  const { store, view } = await adopted(tempRepo(files));
  const prepared = await engine.prepare(
    { ...spec, key: `workspace-test-${view.commit}`, note: '' },
    async (shell) => {
      await store.checkOut(shell, { to: view });
      const folders = 'node_modules p/.venv app/vendor dist';
      await inside(`echo changed >lock; for it in ${folders}; do mkdir -p $it; echo >$it/made; done`, shell);
      await store.tidy(shell, ['vendor']);
    },
  );
  const own = { ...spec, run: `workspace-test-${process.pid}`, image: prepared };
  const fresh = await engine.start(own);
  try {
    const tree = await store.edit(view.commit, { added: Buffer.from('7') });
    const commit = await store.commit({ tree, parent: view.commit, message: 'One', run: 'r', name: '1' });
    const to = { commit, hidden: [] };
    await store.stamp(fresh);
    await store.checkOut(fresh, { from: view, to });
    expect(await inside('find . -name made | sort; cat lock added; git status -s -uno', fresh)).toBe(
      './app/vendor/made\n./node_modules/made\n./p/.venv/made\nlocked7',
    );
    // Only the new commit, its tree and its one file were sent, with the commit before it.
    const counts =
      'for it in "$HOME"/.roundpen-snapshot/objects/pack/*.idx; do git show-index <$it | wc -l; done | sort -n';
    expect(await inside(counts, fresh)).toMatch(/^4\n\d\d$/);

    const unseenByStat = `mv x t; mv y x; mv t y; cp -p z t; printf 9 >z; touch -r t z; rm t gone
      mv p/.venv .; mv p t; mv q p; mv t q; echo >node_modules/more; echo >app/vendor/more`;
    await inside(unseenByStat, fresh);
    const { changes } = await store.capture(fresh, to);
    expect(changes.map(({ path }) => path)).toEqual(['gone', 'p/f', 'q/f', 'x', 'y', 'z']);
  } finally {
    await fresh.dispose();
    await until(async () => (await containersOf(own.run)).length === 0);
    await (await docker()).getImage(prepared.id).remove({ force: true });
  }
});
