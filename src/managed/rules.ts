import { type Limits, type Loop, limitsSchema } from '../loopfile/loop-schema.js';
import type { ModelUse } from '../models/types.js';
import { ALLOWED_BY } from '../policy/allowed-by.js';
import { isBuiltIn } from '../policy/built-in.js';
import { endpointOf, formatAuthority, type HostPort } from '../policy/hostname.js';
import type { Policy } from '../policy/policy.js';
import type { ImageSpec } from '../sandbox/types.js';
import { UsageError } from '../util/errors.js';
import { formatDuration, formatUsd, listSome, truncate } from '../util/format.js';
import { coversEndpoint, hostText, matchesImage, matchesName } from './patterns.js';
import type { Managed } from './schema.js';

/** What an organisation's rules refuse. Every function here is pure. */

const MAX_MODEL_CHARS = 256;

export const LIMIT_FORMATS = { usd: formatUsd, time: formatDuration };
export const LIMIT_NAMES = ['usd', 'time'] as const;

export function refusal({ file, contact }: Managed, rule: string, what: string, cure: string): UsageError {
  return new UsageError(
    `Your organisation does not allow ${what} (rule "${rule}" in ${file}).`,
    `${cure} To have the rule changed, ask ${contact ?? 'whoever manages this machine'}.`,
  );
}

function allowedAre(names: string[]): string {
  return names.length > 0 ? `It allows ${listSome(names, 10)}.` : 'It allows none.';
}

export function hostRefusal(managed: Managed, endpoint: HostPort): UsageError | undefined {
  const { allow, deny = [] } = managed.hosts ?? {};
  const refuse = (rule: string, cure: string) =>
    refusal(managed, rule, `sandboxes to reach ${formatAuthority(endpoint, 443)}`, cure);
  if (coversEndpoint(deny, endpoint)) return refuse('hosts.deny', 'No policy can open that host.');
  if (allow && !coversEndpoint(allow, endpoint))
    return refuse('hosts.allow', allowedAre(allow.map(hostText)));
  return undefined;
}

export function requireHostAllowed(managed: Managed, endpoint: HostPort): void {
  const refused = hostRefusal(managed, endpoint);
  if (refused) throw refused;
}

/** Such as `anthropic at api.anthropic.com`, for each host of each allowed provider. */
export function providerPlaces({ providers = {} }: Managed): string[] {
  return Object.entries(providers).flatMap(([name, hosts]) =>
    hosts.map((it) => `${name} at ${hostText(it)}`),
  );
}

/** A provider is judged by its address too, since a variable can point any provider at any server. */
export function modelRefusal(managed: Managed, { provider, url, model }: ModelUse): UsageError | undefined {
  const { providers, models } = managed;
  const endpoint = endpointOf(url);
  const allowed = Object.entries(providers ?? {});
  if (providers && !allowed.some(([name, hosts]) => name === provider && coversEndpoint(hosts, endpoint))) {
    const what = `the provider ${provider} at ${formatAuthority(endpoint, 443)}`;
    return refusal(managed, 'providers', what, allowedAre(providerPlaces(managed)));
  }
  if (model === undefined || !models) return undefined;
  // A sandbox chooses the name, and a long one could make a pattern slow.
  if (model.length <= MAX_MODEL_CHARS && models.some((it) => matchesName(it, model))) return undefined;
  return refusal(managed, 'models', `the model ${truncate(model, 100)}`, allowedAre(models));
}

const [DEFAULT_IMAGE, ANY_BUILD] = ['default', 'dockerfile'];

/** A Dockerfile can fetch and copy from anywhere, so it is allowed as a whole or not at all. */
export function requireImageAllowed(
  managed: Managed,
  { from, dockerfile }: Pick<ImageSpec, 'from' | 'dockerfile'>,
): void {
  const { images } = managed;
  if (!images) return;
  const refuse = (what: string) => refusal(managed, 'images', what, allowedAre(images));
  if (dockerfile !== undefined && !images.includes(ANY_BUILD)) throw refuse('an image from a Dockerfile');
  if (from === undefined && dockerfile === undefined && !images.includes(DEFAULT_IMAGE))
    throw refuse("roundpen's default image");
  const patterns = images.filter((it) => it !== DEFAULT_IMAGE && it !== ANY_BUILD);
  if (from !== undefined && !patterns.some((it) => matchesImage(it, from))) throw refuse(`the image ${from}`);
}

export function requireLimitsAllowed(managed: Managed, limits: Limits): void {
  for (const name of LIMIT_NAMES) {
    const [most, format] = [managed.limits[name], LIMIT_FORMATS[name]];
    if (most === undefined || limits[name] <= most) continue;
    const cure = `Give --${name} ${format(most).replace('$', '')} or less.`;
    throw refusal(managed, `limits.${name}`, `a run of up to ${format(limits[name])}`, cure);
  }
}

/** A default that nobody asked for gives way to a lower ceiling. The run's header shows the result. */
export function withDefaultsLowered(managed: Managed, loop: Loop, given: string[]): Loop {
  const defaults = limitsSchema.parse({});
  const limits = { ...loop.limits };
  for (const name of LIMIT_NAMES.filter((it) => limits[it] === defaults[it] && !given.includes(it)))
    limits[name] = Math.min(limits[name], managed.limits[name] ?? Infinity);
  return { ...loop, limits };
}

/**
 * Refuses a policy that names a forbidden host. Wildcards and built-in policies cover more than one project needs,
 * so they pass here. The gateway holds every request to the rules in either case.
 */
export function requirePolicyAllowed(managed: Managed, { allow, model }: Policy): void {
  for (const { from, host, ports } of allow) {
    // A host that was allowed before it was forbidden cannot be taken out of its run, which must still resume.
    if (from === ALLOWED_BY || isBuiltIn(from) || host.startsWith('*')) continue;
    for (const port of ports) {
      const refused = hostRefusal(managed, { host, port });
      if (refused) throw new UsageError(refused.message, `Remove that host from ${from}. ${refused.cure}`);
    }
  }
  requireGrantsAllowed(managed, model);
}

/** The provider's own tools reach hosts where the gateway cannot see, so no rule on hosts could hold with them. */
export function requireGrantsAllowed(managed: Managed, model: Policy['model']): void {
  const [unseen] = [...model.tools.filter((tool) => tool !== 'tool_search'), ...(model.urls ? ['urls'] : [])];
  if (unseen && managed.hosts) {
    const what = `the provider to reach the web for the agent (${unseen}), where the gateway cannot see`;
    throw refusal(
      managed,
      'hosts',
      what,
      'Remove that from `model` in the policy, which `resume --reload` reads again.',
    );
  }
}

/** Everything about a loop that can be judged before it has an engine or calls a model. */
export function requireLoopAllowed(managed: Managed, loop: Loop): void {
  requireLimitsAllowed(managed, loop.limits);
  for (const { image } of [loop, ...Object.values(loop.services)])
    requireImageAllowed(managed, typeof image === 'object' ? image : { from: image });
}
