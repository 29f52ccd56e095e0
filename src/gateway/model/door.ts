import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import { messageOf, RoundpenError } from '../../errors.js';
import { formatSize, listSome, truncate } from '../../format.js';
import type { Ledger } from '../../ledger/types.js';
import type { HostEnv } from '../../paths.js';
import { hostOf, portOf } from '../proxy-env.js';
import type { DoorOptions, EgressEvent, ProviderName, Trouble } from '../types.js';
import type { Account } from './account.js';
import { authenticate, passedHeaders, routeOf } from './admit.js';
import { fatal, makeCall } from './call.js';
import { Exchange, type Outgoing } from './exchange.js';
import type { ModelGrants } from './grants.js';
import { InputBounds } from './input-bound.js';
import { type Json, parseStrictly } from './json.js';
import type { PriceList } from './prices.js';
import type { Inspection } from './providers/provider.js';
import { Quote } from './quote.js';
import { malformed, quoted, Refusal, stopping } from './refusal.js';
import { troubleOfShortfall } from './trouble.js';
import type { ModelDoor } from './types.js';

/** The providers' own limit on a request, and how much of such bodies one step may have in memory. */
const LARGEST_BODY = 32 * 1024 * 1024;
const MOST_BUFFERED = 2 * LARGEST_BODY;
const MOST_FIELDS_NOTED = 50;

/** What the doors of one run share. */
export interface Desk {
  env: HostEnv;
  accounts: Account[];
  prices: PriceList;
  ledger: Ledger;
  grants: ModelGrants;
}

/** One request on its way through. */
interface Visit {
  request: IncomingMessage;
  response: ServerResponse;
  signal: AbortSignal;
  /** Guessed from the path until the placeholder is known, so that a refusal has the right form. */
  account: Account;
  bytes: number;
}

export class Door implements ModelDoor {
  readonly env: Record<string, string> = {};
  private offers: { provider: ProviderName; placeholder: string; account: Account }[] = [];
  private readonly visits = new Map<Visit, Promise<void>>();
  private readonly bounds = new InputBounds();
  private readonly fieldsNoted = new Set<string>();
  private upstream: Promise<Dispatcher> | undefined;
  private calls = 0;
  private buffered = 0;
  private latest: Trouble | undefined;
  /** A spent budget, after which no call goes out. */
  private spent: Trouble | undefined;

  constructor(
    private readonly desk: Desk,
    private readonly options: DoorOptions,
  ) {
    for (const account of options.phase === 'agent' ? desk.accounts : []) {
      const offer = account.offer();
      if (!offer) continue;
      this.offers.push({ provider: account.provider.name, placeholder: offer.placeholder, account });
      Object.assign(this.env, offer.env);
    }
  }

  handle = (request: IncomingMessage, response: ServerResponse): void => {
    const hangUp = new AbortController();
    response.once('close', () => response.writableFinished || hangUp.abort());
    const provider = request.url?.startsWith('/v1/messages') ? 'anthropic' : 'openai';
    const account = this.desk.accounts.find((it) => it.provider.name === provider) as Account;
    const visit: Visit = { request, response, signal: hangUp.signal, account, bytes: 0 };
    const done = this.serve(visit)
      .catch((error) => this.refuse(visit, error))
      .catch(() => void response.destroy())
      .finally(() => {
        this.buffered -= visit.bytes;
        this.visits.delete(visit);
      });
    this.visits.set(visit, done);
  };

  busy = (): boolean => this.calls > 0;

  trouble = (): Trouble | undefined => this.spent ?? this.latest;

  close = async (): Promise<void> => {
    this.offers = [];
    for (const { response } of this.visits.keys()) response.destroy();
    await Promise.all(this.visits.values());
    await (await this.upstream)?.destroy();
  };

  private async serve(visit: Visit): Promise<void> {
    const { request, response, signal } = visit;
    const target = request.url ?? '';
    const route = routeOf(request.method ?? '', target);
    const { account } = authenticate(route, request.headersDistinct, this.offers);
    visit.account = account;
    const outgoing = { method: route.method, target, headers: passedHeaders(request.headersDistinct) };

    const body = route.method === 'POST' ? parseStrictly(await this.readBody(visit)) : undefined;
    const inspection = body && account.provider.inspect(body, this.desk.grants);
    if (body) this.noteUnknownFields(visit, body);

    this.upstream ??= import('../upstream.js').then(({ createUpstream }) => createUpstream(this.desk.env));
    const exchange = new Exchange(await this.upstream, account, signal);
    this.calls++;
    try {
      if (route.metered && body && inspection) {
        return await this.meter(visit, exchange, outgoing, body, inspection);
      }
      this.report(visit, { allowed: true, reason: 'model' });
      await exchange.run({ ...outgoing, body: body && serialize(body) }, response, () => {});
      response.end();
    } finally {
      this.calls--;
    }
  }

  private async meter(
    { account, response, signal }: Visit,
    exchange: Exchange,
    head: Omit<Outgoing, 'body'>,
    body: Json,
    inspection: Inspection,
  ): Promise<void> {
    const { provider } = account;
    const { model } = body;
    if (typeof model !== 'string') throw malformed('The request must name a "model".');
    const bound = this.bounds.of(inspection);
    const output = Math.min(inspection.asked ?? Infinity, this.options.outputTokens);
    const request = { ...inspection, provider: provider.name, model, input: bound.tokens, output };
    const quote = new Quote(request, this.desk.prices);
    const reservation = await this.reserve(quote, signal);

    // What goes out is what was inspected, written afresh.
    const outgoing = { ...head, body: serialize(provider.limit(body, quote.output)) };
    const streaming = body.stream === true;
    const outcome = await makeCall({ account, exchange, outgoing, quote, streaming, signal }, response);
    const { usd, usage, estimated } = outcome.charge;
    if (outcome.input) bound.confirm(outcome.input);
    // A call that the sandbox dropped says nothing about the provider.
    if (outcome.trouble || outcome.whole) this.latest = outcome.trouble;

    const tokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
    await reservation.settle({ usd, tokens }).catch((error) => {
      this.latest = fatal(error);
    });
    this.options.onEvent({
      type: 'model',
      provider: provider.name,
      model,
      status: exchange.status,
      usage,
      usd,
      ...(estimated && { estimated }),
      ...(account.subscription && { notional: true }),
    });

    if (outcome.whole) response.end();
    else if (response.headersSent || !outcome.trouble) response.destroy();
    else {
      const status = outcome.trouble.kind === 'fatal' ? provider.stopStatus : 502;
      answer(response, status, provider.errorBody('api_error', `roundpen: ${outcome.trouble.message}`));
    }
  }

  private async reserve(quote: Quote, signal: AbortSignal) {
    if (!this.spent) {
      const { budgets } = this.options;
      const fit = (room: Parameters<Quote['fit']>[0]) => quote.fit(room);
      const outcome = await this.desk.ledger.reserve({ budgets, fit, signal });
      if ('settle' in outcome) return outcome;
      this.spent ??= troubleOfShortfall(outcome, quote.least());
    }
    throw stopping('budget', this.spent);
  }

  private async readBody(visit: Visit): Promise<Buffer> {
    const { request } = visit;
    if ((request.headers['content-encoding'] ?? 'identity').toLowerCase() !== 'identity') {
      throw new Refusal('model-bad-request', 'The body must not be compressed.', 415);
    }
    const chunks: Buffer[] = [];
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      chunks.push(chunk);
      visit.bytes += chunk.length;
      this.buffered += chunk.length;
      if (visit.bytes > LARGEST_BODY) {
        throw new Refusal('too-large', `A request may be at most ${formatSize(LARGEST_BODY)}.`, 413);
      }
      if (this.buffered > MOST_BUFFERED) {
        throw new Refusal('too-many', `Over ${formatSize(MOST_BUFFERED)} of requests are under way.`, 503);
      }
    }
    return Buffer.concat(chunks);
  }

  private noteUnknownFields(visit: Visit, body: Json): void {
    const unknown = Object.keys(body)
      .filter((field) => !visit.account.provider.fields.has(field))
      .map(quoted)
      .filter((field) => !this.fieldsNoted.has(field))
      .slice(0, MOST_FIELDS_NOTED - this.fieldsNoted.size);
    if (unknown.length === 0) return;
    for (const field of unknown) this.fieldsNoted.add(field);
    this.report(visit, { allowed: true, reason: 'model-unknown-field', detail: listSome(unknown, 10) });
  }

  private refuse(visit: Visit, error: unknown): void {
    const { request, response, signal, account } = visit;
    if (signal.aborted || response.headersSent) return void response.destroy();
    const { reason, message, status, trouble } = asRefusal(error);
    this.latest = trouble ?? this.latest;
    this.report(visit, { allowed: false, reason, detail: message });
    request.resume();
    if (status !== 502 && status !== 503) response.setHeader('x-should-retry', 'false');
    const { provider } = account;
    answer(response, status ?? provider.stopStatus, provider.errorBody(reason, `roundpen: ${message}`));
  }

  private report({ request, account }: Visit, decision: Pick<EgressEvent, 'allowed' | 'reason' | 'detail'>) {
    const url = account.url();
    this.options.onEvent({
      type: 'egress',
      method: request.method ?? '',
      host: hostOf(url),
      port: portOf(url),
      path: truncate(request.url?.split('?')[0] ?? '', 200),
      ...decision,
    });
  }
}

function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof RoundpenError) return stopping('model-unavailable', fatal(error));
  return new Refusal('upstream-failed', `The call failed: ${messageOf(error)}.`, 502);
}

function serialize(body: Json): Buffer {
  return Buffer.from(JSON.stringify(body));
}

function answer(response: ServerResponse, status: number, body: Json): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(serialize(body));
}
