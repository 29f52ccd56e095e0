import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../format.js';
import type { Ending } from '../journal/events.js';
import { type RunFiles, type StopKind, stopRequested } from '../journal/files.js';
import type { RunState } from '../journal/state.js';
import { Halt } from '../loop/ports.js';

const POLL_MS = 200;

/** The ways to stop a run from outside. The first reason given stands. */
export class Stopper {
  private readonly soonController = new AbortController();
  private readonly nowController = new AbortController();
  readonly soon: AbortSignal = this.soonController.signal;
  readonly now: AbortSignal = this.nowController.signal;

  constructor() {
    setMaxListeners(0, this.soon, this.now);
  }

  stop(kind: StopKind, reason: Ending | Error): void {
    this.soonController.abort(reason instanceof Error ? reason : new Halt(reason));
    if (kind === 'now') this.nowController.abort(this.soon.reason);
  }

  /** Goes by the wall clock, since timers stand still while a laptop sleeps. */
  async sleepUntil(time: number): Promise<void> {
    while (Date.now() < time && !this.soon.aborted) await sleep(Math.min(POLL_MS, time - Date.now()));
    this.soon.throwIfAborted();
  }
}

export interface Deadline {
  at: number;
  ending: Ending;
}

/** The earlier of the time that is left and the next time that the clock says `until`. */
export function deadlineOf({ id, activeMs, loop: { limits } }: RunState, now = new Date()): Deadline {
  const byTime = now.getTime() + limits.time - activeMs;
  const byClock = limits.until === undefined ? Number.POSITIVE_INFINITY : nextTimeOfDay(limits.until, now);
  const [reason, flag] =
    byClock < byTime
      ? [`It is ${limits.until}, when the run had to end.`, '--until <HH:MM>']
      : [
          `Reached the time limit of ${formatDuration(limits.time)}.`,
          `--time ${formatDuration(Math.max(limits.time * 2, 60_000))}`,
        ];
  return {
    at: Math.min(byTime, byClock),
    ending: { status: 'deadline', reason, next: `roundpen resume ${id} ${flag}` },
  };
}

function nextTimeOfDay(time: string, now: Date): number {
  const [hours = 0, minutes = 0] = time.split(':').map(Number);
  const on = (days: number) =>
    new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, hours, minutes).getTime();
  return on(0) > now.getTime() ? on(0) : on(1);
}

/** Watches the clock and the stop file. The function that it returns ends the watch. */
export function watchForStop(stopper: Stopper, files: RunFiles, deadline: Deadline): () => void {
  // The agent is ended at the deadline; its checks get a little longer, so that its work is not lost.
  const grace = Math.min(Math.max((deadline.at - Date.now()) / 10, 10_000), 5 * 60_000);
  const look = () => {
    const kind = stopRequested(files);
    if (kind)
      stopper.stop(kind, {
        status: 'stopped',
        reason: 'Stopped on request.',
        next: `roundpen resume ${files.id}`,
      });
    if (Date.now() >= deadline.at - POLL_MS)
      stopper.stop(Date.now() >= deadline.at + grace ? 'now' : 'soon', deadline.ending);
  };
  look();
  const timer = setInterval(look, POLL_MS);
  return () => clearInterval(timer);
}
