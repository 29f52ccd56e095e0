import { join } from 'node:path';
import { stringify } from 'yaml';
import { decide } from '../../src/policy/decide.js';
import { loadPolicy } from '../../src/policy/load.js';
import { tempDir } from '../support/temp.js';

let state: string;

/** Loads a policy for a repository at `root`, with an operator who has no settings and approves everything. */
export function load({ root = tempDir(), env = {}, ...options }) {
  // Shared, so that npm is asked for its defaults only once in a file.
  state ??= tempDir();
  return loadPolicy({
    named: [],
    operator: [],
    dir: '',
    approve: async () => {},
    repository: { root, prefix: '' },
    env: { PATH: process.env.PATH, HOME: state, ROUNDPEN_HOME: state, ...env },
    ...options,
  });
}

/** The policy that an operator's file with these keys makes. */
export async function policyOf(file, options = {}) {
  const dir = tempDir({ 'policy.yaml': stringify(file) });
  return (await load({ root: dir, operator: [join(dir, 'policy.yaml')], ...options })).policy;
}

/** Decides a request written as `GET https://host/path` or `CONNECT host:port`, which is not normalised first. */
export function ask(policy, line, { headers, ...situation } = {}) {
  const [, method, scheme, authority, target] = /^(\S+) (?:(https?):\/\/)?([^/]*)(.*)$/s.exec(line);
  const request = { method, tls: scheme !== 'http', authority, target, headers };
  return decide({ policy, phase: 'agent', modelHosts: [], ...situation }, request);
}

/** `allowed`, or the reason for the denial. */
export function verdict(policy, line, more) {
  const decision = ask(policy, line, more);
  return decision.allowed ? 'allowed' : decision.reason;
}

/** The same table with each verdict worked out, to compare with the table. */
export function verdicts(policy, table, more) {
  return Object.fromEntries(Object.keys(table).map((line) => [line, verdict(policy, line, more)]));
}
