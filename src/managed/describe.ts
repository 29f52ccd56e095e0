import { formatUsd, listSome } from '../util/format.js';
import { hostText } from './patterns.js';
import { LIMIT_FORMATS, LIMIT_NAMES, providerPlaces } from './rules.js';
import type { Managed } from './schema.js';

export function describeCap({ usd, tokens }: { usd?: number; tokens?: number } = {}): string | undefined {
  const parts = [usd && formatUsd(usd), tokens && `${tokens.toLocaleString('en')} tokens`];
  return parts.filter(Boolean).join(' and ') || undefined;
}

/** What the organisation bounds, in words, by the name that a refusal gives each rule. */
export function describeRules(managed: Managed): [rule: string, value: string | undefined][] {
  const { providers, models, hosts, images, limits, caps } = managed;
  const only = (names?: string[]) => names && (names.length > 0 ? `only ${listSome(names, 10)}` : 'none');
  return [
    ['providers', providers && only(providerPlaces(managed))],
    ['models', only(models)],
    ['hosts.allow', only(hosts?.allow?.map(hostText))],
    ['hosts.deny', listSome(hosts?.deny.map(hostText) ?? [], 10) || undefined],
    ['images', only(images)],
    ...LIMIT_NAMES.map((name): [string, string | undefined] => {
      const most = limits[name];
      return [`limits.${name}`, most === undefined ? undefined : `at most ${LIMIT_FORMATS[name](most)}`];
    }),
    ['caps.daily', describeCap(caps.daily)],
    ['caps.monthly', describeCap(caps.monthly)],
  ];
}
