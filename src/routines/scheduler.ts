import { once } from 'node:events';
import type { On } from '../loopfile/loop-schema.js';
import type { Stopper } from '../run/control.js';
import { describeError, EnvironmentError } from '../util/errors.js';
import { formatDuration, localDay } from '../util/format.js';
import type { Firing, FiringRequest, Queue } from './queue.js';
import { nextRepeat, nextTime, type Repeat, type Schedule } from './schedule.js';
import type { FiringOutcome, StatusStore } from './status.js';

/** What the scheduler runs: a routine, which has `on`, or an interval, which has `repeat`. */
export interface ScheduledJob {
  name: string;
  /** In words, for `ls`. */
  triggers: string[];
  on?: Schedule & Pick<On, 'overlap' | 'perHour'>;
  repeat?: Repeat;
  /** Why it cannot run. */
  problem?: string;
}

export interface SchedulerPorts<J extends ScheduledJob> {
  now(): number;
  /** Called on every tick, so that edits take effect. */
  jobs(): (J | (ScheduledJob & { problem: string }))[];
  /** Checks a firing that is `unverified`. Returns the reason if it may not run. */
  verify?(firing: Firing): Promise<string | undefined>;
  /** Starts or resumes the firing's run, and drives it to its end. */
  run(firing: Firing, job: J, onStart: (outcome: FiringOutcome) => void): Promise<FiringResult>;
  log(text: string): void;
  /** Stops the scheduler. An interval that comes to its end gives its ending as the reason. */
  stopper: Stopper;
}

export interface FiringResult {
  /** Absent if no run was started. */
  outcome?: FiringOutcome;
  /** A budget that the routine's runs share has no room left today. */
  budgetSpent?: boolean;
  /** No work was done, so the firing keeps its place in the queue. */
  requeue?: boolean;
  /** The engine does not answer, so the firing keeps its place and its run for as long as that lasts. */
  engineDown?: boolean;
  /** The agent's last words, in which it may choose an interval's next pause. */
  agentSaid?: string;
}

export type Receipt = 'queued' | 'ignored' | 'duplicate' | 'full';

const EXPIRED = 'It has expired.';
const MAX_WAITING = 100;
const MAX_TRIES = 5;
const MINUTE = 60_000;
const ENGINE_RETRY_MS = 15_000;

/** Decides which firing runs when, for routines and intervals alike. All decisions are made in `tick`. */
export class Scheduler<J extends ScheduledJob> {
  /** The jobs that can run, as of the last tick. */
  jobs: J[] = [];
  /** Why the last tick failed, if it did. */
  failure?: string;
  private readonly running = new Map<Firing, Promise<void>>();
  /** When each interval first fired. */
  private readonly firstFired = new Map<string, number>();
  private verifying?: Promise<void>;

  constructor(
    private readonly queue: Queue,
    private readonly statuses: StatusStore,
    private readonly concurrency: number,
    private readonly ports: SchedulerPorts<J>,
  ) {}

  /** Ticks until it is stopped, and then waits for the firings under way. */
  async runUntilStopped(tickMs: number): Promise<void> {
    const timer = setInterval(() => this.tick(), tickMs);
    this.tick();
    if (!this.stopped) await once(this.ports.stopper.soon, 'abort');
    clearInterval(timer);
    while (this.verifying || this.running.size > 0)
      await Promise.all([this.verifying, ...this.running.values()]);
  }

  /** Queues all the firings of one delivery, or none. They are on disk when this returns. */
  offer(requests: FiringRequest[], deliveryKeys: string[]): Receipt {
    if (this.queue.hasSeen(deliveryKeys)) return 'duplicate';
    // An ignored delivery is not remembered, so that it can be sent again once its routine is trusted.
    if (requests.length === 0) return 'ignored';
    if (requests.some(({ routine }) => this.waiting(routine).length >= MAX_WAITING)) return 'full';
    for (const firing of this.queue.add(requests, deliveryKeys))
      if (!firing.unverified) this.applyOverlap(firing);
    return 'queued';
  }

  tick(): void {
    if (this.stopped) return;
    try {
      this.reload();
      for (const job of this.jobs) this.queueIfDue(job);
      if (!this.stopped) this.startReady();
      for (const [name, status] of this.statuses.entries) status.waiting = this.waiting(name).length;
      this.statuses.save();
      this.failure = undefined;
    } catch (error) {
      if (describeError(error) !== this.failure) this.ports.log(describeError(error));
      this.failure = describeError(error);
    }
  }

  private reload(): void {
    const all = this.ports.jobs();
    this.jobs = all.filter((job): job is J => job.problem === undefined);
    for (const job of all) {
      const status = this.statuses.entry(job.name);
      const problem =
        job.problem ??
        (status.spentOn === this.today()
          ? 'Its budget is spent. Its runs will wait until there is more.'
          : undefined);
      if (problem && problem !== status.problem) this.ports.log(`${job.name}: ${problem}`);
      Object.assign(status, { problem, on: job.triggers });
    }
    // A file can be missing for a moment, as during a checkout, so keep the status of a routine that has history.
    for (const [name, status] of this.statuses.entries) {
      if (all.some((job) => job.name === name)) continue;
      const problem = 'Its file is gone, or has no "on" key.';
      if (!status.last && status.waiting === 0) this.statuses.entries.delete(name);
      else Object.assign(status, { problem, due: undefined, schedule: undefined });
    }
  }

  /** The next time is counted from now, so all the times that were missed make one firing. */
  private queueIfDue({ name, on, repeat }: J): void {
    const status = this.statuses.entry(name);
    const now = this.ports.now();
    const schedule = on && JSON.stringify([on.cron, on.at, on.timezone]);
    if (repeat && !this.firstFired.has(name)) {
      this.firstFired.set(name, now);
    } else if (status.schedule !== schedule) {
      Object.assign(status, { schedule, due: on && nextTime(on, now) });
      return;
    } else if (status.due === undefined || status.due > now) {
      return;
    } else if (repeat && now >= repeat.expiresAt) {
      this.endInterval(EXPIRED);
      return;
    }
    const receipt = this.offer([{ routine: name, kind: 'schedule', subject: 'schedule', inputs: [] }], []);
    if (receipt !== 'full') status.due = on && nextTime(on, now);
  }

  private startReady(): void {
    const ready = this.queue.firings.filter(({ notBefore = 0 }) => notBefore <= this.ports.now());
    const toVerify = ready.find(({ unverified }) => unverified);
    if (toVerify && !this.verifying)
      this.verifying = this.tickAfter(this.verify(toVerify), () => {
        this.verifying = undefined;
      });
    for (const firing of ready.filter(({ unverified }) => !unverified)) {
      const job = this.jobOf(firing);
      if (job && this.mayStart(firing, job))
        this.running.set(
          firing,
          this.tickAfter(this.run(firing, job), () => this.running.delete(firing)),
        );
    }
  }

  private tickAfter(work: Promise<void>, release: () => void): Promise<void> {
    return work.finally(release).then(
      () => this.tick(),
      (error) => this.ports.log(describeError(error)),
    );
  }

  /** Skips a new firing under `overlap: skip`, and otherwise drops the older waiting firings on its subject. */
  private applyOverlap(firing: Firing): void {
    const { routine, subject } = firing;
    if (this.jobOf(firing)?.on?.overlap === 'skip' && this.isRunning(routine)) {
      this.ports.log(`${routine}: skipped ${subject}, since a run is under way.`);
      this.queue.remove(firing);
      return;
    }
    const same = this.waiting(routine).filter((it) => it.subject === subject && !it.unverified && !it.run);
    for (const older of same.slice(0, -1)) this.queue.remove(older);
  }

  private mayStart(firing: Firing, { name, on }: J): boolean {
    if (this.running.size >= this.concurrency || this.isRunning(name)) return false;
    const status = this.statuses.entry(name);
    status.starts = status.starts.filter((time) => this.ports.now() - time < 60 * MINUTE);
    if (firing.run !== undefined || !on) return true;
    return status.starts.length < on.perHour && status.spentOn !== this.today();
  }

  private async verify(firing: Firing): Promise<void> {
    try {
      const refusal = this.ports.verify ? await this.ports.verify(firing) : 'The event cannot be verified.';
      if (refusal) {
        this.ports.log(`${firing.routine}: ignored ${firing.subject}. ${refusal}`);
        return this.queue.remove(firing);
      }
      this.queue.save(Object.assign(firing, { unverified: undefined, tries: 0 }));
      this.applyOverlap(firing);
    } catch (error) {
      this.retryOrDrop(firing, error);
    }
  }

  private async run(firing: Firing, job: J): Promise<void> {
    const { name, repeat } = job;
    const status = this.statuses.entry(name);
    const started = this.ports.now();
    try {
      const { outcome, budgetSpent, requeue, engineDown, agentSaid } = await this.ports.run(
        firing,
        job,
        (running) => {
          if (!firing.run) status.starts.push(this.ports.now());
          this.queue.save(Object.assign(firing, { run: running.run }));
          this.statuses.record(name, running);
        },
      );
      if (budgetSpent) status.spentOn = this.today();
      if (outcome) this.statuses.record(name, outcome);
      if (engineDown)
        this.queue.save(Object.assign(firing, { notBefore: this.ports.now() + ENGINE_RETRY_MS }));
      else if (requeue) this.queue.save(Object.assign(firing, { run: undefined }));
      // A run that the shutdown interrupted stays in the queue, for the next server to resume.
      else if (!(outcome?.status === 'interrupted' && this.stopped)) this.queue.remove(firing);
      if (repeat && !this.stopped) this.planRepeat(name, repeat, started, agentSaid);
    } catch (error) {
      if (repeat) this.ports.stopper.stop('soon', error as Error);
      else this.retryOrDrop(firing, error);
    }
  }

  private planRepeat(name: string, repeat: Repeat, started: number, agentSaid?: string): void {
    const ended = this.ports.now();
    const due = nextRepeat(
      repeat,
      { first: this.firstFired.get(name) ?? started, started, ended },
      agentSaid,
    );
    if (due === 'stop') this.endInterval('The agent sees no reason to run again.');
    else if (due >= repeat.expiresAt) this.endInterval(EXPIRED);
    else {
      this.statuses.entry(name).due = due;
      if (due > ended) this.ports.log(`The next run starts in ${formatDuration(due - ended)}.`);
    }
  }

  private endInterval(reason: string): void {
    this.ports.stopper.stop('soon', { status: 'nothing-to-do', reason });
  }

  /** The network is often not back yet when a machine wakes, so a failure of the environment is retried. */
  private retryOrDrop(firing: Firing, error: unknown): void {
    if (this.stopped) return;
    const now = this.ports.now();
    firing.notBefore = now + 2 ** firing.tries++ * MINUTE;
    const retry = error instanceof EnvironmentError && firing.tries < MAX_TRIES;
    const reason = `${describeError(error)}${retry ? ' It will be tried again.' : ''}`;
    this.ports.log(`${firing.routine}: did not start for ${firing.subject}. ${reason}`);
    this.statuses.record(firing.routine, { at: new Date(now).toISOString(), status: 'error', reason });
    if (retry) this.queue.save(firing);
    else this.queue.remove(firing);
  }

  private waiting(routine: string): Firing[] {
    return this.queue.firings.filter((it) => it.routine === routine && !this.running.has(it));
  }

  private isRunning(routine: string): boolean {
    return [...this.running.keys()].some((it) => it.routine === routine);
  }

  private jobOf({ routine }: Firing): J | undefined {
    return this.jobs.find(({ name }) => name === routine);
  }

  private get stopped(): boolean {
    return this.ports.stopper.soon.aborted;
  }

  private today(): string {
    return localDay(this.ports.now());
  }
}
