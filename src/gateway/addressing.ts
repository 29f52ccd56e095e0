import type { IncomingMessage } from 'node:http';
import type { Request } from '../policy/decide.js';
import { type Endpoint, formatAuthority, isLoopback, parseAuthority, sameHost } from '../policy/host.js';
import { DOOR_PORT } from '../sandbox/layout.js';
import { Denied } from './denied.js';
import type { Line } from './line.js';

const ABSOLUTE = /^(https?):\/\/([^/?#]*)(.*)$/i;

/** Where a request is meant to go: the place of its CONNECT, that in its URL, or else the model. */
export function addressOf(request: IncomingMessage, { bound }: Line): Request & { forModel: boolean } {
  const { method = '', url = '', headersDistinct: headers } = request;
  if (bound)
    return {
      method,
      headers,
      tls: bound.tls,
      authority: formatAuthority(bound),
      target: url,
      forModel: false,
    };
  const [, scheme = 'http', authority = `127.0.0.1:${DOOR_PORT}`, rest = url] = ABSOLUTE.exec(url) ?? [];
  const forModel = isDoor(parseAuthority(authority));
  const target = rest.startsWith('/') ? rest : `/${rest}`;
  return { method, headers, tls: scheme.toLowerCase() === 'https', authority, target, forModel };
}

function isDoor(endpoint: Endpoint | undefined): boolean {
  return endpoint?.port === DOOR_PORT && isLoopback(endpoint.host);
}

export function requireSameHost(
  request: IncomingMessage,
  { bound }: Line,
  { host, port }: Endpoint,
  tls: boolean,
): void {
  const [named, ...more] = request.headersDistinct.host ?? [];
  const inner = parseAuthority(named ?? '', tls ? 443 : 80);
  // A simple client that puts the whole URL in its request names the proxy here. The header is never passed on.
  const agrees = (inner?.port === port && sameHost(inner.host, host)) || (!bound && isDoor(inner));
  if (more.length > 0 || !agrees) {
    throw new Denied('host-mismatch', 'The Host header must name the same host and port as the connection.');
  }
}
