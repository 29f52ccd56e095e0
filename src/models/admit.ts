import { isSameSecret } from '../util/secret.js';
import type { Account } from './account.js';
import { PROTOCOLS } from './protocols/index.js';
import type { ApiRoute, Protocol } from './protocols/protocol.js';
import { forbidden, ModelRefusal } from './refusal.js';

/** Each header with all its values, so that a repeated one is seen. */
type Headers = NodeJS.Dict<string[]>;

const ROUTES = Object.values(PROTOCOLS).flatMap((protocol) => protocol.routes);

const PARAMETER = /^(beta|limit|after_id|before_id|client_version)=[\w.-]{1,64}$/;
const AUTH_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];

/** The request headers that agents need. None of them selects an account or a project, or holds a cookie. */
const PASSED_HEADER =
  /^(accept|user-agent|anthropic-(version|beta|dangerous-direct-browser-access)|openai-beta|originator|version|(session|thread)[-_]id|x-app|x-client-request-id|x-(stainless|claude-code|codex|openai-internal-codex)-[\w-]+|x-openai-subagent)$/;

/** The protocol that a request seems to speak, so that even an early refusal has the right format. */
export function guessProtocol(target: string): Protocol {
  const isTarget = (route: ApiRoute) => route.metered && target.startsWith(route.path);
  return Object.values(PROTOCOLS).find((it) => it.routes.some(isTarget)) ?? PROTOCOLS.messages;
}

/** If a request is in the dialect of one of these accounts: its target and its body as the protocol has them. */
export function fromDialect(target: string, accounts: Account[]) {
  const [path = ''] = target.split('?');
  for (const account of accounts) {
    const route = account.config.dialect?.route(path);
    if (route) return { account, target: route.path + target.slice(path.length), read: route.read };
  }
  return undefined;
}

export function lookUp(target: string, accounts: Account[]) {
  return accounts.map((it) => it.config.dialect?.lookUp?.(target.split('?')[0] ?? '')).find(Boolean);
}

export function routeOf(method: string, target: string): ApiRoute {
  const [path, ...query] = target.split('?');
  const route = ROUTES.find((it) => it.method === method && it.path === path);
  if (!route) throw forbidden('model-route', 'Of the model API, only the routes for inference are open.');
  const parameters = query.length > 0 ? query.join('?').split('&') : [];
  if (!parameters.every((it) => PARAMETER.test(it))) {
    throw forbidden('model-query', 'The query has a parameter that inference does not need.');
  }
  return route;
}

/** Returns the account whose placeholder the request carries. The request may carry no other credential. */
export function authenticate(
  route: ApiRoute,
  headers: Headers,
  placeholders: Map<string, Account>,
): { account: Account; protocol: Protocol } {
  const given = AUTH_HEADERS.flatMap((name) => headers[name] ?? [])
    .map((value) => value.replace(/^Bearer\b */i, ''))
    .filter(Boolean);
  if (given.length === 0) {
    throw new ModelRefusal('model-no-key', "Send the key from this sandbox's environment.", 401);
  }
  const repeated = AUTH_HEADERS.some((name) => (headers[name]?.length ?? 0) > 1);
  for (const [placeholder, account] of placeholders) {
    const protocol = account.protocols
      .map((name) => PROTOCOLS[name])
      .find(({ routes }) => routes.some((it) => it.path === route.path));
    if (protocol && !repeated && given.every((value) => isSameSecret(value, placeholder)))
      return { account, protocol };
  }
  throw forbidden(
    'foreign-credential',
    "Only the key from this sandbox's environment may be used, and a request may carry it only once.",
  );
}

export function passedHeaders(headers: Headers): Record<string, string> {
  const passed = Object.entries(headers).filter(([name]) => PASSED_HEADER.test(name));
  return Object.fromEntries(passed.map(([name, values = []]) => [name, values.join(',')]));
}
