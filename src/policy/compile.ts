import { isIP } from 'node:net';
import { hostOf } from '../host/proxy-env.js';
import { UsageError } from '../util/errors.js';
import type { FileRule, PolicyFile } from './file-schema.js';
import { endpointOf, isLoopback } from './hostname.js';
import { PHASES, type Policy, READ_METHODS, type Rule, type Scope } from './policy.js';
import type { Phase } from './types.js';

/** What one file or built-in name adds to a policy. */
export interface Grants {
  allow: Rule[];
  deny: Scope[];
  env?: Record<string, string>;
  model?: Policy['model'];
  limits?: Partial<Policy['limits']>;
  ceiling?: Policy['ceiling'];
}

export function compileFile(file: PolicyFile, from: string): Grants {
  const servers = Object.entries(file.mcp).map(([name, { url, tools, ...server }]): Rule => {
    const endpoint = new URL(url);
    const methods = ['GET', 'POST', 'DELETE'];
    const rule = compileRule({ ...ruleFor(endpoint, ''), ...server, methods, phases: ['agent'] }, file, from);
    if (rule.credential) requireEncryption(endpoint, from);
    return { ...rule, mcp: { name, url, tools } };
  });
  return {
    allow: [...file.allow.map((rule) => compileRule(rule, file, from)), ...servers],
    deny: file.deny.map((rule) => compileScope(rule, from)),
    model: file.model,
    limits: file.limits,
    ceiling: file.ceiling,
  };
}

/** A rule for `url`, with `suffix` after its path. */
export function ruleFor(url: URL, suffix: string): FileRule {
  const { host: name, port } = endpointOf(url);
  return { host: { name, port }, paths: [decodeURIComponent(url.pathname) + suffix] };
}

export function requireEncryption(url: URL, from: string): void {
  if (url.protocol === 'https:' || isLoopback(hostOf(url))) return;
  throw new UsageError(
    `${from} would send a credential to ${url.origin} unencrypted.`,
    'Use an https address, or leave the credential out.',
  );
}

export function compileRule(rule: FileRule, file: Pick<PolicyFile, 'credentials'>, from: string): Rule {
  const scope = compileScope(rule, from);
  // An address with a port can only mean that one service.
  const named = scope.ports.length > 0 && (isIP(scope.host) !== 0 || isLoopback(scope.host));
  return {
    ...scope,
    ports: scope.ports.length > 0 ? scope.ports : [443],
    methods: rule.tunnel ? [] : (rule.methods ?? READ_METHODS),
    paths: rule.paths ?? ['/**'],
    local: rule.local ?? (named || undefined),
    tunnel: rule.tunnel,
    readOnly: rule.readOnly,
    ...(rule.credential && compileCredential(rule.credential, file, from)),
  };
}

export function compileScope(rule: FileRule, from: string): Scope {
  return {
    from,
    phases: rule.phases ?? [...PHASES],
    host: rule.host.name,
    ports: [...(rule.host.port ? [rule.host.port] : []), ...(rule.port ?? [])],
    methods: rule.methods ?? [],
    paths: rule.paths ?? [],
  };
}

/** A rule can use only its own file's credentials, so no other file can send one somewhere else. */
function compileCredential(name: string, { credentials }: Pick<PolicyFile, 'credentials'>, from: string) {
  const found = Object.hasOwn(credentials, name) ? credentials[name] : undefined;
  if (!found) {
    throw new UsageError(
      `${from}: a rule uses the credential "${name}", which the file does not define.`,
      'Add it under credentials, in the same file.',
    );
  }
  const { user, variable, header = `Authorization: ${user ? 'Basic' : 'Bearer'} {}`, ...source } = found;
  const colon = header.indexOf(':');
  const template = header.slice(colon + 1).trim();
  return {
    credential: { name, header: header.slice(0, colon).toLowerCase(), template, user, source },
    variable: variable ?? source.env,
  };
}

/** Adds grants to a policy, for these phases only. */
export function addGrants(policy: Policy, grants: Grants, phases: readonly Phase[]): void {
  const add = <T extends Scope>(list: T[], rule: T) => {
    const wanted = rule.phases.filter((phase) => phases.includes(phase));
    const key = (it: T) => JSON.stringify({ ...it, phases: [] });
    const duplicate = list.find((it) => key(it) === key(rule));
    if (duplicate)
      duplicate.phases = PHASES.filter((phase) => duplicate.phases.includes(phase) || wanted.includes(phase));
    else if (wanted.length > 0) list.push({ ...rule, phases: wanted });
  };
  for (const rule of grants.allow) add(policy.allow, rule);
  for (const rule of grants.deny) add(policy.deny, rule);
  for (const phase of phases) Object.assign(policy.env[phase], grants.env);
  if (grants.model && phases.includes('agent')) {
    policy.model.tools = [...new Set([...policy.model.tools, ...grants.model.tools])];
    policy.model.urls ||= grants.model.urls;
  }
  Object.assign(policy.limits, grants.limits);
  Object.assign(policy.ceiling, grants.ceiling);
}
