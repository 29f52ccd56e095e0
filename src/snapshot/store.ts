import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import type { HostEnv } from '../host/paths.js';
import { adopt } from './adopt.js';
import { type Bare, openBare, SCRATCH_PREFIX } from './bare.js';
import { pruneRefs } from './base-refs.js';
import { capture } from './capture.js';
import { COPIED_REFS } from './copy.js';
import { streamPatch } from './diff.js';
import { borrowing, type Git } from './git.js';
import { mergeTrees } from './merge.js';
import {
  diffTrees,
  editTree,
  listTree,
  MODE,
  parseEntry,
  treeOf,
  writeBlob,
  writeCommit,
} from './objects.js';
import { IMPORT_LIMITS, type ImportLimits, withQuarantine } from './quarantine.js';
import { repositoryGit } from './repository.js';
import { findSecrets } from './secrets.js';
import type { Store, TreeEntry } from './types.js';
import { Views } from './views.js';
import { checkOut, stamp, tidy } from './workspace.js';

const UNKEPT_DAYS = 7;

interface StoreOptions {
  /** Where to find git. By default, where this process would. */
  env?: HostEnv;
  limits?: Partial<ImportLimits>;
  /** The ids of the secret scan's findings that the operator has allowed. */
  allowSecret?: string[];
}

export async function openStore(home: string, storeKey: string, options: StoreOptions = {}): Promise<Store> {
  const bare = await openBare(join(home, 'stores', `${storeKey}.git`), (options.env ?? process.env).PATH);
  const { git } = bare;
  const limits = { ...IMPORT_LIMITS, ...options.limits };
  const views = new Views(bare);

  const keep: Store['keep'] = async (run, name, commit) => {
    await git.run(['update-ref', '--end-of-options', `refs/runs/${run}/${name}`, commit]);
  };

  return {
    ...bare,
    keep,
    tidy,
    stamp,
    list: (commit) => listTree(git, commit),
    changes: (from, to) => diffTrees(git, from, to),
    patch: (from, to) => buffer(streamPatch(bare, from, to)),
    findSecrets: (changes) => findSecrets(bare, changes, options.allowSecret),
    merge: (sides) => mergeTrees(git, sides),
    forget: (run) => deleteRefs(git, `refs/runs/${run}/`),
    collect: () => collect(bare),
    adopt: (repository, what) => adopt(bare, repository, what).finally(() => views.reset()),

    async read(commit, path) {
      const entry = await findFile(git, commit, path);
      return entry && (await git.run(['cat-file', 'blob', entry.id])).stdout;
    },

    async edit(commit, files) {
      const edits = Object.entries(files).map(async ([path, content]) => {
        if (!(content instanceof Uint8Array)) return { path, after: content ?? undefined };
        const [entry, id] = await Promise.all([findFile(git, commit, path), writeBlob(git, content)]);
        return { path, after: { mode: entry?.mode === MODE.program ? MODE.program : MODE.file, id } };
      });
      return editTree(git, ...(await Promise.all([treeOf(git, commit), Promise.all(edits)])));
    },

    async commit({ run, name, ...content }) {
      const commit = await writeCommit(git, content);
      await keep(run, name, commit);
      return commit;
    },

    async descendsFrom(commit, ancestor, repository) {
      const knows = (where: Git) =>
        where.run(['merge-base', '--is-ancestor', '--end-of-options', ancestor, commit]).then(
          () => true,
          () => false,
        );
      if (await knows(git)) return true;
      const env = borrowing(join(bare.dir, 'objects'));
      return repository !== undefined && knows(repositoryGit(repository).with({ env }));
    },

    async checkOut(shell, { from, to }) {
      // A sandbox that has seen what is now to be hidden must lose its objects, and so gets no delta.
      const usable = from && (to.hidden.length === 0 || isDeepStrictEqual(from.hidden, to.hidden));
      const [started, target, base, held] = await Promise.all([
        shell,
        views.render(to),
        views.baseOf(to),
        // A cached image may outlive the snapshot that it was made from.
        usable ? views.render(from).catch(() => undefined) : undefined,
      ]);
      const hasBase =
        to.base !== undefined && isDeepStrictEqual([from?.base, from?.hidden], [to.base, to.hidden]);
      await checkOut(git, started, target, base, held && { ...held, hasBase });
    },

    async capture(shell, view, live) {
      const [rendering, supplied] = await Promise.all([views.render(view), views.supplied()]);
      const source = { rendering, supplied, hidden: view.hidden, live };
      return withQuarantine(bare, limits, (quarantine) => capture(quarantine, shell, source));
    },
  };
}

async function findFile(git: Git, commit: string, path: string): Promise<TreeEntry | undefined> {
  if (path === '' || /^\/|(^|\/)\.\.(\/|$)/.test(path)) return undefined;
  const entries = (await git.fields(['ls-tree', '-z', '--end-of-options', commit, path])).map(parseEntry);
  return entries.find((it) => it.path === path && it.mode !== MODE.tree && it.mode !== MODE.submodule);
}

async function deleteRefs(git: Git, prefix: string): Promise<void> {
  const { stdout } = await git.run(['for-each-ref', '--format=delete %(refname)', prefix]);
  await git.run(['update-ref', '--stdin'], { input: stdout });
}

/** The week's grace covers what live runs hold without a ref, and the scratch folders of dead ones. */
async function collect({ git, dir }: Bare): Promise<void> {
  await deleteRefs(git, COPIED_REFS);
  await git.run(['gc', '--quiet', `--prune=${UNKEPT_DAYS}.days.ago`]);
  await pruneRefs(git);
  for (const name of (await readdir(dir)).filter((it) => it.startsWith(SCRATCH_PREFIX))) {
    const { mtimeMs } = await stat(join(dir, name)).catch(() => ({ mtimeMs: 0 }));
    if (Date.now() - mtimeMs > UNKEPT_DAYS * 86_400_000)
      await rm(join(dir, name), { recursive: true, force: true });
  }
}
