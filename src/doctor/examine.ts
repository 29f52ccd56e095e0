import { existsSync, mkdirSync, mkdtempSync, rmdirSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_AGENT } from '../agents/registry.js';
import { requireModels } from '../agents/requirements.js';
import { configFile, type HostEnv, stateHome } from '../host/paths.js';
import { openLedger } from '../ledger/index.js';
import { agentsOf } from '../loop/judge.js';
import { type Agent, type Limits, limitsSchema } from '../loopfile/loop-schema.js';
import { loadOperatorConfig, type OperatorConfig } from '../loopfile/operator.js';
import { openManagedEngine } from '../managed/engine.js';
import { loadManaged } from '../managed/load.js';
import { openManagedModels } from '../managed/models.js';
import type { ModelAccess } from '../models/index.js';
import { modelGrantsSchema } from '../policy/model-grants.js';
import { capBudgets } from '../run/budgets.js';
import type { Engine, Image, Progress } from '../sandbox/types.js';
import { hasRemote } from '../snapshot/fetch.js';
import { openRepository } from '../snapshot/repository.js';
import { cureOf, EnvironmentError, messageOf, SecurityError } from '../util/errors.js';
import { formatDuration, formatSize, formatUsd, plural } from '../util/format.js';
import { judgeContainment } from './containment.js';
import type { Diagnosis } from './diagnosis.js';
import { checkForge } from './forge.js';
import { imageSpecOf, localLoop } from './local-loop.js';
import { checkManaged, checkSources } from './managed.js';
import { probe } from './probe.js';
import { checkProviders, tryModel } from './providers.js';

interface DoctorOptions {
  cwd: string;
  env: HostEnv;
  loop: string | undefined;
  /** Whether to make one real call to each of the loop's models. */
  call?: boolean;
  progress: Progress;
  /** Called with each diagnosis at once, since building an image may take minutes. */
  report(diagnosis: Diagnosis): void;
}

/** `value` is for the checks that follow, and `detail` is printed. */
type CheckResult<T> = { value: T; detail: string; warning?: string };

const LOW_DISK_BYTES = 2 * 1024 ** 3;
const SANDBOX_LIFETIME_MS = 5 * 60_000;

/** Checks everything that a run needs. A failure skips only the checks that depend on it. */
export async function examine({
  cwd,
  env,
  loop: name,
  call,
  progress,
  report,
}: DoctorOptions): Promise<void> {
  async function check<Need, T>(
    title: string,
    need: Need | undefined,
    look: (need: Need) => CheckResult<T> | Promise<CheckResult<T>>,
  ): Promise<T | undefined> {
    if (need === undefined)
      return void report({ name: title, status: 'skipped', detail: 'needs a check above to pass' });
    try {
      const { value, detail, warning } = await look(need);
      report({ name: title, status: warning ? 'warning' : 'ok', detail, cure: warning });
      return value;
    } catch (error) {
      const cure = cureOf(error) || 'Correct that, and try again.';
      report({
        name: title,
        status: 'failed',
        detail: messageOf(error),
        cure,
        security: error instanceof SecurityError,
      });
      return undefined;
    }
  }

  const managed = await check('managed', env, checkManaged);
  const config = await check('settings', managed, () => {
    const value = loadOperatorConfig(env);
    return { value, detail: existsSync(configFile(env)) ? configFile(env) : 'the defaults' };
  });
  const repository = await check('git', cwd, async () => {
    const value = await openRepository(cwd, env);
    return { value, detail: `${value.root}, at ${value.branch ?? value.head.slice(0, 7)}` };
  });
  const loop = await check('loop', config && repository && { config, repository }, async (it) => {
    const found = await localLoop(it.repository, name, { env, config: it.config });
    if (found)
      return {
        value: found.loop,
        detail: `${found.path}, with ${plural(found.loop.checks.length, 'check')}`,
      };
    return { value: undefined, detail: 'there is no roundpen.yaml', warning: '`roundpen init` writes one.' };
  });
  const limits = loop?.limits ?? limitsSchema.parse({});
  const home = await check('state', stateHome(env), checkStateFolder);
  const models = await check('key', home === undefined ? undefined : config, (it) =>
    checkKeys(env, it, loop ? agentsOf(loop) : [{ name: DEFAULT_AGENT }]),
  );
  if (models?.required.length) {
    await check('provider', models, checkProviders);
    for (const wanted of call ? models.required : [])
      await check('call', config, (it) => tryModel(models, wanted, capBudgets(it.caps)));
  }
  await check('limits', config, (it) => ({ value: limits, detail: describeLimits(limits, it) }));
  await check('sources', config && managed && { config, managed }, (it) =>
    checkSources({ ...it, env, loop }, repository, name),
  );

  const remote = config?.push.remote ?? 'origin';
  if (repository && (await hasRemote(repository, remote)))
    await check('forge', config, ({ forges }) => checkForge(repository, remote, { env, forges }));

  const engine = await check('engine', config, async (it) => {
    const value = await openManagedEngine(loadManaged(), { ...it, env, progress });
    return { value, detail: value.description };
  });
  const image = await check('image', engine, async (it) => {
    const value = await it.image(imageSpecOf(loop, repository), progress);
    return { value, detail: value.name };
  });
  const inside = await check('sandbox', engine && image && { engine, image }, (it) =>
    checkSandbox(it.engine, it.image, limits, env),
  );
  for (const diagnosis of inside ?? []) report(diagnosis);
}

function checkStateFolder(dir: string): CheckResult<string> {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    rmdirSync(mkdtempSync(join(dir, 'doctor-')));
  } catch (error) {
    throw new EnvironmentError(
      `${dir} cannot be written: ${messageOf(error)}`,
      'Set ROUNDPEN_HOME to a folder of your own.',
    );
  }
  const { bavail, bsize } = statfsSync(dir);
  const warning =
    bavail * bsize < LOW_DISK_BYTES ? 'Free some space; `roundpen prune` removes old runs.' : undefined;
  return { value: dir, detail: `${dir}, with ${formatSize(bavail * bsize)} free`, warning };
}

async function checkKeys(
  env: HostEnv,
  config: OperatorConfig,
  agents: Agent[],
): Promise<CheckResult<ModelAccess>> {
  const models = openManagedModels(loadManaged(), {
    env,
    settings: config.models,
    ledger: openLedger(stateHome(env)),
    grants: modelGrantsSchema.parse({}),
  });
  const providers = await requireModels(agents, models);
  const detail = providers.length > 0 ? `found for ${providers.join(' and ')}` : 'a command agent needs none';
  return { value: models, detail };
}

function describeLimits({ iterations, usd, time }: Limits, { caps }: OperatorConfig): string {
  const shared = Object.entries(caps).flatMap(([period, cap]) =>
    cap.usd ? [`${formatUsd(cap.usd)} ${period}`] : [],
  );
  const own = `a run stops at ${plural(iterations, 'iteration')}, ${formatUsd(usd)} or ${formatDuration(time)}`;
  return shared.length > 0 ? `${own}; all runs together at ${shared.join(' and ')}` : own;
}

async function checkSandbox(
  engine: Engine,
  image: Image,
  limits: Limits,
  env: HostEnv,
): Promise<CheckResult<Diagnosis[]>> {
  const resources = {
    memoryBytes: limits.memory,
    cpus: limits.cpus,
    pids: limits.pids,
    diskBytes: limits.disk,
  };
  const started = performance.now();
  const sandbox = await engine.start({ image, run: 'doctor', resources, lifetimeMs: SANDBOX_LIFETIME_MS });
  const detail = `started in ${formatDuration(performance.now() - started)}, with the settings that were asked for`;
  try {
    return {
      value: judgeContainment(await probe(sandbox), resources, env, engine.isolation),
      detail,
    };
  } finally {
    await sandbox.dispose();
    await engine.settle();
  }
}
