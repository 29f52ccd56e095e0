import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { TLSSocket } from 'node:tls';
import { codeOf, messageOf } from '../errors.js';
import { truncate } from '../format.js';
import { decide, type Request, type Situation } from '../policy/decide.js';
import { canonicalHost, type Endpoint, formatAuthority, isLoopback, parseAuthority } from '../policy/host.js';
import { withoutQuery } from '../policy/path.js';
import type { Rule } from '../policy/policy.js';
import { DOOR_PORT } from '../sandbox/layout.js';
import type { Authority } from './authority.js';
import { Denied } from './denied.js';
import { forward, originOf } from './forward.js';
import { Line, peek } from './line.js';
import type { ModelDoor } from './model/types.js';
import type { Outside } from './outside.js';
import { overLimit, Traffic } from './traffic.js';
import type { EgressEvent } from './types.js';
import type { Vault } from './vault.js';

export interface ProxyOptions {
  situation: Situation;
  /** Absent where the step may reach no model. */
  model: ModelDoor | undefined;
  /** Absent where the step has no rules. */
  authority: Authority | undefined;
  outside(): Promise<Outside>;
  vault: Vault;
  onEvent(event: EgressEvent): void;
}

/** What the journal is told of a request, filled in as it becomes known. */
type Entry = Omit<EgressEvent, 'type' | 'allowed' | 'reason' | 'detail'>;

const TLS_HANDSHAKE = 0x16;
const ESTABLISHED = Buffer.from('HTTP/1.1 200 Connection established\r\n\r\n');
const ABSOLUTE = /^(https?):\/\/([^/?#]*)(.*)$/i;

/** One step's HTTP proxy. It listens on no port: the sandbox's connections are handed to it. */
export class StepProxy {
  // A download or a model's reply may take any time, so the only timeout is the line's.
  private readonly server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  private readonly lines = new Set<Line>();
  private readonly lineOf = new WeakMap<Duplex, Line>();
  private readonly working = new Set<Promise<void>>();
  private readonly traffic: Traffic;
  private closed = false;

  constructor(private readonly options: ProxyOptions) {
    this.traffic = new Traffic(options.situation.policy.limits);
    this.server.on('request', (request, response) =>
      this.track(this.onRequest(request, response), request.socket),
    );
    this.server.on('connect', (request, socket, head) =>
      this.track(this.onConnect(request, socket, head), socket),
    );
    this.server.on('clientError', (error, socket) => {
      const malformed = codeOf(error)?.startsWith('HPE_') && codeOf(error) !== 'HPE_INVALID_EOF_STATE';
      if (!malformed || !socket.writable) return void socket.destroy();
      this.turnAway(socket, new Denied('bad-request', `It is not well-formed HTTP (${codeOf(error)}).`, 400));
    });
  }

  accept(socket: Duplex): void {
    if (this.closed) return void socket.destroy();
    const { connections, idle } = this.options.situation.policy.limits;
    const line = new Line(socket, idle);
    this.lines.add(line);
    socket.once('close', () => this.lines.delete(line));
    if (this.lines.size > connections) this.turnAway(socket, overLimit('connections', String(connections)));
    else this.serve(socket, line);
  }

  /** Resolves once every request has been journalled. */
  async close(): Promise<void> {
    this.closed = true;
    for (const line of this.lines) line.socket.destroy();
    await Promise.all(this.working);
  }

  private serve(socket: Duplex, line: Line): void {
    this.lineOf.set(socket, line);
    this.server.emit('connection', socket);
  }

  private track(work: Promise<void>, socket: Duplex): void {
    const done = work.catch(() => void socket.destroy()).finally(() => this.working.delete(done));
    this.working.add(done);
  }

  private async onRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const line = this.lineOf.get(request.socket);
    if (!line) return void request.destroy();
    line.touch();
    const asked = addressOf(request, line);
    const { model, vault, outside } = this.options;
    if (asked.forModel && model) {
      line.modelCalls += 1;
      response.once('close', () => {
        line.modelCalls -= 1;
        line.touch();
      });
      request.url = asked.target;
      return model.handle(request, response);
    }

    const entry: Entry = {
      method: asked.method,
      host: '127.0.0.1',
      port: DOOR_PORT,
      path: truncate(withoutQuery(asked.target), 512),
    };
    let answered = false;
    try {
      this.traffic.count('requests');
      if (asked.forModel) throw new Denied('no-model', "Only the agent's own step can reach a model.");
      const { rule, ...endpoint } = this.admit(asked, entry);
      requireSameHost(request, endpoint, asked.tls);
      entry.credential = rule.credential?.name;
      await this.traffic.during(async () =>
        forward({
          ...endpoint,
          ...asked,
          rule,
          request,
          response,
          vault,
          upstream: (await outside()).upstream(rule.local),
          traffic: this.traffic,
          touch: line.touch,
          onTool: (tool) => Object.assign(entry, { tool }),
          onAnswer: () => {
            answered = true;
            this.record(entry);
          },
        }),
      );
    } catch (error) {
      const denied = asDenied(error);
      if (!answered || denied.reason === 'limit') this.record(entry, denied);
      // Ending the reply would pass a cut download off as a whole one.
      if (response.headersSent) return void line.socket.destroy();
      response.writeHead(denied.status, denied.statusText, denied.headers).end(Buffer.from(denied.body));
      request.resume();
    }
  }

  private async onConnect(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const line = this.lineOf.get(socket);
    if (!line) return void socket.destroy();
    const entry: Entry = { method: 'CONNECT', host: '', port: 0 };
    try {
      this.traffic.count('requests');
      const { rule, ...endpoint } = this.admit(
        { method: 'CONNECT', tls: true, authority: request.url ?? '', target: '' },
        entry,
      );
      if (line.bound) throw new Denied('bad-request', 'A tunnel cannot be opened inside another.', 400);
      if (head.length > 0) socket.unshift(head);
      if (rule.tunnel) await this.tunnel(line, rule, endpoint, entry);
      else await this.terminate(line, endpoint, entry);
    } catch (error) {
      const denied = asDenied(error);
      this.record(entry, denied);
      socket.resume().end(denied.toHttp());
    }
  }

  private admit(request: Request, entry: Entry): Endpoint & { rule: Rule } {
    const decision = decide(this.options.situation, request);
    const { host, port } = decision;
    Object.assign(entry, { host, port });
    if (!decision.allowed) throw new Denied(decision.reason, decision.detail);
    return { host, port, rule: decision.rule };
  }

  /** Stands in for the server, so that each request inside can be read and decided. */
  private async terminate(line: Line, endpoint: Endpoint, entry: Entry): Promise<void> {
    const { socket } = line;
    const secureContext = await this.options.authority?.contextFor(endpoint.host);
    if (socket.destroyed) return;
    socket.write(ESTABLISHED);
    const first = await peek(socket);
    if (first === undefined) return void socket.destroy();
    line.bound = { ...endpoint, tls: first === TLS_HANDSHAKE };
    // Some clients, Node's fetch among them, send plain HTTP through CONNECT too.
    if (!line.bound.tls) return this.serve(socket, line);

    const secure = new TLSSocket(socket as Socket, {
      isServer: true,
      secureContext,
      ALPNProtocols: ['http/1.1'],
      SNICallback: (name, done) => {
        if (canonicalHost(name) === endpoint.host) return done(null, secureContext);
        const denied = new Denied('host-mismatch', 'The TLS handshake names another host than CONNECT did.');
        this.record(entry, denied);
        done(denied);
      },
    });
    secure.on('error', () => secure.destroy()).once('close', () => socket.destroy());
    socket.once('close', () => secure.destroy());
    this.serve(secure, line);
  }

  private async tunnel({ socket, touch }: Line, rule: Rule, endpoint: Endpoint, entry: Entry): Promise<void> {
    const server = await (await this.options.outside()).tunnel(originOf(rule, endpoint, true), rule.local);
    this.record(entry, undefined, 'tunnel');
    const { traffic } = this;
    const counted = (direction: 'sent' | 'received') =>
      async function* (chunks: AsyncIterable<Buffer>) {
        for await (const chunk of chunks) {
          traffic.count(direction, chunk.length);
          touch();
          yield chunk;
        }
      };
    // Each side may go on after the other has finished sending.
    const from = (source: Duplex) => source.iterator({ destroyOnReturn: false });
    socket.once('close', () => server.destroy()).write(ESTABLISHED);
    try {
      await Promise.all([
        pipeline(from(socket), counted('sent'), server),
        pipeline(from(server), counted('received'), socket),
      ]);
    } catch (error) {
      if (error instanceof Denied) this.record(entry, error);
      socket.destroy();
      server.destroy();
    }
  }

  private turnAway(socket: Duplex, denied: Denied): void {
    const { host = '127.0.0.1', port = DOOR_PORT } = this.lineOf.get(socket)?.bound ?? {};
    try {
      this.traffic.count('requests');
      this.record({ method: '-', host, port }, denied);
      socket.resume().end(denied.toHttp());
    } catch {
      socket.destroy();
    }
  }

  /** A request that the policy allowed and the network failed is not a denial. */
  private record(entry: Entry, denied?: Denied, reason = 'allowed'): void {
    if (denied && this.traffic.flooded) return;
    const allowed = !denied || denied.status >= 500;
    this.options.onEvent({
      type: 'egress',
      ...entry,
      allowed,
      credential: allowed ? entry.credential : undefined,
      reason: denied?.reason ?? reason,
      detail: denied && truncate(denied.detail, 1000),
    });
  }
}

/** Where a request is meant to go: the place of its CONNECT, that in its URL, or else the model. */
function addressOf(request: IncomingMessage, { bound }: Line): Request & { forModel: boolean } {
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
  const endpoint = parseAuthority(authority);
  const forModel = endpoint?.port === DOOR_PORT && isLoopback(endpoint.host);
  const target = rest.startsWith('/') ? rest : `/${rest}`;
  return { method, headers, tls: scheme.toLowerCase() === 'https', authority, target, forModel };
}

function requireSameHost(request: IncomingMessage, { host, port }: Endpoint, tls: boolean): void {
  const [named, ...more] = request.headersDistinct.host ?? [];
  const inner = parseAuthority(named ?? '', tls ? 443 : 80);
  if (more.length > 0 || inner?.host !== host || inner.port !== port) {
    throw new Denied('host-mismatch', 'The Host header must name the same host and port as the connection.');
  }
}

function asDenied(error: unknown): Denied {
  if (error instanceof Denied) return error;
  const code = codeOf(error);
  const untrusted = /CERT|SIGNATURE/.test(code ?? '')
    ? " For a company's own CA, set NODE_EXTRA_CA_CERTS on the host."
    : '';
  return new Denied(
    'upstream-error',
    `The server did not answer (${code ?? messageOf(error)}).${untrusted}`,
    502,
  );
}
