import { existsSync, rmSync } from 'node:fs';
import { z } from 'zod';
import { type HostEnv, stateHome } from '../host/paths.js';
import { checkSize } from '../host/repo-file.js';
import { unheeded } from '../journal/directions.js';
import type { Frozen } from '../journal/events.js';
import { clearStop, type RunFiles, runFiles } from '../journal/files.js';
import { Journal, type Listener } from '../journal/journal.js';
import { loadRun } from '../journal/runs.js';
import type { RunState } from '../journal/state.js';
import { isSuccess } from '../journal/status.js';
import { buildsAnImage } from '../loopfile/environment.js';
import { type LoadedLoop, loadLoop } from '../loopfile/load-loop.js';
import { type Limits, limitsSchema, respellLimits } from '../loopfile/loop-schema.js';
import { loadOperatorConfig } from '../loopfile/operator.js';
import type { Confirm } from '../loopfile/trust.js';
import { loadManaged } from '../managed/load.js';
import { requireLoopAllowed } from '../managed/rules.js';
import { openRepository } from '../snapshot/repository.js';
import { openStore } from '../snapshot/store.js';
import { UsageError } from '../util/errors.js';
import { globFromRoot } from '../util/globs.js';
import { parseWith } from '../util/parse.js';
import { signedOff } from '../workflow/sign-off.js';
import { refuseCredentialsEarly } from './credentials.js';
import { approvalsNeeded, freeze, type Operator, refuseUntrustedWrites } from './freeze.js';
import { readFiles, refuseTracked } from './let-in.js';
import { type Redirection, redirect } from './redirect.js';

export interface ResumeRequest extends Redirection {
  env: HostEnv;
  /** As they are written in a loop file. */
  limits?: Record<string, unknown>;
  /** For a workflow's stage: all its limits, as its workflow sets them now. */
  inherited?: Limits;
  feedback?: string;
  allowEdit?: string[];
  allowSecret?: string[];
  /** The names of a workflow's questions to answer yes to. An empty one stands for the only question. */
  signOff?: string[];
  policy?: string[];
  allowUntrustedWrites?: boolean;
  confirm?: Confirm;
  listener?: Listener;
}

const EDIT_THE_SCRIPT = 'Edit the script, and resume with --reload.';

/** Reopens a run's journal, for `runToCompletion` to continue from its head and with its spend so far. */
export async function resumeRun(files: RunFiles, request: ResumeRequest): Promise<Journal> {
  const journal = await Journal.open(files);
  try {
    const { state } = journal;
    const isSentBack =
      request.feedback !== undefined ||
      request.reload ||
      request.from !== undefined ||
      request.reopen?.length;
    const needsRebase = isSuccess(state.status) && !isSentBack && unheeded(state).length === 0;
    if (needsRebase && !request.rebase) throw alreadyEnded(state);
    checkSize('The feedback', Buffer.byteLength(request.feedback ?? ''));
    const raised = givenLimits(request.limits ?? {});
    const reloaded = await refreeze(state, request);
    const { loop, policy } = reloaded ?? state;
    const letIn = request.reload ? filesAfterReload(state, loop) : undefined;
    const contents = readFiles(state.repository, letIn ?? []);
    await refuseCredentialsEarly({ loop, feedback: request.feedback, files: contents }, policy, request.env);
    const limits = { ...(request.inherited ?? loop.limits), ...raised };
    requireLoopAllowed(loadManaged(), { ...loop, limits });
    const allowEdit = request.allowEdit?.map((glob) => globFromRoot(state.loop.dir, glob));
    const approved = signedOff(state, request.signOff ?? []);
    if (request.feedback !== undefined && state.loop.workflow)
      throw new UsageError(
        'A workflow takes no feedback, because its script decides what the agents do.',
        EDIT_THE_SCRIPT,
      );
    const operatorPolicy = request.policy?.length ? policiesOf(state, request) : undefined;
    const resumed = {
      type: 'run.resumed' as const,
      limits,
      feedback: request.feedback,
      allowEdit,
      allowSecret: request.allowSecret,
      reloaded,
      files: letIn,
      operatorPolicy,
    };
    const next = await redirect(state, resumed, request);
    if (needsRebase && next.state.base === state.base)
      throw alreadyEnded(state, ', and its base has not moved');
    const added = letIn?.filter((path) => !state.files?.includes(path)) ?? [];
    if (added.length > 0) {
      const store = await openStore(stateHome(request.env), state.repository.storeKey);
      for (const commit of [next.state.base, next.state.head]) await refuseTracked(store, commit, added);
    }
    const iterations = raised.iterations ?? Math.max(limits.iterations, iterationsNeeded(state, next.state));

    clearStop(files);
    // A saved conversation knows the old rules and the old files, so the agent starts a new one.
    if (reloaded || allowEdit || next.events.length > 0) rmSync(files.session, { force: true });
    if (request.listener) journal.listen(request.listener);
    for (const event of [{ ...resumed, limits: { ...limits, iterations } }, ...next.events])
      journal.append(event);
    for (const key of approved) journal.append({ type: 'stage.ended', key });
    return journal;
  } catch (error) {
    journal.close();
    throw error;
  }
}

/** The files that were given by flag stay, and the loop's own are those that it lists now. */
function filesAfterReload({ files = [], loop: before }: RunState, loop: Frozen['loop']): string[] {
  return [...new Set([...files.filter((path) => !before.files?.includes(path)), ...(loop.files ?? [])])];
}

function alreadyEnded({ id, status, loop }: RunState, more = ''): UsageError {
  return new UsageError(
    `Run ${id} has already ended as ${status}${more}.`,
    loop.workflow ? EDIT_THE_SCRIPT : 'To send it back, add --feedback "what to change".',
  );
}

/** Work that is sent back gets at least one iteration. A rebase gets one for its verdict, and one to mend it. */
function iterationsNeeded(before: RunState, after: RunState): number {
  const added = after.directions.slice(before.directions.length).map(({ kind }) => kind);
  const isSentBack = added.some((kind) => kind !== 'rebase') || unheeded(after).length > 0;
  const more = Number(isSentBack) + (added.includes('rebase') && after.carrying ? 2 : 0);
  return more > 0 ? after.iterations.length + more : 0;
}

/** The run that a stage or a firing started before a restart, unless it has been removed since. */
export async function earlierRun(env: HostEnv, id: string | undefined): Promise<RunState | undefined> {
  const files = id === undefined ? undefined : runFiles(env, id);
  return files && existsSync(files.journal) ? (await loadRun(files)).state : undefined;
}

function policiesOf({ operatorPolicy = [] }: RunState, { policy = [] }: ResumeRequest): string[] {
  return [...new Set([...operatorPolicy, ...policy])];
}

function givenLimits(given: Record<string, unknown>): Partial<Limits> {
  const { limits } = parseWith(z.object({ limits: limitsSchema }), { limits: given }, 'resume');
  const named = respellLimits(given);
  return Object.fromEntries(Object.entries(limits).filter(([key]) => key in named));
}

/**
 * Freezes a run's loop and policy again, if the operator asks for that or the run was imported. What was approved
 * on another machine is not approved on this one.
 */
export async function refreeze(state: RunState, request: ResumeRequest): Promise<Frozen | undefined> {
  const { env, reload, policy = [] } = request;
  if (!reload && !state.imported && policy.length === 0) return undefined;
  const source = state.source ?? { prefix: state.loop.dir };
  // Run git at the root, not in the loop's folder: an imported run names that folder, which could pose as a repository.
  const repository = { ...(await openRepository(state.repository.root, env)), prefix: source.prefix ?? '' };
  const overrides = {
    ...source.overrides,
    limits: { ...respellLimits(source.overrides?.limits), ...respellLimits(request.limits) },
  };
  const operator: Operator = {
    env,
    config: loadOperatorConfig(env),
    policy: policiesOf(state, request),
    overrides,
    confirm: request.confirm,
  };
  const loaded: LoadedLoop = reload
    ? loadLoop(repository, { ...source, overrides })
    : {
        loop: { ...state.loop, limits: { ...state.loop.limits, ...givenLimits(request.limits ?? {}) } },
        warnings: [],
      };
  const frozen = await freeze(repository, loaded, operator);
  if (state.inputs.length > 0 && !request.allowUntrustedWrites) refuseUntrustedWrites(frozen.policy);

  if (state.imported && !reload) {
    const wants = [
      ...(await approvalsNeeded(frozen.loop, frozen.policy, operator)),
      ...(buildsAnImage(frozen.loop) ? ['an image build'] : []),
    ];
    if (wants.length > 0) {
      throw new UsageError(
        `This run was imported, and asks for ${wants.join('; ')}.`,
        "Set its limits by flag, or use this checkout's loop with --reload.",
      );
    }
  }
  return frozen;
}
