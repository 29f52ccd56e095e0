import { FLAG_SETTINGS } from '../agents/definition.js';
import { isAgentName, listAgents } from '../agents/registry.js';
import { UsageError } from '../util/errors.js';
import { pick } from '../util/objects.js';

/** Turns flags into the keys of a loop file, so that one schema checks both. */

type Keys = Record<string, unknown>;

export interface DriveFlags extends Keys {
  limit?: string[];
  policy?: string[];
  allowEdit?: string[];
  allowSecret?: string[];
  allowUntrustedWrites?: boolean;
  detach?: boolean;
  json?: boolean;
}

export interface RunFlags extends DriveFlags {
  prompt?: string;
  promptFile?: string;
  check?: string[];
  agent?: string;
  command?: string;
  planOnly?: boolean;
  arg?: string[];
  env?: string[];
  base?: string;
  dirty?: boolean;
  file?: string[];
  input?: string[];
  dryRun?: boolean;
  out?: string;
  every?: string;
  expires?: string;
  pr?: string;
  issue?: string;
  remote?: string;
  draftPr?: boolean;
}

export function limitsFrom(flags: DriveFlags): Keys {
  return {
    ...pairs('--limit', flags.limit),
    ...pick(flags, 'iterations', 'usd', 'time', 'until', 'tokens', 'stalls'),
  };
}

export function overridesFrom(flags: RunFlags): Keys {
  const { prompt, promptFile, check } = flags;
  if (prompt !== undefined && promptFile !== undefined)
    throw new UsageError('--prompt and --prompt-file are both given.', 'Keep one.');
  const keys: Keys = {
    ...pick(flags, 'plan', 'goal', 'promise', 'gate', 'context', 'parallel', 'when'),
    ...pick(flags, 'image', 'setup', 'build'),
    ...pick(flags, 'tests', 'protect', 'allowEdit'),
    prompt: prompt === undefined ? promptFile : { text: prompt },
    checks: check?.length === 1 && check[0] === 'none' ? 'none' : check,
    agent: agentFrom(flags),
    args: flags.arg && pairs('--arg', flags.arg),
    env: flags.env && pairs('--env', flags.env),
    limits: limitsFrom(flags),
  };
  return pick(keys, ...Object.keys(keys));
}

function agentFrom(flags: RunFlags): Keys | undefined {
  const settings = {
    ...(flags.agent !== undefined && { name: flags.agent }),
    ...pick(flags, ...FLAG_SETTINGS),
  };
  if (flags.agent !== undefined && !isAgentName(flags.agent.toLowerCase())) {
    throw new UsageError(
      `There is no built-in agent "${flags.agent}".`,
      `Use ${listAgents()}, or run anything else with --command "…".`,
    );
  }
  if (Object.keys(settings).length === 0)
    return flags.command === undefined ? undefined : { command: flags.command };
  if (flags.command === undefined) return settings;
  throw new UsageError(
    '--command replaces the agent, so --agent, --model, --fallback-model, --effort and --max-turns do not apply.',
    'Keep one or the other.',
  );
}

function pairs(flag: string, list: string[] = []): Keys {
  return Object.fromEntries(
    list.map((pair) => {
      const at = pair.indexOf('=');
      if (at < 1) throw new UsageError(`${flag} ${pair} has no value.`, `Write it as ${flag} name=value.`);
      return [pair.slice(0, at), pair.slice(at + 1)];
    }),
  );
}
