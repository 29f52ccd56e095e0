/** Measuring walks all that the sandbox wrote, so it gets this share of the time at most. */
const DUTY = 1 / 10;
const LEAST_INTERVAL_MS = 1000;
const LONGEST_INTERVAL_MS = 30_000;
/** A command shorter than this cannot have written much, and is not worth a question to the engine. */
const BRIEF_MS = 100;

/** Bounds what a sandbox writes, since most storage drivers have no quota. */
export class DiskWatchdog {
  #costMs = 0;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    readonly limitBytes: number,
    readonly measure: () => Promise<number>,
    readonly onExcess: () => void,
  ) {}

  /** Watches from the first command on, and looks once more when a command ends, if that is cheap. */
  async watch<T>(command: Promise<T>): Promise<T> {
    if (!this.#timer) this.#schedule();
    const started = performance.now();
    const result = await command;
    if (performance.now() - started > Math.max(BRIEF_MS, this.#costMs / DUTY)) await this.#check();
    return result;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    if (this.#stopped) return;
    const interval = Math.min(LONGEST_INTERVAL_MS, Math.max(LEAST_INTERVAL_MS, this.#costMs / DUTY));
    this.#timer = setTimeout(() => this.#check().then(() => this.#schedule()), interval);
  }

  async #check(): Promise<void> {
    const started = performance.now();
    // Measuring fails when files vanish under it, and when the engine has gone, which the tunnel reports.
    const bytes = await this.measure().catch(() => 0);
    this.#costMs = performance.now() - started;
    if (bytes > this.limitBytes && !this.#stopped) this.onExcess();
  }
}
