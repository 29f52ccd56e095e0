import { constants } from 'node:os';
import type { Journal } from '../../journal/journal.js';
import type { RunState } from '../../journal/state.js';
import { Stopper } from '../../run/control.js';
import { runToCompletion } from '../../runs/complete.js';
import { progress, warn } from '../view/output.js';
import { keepHeapSmall } from './heap.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
// npm passes on the Ctrl-C that the terminal has already sent to the whole group.
const SAME_KEYPRESS_MS = 50;
const CLEAN_UP_MS = 15_000;

/**
 * The first Ctrl-C lets the iteration under way finish; a second, or any other signal, cuts it short.
 * The function that it returns gives the exit code for the signal that came.
 */
export function stopOnSignals(
  stopper: Stopper,
  run: { next?: string; isWorking(): boolean },
): () => number | undefined {
  let exitCode: number | undefined;
  let lastAt = Number.NEGATIVE_INFINITY;
  const onSignal = (signal: (typeof SIGNALS)[number]) => {
    if (signal === 'SIGINT' && performance.now() - lastAt < SAME_KEYPRESS_MS) return;
    lastAt = performance.now();
    const gently = signal === 'SIGINT' && exitCode === undefined && run.isWorking();
    exitCode = signal === 'SIGINT' ? 128 + constants.signals.SIGINT : 128 + constants.signals.SIGTERM;
    stopper.stop(gently ? 'soon' : 'now', {
      status: 'interrupted',
      reason: `Interrupted by ${signal}.`,
      next: run.next,
    });
    if (gently) progress('', 'Stopping after this iteration. Press Ctrl-C again to stop now.');
    // Sandboxes die with this process, so it need not wait for an engine that does not answer.
    else setTimeout(() => process.exit(exitCode), CLEAN_UP_MS).unref();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  return () => exitCode;
}

/** Drives a run in this process. If a signal ends the run, sets the exit code for that signal. */
export async function runWithSignals(
  journal: Journal,
  { dryRun }: { dryRun?: boolean } = {},
): Promise<RunState> {
  keepHeapSmall();
  const { state } = journal;
  const stopper = new Stopper();
  const exitCode = stopOnSignals(stopper, {
    next: `roundpen resume ${state.id}`,
    isWorking: () =>
      Object.values(state.openSteps).some((iteration) => iteration !== undefined) ||
      Object.keys(state.stages).length > 0,
  });
  await runToCompletion(journal, { env: process.env, stop: stopper, dryRun, quiet: dryRun, warn });
  if (state.status === 'interrupted') process.exitCode = exitCode();
  return state;
}
