import { formatDuration, formatUsd } from '../format.js';
import { describeSource } from '../gateway/credentials.js';
import { isBuiltIn } from './built-in.js';
import type { Grants } from './compile.js';
import { formatAuthority, HOST_ALIAS, isLoopback } from './host.js';
import { type Credential, PHASES, type Policy, type Rule, type Scope } from './policy.js';

/** A line for each thing that a policy lets a sandbox do. */
export function describePolicy({ limits: _, ...policy }: Policy): string[] {
  const lines = describeGrants({ ...policy, env: undefined });
  return lines.length > 0 ? lines : ['no host but the model'];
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
      ? `this machine, as ${HOST_ALIAS}`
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
  const when = phases.map((it) => (it === 'check' ? 'checks' : it)).join(' and ');
  return `${verbs && `${verbs} `}${place}${phases.length < PHASES.length ? ` (${when} only)` : ''}`;
}

function describeCredential({ source }: Credential): string {
  return 'tool' in source ? `your ${source.tool} login` : `the secret from ${describeSource(source)}`;
}
