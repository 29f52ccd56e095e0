import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import type { HostEnv } from '../host/paths.js';
import { hostOf, portOf } from '../host/proxy-env.js';
import type { Ledger } from '../ledger/types.js';
import type { ModelGrants } from '../policy/model-grants.js';
import type { EgressEvent } from '../policy/types.js';
import { GATEWAY_PORT } from '../sandbox/layout.js';
import { listSome, truncate } from '../util/format.js';
import type { Json } from '../util/json.js';
import type { Account } from './account.js';
import { authenticate, fromDialect, guessProtocol, lookUp, passedHeaders, routeOf } from './admit.js';
import { BodyReader } from './body.js';
import { type MeteredCall, makeCall } from './call.js';
import { Exchange } from './exchange.js';
import type { InputBounds } from './input-bound.js';
import type { PriceList } from './prices.js';
import { PROTOCOLS } from './protocols/index.js';
import type { Inspection, Protocol } from './protocols/protocol.js';
import { Quote } from './quote.js';
import { asRefusal, malformed, quoted, sendRefusal, stopping, unavailable } from './refusal.js';
import { StepBudget } from './step-budget.js';
import type { ModelFailure, ModelUse, SessionOptions } from './types.js';
import { tokensIn } from './usage.js';

const GATEWAY_URL = `http://127.0.0.1:${GATEWAY_PORT}`;
const JSON_TYPE = { 'content-type': 'application/json' };

// Refused requests cost a sandbox nothing, so these limits keep the journal from filling the disk.
const MAX_UNKNOWN_FIELDS = 50;
const MAX_REPORTS_PER_REASON = 1000;

/** What the sessions of one run share. */
export interface SessionServices {
  env: HostEnv;
  /** Those that a sandbox is offered. */
  accounts: Account[];
  prices: PriceList;
  bounds: InputBounds;
  ledger: Ledger;
  grants: ModelGrants;
  /** Says why a provider or a model may not be used, if it may not. It is asked before every call. */
  forbids?(use: ModelUse): { message: string; cure: string } | undefined;
}

type Verdict = Pick<EgressEvent, 'allowed' | 'reason' | 'detail'>;

interface ModelRequest {
  request: IncomingMessage;
  response: ServerResponse;
  disconnect: AbortController;
  /** Guessed from the path until the request is authenticated, so that a refusal has the right format. */
  protocol: Protocol;
  account?: Account;
}

/** One step's access to the models. Each request is admitted, inspected, reserved for, sent and settled. */
export class ModelSession {
  /** Base URLs and placeholders, for each provider whose key the host has. */
  readonly env: Record<string, string> = {};
  private readonly placeholders = new Map<string, Account>();
  private readonly pending = new Map<ModelRequest, Promise<void>>();
  private readonly bodies = new BodyReader();
  private readonly unknownFields = new Set<string>();
  private readonly reports = new Map<string, number>();
  private readonly budget: StepBudget;
  /** Aborts once the budgets have room for only a few more calls. */
  readonly budgetLow: AbortSignal;
  private upstream: Promise<Dispatcher> | undefined;
  private openCalls = 0;
  private lastFailure: ModelFailure | undefined;

  constructor(
    private readonly shared: SessionServices,
    private readonly options: SessionOptions,
  ) {
    this.budget = new StepBudget(shared.ledger, options.budgets);
    this.budgetLow = this.budget.low;
    if (options.phase !== 'agent') return;
    for (const account of shared.accounts) {
      const random = `roundpen-${randomBytes(24).toString('hex')}`;
      const { key, env } = account.config.placeholder(random, GATEWAY_URL);
      this.placeholders.set(key, account);
      // If two providers use one variable, the first keeps it.
      for (const [name, value] of Object.entries(env)) this.env[name] ??= value;
    }
  }

  /** Answers a request whose URL is a plain path. It never throws. */
  handle = (request: IncomingMessage, response: ServerResponse): void => {
    const protocol = guessProtocol(request.url ?? '');
    const incoming = { request, response, protocol, disconnect: new AbortController() };
    response.once('close', () => response.writableFinished || incoming.disconnect.abort());
    const done = this.serve(incoming)
      .catch((error) => this.refuse(incoming, error))
      .catch(() => void response.destroy())
      .finally(() => {
        this.bodies.release(request);
        this.pending.delete(incoming);
      });
    this.pending.set(incoming, done);
  };

  placeholderOf(account: Account): string | undefined {
    return [...this.placeholders].find(([, it]) => it === account)?.[0];
  }

  /** Whether a reply is under way, during which a silent agent is not idle. */
  busy = (): boolean => this.openCalls > 0;

  /** Why the latest call failed, if it did. A spent budget is reported from then on. */
  failure = (): ModelFailure | undefined => this.budget.spent ?? this.lastFailure;

  /** Revokes the placeholders, aborts open calls, and resolves once each is settled. */
  close = async (): Promise<void> => {
    this.placeholders.clear();
    for (const { request, response, disconnect } of this.pending.keys()) {
      disconnect.abort();
      request.destroy();
      response.destroy();
    }
    await Promise.all(this.pending.values());
    await (await this.upstream)?.destroy();
  };

  private async serve(incoming: ModelRequest): Promise<void> {
    const { request, response, disconnect } = incoming;
    const { method = '', url = '', headersDistinct: headers } = request;
    const known = method === 'GET' && lookUp(url, this.shared.accounts);
    if (known) return void response.writeHead(known.status, JSON_TYPE).end(JSON.stringify(known.body));
    const dialect = fromDialect(url, this.shared.accounts);
    const target = dialect?.target ?? url;
    const route = routeOf(method, target);
    const offered = [...this.placeholders].filter(([, it]) => it === (dialect?.account ?? it));
    const { account, protocol } = authenticate(route, headers, new Map(offered));
    Object.assign(incoming, { account, protocol });
    if (this.budget.spent) throw stopping('budget', this.budget.spent);

    const sent = route.method === 'POST' ? await this.bodies.read(request) : undefined;
    const body = sent && (dialect?.read(sent) ?? sent);
    const inspection = body && protocol.inspect(body, this.shared.grants);
    const objection = this.shared.forbids?.(account.use(body && String(body.model)));
    if (objection) throw stopping('managed', { kind: 'fatal', ...objection });
    if (body) this.reportUnknownFields(incoming, body);

    this.upstream ??= import('../host/upstream.js').then((it) => it.createUpstream(this.shared.env));
    const head = {
      method: route.method,
      target,
      headers: passedHeaders(headers),
      inDialect: dialect !== undefined,
    };
    const exchange = new Exchange(await this.upstream, account, head, disconnect.signal);
    this.openCalls++;
    try {
      if (route.metered && body && inspection)
        await this.meter({ exchange, protocol, body, response }, inspection);
      else {
        this.report(incoming, { allowed: true, reason: 'model' });
        await exchange.run(body, response);
      }
      response.end();
    } finally {
      this.openCalls--;
    }
  }

  private async meter(call: MeteredCall, inspection: Inspection): Promise<void> {
    const { account, signal } = call.exchange;
    const { model } = call.body;
    if (typeof model !== 'string') throw malformed('The request must name a "model".');
    const { prices, bounds } = this.shared;
    const bound = bounds.of(inspection);
    const { fixedOutput } = account.config;
    const output = fixedOutput ?? Math.min(inspection.maxOutput ?? Infinity, this.options.outputTokens);
    const quote = new Quote(
      {
        ...inspection,
        tier: account.fastByDefault.has(model) ? { ...inspection.tier, fast: true } : inspection.tier,
        cacheRates: call.protocol.cacheRates,
        model,
        input: bound.tokens,
        seen: bound.seen,
        output,
        outputIsFixed: fixedOutput !== undefined,
      },
      { ...prices, find: (name) => account.priceOf(name, prices) },
    );
    const reservation = await this.budget.reserve(quote, bound.atStart, signal);
    // This conversation fits, though another has outgrown the budget.
    if (this.lastFailure?.kind === 'budget') this.lastFailure = undefined;

    const { charge, input, error, failure, ms, fast } = await makeCall(call, quote);
    const { usd, usage, estimated } = charge;
    if (input) bound.confirm(input);
    if (fast && !inspection.tier.fast && account.priceOf(model, prices)?.fast)
      account.fastByDefault.add(model);
    // A call that the sandbox dropped says nothing about the provider.
    if (failure || !error) this.lastFailure = failure;

    const settled = reservation.settle({ usd, tokens: tokensIn(usage) }).catch((cause) => {
      this.lastFailure = asRefusal(cause).failure;
    });
    this.options.onEvent({
      type: 'model',
      provider: account.name,
      model,
      status: call.exchange.status,
      usage,
      usd,
      ms,
      ...(estimated && { estimated }),
      ...(account.config.subscription && { notional: true }),
    });
    await settled;
    if (error) throw failure?.kind === 'fatal' ? unavailable(failure) : error;
  }

  private reportUnknownFields(incoming: ModelRequest, body: Json): void {
    const unknown = Object.keys(body)
      .filter((field) => !incoming.protocol.fields.has(field))
      .map(quoted)
      .filter((field) => !this.unknownFields.has(field))
      .slice(0, MAX_UNKNOWN_FIELDS - this.unknownFields.size);
    if (unknown.length === 0) return;
    for (const field of unknown) this.unknownFields.add(field);
    this.report(incoming, { allowed: true, reason: 'model-unknown-field', detail: listSome(unknown, 10) });
  }

  private refuse(incoming: ModelRequest, error: unknown): void {
    const { request, response, disconnect, protocol } = incoming;
    // If the reply has begun, drop the connection, so that the agent cannot mistake it for a complete one.
    if (disconnect.signal.aborted || response.headersSent) throw error;
    const refusal = asRefusal(error);
    this.lastFailure = refusal.failure ?? this.lastFailure;
    request.resume();
    sendRefusal(response, protocol, refusal);
    // A failed connection is not a decision of the gateway's, so it is not journalled as a denial.
    if (refusal.status !== 502) {
      const detail = (refusal.failure ?? refusal).message;
      this.report(incoming, { allowed: false, reason: refusal.reason, detail });
    }
  }

  private report({ request, protocol, account }: ModelRequest, decision: Verdict): void {
    const count = (this.reports.get(decision.reason) ?? 0) + 1;
    this.reports.set(decision.reason, count);
    if (count > MAX_REPORTS_PER_REASON) return;
    const likely = this.shared.accounts.find((it) =>
      it.protocols.some((name) => PROTOCOLS[name] === protocol),
    );
    const url = (account ?? likely)?.config.url ?? new URL(GATEWAY_URL);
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
