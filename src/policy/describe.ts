import { describeSource } from '../host/credentials.js';
import { formatDuration, formatUsd } from '../util/format.js';
import { isBuiltIn, WITH_TOKEN } from './built-in.js';
import type { Grants } from './compile.js';
import { formatAuthority, isLoopback } from './hostname.js';
import { type Credential, PHASE_NAMES, PHASES, type Policy, type Rule, type Scope } from './policy.js';

/** What a policy lets a sandbox do: a line for each built-in policy, and for each rule of a file. */
export function describePolicy({ allow, deny, model, ceiling }: Policy): string[] {
  const names = new Set(allow.map((it) => it.from).filter(isBuiltIn));
  const builtIns = [...names]
    .filter((name) => !names.has(name + WITH_TOKEN))
    .map((name) =>
      describeBuiltIn(
        name,
        allow.filter((it) => it.from === name),
      ),
    );
  const written = <T extends Scope>(rules: T[]) => rules.filter((it) => !isBuiltIn(it.from));
  const lines = [
    ...builtIns,
    ...describeGrants({ allow: written(allow), deny: written(deny), model, ceiling }),
  ];
  return lines.length > 0 ? lines : ['no host but the model'];
}

/** The hosts that a sandbox may reach in one phase, as it names them. */
export function hostsFor({ allow }: Policy, phase: Scope['phases'][number]): string[] {
  return hostsOf(allow.filter(({ phases }) => phases.includes(phase)));
}

function hostsOf(rules: Rule[]): string[] {
  return [...new Set(rules.map(({ host, ports }) => formatAuthority({ host, port: ports[0] ?? 443 }, 443)))];
}

function describeBuiltIn(name: string, rules: Rule[]): string {
  const hosts = hostsOf(rules.filter((it) => !it.mirror));
  const repository = rules.find((it) => it.graphql)?.graphql;
  const credential = rules.find((it) => it.credential)?.credential;
  const where = `${repository ? `${repository} at ` : ''}${hosts.join(', ')}`;
  return `${name}: read ${where}${describePhases(rules[0]?.phases ?? [])}${credential ? `, with ${describeCredential(credential)}` : ''}`;
}

/** Everything is spelt out, since a person approves a file by these lines. */
export function describeGrants({ allow, deny, model, limits = {}, ceiling }: Grants): string[] {
  return [
    ...allow.map(describeRule),
    ...deny.map((rule) => `never ${describeScope(rule)}`),
    model?.tools.length && `the provider's own tools: ${model.tools.join(', ')}`,
    model?.urls && 'the provider may fetch URLs for the agent',
    Object.keys(limits).length && `its own limits on traffic: ${Object.keys(limits).join(', ')}`,
    ceiling?.usd && `a loop may spend up to ${formatUsd(ceiling.usd)}`,
    ceiling?.time && `a loop may run for up to ${formatDuration(ceiling.time)}`,
  ].filter((line) => typeof line === 'string');
}

export function describeRule(rule: Rule): string {
  const { mcp, credential, mirror } = rule;
  const what = mcp
    ? `MCP server ${mcp.name} at ${mcp.url}: ${mcp.tools.join(', ')}`
    : describeScope(rule.tunnel ? { ...rule, methods: ['an unread tunnel to'] } : rule);
  return [
    what,
    rule.graphql && `queries about ${rule.graphql} only`,
    mirror && `answered by ${mirror.url}`,
    isLoopback(rule.host)
      ? 'on this machine'
      : rule.local && !isBuiltIn(rule.from) && 'private addresses too',
    credential && `with ${describeCredential(credential)}`,
  ]
    .filter(Boolean)
    .join(', ');
}

export function describeScope({ host, ports, methods, paths, phases }: Scope): string {
  const verbs = methods.filter((it) => it !== 'HEAD' || !methods.includes('GET')).join('/');
  const authority =
    ports.length > 0 ? formatAuthority({ host, port: ports[0] ?? 0 }, ports.length > 1 ? 0 : 443) : host;
  const where = [authority, ...ports.slice(1)].join(',');
  const under = paths.includes('/**') ? [] : paths;
  const place = [where, ...under].join(under.length === 1 ? '' : ' ');
  return `${verbs && `${verbs} `}${place}${describePhases(phases)}`;
}

function describePhases(phases: Scope['phases']): string {
  const names = phases.map((it) => PHASE_NAMES[it]);
  return phases.length < PHASES.length ? ` (${names.join(' and ')} only)` : '';
}

function describeCredential({ source }: Credential): string {
  return 'tool' in source ? `your ${source.tool} login` : `the secret from ${describeSource(source)}`;
}
