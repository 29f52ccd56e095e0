import type { HostEnv } from '../host/paths.js';
import { checkLogsOf } from '../journal/check-logs.js';
import type { Ending, EventBody } from '../journal/events.js';
import { loadSession, runFiles, saveSession } from '../journal/files.js';
import type { Journal } from '../journal/journal.js';
import { type RunState, totalTokens } from '../journal/state.js';
import { drive } from '../loop/drive.js';
import { measureHead } from '../loop/head.js';
import { agentsOf } from '../loop/judge.js';
import { type Context, Halt, SetupFailed } from '../loop/ports.js';
import type { Agent } from '../loopfile/loop-schema.js';
import { loadOperatorConfig, type OperatorConfig } from '../loopfile/operator.js';
import { loadManaged } from '../managed/load.js';
import { cacheWarning } from '../models/cache-warning.js';
import { createNotifier } from '../notify/index.js';
import { runAccount } from '../run/budgets.js';
import { deadlineOf, Stopper, type StopSignals, unlessAborted, watchForStop } from '../run/control.js';
import { openJsonLog, progressLog } from '../run/logs.js';
import { watchMessages } from '../run/messages.js';
import { openRunServices, type RunServices } from '../run/services.js';
import { SandboxLost } from '../sandbox/types.js';
import { openTrace, type Trace } from '../telemetry/index.js';
import { cureOf, messageOf, SecurityError, saysDiskFull } from '../util/errors.js';
import { earlierRun, resumeRun } from './resume.js';
import { startRun } from './start.js';

export interface CompleteOptions {
  env: HostEnv;
  /** Stops the run from outside. */
  stop: StopSignals;
  /** Send the operator no notifications. */
  quiet?: boolean;
  /** Only measure the base, which spends nothing. */
  dryRun?: boolean;
  /** Reports a notification that could not be sent, possibly after the journal has closed. */
  warn?(message: string): void;
}

/** Decides which steps a run takes, and how it ends. */
interface Driver {
  /** The agents that it will start, whose keys must be present. */
  agents: Agent[];
  drive(context: Context): Promise<Ending>;
}

export const DRY_RUN_REASON = 'Dry run: the base is measured, and nothing was spent.';

/** Drives a run to its ending and closes its journal. It does not throw: a failure becomes the run's ending. */
export async function runToCompletion(journal: Journal, options: CompleteOptions): Promise<RunState> {
  const { env, warn = process.emitWarning } = options;
  const log = await openJsonLog(journal.files).catch(() => undefined);
  if (log) journal.listen(log.listener);
  journal.listen(progressLog(journal.files));

  let ending: Ending;
  let notifier: ReturnType<typeof createNotifier> | undefined;
  let trace: Trace | undefined;
  try {
    trace = await openTrace(env, loadManaged(), { state: journal.state, warn });
    if (trace) journal.listen(trace.observe);
    const config = loadOperatorConfig(env);
    if (!options.quiet) notifier = createNotifier(config.notify, env, warn);
    journal.listen((event, state) => notifier?.observe(event, state));
    ending = await driveWithServices(journal, config, options);
  } catch (error) {
    if (env.ROUNDPEN_DEBUG) console.error(error);
    ending = endingOf(error, journal.state);
  }
  try {
    const warning = cacheWarning(journal.state.usage);
    if (warning) journal.append({ type: 'notice', level: 'warning', text: warning });
    journal.append({ type: 'run.ended', ...ending });
  } catch (error) {
    journal.announce({ type: 'run.ended', ...endingOf(error, journal.state), at: new Date().toISOString() });
  }
  log?.close();
  journal.close();
  const traced = trace?.close();
  // A workflow goes on while its stage's last spans are sent.
  await Promise.all([notifier?.close(), journal.state.parent ? undefined : traced]);
  return journal.state;
}

function driverFor(state: RunState, { env, dryRun }: CompleteOptions): Driver {
  const { agent, workflow } = state.loop;
  if (dryRun) {
    const ending: Ending = { status: 'nothing-to-do', reason: DRY_RUN_REASON };
    return { agents: [], drive: (context) => measureHead(context).then(() => ending) };
  }
  if (!workflow) return { agents: agentsOf(state.loop), drive };
  return {
    agents: [agent],
    drive: async (context) =>
      (await import('../workflow/workflow.js')).driveWorkflow(context, workflow, {
        find: (id) => earlierRun(env, id),
        start: (loop, base) => startRun({ env, parent: state, loop, base }),
        resume: (id, inherited) =>
          resumeRun(runFiles(env, id), { env, inherited, allowSecret: state.allowSecret }),
        complete: (journal, stop) => runToCompletion(journal, { env, stop, quiet: true }),
      }),
  };
}

async function driveWithServices(
  journal: Journal,
  config: OperatorConfig,
  options: CompleteOptions,
): Promise<Ending> {
  const { env } = options;
  const { state, files } = journal;
  const stopper = new Stopper();
  const deadline = deadlineOf(state);
  let closed = false;
  let writeError: Error | undefined;
  // Sockets and timers record events too. A throw there would crash the process, so stop the run instead.
  const record = (event: EventBody) => {
    try {
      // After one failed write, record nothing more: later events would depend on the missing one.
      if (!closed && !writeError) journal.append(event);
    } catch (error) {
      writeError = error as Error;
      stopper.stop('now', writeError);
    }
  };
  const unfollow = stopper.follow(options.stop);
  const unwatch = watchForStop(stopper, files, deadline);
  const steps = new Set<Promise<unknown>>();
  let services: RunServices | undefined;
  let stopMessages: (() => Promise<void>) | undefined;
  try {
    const driver = driverFor(state, options);
    const opening = openRunServices({
      state,
      record,
      env,
      config,
      agents: driver.agents,
      timeLeftMs: deadline.leftMs,
      signal: stopper.now,
    });
    services = await unlessAborted(opening, stopper.soon, (late) => late.close());
    await recoverSpend(services, state, record);
    const { step, screen } = services;
    stopMessages = await watchMessages(files, { state, record, screen });
    const ending = await driver.drive({
      state,
      record,
      store: services.store,
      checkLogs: checkLogsOf(files),
      step(request, work) {
        const running = step(request, work).finally(() => steps.delete(running));
        steps.add(running);
        return running;
      },
      stopSoon: stopper.soon,
      stopNow: stopper.now,
      timeLeftMs: deadline.leftMs,
      sleepUntil: (time) => stopper.sleepUntil(time),
      conversation: { load: () => loadSession(files), save: (session) => saveSession(files, session) },
    });
    // The driver's ending may depend on a verdict that was never written, so it cannot stand.
    if (writeError) throw writeError;
    return ending;
  } catch (error) {
    if (writeError && !(error instanceof SecurityError)) throw writeError;
    // Ctrl-C also kills child processes. Report the interruption, not their failure.
    throw stopper.soon.aborted && !(error instanceof SecurityError || error instanceof Halt)
      ? stopper.soon.reason
      : error;
  } finally {
    unfollow();
    unwatch();
    await stopMessages?.();
    stopper.stop('now', new Error('The run has ended.'));
    await Promise.allSettled(steps);
    await services?.close();
    closed = true;
  }
}

/** The ledger is written before a call and the journal after it, so a crash leaves the ledger ahead. */
async function recoverSpend(
  { ledger }: RunServices,
  state: RunState,
  record: Context['record'],
): Promise<void> {
  const account = runAccount(state.id);
  if (state.costUsd > 0) await ledger.raise(account, { usd: state.costUsd, tokens: totalTokens(state) });
  const usd = (await ledger.spent(account)).usd - state.costUsd;
  if (usd > 1e-6) record({ type: 'spend.recovered', usd });
}

function endingOf(error: unknown, { id }: RunState): Ending {
  if (error instanceof Halt) return error.ending;
  const cure = cureOf(error);
  if (error instanceof SecurityError)
    return { status: 'security', reason: error.message, next: cure ?? `roundpen review ${id}` };
  const reason = messageOf(error);
  const resume = `roundpen resume ${id}`;
  if (saysDiskFull(reason) && !(error instanceof SetupFailed))
    return { status: 'error', reason, next: `Free some disk space, then: ${resume}` };
  if (error instanceof SandboxLost && !error.limit)
    return { status: 'error', reason, next: `Check that the engine is running, then: ${resume}` };
  return { status: 'error', reason, next: cure ?? resume };
}
