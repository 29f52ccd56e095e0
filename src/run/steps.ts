import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { Brought } from '../agents/home/types.js';
import { failFast } from '../checks/script.js';
import type { Gateway } from '../gateway/types.js';
import { waitForLock } from '../host/lock.js';
import type { EventBody, Role } from '../journal/events.js';
import type { RunState } from '../journal/state.js';
import { describeExit } from '../loop/command.js';
import { SetupFailed, type Step, type StepRequest, type StepSandbox, workDir } from '../loop/ports.js';
import type { OperatorConfig } from '../loopfile/operator.js';
import { hostsFor } from '../policy/describe.js';
import { parseFrozenPolicy } from '../policy/policy.js';
import type { Phase } from '../policy/types.js';
import { WORKSPACE } from '../sandbox/layout.js';
import { run, sh } from '../sandbox/run.js';
import { type Exit, type Files, type Sandbox, SandboxLost } from '../sandbox/types.js';
import { preloadSecretScanner } from '../snapshot/secrets.js';
import type { Store, View } from '../snapshot/types.js';
import { listSome } from '../util/format.js';
import { budgetsFor } from './budgets.js';
import type { BuildCaches } from './caches/index.js';
import type { Environments } from './environments.js';
import type { Environment, Pool } from './pool.js';
import { expandInSandbox } from './variables.js';

export interface StepParts {
  state: RunState;
  record(event: EventBody): void;
  store: Store;
  gateway: Gateway;
  caps: OperatorConfig['caps'];
  /** The operator's untracked files, by their path in the workspace. */
  files: Files;
  brought: Brought | undefined;
  /** The folder of the loop's named lock, if it has one. */
  lockDir: string | undefined;
}

/** Enough to reach back to the first error of a failed install. */
const SETUP_OUTPUT_BYTES = 256 * 1024;

const PHASES: Record<Role, Phase> = {
  setup: 'setup',
  agent: 'agent',
  judge: 'agent',
  stage: 'agent',
  check: 'check',
  command: 'check',
  shell: 'check',
};

export function createStep(
  parts: StepParts,
  environments: Environments,
  caches: BuildCaches,
  pool: Pool,
): Step {
  const { state, record, lockDir } = parts;
  return async (request, work) => {
    const { role, snapshot, signal } = request;
    signal.throwIfAborted();
    const cold = await (request.freshSetup
      ? environments.exactlyOf(snapshot, signal)
      : environments.of(snapshot, signal));
    const view = viewOf(parts, request);
    const onWait = () =>
      record({ type: 'notice', level: 'info', text: `Waiting for the lock "${state.loop.lock}"` });
    const lock = lockDir === undefined ? undefined : await waitForLock(lockDir, signal, onWait);
    const take = async (environment: Environment) => {
      const captures = role === 'agent';
      const taking = pool.take(environment, view, { exact: snapshot === state.base, captures }, signal);
      if (role === 'check' && !request.heldOut && !request.freshSetup) {
        // The first agent's sandbox starts beside the one that measures the base.
        if (!state.baseChecks) pool.warm(environment, view, 1);
        if (request.iteration !== undefined) pool.anticipate(environment, view);
      }
      const taken = await taking;
      // Start one sandbox for this agent's checks and one for the next agent, while this one works.
      const isLast = request.iteration === state.loop.limits.iterations;
      if (role === 'agent') pool.warmSoon(environment, view, isLast ? 1 : 2);
      return taken;
    };
    let sandbox: Sandbox | undefined;
    try {
      const { taken, warm } = await caches.take(cold, request, take);
      sandbox = taken;
      const step = () => inSandbox(parts, taken, request, (opened) => work({ ...opened, warm }));
      const result = await (warm ? step() : caches.filledBy(taken, request, step));
      pool.retire(sandbox);
      return result;
    } catch (error) {
      await sandbox?.dispose();
      // If the engine lost this sandbox, it has probably lost the spare ones too.
      if (error instanceof SandboxLost && !error.limit) void pool.drain();
      throw error;
    } finally {
      lock?.release();
    }
  };
}

function viewOf({ state }: StepParts, { snapshot, heldOut }: StepRequest): View {
  return { commit: snapshot, hidden: heldOut ? [] : state.loop.heldOut, base: state.base };
}

/** Connects a sandbox to the gateway for as long as `work` takes, and journals the step. */
async function inSandbox<T>(
  parts: StepParts,
  sandbox: Sandbox,
  request: StepRequest,
  work: (opened: StepSandbox) => Promise<T>,
): Promise<T> {
  const { state, record, store, gateway } = parts;
  const { role, snapshot, iteration, signal } = request;
  signal.throwIfAborted();
  const step = `${role}-${randomBytes(4).toString('hex')}`;
  const started = performance.now();
  // What setup leaves is stored in an image, which is no place for the operator's files.
  const files = role === 'setup' ? {} : parts.files;
  record({ type: 'step.started', step, role, snapshot, iteration });
  const session = await gateway.open({
    phase: PHASES[role],
    budgets: budgetsFor(state, parts.caps, role === 'agent' ? iteration : undefined),
    outputTokens: state.loop.limits.outputTokens,
    onEvent: (event) => record({ ...event, step }),
  });
  // When the kernel kills an agent's test run, the agent often goes on, so nothing else would report the limit.
  const warnOfLimit = ({ reached, stoppedBy }: Exit) => {
    if (!reached || reached === stoppedBy) return;
    const text = `The ${role} step ran into its ${reached} limit, and went on. Raise limits.${reached} if the work needs more.`;
    if (!state.warnings.includes(text)) record({ type: 'notice', level: 'warning', text });
  };
  const abandon = () => void sandbox.dispose();
  signal.addEventListener('abort', abandon);
  try {
    sandbox.serve((connection) => session.accept(connection));
    if (role === 'agent') sandbox.outliveFullDisk();
    await Promise.all([
      ...session.forwards.map(({ address, accept }) => sandbox.listen(address, accept)),
      hasAny(session.sealed) && sandbox.seal(session.sealed),
      hasAny(files) && sandbox.writeFiles(files),
    ]);
    const place = { cwd: workDir(state.loop), env: { CI: '1', ...session.env } };
    const env = { CI: '1', ...(await expandInSandbox(sandbox, state.loop.env, place)), ...session.env };
    // Load the scanner while the agent works, without delaying its start.
    if (role === 'agent') setTimeout(preloadSecretScanner, 200).unref();
    const result = await work({
      step,
      env,
      mcp: session.mcp,
      brought: parts.brought,
      hosts: hostsFor(parseFrozenPolicy(state.policy), PHASES[role]),
      shell: {
        spawn(command) {
          const child = sandbox.spawn({ ...command, env: { ...env, ...command.env } });
          child.exit.then(warnOfLimit, () => {});
          return child;
        },
        writeFiles: (some) => sandbox.writeFiles(some),
        readFile: (path, maxBytes) => sandbox.readFile(path, maxBytes),
        seal: (some) => sandbox.seal(some),
      },
      busy: () => session.busy(),
      modelFailure: () => session.failure(),
      budgetLow: session.budgetLow,
      killAll: () => sandbox.killAll(),
      async capture({ live } = {}) {
        const leaveOut = Object.keys(files).map((path) =>
          posix.relative(WORKSPACE, posix.resolve(WORKSPACE, path)),
        );
        if (live) return store.capture(sandbox, viewOf(parts, request), { leaveOut });
        if (hasAny(files)) await run(sandbox, { argv: ['rm', '-f', '--', ...Object.keys(files)] });
        return store.capture(sandbox, viewOf(parts, request));
      },
    });
    signal.throwIfAborted();
    return result;
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    signal.removeEventListener('abort', abandon);
    sandbox.serve(undefined);
    await session.close();
    record({ type: 'step.ended', step, ms: Math.round(performance.now() - started) });
  }
}

function hasAny(files: Files): boolean {
  return Object.keys(files).length > 0;
}

export async function runSetup(
  parts: StepParts,
  sandbox: Sandbox,
  snapshot: string,
  signal: AbortSignal,
): Promise<void> {
  const { loop, egress } = parts.state;
  const { setup } = loop;
  if (!setup) return;
  const ran = await inSandbox(parts, sandbox, { role: 'setup', snapshot, signal }, async (opened) => {
    const ran = await run(opened.shell, {
      argv: sh(failFast(setup.run)),
      cwd: workDir(loop),
      timeoutMs: setup.timeout,
      keepBytes: SETUP_OUTPUT_BYTES,
      signal,
    });
    await opened.killAll();
    return ran;
  }).catch((error) => {
    if (error instanceof SandboxLost && error.limit)
      throw new SetupFailed(`setup exceeded the ${error.limit} limit.`, error.cure);
    throw error;
  });
  if (ran.code === 0) return;
  const denied = [...new Set(egress.filter(({ allowed }) => !allowed).map(({ host }) => host))];
  throw new SetupFailed(
    `setup (${setup.run}) ${describeExit(ran)}`,
    denied.length > 0
      ? `It was denied ${listSome(denied)}. Name a policy that allows that, such as "policy: [npm]"; \`roundpen policy suggest\` drafts one.`
      : 'Fix the setup command. It runs without root, and with only what the policy allows.',
  );
}
