import { decide } from '../../policy/decide.js';
import type { Policy } from '../../policy/policy.js';
import { type Json, listOf, objectOf } from '../../util/json.js';
import { pick } from '../../util/objects.js';
import { isSecretName, looksRandom, type SecretCheck } from './secrets.js';

interface Surroundings {
  policy: Policy;
  /** The keys of a server that may enter a sandbox. */
  keys: string[];
  /** Folders of the host's, which no sandbox has. */
  hostDirs: string[];
  findSecret: SecretCheck;
}

/** The server as a sandbox may have it, or why it stays behind. With neither, the policy already connects it. */
export async function admitServer(
  name: string,
  given: Json,
  { policy, keys, hostDirs, findSecret }: Surroundings,
): Promise<{ server?: Json; why?: string }> {
  const granted = policy.allow.flatMap(({ mcp }) => mcp ?? []);
  if (granted.some((it) => it.name === name || it.url === given.url)) return {};
  if (!/^[\w-]+$/.test(name)) return { why: 'its name may have only letters, digits, "-" and "_"' };

  const server = pick(given, ...keys);
  const words = [server.command, ...listOf(server.args), server.url].flatMap((it) => it ?? []).map(String);
  if (words.some(carriesSecret) || (await findSecret('command', Buffer.from(words.join(' ')))))
    return { why: 'its command or address holds what looks like a secret' };
  if (typeof server.url === 'string') {
    return mayReach(policy, server.url)
      ? { server }
      : { why: 'no policy lets the agent reach it; grant it under `mcp`' };
  }
  if (typeof server.command !== 'string') return { why: 'it has neither a command nor an address' };
  if (given.cwd !== undefined || words.some((word) => hostDirs.some((dir) => `${word}/`.includes(`${dir}/`))))
    return { why: 'it needs files on this machine' };
  return { server };
}

/** The names of a server's variables and headers. Nothing tells a secret value from a harmless one, so none is brought. */
export function withheldFrom({ env, headers, http_headers }: Json): string[] {
  return [env, headers, http_headers].flatMap((it) => Object.keys(objectOf(it)));
}

/** Such as `--api-key`, `TOKEN=…`, `Authorization: …`, `?key=…`, or a token with no name at all. */
function carriesSecret(word: string): boolean {
  const names = word.match(/(?<=^|\s)--?[\w-]+|[\w-]+(?==|["']?:(?!\/\/))/g) ?? [];
  return names.some(isSecretName) || /(?:^|\s)(?:-H|--headers?)\b/.test(word) || looksRandom(word);
}

function mayReach(policy: Policy, address: string): boolean {
  if (!URL.canParse(address)) return false;
  const { protocol, host, pathname, search } = new URL(address);
  const request = { method: 'POST', tls: protocol === 'https:', authority: host, target: pathname + search };
  return decide({ policy, phase: 'agent', modelHosts: [] }, request).allowed;
}
