import type { Journal } from '../journal/journal.js';
import { recordOf } from '../journal/record.js';
import type { RunState } from '../journal/state.js';
import { exitCodeOf } from '../journal/status.js';
import { Stopper } from '../run/control.js';
import { type ExecuteOptions, execute } from '../run/execute.js';
import { visibleLine } from '../text/visible.js';
import { keepAwake } from './awake.js';
import { print, printJson, progress } from './output.js';
import { stopOnSignals } from './signals.js';
import { summaryLines } from './view/summary.js';

/** Sees a run through, here or in the background, and prints how it ended. */
export async function attend(
  journal: Journal,
  flags: { detach?: boolean; json?: boolean },
  instead?: ExecuteOptions['instead'],
): Promise<void> {
  if (flags.detach) return (await import('./detach.js')).detach(journal, flags);
  if (process.stderr.isTTY) keepAwake();
  const state = await executeWithSignals(journal, { instead });
  process.exitCode ??= exitCodeOf(state.status);
  if (flags.json) printJson(recordOf(state));
  else print('', ...summaryLines(state));
}

/** Sets the exit code only where a signal ended the run. */
export async function executeWithSignals(
  journal: Journal,
  options: Pick<ExecuteOptions, 'instead' | 'quiet'> = {},
): Promise<RunState> {
  const { state } = journal;
  const stopper = new Stopper();
  const signals = stopOnSignals(stopper, {
    next: `roundpen resume ${state.id}`,
    isWorking: () => Object.values(state.openSteps).some((iteration) => iteration !== undefined),
  });
  await execute(journal, {
    ...options,
    env: process.env,
    stopper,
    warn: (text) => progress(`warning: ${visibleLine(text)}`),
  });
  const exitCode = signals.release();
  if (state.status === 'interrupted') process.exitCode = exitCode;
  return state;
}
