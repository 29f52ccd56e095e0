import { isDenied } from '../forges/error.js';
import type { ForgeClient } from '../forges/forge.js';
import { withForge } from '../forges/index.js';
import { isOwnBranch } from '../forges/own.js';
import { stateHome } from '../host/paths.js';
import { runFiles } from '../journal/files.js';
import type { RunState } from '../journal/state.js';
import { openLedger } from '../ledger/index.js';
import { loadOperatorConfig } from '../loopfile/operator.js';
import { sharedBudgetSpent } from '../run/budgets.js';
import { earlierRun, resumeRun } from '../runs/resume.js';
import { type RunRequest, startRun } from '../runs/start.js';
import { chooseEngine, openEngine } from '../sandbox/open.js';
import { hasRemote } from '../snapshot/fetch.js';
import type { Repository } from '../snapshot/types.js';
import { describeError, EnvironmentError } from '../util/errors.js';
import { localDay } from '../util/format.js';
import { afterRun, handledOn, setHandled, whyNoRun } from './feedback.js';
import { completeFiring, type FiringHost, proposeWork } from './firing.js';
import { type PullSnapshot, projectOf, readPull } from './pull.js';
import type { Firing } from './queue.js';
import { pathOfRoutine, type Routine } from './routines.js';
import type { FiringResult } from './scheduler.js';
import type { FiringOutcome, Handled, StatusStore } from './status.js';
import { verifyWith } from './verify.js';

/** What `serve` runs every routine with. */
export interface Server extends FiringHost, Pick<RunRequest, 'policy' | 'allowUntrustedWrites'> {
  repository: Repository;
  statuses: StatusStore;
  /** The engine did not answer when it was last asked. */
  engineDown?: boolean;
}

/** Asks the forge what a payload cannot say. Returns the reason if the firing may not run. */
export function verifyFiring(server: Server, firing: Firing): Promise<string | undefined> {
  return askForge(server, (forge) => verifyWith(forge, firing, server.statuses.entry(firing.routine)));
}

async function askForge<T>(
  { env, repository, remote, stopper }: Server,
  ask: (forge: ForgeClient) => Promise<T>,
) {
  return withForge(await projectOf(repository, remote, env), { env, signal: stopper.soon }, ask);
}

/** The feedback on a firing's pull request. Only on roundpen's own draft may the head be newer than the event. */
async function feedbackFor(server: Server, { routine, about, pull }: Firing, { marks }: Handled) {
  if (!about || !pull) return undefined;
  const isOwn = isOwnBranch(pull.branch);
  const reading = { at: isOwn ? undefined : pull, handled: marks };
  return askForge(server, (forge) => readPull(forge, pull.number, reading)).catch((error) => {
    // The event is enough to start from, but without the marks nothing would end the fixes to a draft.
    if (!isDenied(error) || (isOwn && about === 'failed-check')) throw error;
    server.log(`${routine}: only the event is known of pull request ${pull.number}. ${describeError(error)}`);
    return undefined;
  });
}

/** Starts a routine's run, or resumes the one that a restart or a lost engine cut short, and proposes its work. */
export async function runFiring(
  server: Server,
  firing: Firing,
  routine: Routine,
  onStart: (outcome: FiringOutcome) => void,
): Promise<FiringResult> {
  const { env, log } = server;
  let state = await earlierRun(env, firing.run);
  if (!state && (await budgetLeft(server, routine)) <= 0) return { budgetSpent: true, requeue: true };
  // Asking first spares the operator a failed run and its notification at each try.
  if ((server.engineDown || state?.status === 'error') && (await isEngineDown(server, state)))
    return { engineDown: true };

  const memory = server.statuses.entry(routine.name);
  const subject = `pull request ${firing.pull?.number}`;
  const handled = handledOn(memory, subject);
  const feedback = state ? undefined : await feedbackFor(server, firing, handled);
  const idle = feedback && whyNoRun(firing.about, feedback, handled);
  if (idle) {
    log(`${routine.name}: ignored ${firing.subject}. ${idle}`);
    return {};
  }
  if (feedback) firing.handles = afterRun(feedback, handled);

  if (!state || state.status === 'interrupted' || state.status === 'error') {
    const journal = state
      ? await resumeRun(runFiles(env, state.id), { env })
      : await startRun(await requestFor(server, firing, routine, feedback));
    log(`${routine.name}: ${firing.run ? 'resumed' : 'started'} ${journal.state.id} for ${firing.subject}.`);
    state = await completeFiring(journal, server, onStart);
  }
  const outcome = await proposeWork(state, memory, firing, server);
  const { run, status, reason, pullRequest } = outcome;
  log([`${routine.name}: ${run} is ${status}.`, reason, pullRequest].filter(Boolean).join(' '));
  if (state.status === 'error' && (await isEngineDown(server, state))) return { outcome, engineDown: true };
  const budgetSpent = sharedBudgetSpent(state) !== undefined;
  const requeue = budgetSpent && state.costUsd === 0;
  const wasCutShort = requeue || state.status === 'error' || state.status === 'interrupted';
  if (firing.handles && !wasCutShort) setHandled(memory, subject, firing.handles);
  return { outcome, budgetSpent, requeue };
}

async function isEngineDown(server: Server, state: RunState | undefined): Promise<boolean> {
  const { env, stopper, log } = server;
  const config = loadOperatorConfig(env);
  const isDown = await openEngine(
    { ...config, env, signal: stopper.soon },
    chooseEngine(env, config, state?.choice),
  ).then(
    () => false,
    (error) => error instanceof EnvironmentError,
  );
  if (isDown && !server.engineDown) log('The engine does not answer. Runs will wait until it does.');
  server.engineDown = isDown;
  return isDown;
}

async function requestFor(
  server: Server,
  { kind, issue, ...firing }: Firing,
  routine: Routine,
  feedback: PullSnapshot | undefined,
): Promise<RunRequest> {
  const { env, cwd, repository, remote, policy, allowUntrustedWrites } = server;
  const pull = feedback?.head ?? firing.pull;
  return {
    ...{ env, cwd, policy, allowUntrustedWrites, issue },
    inputs: [...firing.inputs, ...(feedback?.inputs ?? [])],
    loop: pathOfRoutine(repository, routine.name),
    origin: pull || (await hasRemote(repository, remote)) ? { remote, pull } : undefined,
    trigger: { kind, routine: routine.name },
    budgets: budgetsOf(server, routine),
    // The file may have changed since the firing was queued.
    requireTrust: true,
  };
}

function budgetsOf({ repository }: Server, { name, on }: Routine): { account: string; usd: number }[] {
  const day = localDay(Date.now());
  const account = `routine/${repository.storeKey}/${name}`;
  return [
    { account: `${account}/${day.slice(0, 7)}`, usd: on.monthlyUsd },
    { account: `${account}/${day}`, usd: on.dailyUsd },
  ];
}

async function budgetLeft(server: Server, routine: Routine): Promise<number> {
  const ledger = openLedger(stateHome(server.env));
  const left = budgetsOf(server, routine).map(
    async ({ account, usd }) => usd - (await ledger.spent(account)).usd,
  );
  return Math.min(...(await Promise.all(left)));
}
