import { MANIFESTS } from '../checks/manifests.js';
import type { Loop } from '../loopfile/loop-schema.js';
import { WORKSPACE } from '../sandbox/layout.js';
import type { Engine, Image, Sandbox, SandboxSpec } from '../sandbox/types.js';
import type { Repository, Store } from '../snapshot/types.js';
import { listSome } from '../util/format.js';
import { matcher } from '../util/globs.js';
import { sha256 } from '../util/hash.js';
import type { Environment } from './pool.js';
import { serviceInputs } from './service-specs.js';

/** The files that `setup` is taken to depend on, unless the loop lists its own. */
const DEFAULT_INPUTS = [...MANIFESTS, 'binding.gyp', '*.prisma', '*.proto'];

// Below this many files, sending them to each sandbox is quicker than storing them in an image once.
const MIN_FILES_FOR_AN_IMAGE = 2000;

const NOT_CACHED = 'not cached yet for this image, agent, policy and dependencies';

interface EnvironmentParts {
  engine: Engine;
  store: Store;
  repository: Repository | undefined;
  image: Image;
  loop: Loop;
  base: string;
  policyHash: string;
  spec(image: Image): SandboxSpec;
  runSetup(sandbox: Sandbox, snapshot: string, signal: AbortSignal): Promise<void>;
  progress(text: string): void;
}

/** Finds or makes the image that a snapshot's sandboxes start from: a workspace, with `setup` done in it. */
export class Environments {
  private readonly byKey = new Map<string, Promise<Environment>>();
  private readonly isInput: (path: string) => boolean;
  private readonly hasInputs: boolean;
  private atBase?: Environment;
  private last?: { snapshot: string; environment: Environment };

  constructor(private readonly parts: EnvironmentParts) {
    const { setup } = parts.loop;
    const ofSetup = matcher(setup ? (setup.inputs ?? [...DEFAULT_INPUTS, ...scriptsOf(setup.run)]) : []);
    const ofServices = matcher(serviceInputs(parts.loop));
    this.isInput = (path) => ofSetup(path) || ofServices(path);
    this.hasInputs = setup !== undefined || serviceInputs(parts.loop).length > 0;
  }

  /**
   * Like `of`, but every file counts as an input of `setup`, unless the loop lists the inputs itself. The default
   * inputs keep an iteration cheap, and miss files such as a schema from which an install script generates code.
   */
  async exactlyOf(snapshot: string, signal: AbortSignal): Promise<Environment> {
    const { setup } = this.parts.loop;
    const usual = await this.of(snapshot, signal);
    if (!setup || setup.inputs || usual.view?.commit === snapshot) return usual;
    return this.keyedByInputs(snapshot, signal, 'again, in case it depends on a changed file', () => true);
  }

  async of(snapshot: string, signal: AbortSignal): Promise<Environment> {
    const { store, base } = this.parts;
    if (this.last?.snapshot === snapshot) return this.last.environment;
    const atBase = await this.ofBase(signal);
    const changes = snapshot === base || !this.hasInputs ? [] : await store.changes(base, snapshot);
    const changed = changes.map(({ path }) => path).filter(this.isInput);
    const environment =
      changed.length > 0
        ? await this.keyedByInputs(snapshot, signal, `${listSome(changed)} changed`)
        : atBase;
    this.last = { snapshot, environment };
    return environment;
  }

  /** The same object is given for every snapshot that has the base's setup. */
  async ofBase(signal: AbortSignal): Promise<Environment> {
    const found = this.atBase ?? (await this.keyedByInputs(this.parts.base, signal, NOT_CACHED));
    this.atBase ??= found;
    return this.atBase;
  }

  private async keyedByInputs(
    snapshot: string,
    signal: AbortSignal,
    why: string,
    isInput = this.isInput,
  ): Promise<Environment> {
    const { loop, store, image, policyHash } = this.parts;
    const files = await store.list(snapshot);
    if (!this.hasInputs && files.length < MIN_FILES_FOR_AN_IMAGE) return { image };
    const inputs = files.filter(({ path }) => isInput(path));
    const setup = loop.setup && [loop.setup.run, loop.setup.keep, loop.dir, loop.env, policyHash, inputs];
    const key = sha256(JSON.stringify([image.id, store.dir, loop.heldOut, setup ?? inputs]));
    const found = this.byKey.get(key) ?? this.findOrPrepare(key, snapshot, signal, why);
    this.byKey.set(key, found);
    found.catch(() => this.byKey.delete(key));
    return found;
  }

  /**
   * A cached image is used only if it was made from an ancestor of the snapshot. Any other has another branch's files,
   * and dependencies that another branch's install scripts could have tampered with.
   */
  private async findOrPrepare(
    key: string,
    snapshot: string,
    signal: AbortSignal,
    why: string,
  ): Promise<Environment> {
    const { engine, store, repository, loop, image, base, progress } = this.parts;
    const view = { commit: snapshot, hidden: loop.heldOut, base };
    const keepInStore = (commit: string) => store.keep('prepared', commit, commit);
    const cached = await engine.findPrepared(key);
    for (const prepared of cached) {
      if (!(await store.descendsFrom(snapshot, prepared.note, repository))) continue;
      const stillStored = await keepInStore(prepared.note).then(
        () => true,
        () => false,
      );
      // The image has an earlier run's branches and tags. With no `base` in the view, each sandbox replaces them.
      if (stillStored) return { image: prepared, view: { commit: prepared.note, hidden: loop.heldOut } };
    }

    const cause = cached.length > 0 ? 'the cached one is from another line of commits' : why;
    progress(
      loop.setup ? `Running setup (${cause}): ${loop.setup.run}` : 'Storing the workspace in an image',
    );
    await keepInStore(snapshot);
    const prepared = await engine.prepare(
      { ...this.parts.spec(image), key, note: snapshot },
      async (sandbox) => {
        await store.checkOut(sandbox, { to: view });
        await this.parts.runSetup(sandbox, snapshot, signal);
        await store.tidy(sandbox, loop.setup?.keep ?? []);
      },
    );
    return { image: prepared, view };
  }
}

/** Globs for the scripts that a command runs, such as `./scripts/install.sh`. */
function scriptsOf(command: string): string[] {
  const scripts = command.split(/[\s;&|]+/).filter((word) => /^[\w./-]+\.(sh|bash|[cm]?js|py)$/.test(word));
  return scripts.map((script) => `**/${script.replace(`${WORKSPACE}/`, '').replace(/^(\.\.?\/)+/, '')}`);
}
