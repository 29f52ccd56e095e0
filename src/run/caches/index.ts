import type { EventBody } from '../../journal/events.js';
import type { RunState } from '../../journal/state.js';
import type { StepRequest } from '../../loop/ports.js';
import type { Engine, Image, Prepared, Sandbox, SandboxSpec } from '../../sandbox/types.js';
import type { Store, View } from '../../snapshot/types.js';
import { messageOf, SecurityError } from '../../util/errors.js';
import { formatSize } from '../../util/format.js';
import { sha256 } from '../../util/hash.js';
import type { Environments } from '../environments.js';
import type { Environment } from '../pool.js';
import { isPortable, staleCaches } from './toolchains.js';
import { copyCaches, findFilled, markStart, openCaches, passOnCaches } from './transfer.js';

interface CacheParts {
  state: RunState;
  record(event: EventBody): void;
  engine: Engine;
  store: Store;
  environments: Environments;
  spec(image: Image): SandboxSpec;
  hasOperatorFiles: boolean;
}

/** The base's environment with its caches, and their ids. */
interface Warm extends Environment {
  ids: string[];
}

/** An image has all the caches of the base, or only the portable ones for later changes. */
type Kind = 'base' | 'later';
type Take = (environment: Environment) => Promise<Sandbox>;
type Fill = (sandbox: Sandbox) => Promise<void>;

// Below either of these, storing an image costs more than it saves.
const MIN_CHECK_MS = 1000;
const MIN_BYTES = 16 * 1024;
/** A loop keeps the image before its newest too, which a run on an earlier commit may still be using. */
const IMAGES_KEPT = 2;
/** After this many sandboxes could not start with the caches, a run does without them. */
const MAX_FAILURES = 5;

/**
 * Carries the build caches that the base's checks filled into later sandboxes, as one more layer of their image.
 * That one measurement is their only source: it comes before any agent, and sees no held-out file.
 */
export class BuildCaches {
  private stored: Promise<Prepared[]>;
  private warm?: Promise<Warm | undefined>;
  private passedOn = new WeakMap<Environment, Promise<Environment | undefined>>();
  private hasMeasured = false;
  private failures = 0;
  private isPossible: boolean;

  constructor(private readonly parts: CacheParts) {
    // A cache could hold a copy of an operator's file. And in a workflow, a stage's base may be an agent's work.
    this.isPossible = Boolean(parts.engine.removePrepared) && !parts.hasOperatorFiles && !parts.state.parent;
    // An engine with many images is slow to list them, so this begins while the run looks for its setup.
    this.stored = this.listStored();
  }

  /** Takes a sandbox that has the caches. If there are none for this step, or they fail, it takes one of `cold`. */
  async take(cold: Environment, request: StepRequest, take: Take) {
    let taken: Sandbox | undefined;
    try {
      const warm = await this.warmFor(cold, request);
      if (warm) {
        taken = await take(warm.environment);
        await openCaches(taken, warm.stale, warm.changes, request.signal);
        return { taken, warm: true };
      }
    } catch (error) {
      await taken?.dispose();
      request.signal.throwIfAborted();
      if (error instanceof SecurityError) throw error;
      taken = await take(cold);
      // The engine works, so the caches were at fault. Their image may have been removed, and is looked for again.
      this.notice(`A sandbox could not use the build caches, so it builds without them: ${messageOf(error)}`);
      this.isPossible = ++this.failures < MAX_FAILURES;
      [this.stored, this.warm, this.passedOn] = [this.listStored(), undefined, new WeakMap()];
    }
    return { taken: taken ?? (await take(cold)), warm: false };
  }

  /** Runs a step that has no caches. If it is the base's first measurement, its caches are kept. */
  async filledBy<T>(sandbox: Sandbox, request: StepRequest, step: () => Promise<T>): Promise<T> {
    const { state } = this.parts;
    const { role, snapshot, heldOut, signal } = request;
    const measuresBase = role === 'check' && snapshot === state.base && !heldOut && !state.baseChecks;
    if (!this.isPossible || !measuresBase || this.hasMeasured) return step();
    this.hasMeasured = true;
    await markStart(sandbox);
    const started = performance.now();
    const result = await step();
    if (performance.now() - started < MIN_CHECK_MS) return result;
    // No verdict depends on a cache, so a failure to store one only slows the run down.
    await this.keep(sandbox, signal).catch((error) => {
      if (error instanceof SecurityError) throw error;
      if (!signal.aborted)
        this.notice(`The build caches were not kept, so sandboxes build without them: ${messageOf(error)}`);
    });
    return result;
  }

  private async warmFor(cold: Environment, request: StepRequest) {
    const { environments, store, state } = this.parts;
    // Held-out files are no part of a change, so nothing would show that they make a cache stale.
    if (!this.isPossible || request.cold || request.freshSetup || request.heldOut) return undefined;
    const atBase = await environments.ofBase(request.signal);
    this.warm ??= this.findStored(atBase);
    const warm = await this.warm;
    if (!warm) return undefined;

    const changes = await store.changes(state.base, request.snapshot);
    const stale = staleCaches(changes).filter((id) => warm.ids.includes(id));
    // A stale cache is left out of the image. Deleting it in the sandbox would take setup's files in its folder too.
    const canUseAll = cold === atBase && stale.every(isPortable);
    if (!canUseAll && !this.passedOn.has(cold))
      this.passedOn.set(cold, this.passOn(warm, cold, request.signal));
    const environment = canUseAll ? warm : await this.passedOn.get(cold);
    return environment && { environment, changes, stale: stale.filter(isPortable) };
  }

  private notice(text: string): void {
    this.parts.record({ type: 'notice', level: 'info', text });
  }

  private async keep(measured: Sandbox, signal: AbortSignal): Promise<void> {
    const { state, store, environments } = this.parts;
    await measured.killAll();
    const files = (await store.list(state.base)).map(({ path }) => path);
    const filled = await findFilled(measured, files, signal);
    if (filled.bytes < MIN_BYTES) return;
    const tools = [...new Set(filled.caches.map(({ tool }) => tool))].join(', ');
    this.notice(`Keeping the build caches for later sandboxes: ${tools} (${formatSize(filled.bytes)})`);

    const ids = filled.caches.map(({ id }) => id);
    const copy = (to: Sandbox) => copyCaches(measured, to, filled, signal);
    this.warm = Promise.resolve(await this.storeImage('base', await environments.ofBase(signal), ids, copy));
  }

  /** Makes an image of `cold` with only the portable caches, which spare it from compiling every dependency. */
  private async passOn(warm: Warm, cold: Environment, signal: AbortSignal): Promise<Environment | undefined> {
    const ids = warm.ids.filter(isPortable);
    if (ids.length === 0) return undefined;
    const source = await this.parts.engine.start(this.parts.spec(warm.image));
    const copy = (to: Sandbox) => passOnCaches(source, to, ids, signal);
    return this.storeImage('later', cold, ids, copy).finally(() => source.dispose());
  }

  private async storeImage(kind: Kind, cold: Environment, ids: string[], copy: Fill): Promise<Warm> {
    const { engine, spec, store, state } = this.parts;
    const key = this.keyFor(kind);
    const view = (kind === 'later' && cold.view) || { ...this.baseView(), base: state.base };
    const note = this.noteFor(cold) + ids.join();
    const image = await engine.prepare({ ...spec(cold.image), key, note }, async (sandbox) => {
      if (view !== cold.view) await store.checkOut(sandbox, { from: cold.view, to: view });
      await copy(sandbox);
    });
    for (const old of (await engine.findPrepared(key)).slice(IMAGES_KEPT)) await engine.removePrepared?.(old);
    return { image, view, ids };
  }

  private async listStored(): Promise<Prepared[]> {
    return this.isPossible ? this.parts.engine.findPrepared(this.keyFor('base')).catch(() => []) : [];
  }

  /** A resume finds its own run's image, and a new run that of an earlier one on the same commit. */
  private async findStored(cold: Environment): Promise<Warm | undefined> {
    const wanted = this.noteFor(cold);
    const image = (await this.stored).find(({ note }) => note.startsWith(wanted));
    // The image has an earlier run's branches and tags. With no `base` in the view, each sandbox replaces them.
    return image && { image, view: this.baseView(), ids: image.note.slice(wanted.length).split(',') };
  }

  private baseView(): View {
    return { commit: this.parts.state.base, hidden: this.parts.state.loop.heldOut };
  }

  /** One key for all of a loop's images of a kind, so that each new one can displace an old one. */
  private keyFor(kind: Kind): string {
    const { store, state } = this.parts;
    return JSON.stringify(['caches', kind, store.dir, state.loop.dir, state.loop.name]);
  }

  private noteFor({ image }: Environment): string {
    const { base, loop, policyHash } = this.parts.state;
    const inputs = [image.id, loop.heldOut, loop.build, loop.checks, loop.env, policyHash];
    return `${base}-${sha256(JSON.stringify(inputs))}-`;
  }
}
