import { checkKinds } from '../deliver/allowed.js';
import { holderOf, tryLock } from '../host/lock.js';
import type { HostEnv } from '../host/paths.js';
import { loadOperatorConfig } from '../loopfile/operator.js';
import { type Confirm, trust } from '../loopfile/trust.js';
import { checkRequest } from '../runs/start.js';
import { hasRemote } from '../snapshot/fetch.js';
import { openRepository } from '../snapshot/repository.js';
import { describeError, UsageError } from '../util/errors.js';
import { type ListenerOptions, listen } from './listener.js';
import { projectOf } from './pull.js';
import { Queue } from './queue.js';
import { runFiring, type Server, verifyFiring } from './routine-run.js';
import { filtersOf, findRoutines, pathOfRoutine, type Routine } from './routines.js';
import { Scheduler } from './scheduler.js';
import { StatusStore, schedulerFiles } from './status.js';

export interface ServeOptions extends Omit<Server, 'repository' | 'statuses'> {
  host: string;
  port: number;
  concurrency: number;
  confirm?: Confirm;
  onListening(url: string, routines: Routine[]): void;
}

const TICK_MS = 2000;
const MIN_SECRET_LENGTH = 16;

/** Runs a repository's routines until `stopper` says to stop. */
export async function serveRoutines(options: ServeOptions): Promise<void> {
  const { env, stopper, log } = options;
  const repository = await openRepository(options.cwd, env);
  const files = schedulerFiles(env, repository.storeKey);
  const lock = tryLock(files.lock);
  if (!lock) {
    throw new UsageError(
      `This repository is already being served, by process ${holderOf(files.lock)?.pid}.`,
      'End that one first.',
    );
  }
  try {
    const statuses = new StatusStore(files.dir, { kind: 'routine', repository: repository.root });
    const server = { ...options, repository, statuses };
    const routines = await checkRoutines(server);
    const scheduler = new Scheduler<Routine>(new Queue(files.dir), statuses, options.concurrency, {
      now: Date.now,
      jobs: () => findRoutines(repository, env),
      verify: (firing) => verifyFiring(server, firing),
      run: (...args) => runFiring(server, ...args),
      stopper,
      log,
    });
    const endpoints: ListenerOptions = {
      ...(await secretsFor(server, routines)),
      routines: () => scheduler.jobs,
      offer(requests, deliveryKeys) {
        setImmediate(() => scheduler.tick());
        return scheduler.offer(requests, deliveryKeys);
      },
      isHealthy: () => scheduler.failure === undefined,
      log,
    };
    const listener = await listen(endpoints, options.host, options.port);
    options.onListening(listener.url, routines);
    stopper.soon.addEventListener('abort', listener.close);
    await scheduler.runUntilStopped(TICK_MS).finally(listener.close);
  } finally {
    lock.release();
  }
}

/** Reports mistakes at start-up, while a person is watching, rather than at the first firing. */
async function checkRoutines(server: Server & ServeOptions): Promise<Routine[]> {
  const { repository, env, confirm, log } = server;
  checkKinds(loadOperatorConfig(env).push.allow?.flatMap(({ findings }) => findings) ?? []);
  for (const found of findRoutines(repository, env)) {
    const ask = found.problem === undefined ? undefined : found.trustRequest;
    if (ask && (await confirm?.(ask))) trust(env, ask.file, ask.content);
  }
  const routines: Routine[] = [];
  const problems: string[] = [];
  for (const found of findRoutines(repository, env)) {
    try {
      if (found.problem !== undefined) throw new UsageError(found.problem);
      await checkRequest({ ...server, loop: pathOfRoutine(repository, found.name) });
      routines.push(found);
    } catch (error) {
      problems.push(`${found.name}: ${describeError(error)}`);
      if (found.problem) server.statuses.entry(found.name).problem = found.problem;
    }
  }
  if (routines.length === 0) {
    throw problems.length > 0
      ? new UsageError(`No routine can run.\n  ${problems.join('\n  ')}`)
      : new UsageError(
          'There is no routine here: no loop in .roundpen/ has an "on" key.',
          'Add one, such as: on: { cron: "0 3 * * *" }',
        );
  }
  for (const problem of problems) log(problem);
  return routines;
}

async function secretsFor(
  { env, repository, remote }: Server,
  routines: Routine[],
): Promise<Pick<ListenerOptions, 'fireToken' | 'webhook'>> {
  const fired = routines.find(({ on }) => on.fire);
  const hooked = routines.find(({ on }) => filtersOf(on).length > 0);
  const fireToken = secretIn(env, 'ROUNDPEN_FIRE_TOKEN', fired);
  const secret = secretIn(env, 'ROUNDPEN_WEBHOOK_SECRET', hooked);
  if (!secret || !(hooked || (await hasRemote(repository, remote)))) return { fireToken };
  // The endpoint is there for a routine that is added later, but only one that needs it now can stop the server.
  const project = await projectOf(repository, remote, env).catch((error) =>
    hooked ? Promise.reject(error) : undefined,
  );
  return { fireToken, webhook: project && { secret, project } };
}

function secretIn(env: HostEnv, variable: string, neededBy: Routine | undefined): string | undefined {
  const secret = env[variable] || undefined;
  if (secret === undefined ? !neededBy : secret.length >= MIN_SECRET_LENGTH) return secret;
  throw new UsageError(
    secret
      ? `${variable} has fewer than ${MIN_SECRET_LENGTH} characters.`
      : `${neededBy?.name} takes requests, and ${variable} is not set.`,
    `Make a secret with \`openssl rand -hex 32\`, and put it in ${variable}.`,
  );
}
