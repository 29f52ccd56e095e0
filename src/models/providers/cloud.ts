/** What Bedrock, Vertex and Foundry have in common: each is chosen and set up as it is for Claude Code. */
import { z } from 'zod';
import {
  type CredentialSource,
  credentialSourceSchema,
  describeSource,
  readCredential,
} from '../../host/credentials.js';
import type { ModelSecretVariable } from '../../host/keys.js';
import type { HostEnv } from '../../host/paths.js';
import { EnvironmentError, orUndefined } from '../../util/errors.js';
import type { Json } from '../../util/json.js';
import { forbidden } from '../refusal.js';
import { headersSchema, isOn, keyLogin, NO_LOGIN, parseBaseUrl, withHeaders } from './api-key.js';
import type { ApiCall, Login, ProviderConfig } from './provider.js';

/** Claude Code's variables that say which models to use and how. They hold no secret, so a sandbox gets them. */
const PASSED_VARIABLE =
  /^(ANTHROPIC_(MODEL|SMALL_FAST_MODEL|DEFAULT_[A-Z]+_MODEL(_SUPPORTED_CAPABILITIES)?|BEDROCK_REGION_PREFIX)|CLAUDE_CODE_(SUBAGENT_MODEL|DISABLE_EXPERIMENTAL_BETAS)|DISABLE_PROMPT_CACHING\w*)$/;

/** A region, project or resource. It becomes part of an address that a credential is sent to. */
const LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i;
export const label = z.string().regex(LABEL, 'may hold only letters, digits and hyphens');

/** The keys that every cloud's section has. */
export const cloudSettings = z.strictObject({
  baseUrl: z
    .string()
    .optional()
    .describe("The address of a private endpoint or of a company's gateway, in place of the cloud's own"),
  bearerToken: credentialSourceSchema
    .optional()
    .describe("Where to read a bearer token, in place of signing in with the cloud's library"),
  headers: headersSchema.describe('Extra headers for every call'),
});

type CloudSettings = z.output<typeof cloudSettings>;

/** A key that spares the cloud's library, and the header that it goes in. */
export type Key = { source: CredentialSource; header?: string };

interface CloudOptions {
  name: string;
  title: string;
  settings: CloudSettings;
  env: HostEnv;
  listed: boolean;
  /** What follows `CLAUDE_CODE_USE_` in the variables that choose it. */
  switches: string[];
  /** The hosts that serve its models. */
  hosts(): string[];
  /** In order of preference. */
  keys: (Key | undefined)[];
  library: { source: string; login(): Promise<Login> };
  /** The variables that make Claude Code speak this cloud's dialect to the gateway. */
  variables(key: string, gatewayUrl: string): Record<string, string>;
  /** Rewrites a call, for a cloud whose API is not Anthropic's own. */
  prepare?(call: ApiCall): ApiCall;
}

type CommonConfig = Pick<
  ProviderConfig,
  'credentialSource' | 'hosts' | 'subscription' | 'placeholder' | 'readLogin' | 'modelFor' | 'prepare'
>;

export function cloudConfig(options: CloudOptions): CommonConfig {
  const { name, title, settings, env, listed, switches, keys, library } = options;
  const { headers, ...given } = settings;
  const isSetUp = Object.keys({ ...headers, ...given }).length > 0;
  const chosen = listed || isSetUp || switches.some((it) => isOn(env[`CLAUDE_CODE_USE_${it}`]));
  // A company's gateway signs in to the cloud itself, and may take a token of its own.
  const byGateway = switches.some((it) => isOn(env[`CLAUDE_CODE_SKIP_${it}_AUTH`]));
  const configured = settings.bearerToken && { source: settings.bearerToken };
  const key: Key | undefined =
    configured ?? keys.find(Boolean) ?? (byGateway ? keyIn('ANTHROPIC_AUTH_TOKEN', env) : undefined);
  const source = key ? describeSource(key.source) : byGateway ? 'your gateway' : library.source;

  async function login(): Promise<Login> {
    if (key) return keyLogin(await readCredential(key.source, env), key.header);
    return byGateway ? NO_LOGIN : library.login();
  }

  return {
    credentialSource: chosen ? source : undefined,
    subscription: false,
    // A project may call a cloud's other models itself, under a policy.
    hosts: chosen ? options.hosts() : [],

    placeholder(random, gatewayUrl) {
      const key = `sk-cloud-${random}`;
      // Other agents call Anthropic's own API, which the gateway rewrites for the cloud.
      const plain = { ANTHROPIC_BASE_URL: gatewayUrl, ANTHROPIC_API_KEY: key };
      return { key, env: { ...passedVariables(env), ...plain, ...options.variables(key, gatewayUrl) } };
    },

    modelFor(model) {
      const asked = model ?? env.ANTHROPIC_MODEL?.trim() ?? '';
      const family = asked.replace(/\[1m\]$/, '').toUpperCase();
      return env[`ANTHROPIC_DEFAULT_${family}_MODEL`]?.trim() || asked || undefined;
    },

    prepare(call) {
      // No cloud lists its models at Anthropic's route.
      if (call.method === 'GET') throw forbidden('model-route', `${title} has no list of models.`);
      return options.prepare?.(call) ?? call;
    },

    async readLogin() {
      // A cloud's library searches this machine and its network, which only the operator may ask for.
      if (chosen) return withHeaders(await login(), headers, 'ANTHROPIC_CUSTOM_HEADERS', env);
      throw new EnvironmentError(
        `${title} is not set up.`,
        `Set CLAUDE_CODE_USE_${switches[0]}=1, or "models: { provider: ${name} }" in your roundpen config.`,
      );
    },
  };
}

export function passedVariables(env: HostEnv): Record<string, string> {
  const names = Object.keys(env).filter((name) => PASSED_VARIABLE.test(name) && env[name]?.trim());
  return Object.fromEntries(names.map((name) => [name, env[name]?.trim() ?? '']));
}

export function keyIn(variable: ModelSecretVariable, env: HostEnv, header?: string): Key | undefined {
  return env[variable]?.trim() ? { source: { env: variable }, header } : undefined;
}

/** A setting's value, and where the operator wrote it. */
export interface Given {
  value: string;
  where: string;
}

/** The config's value, or else that of the first variable that is set. */
export function firstGiven(
  [where, configured]: [string, string | undefined],
  variables: string[],
  env: HostEnv,
): Given | undefined {
  const all = [{ where, value: configured }, ...variables.map((it) => ({ where: it, value: env[it] }))];
  const found = all.find((it) => it.value?.trim());
  return found && { where: found.where, value: found.value?.trim() ?? '' };
}

export function requireLabel({ value, where }: Given, example: string): string {
  if (LABEL.test(value)) return value;
  throw new EnvironmentError(
    `${where} is ${JSON.stringify(value)}, which is not a name.`,
    `Give one such as ${example}.`,
  );
}

/** The operator's base URL if they gave one, or else the cloud's own. */
export function baseUrlOf(given: Given | undefined, usual: string): URL {
  return parseBaseUrl(given?.value ?? usual, given?.where ?? 'The address', usual);
}

/** For a provider's `url`, which must exist even where the settings are wrong. `locate` reports those. */
export function foundOr(find: () => URL, fallback: string): URL {
  return orUndefined(find) ?? new URL(fallback);
}

/** Bedrock and Vertex take the API's version in the body. Each has its own name for the first version. */
export function withVersionInBody(call: ApiCall, firstVersion: string): ApiCall & { body: Json } {
  const { 'anthropic-version': version = '2023-06-01', ...headers } = call.headers;
  const anthropic_version =
    call.body?.anthropic_version ?? (version === '2023-06-01' ? firstVersion : version);
  return { ...call, headers, body: { ...call.body, anthropic_version } };
}
