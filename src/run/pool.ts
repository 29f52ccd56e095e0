import { isDeepStrictEqual } from 'node:util';
import type { Image, Sandbox } from '../sandbox/types.js';
import type { Store, View } from '../snapshot/types.js';
import { unlessAborted } from './control.js';

/** An image, and what its workspace holds already. */
export interface Environment {
  image: Image;
  view?: View;
}

interface Spare {
  environment: Environment;
  view: View;
  started: Promise<Sandbox>;
  /** The same sandbox, once it holds `view`. */
  ready: Promise<Sandbox>;
  isStamped?: boolean;
}

interface Needs {
  /** A spare is used only if it is already at the view, so that it holds no objects of a later snapshot. */
  exact?: boolean;
  /** The step will read the workspace back. */
  captures?: boolean;
}

// Starting and removing containers is heavy work, so both are delayed until the next command has started.
const WARM_AFTER_MS = 100;
const REMOVE_AFTER_MS = 800;

/**
 * Starts sandboxes ahead of need, while an agent works, so that a step only waits for the last delta.
 * Each is handed out once: nothing that ran in one can touch the next.
 */
export class Pool {
  private readonly spares: Spare[] = [];
  private readonly retired = new Map<Sandbox, NodeJS.Timeout>();
  private warming?: NodeJS.Timeout;
  private disposing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: Store,
    private readonly start: (image: Image, snapshot?: string) => Promise<Sandbox>,
  ) {}

  /** Keeps `count` spare sandboxes checked out at `view`. Later takes should ask for descendants of it. */
  warm(environment: Environment, view: View, count: number): void {
    if (this.spares.some((it) => it.environment !== environment)) void this.drain();
    while (this.spares.length < count) {
      const spare = this.startSpare(environment, view);
      // Checks come first, so the last spare is the one that an agent will get.
      this.spares.push(this.spares.length === count - 1 ? this.withStamp(spare) : spare);
    }
  }

  warmSoon(environment: Environment, view: View, count: number): void {
    clearTimeout(this.warming);
    this.warming = setTimeout(() => this.warm(environment, view, count), WARM_AFTER_MS);
  }

  /** Checks out a change in the next spare sandbox while it is still being verified, since most are accepted. */
  anticipate(environment: Environment, view: View): void {
    const [next] = this.spares;
    if (next?.environment === environment) this.spares[0] = this.withCheckOut(next, next.view, view);
  }

  /** Kills a sandbox's processes now, and removes it shortly. */
  retire(sandbox: Sandbox): void {
    const remove = () => {
      this.retired.delete(sandbox);
      void sandbox.dispose();
    };
    this.retired.set(sandbox, setTimeout(remove, REMOVE_AFTER_MS));
    sandbox.killAll().catch(() => sandbox.dispose());
  }

  async take(environment: Environment, view: View, needs: Needs, signal: AbortSignal): Promise<Sandbox> {
    const [first] = this.spares;
    const fits = first?.environment === environment && (!needs.exact || first.view.commit === view.commit);
    const spare = (fits && this.spares.shift()) || this.startSpare(environment, view);
    try {
      const atView = this.withCheckOut(spare, spare.view, view);
      return await unlessAborted((needs.captures ? this.withStamp(atView) : atView).ready, signal);
    } catch (error) {
      void this.discard([spare.started]);
      throw error;
    }
  }

  async drain(): Promise<void> {
    for (const timer of [this.warming, ...this.retired.values()]) clearTimeout(timer);
    // Wait for `started`, not `ready`: a frozen sandbox would never finish its check-out.
    const all = [...this.spares.splice(0).map(({ started }) => started), ...this.retired.keys()];
    this.retired.clear();
    await this.discard(all);
  }

  private discard(sandboxes: (Sandbox | Promise<Sandbox>)[]): Promise<unknown> {
    const disposals = sandboxes.map(async (sandbox) => (await sandbox).dispose());
    this.disposing = Promise.allSettled([this.disposing, ...disposals]).then(() => {});
    return this.disposing;
  }

  private startSpare(environment: Environment, view: View): Spare {
    const started = this.start(environment.image, environment.view?.commit);
    started.catch(() => {});
    return this.withCheckOut({ environment, started, ready: started }, environment.view, view);
  }

  /** Records the state of the files for `capture`. Later check-outs only add their few files to what it has to read. */
  private withStamp(spare: Spare): Spare {
    if (spare.isStamped) return spare;
    const stamping = spare.ready.then((sandbox) => this.store.stamp(sandbox));
    return { ...spare, isStamped: true, ready: after(spare.ready, stamping) };
  }

  private withCheckOut(spare: Omit<Spare, 'view'>, from: View | undefined, to: View): Spare {
    if (isDeepStrictEqual(from, to)) return { ...spare, view: to };
    return { ...spare, view: to, ready: after(spare.ready, this.store.checkOut(spare.ready, { from, to })) };
  }
}

function after(sandbox: Promise<Sandbox>, work: Promise<void>): Promise<Sandbox> {
  const ready = work.then(() => sandbox);
  // The step that takes this sandbox reports the failure.
  ready.catch(() => {});
  return ready;
}
