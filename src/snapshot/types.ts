import type { HostEnv } from '../host/paths.js';
import type { Shell } from '../sandbox/types.js';
import type { Git } from './git.js';

/** The user's repository. A run only reads it. */
export interface Repository {
  /** The top of the working tree. */
  root: string;
  /** Where the command was given, from `root`: empty, or such as `packages/api`. */
  prefix: string;
  head: string;
  branch?: string;
  /** Names this repository's store under the state folder. Linked worktrees share it. */
  storeKey: string;
  /** The git folder that linked worktrees share. */
  commonDir: string;
  /** The few variables by which git finds the user's settings. */
  env: HostEnv;
}

/** roundpen's own bare repository of snapshots. Processes may share it. */
export interface Store {
  readonly dir: string;
  /** Git in the store, with none of the machine's settings. */
  readonly git: Git;
  /** Copies a commit in from the user's repository; with `dirty`, one made of the working tree on top. */
  adopt(repository: Repository, options: { ref?: string; dirty?: boolean }): Promise<Base>;
  read(commit: string, path: string): Promise<Buffer | undefined>;
  /** Every file of a commit or tree. */
  list(commit: string): Promise<TreeEntry[]>;
  /** Commits or trees. A rename is a deletion and an addition. */
  changes(from: string, to: string): Promise<FileChange[]>;
  /** The same difference as a patch that `git apply` takes. */
  patch(from: string, to: string): Promise<Buffer>;
  /** The secrets that these changes add. */
  findSecrets(changes: FileChange[]): Promise<Veto[]>;
  /** A tree like that of `commit` (or a tree), with these files replaced, added or deleted. */
  edit(commit: string, files: Record<string, FileEdit>): Promise<string>;
  /** Writes a commit, and keeps it alive as `refs/runs/<run>/<name>`. */
  commit(options: {
    tree: string;
    parent: string;
    message: string;
    run: string;
    name: string;
  }): Promise<string>;
  /** Keeps an existing commit alive in the same way. */
  keep(run: string, name: string, commit: string): Promise<void>;
  /** Drops a run's refs. */
  forget(run: string): Promise<void>;
  /** Frees the space of snapshots that no run has kept for a week. */
  collect(): Promise<void>;
  /** Whether `ancestor` is `commit` or in its history. False where that cannot be known. */
  descendsFrom(commit: string, ancestor: string, repository?: Repository): Promise<boolean>;
  /** Replays `from..theirs` onto `ours`. */
  merge(sides: MergeSides): Promise<{ tree: string } | { conflicts: string[] }>;
  /** Makes a sandbox's workspace a git checkout of `to`, sending only what `from` lacks. The sandbox may still be starting. */
  checkOut(shell: Shell | Promise<Shell>, options: { from?: View; to: View }): Promise<void>;
  /** Spares `capture` from reading every file, in a sandbox whose workspace came with its image. */
  stamp(shell: Shell): Promise<void>;
  /**
   * After `setup`: restores tracked files, and removes all others but `node_modules`, `.venv` and the
   * `keep` folders, at any depth. Later captures leave those folders out.
   */
  tidy(shell: Shell, keep: string[]): Promise<void>;
  /** Imports what is in the workspace now, committed or not. Files hidden from `view` are carried over. */
  capture(shell: Shell, view: View, live?: LiveCapture): Promise<Capture>;
}

export interface MergeSides {
  from: string;
  ours: string;
  theirs: string;
  /** The files in which a conflict is settled by keeping the lines of both sides. */
  keepBoth?(path: string): boolean;
}

/** A capture while the agent is still at work. It repairs nothing, and skips the files in `leaveOut`. */
export interface LiveCapture {
  leaveOut: string[];
}

/** New contents, a file that the store already holds, or `null` to delete the file. */
export type FileEdit = Uint8Array | { mode: string; id: string } | null;

export interface Base {
  commit: string;
  /** What a person should know before any spend: uncommitted work left out, LFS pointers, submodules. */
  warnings: string[];
}

/** A snapshot as one sandbox sees it. */
export interface View {
  commit: string;
  /** Globs of held-out files, which are in neither the sandbox's tree nor its objects. */
  hidden: string[];
  /** The snapshot that the user's branches and tags name in the sandbox. By default, `commit`. */
  base?: string;
}

/** A tree, and how it differs from its parent's. */
export interface Change {
  tree: string;
  changes: FileChange[];
}

/** The paths in `leftOut` broke a rule, and are as they were. With `refused`, nothing entered the store. */
export type Capture = (Change & { leftOut?: Veto[] }) | { refused: Veto };

export interface Veto {
  kind: 'secret' | 'unsafe-path' | 'size' | 'malformed' | 'protected' | 'test-runner' | 'test';
  path?: string;
  line?: number;
  message: string;
}

export interface TreeEntry {
  path: string;
  mode: string;
  id: string;
}

export interface FileChange {
  path: string;
  status: 'added' | 'modified' | 'deleted';
  before?: { mode: string; id: string };
  after?: { mode: string; id: string };
}
