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

/**
 * Starts sandboxes ahead of need, while an agent works, so that a step only waits for the last delta.
 * Each is handed out once: nothing that ran in one can touch the next.
 */
export class Pool {
  private spare: { environment: Environment; view: View; ready: Promise<Ready> }[] = [];
  private draining: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: Store,
    private readonly start: (image: Image) => Promise<Sandbox>,
  ) {}

  /** Makes sure that `count` sandboxes are on their way to `view`, which later takes must follow from. */
  warm(environment: Environment, view: View, count: number): void {
    if (this.spare.some((it) => it.environment !== environment)) void this.drain();
    while (this.spare.length < count) {
      const ready = this.fresh(environment, view);
      // Whoever takes this sandbox meets the failure, and reports it.
      ready.catch(() => {});
      this.spare.push({ environment, view, ready });
    }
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
