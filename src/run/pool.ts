import type { Image, Sandbox } from '../sandbox/types.js';
import type { Store, View } from '../snapshot/types.js';

/** An image, and what its workspace holds already. */
export interface Environment {
  image: Image;
  view?: View;
}

interface Ready {
  sandbox: Sandbox;
  view: View;
}

// Starting and removing containers is heavy work. It waits until the next command is under way.
const WARM_AFTER_MS = 100;
const REMOVE_AFTER_MS = 800;

/**
 * Starts sandboxes ahead of need, while an agent works, so that a step only waits for the last delta.
 * Each is handed out once: nothing that ran in one can touch the next.
 */
export class Pool {
  private spare: { environment: Environment; view: View; ready: Promise<Ready> }[] = [];
  private readonly used = new Map<Sandbox, NodeJS.Timeout>();
  private warming?: NodeJS.Timeout;
  private draining: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: Store,
    private readonly start: (image: Image) => Promise<Sandbox>,
  ) {}

  /** Makes sure that `count` sandboxes are on their way to `view`, which later takes must follow from. */
  warm(environment: Environment, view: View, count: number): void {
    if (this.spare.some((it) => it.environment !== environment)) void this.drain();
    while (this.spare.length < count)
      this.spare.push({ environment, view, ready: unwatched(this.fresh(environment, view)) });
  }

  warmSoon(environment: Environment, view: View, count: number): void {
    clearTimeout(this.warming);
    this.warming = setTimeout(() => this.warm(environment, view, count), WARM_AFTER_MS);
  }

  /** Sends the next spare the change that is being checked, since it will most likely be accepted. */
  anticipate(environment: Environment, view: View): void {
    const [next] = this.spare;
    if (next?.environment !== environment) return;
    Object.assign(next, { view, ready: unwatched(next.ready.then((ready) => this.moveTo(ready, view))) });
  }

  /** Ends all that runs in a sandbox now, and removes it shortly. */
  retire(sandbox: Sandbox): void {
    const remove = () => {
      this.used.delete(sandbox);
      void sandbox.dispose();
    };
    this.used.set(sandbox, setTimeout(remove, REMOVE_AFTER_MS));
    sandbox.killAll().catch(() => sandbox.dispose());
  }

  /** With `cold`, the sandbox has never held a later snapshot than `view`. */
  async take(environment: Environment, view: View, cold: boolean): Promise<Sandbox> {
    const [first] = this.spare;
    const fits = first?.environment === environment && (!cold || first.view.commit === view.commit);
    const spare = fits ? await this.spare.shift()?.ready : undefined;
    return (spare ? await this.moveTo(spare, view) : await this.fresh(environment, view)).sandbox;
  }

  async drain(): Promise<void> {
    const disposals = this.spare.splice(0).map(async ({ ready }) => (await ready).sandbox.dispose());
    clearTimeout(this.warming);
    for (const [sandbox, timer] of this.used) {
      clearTimeout(timer);
      disposals.push(sandbox.dispose());
    }
    this.used.clear();
    this.draining = Promise.allSettled([this.draining, ...disposals]).then(() => {});
    await this.draining;
  }

  private async fresh(environment: Environment, view: View): Promise<Ready> {
    return this.moveTo({ sandbox: await this.start(environment.image), view: environment.view }, view);
  }

  private async moveTo({ sandbox, view: from }: { sandbox: Sandbox; view?: View }, to: View): Promise<Ready> {
    try {
      if (JSON.stringify(from) !== JSON.stringify(to)) await this.store.checkOut(sandbox, { from, to });
      return { sandbox, view: to };
    } catch (error) {
      await sandbox.dispose();
      throw error;
    }
  }
}

/** Whoever takes the sandbox meets the failure, and reports it. */
function unwatched(ready: Promise<Ready>): Promise<Ready> {
  ready.catch(() => {});
  return ready;
}
