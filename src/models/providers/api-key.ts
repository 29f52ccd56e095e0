import { z } from 'zod';
import { credentialSourceSchema, describeSource, readCredential } from '../../host/credentials.js';
import type { ModelSecretVariable } from '../../host/keys.js';
import type { HostEnv } from '../../host/paths.js';
import { EnvironmentError } from '../../util/errors.js';
import { PROTOCOLS } from '../protocols/index.js';
import type { Login, Provider, ProviderConfig } from './provider.js';

const KEY_SETTINGS = ['apiKey', 'bearerToken', 'subscriptionToken'] as const;

interface KeyKind {
  /** Its key in the operator's config. */
  setting: (typeof KEY_SETTINGS)[number];
  /** The host's variable that holds it when the config does not. */
  variable: ModelSecretVariable;
  /** The sandbox's variable for the placeholder, if that is not the protocol's usual one. */
  sandboxVariable?: string;
  /** How real keys begin. Placeholders begin the same way. */
  prefix: string;
  header: 'x-api-key' | 'authorization';
}

interface Options extends Pick<Provider, 'title' | 'protocols' | 'byNameOnly'> {
  /** Its key under `models` in the operator's config. */
  name: string;
  defaultUrl: string;
  urlVariable: string;
  /** Holds extra headers, one `Name: value` on each line. */
  headersVariable?: ModelSecretVariable;
  /** In order of preference. */
  keys: KeyKind[];
  /** Variables that ask for a cloud that is not supported, each with the cloud's name. */
  unsupportedClouds?: Record<string, string>;
  /** What it does in a way of its own. */
  particular?(usual: ProviderConfig): Partial<ProviderConfig>;
}

const headerName = z.string().regex(/^[\w-]+$/, 'is not the name of a header');
const headerText = z.string().regex(/^[\x20-\x7e]*$/, 'must be one line of ASCII');

/** Extra headers for a company's gateway, each given as it is or by the source of a secret. */
export const headersSchema = z.record(headerName, z.union([headerText, credentialSourceSchema])).default({});

const settingsSchema = z
  .strictObject({
    baseUrl: z
      .string()
      .optional()
      .describe("The address of a company's gateway, in place of the provider's own"),
    apiKey: credentialSourceSchema
      .optional()
      .describe('Where to read an API key, in place of the usual variable'),
    bearerToken: credentialSourceSchema
      .optional()
      .describe('Where to read a bearer token, if this provider takes one'),
    subscriptionToken: credentialSourceSchema
      .optional()
      .describe("Where to read a subscription's token, if this provider takes one"),
    headers: headersSchema.describe('Extra headers for every call'),
  })
  .refine(
    (it) => KEY_SETTINGS.filter((setting) => it[setting]).length <= 1,
    'takes only one of apiKey, bearerToken and subscriptionToken',
  );

type Settings = z.output<typeof settingsSchema>;

/** A provider that is reached at a base URL, with a key in a header. */
export function apiKeyProvider(options: Options): Provider<Settings> {
  const accepted = options.keys.map((kind) => kind.setting);
  const refused = KEY_SETTINGS.filter((setting) => !accepted.includes(setting));
  return {
    title: options.title,
    protocols: options.protocols,
    byNameOnly: options.byNameOnly,
    settings: settingsSchema.refine(
      (it) => !refused.some((setting) => it[setting]),
      `takes ${accepted.join(' or ')}, not ${refused.join(' or ')}`,
    ),
    configure(settings, env) {
      const usual = configure(options, settings, env);
      return { ...usual, ...options.particular?.(usual) };
    },
  };
}

function configure(options: Options, settings: Settings, env: HostEnv): ProviderConfig {
  const { title, defaultUrl, urlVariable, keys } = options;
  const { client } = PROTOCOLS[options.protocols[0]];
  const kind = keys.find((it) => settings[it.setting]) ?? keys.find((it) => env[it.variable]?.trim());
  const source = kind && (settings[kind.setting] ?? { env: kind.variable });
  const address = (settings.baseUrl || env[urlVariable] || defaultUrl).trim();
  const url = urlOr(address, defaultUrl);
  return {
    credentialSource: source && describeSource(source),
    subscription: kind?.setting === 'subscriptionToken',
    url,
    hosts: [new URL(defaultUrl).host, url.host],

    placeholder(random, gatewayUrl) {
      const key = `${kind?.prefix}${random}`;
      const keyVariable = kind?.sandboxVariable ?? client.keyVariable;
      return { key, env: { [keyVariable]: key, [client.urlVariable]: gatewayUrl + client.basePath } };
    },

    locate(route) {
      refuseUnsupportedCloud(options, env);
      const setting = settings.baseUrl ? `models.${options.name}.baseUrl` : urlVariable;
      return under(parseBaseUrl(address, setting, defaultUrl), route.slice(client.basePath.length));
    },

    async readLogin() {
      if (kind && source) {
        const login = keyLogin(await readCredential(source, env), kind.header);
        return withHeaders(login, settings.headers, options.headersVariable, env);
      }
      const [first, ...others] = new Set(keys.map((it) => it.variable));
      throw new EnvironmentError(
        `There is no ${title} key.`,
        `Set ${first}${others.length > 0 ? ` (or ${others.join(' or ')})` : ''}. It stays on this machine.`,
      );
    },
  };
}

/** How Claude Code reads a switch. */
export function isOn(value: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(value?.trim() ?? '');
}

function refuseUnsupportedCloud({ title, urlVariable, unsupportedClouds = {} }: Options, env: HostEnv): void {
  for (const [variable, cloud] of Object.entries(unsupportedClouds)) {
    if (!isOn(env[variable])) continue;
    throw new EnvironmentError(
      `${variable} asks for ${cloud}, which roundpen does not support yet.`,
      `Unset it, and use an API key, or a gateway that speaks ${title}'s own API (${urlVariable}).`,
    );
  }
}

/** Throws unless a credential may be sent to `address`. `setting` is where the operator wrote it. */
export function parseBaseUrl(address: string, setting: string, example: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    // The value is left out, since it may hold a password.
    throw new EnvironmentError(
      `${setting} is not a base URL.`,
      `Give one such as ${example}, with no login and no query.`,
    );
  }
  if (url.protocol === 'https:' || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) return url;
  throw new EnvironmentError(
    `${setting} would send your key to ${url.host} unencrypted.`,
    'Use https, or reach it through a tunnel on localhost.',
  );
}

/** For the journal, so it never throws. `parseBaseUrl` refuses a bad address when it is used. */
export function urlOr(address: string | undefined, fallback: string): URL {
  return new URL(address && /^https?:/i.test(address) && URL.canParse(address) ? address : fallback);
}

export function under({ origin, pathname }: URL, route: string): { origin: string; path: string } {
  return { origin, path: pathname.replace(/\/+$/, '') + route };
}

export const NO_LOGIN: Login = { secrets: [], authorize: (request) => request.headers };

/** A key in one header. In `authorization`, it is a bearer token. */
export function keyLogin(key: string, header = 'authorization'): Login {
  const value = header === 'authorization' ? `Bearer ${key}` : key;
  return { secrets: [key], authorize: (request) => ({ ...request.headers, [header]: value }) };
}

/** Adds the operator's extra headers, from their config and from a variable with one `Name: value` on each line. */
export async function withHeaders(
  login: Login,
  configured: z.output<typeof headersSchema>,
  variable: ModelSecretVariable | undefined,
  env: HostEnv,
): Promise<Login> {
  const headers: Record<string, string> = {};
  const secrets = [...login.secrets];
  const lines = (variable && env[variable]) ?? '';
  for (const [, name = '', text = ''] of lines.matchAll(/^ *([\w-]+) *: *(.*?) *$/gm)) {
    // Masking a value that is no secret, such as a team's name, would damage the model's replies.
    if (/key|token|secret|auth|cookie/i.test(name)) secrets.push(text.replace(/^Bearer /i, ''));
    headers[name.toLowerCase()] = text;
  }
  for (const [name, value] of Object.entries(configured)) {
    const text = typeof value === 'string' ? value : await readCredential(value, env);
    if (text !== value) secrets.push(text);
    headers[name.toLowerCase()] = text;
  }
  const authorize: Login['authorize'] = (request) =>
    login.authorize({ ...request, headers: { ...request.headers, ...headers } });
  return { ...login, secrets, authorize };
}
