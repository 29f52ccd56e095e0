import type { IncomingHttpHeaders } from 'node:http';
import type { Amount, Shortfall } from '../ledger/types.js';
import { codeOf, messageOf, RoundpenError } from '../util/errors.js';
import { formatUsd, truncate } from '../util/format.js';
import { listOf, objectOf, parseJson, parseLoosely } from '../util/json.js';
import { parseDuration } from '../util/units.js';
import { ProviderOutage } from './outage.js';
import type { ProviderConfig } from './providers/provider.js';
import type { ModelFailure } from './types.js';

interface ProviderInfo extends Pick<ProviderConfig, 'explain'> {
  title: string;
  /** Where its credential comes from. */
  source?: string;
}

interface ErrorResponse {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

/** Some of these come with the status or the type of a rate limit, but last until someone pays or the month ends. */
const OUT_OF_CREDIT =
  /insufficient_quota|billing_error|credit[_ ]balance(_exhausted| is too low)|spend_limit_(exceeded|reached)|organization_usage_limit_exceeded|specified (\w+ )?API usage limits/;
const DISABLED = /account_deactivated|organization_on_hold|organization has been disabled/;
const RATE_LIMIT = /^(rate_limit_(error|exceeded)|usage_limit_reached|slow_down)$/;
const OUTAGE = /^(overloaded_error|api_error|timeout_error|server_error|server_is_overloaded)$/;

/** Classifies an HTTP error from a provider. Returns nothing if only this one request was at fault. */
export function failureOfResponse(
  { title, source, explain }: ProviderInfo,
  response: ErrorResponse,
  now: number,
): ModelFailure | undefined {
  const { status, text } = response;
  const { code, detail } = wordsOf(response);
  const message = `${title} answered ${status}${detail ? `: ${truncate(detail, 300)}` : '.'}`;
  const particular = explain?.({ status, code, detail, message });
  if (particular) return particular;

  if (DISABLED.test(text)) return disabled(title, message);
  if (status === 401) return fatal(message, `The credential was refused. Put a valid one in ${source}`);
  if (status === 402 || OUT_OF_CREDIT.test(text)) return outOfQuota(title, message);
  if (status === 403) return fatal(message, `Check what the credential in ${source} may use`);
  if (status === 404) return fatal(message, "Check the model's name and the base URL");
  if (status >= 300 && status < 400) return fatal(message, 'Set the base URL to where this one redirects');
  if (status !== 429 && status !== 408 && status < 500) return undefined;
  return { kind: status === 429 ? 'rate-limit' : 'outage', message, retryAt: retryAt(response, now) };
}

/** Providers put an error at the top, under `error` or in a list, and AWS names it in a header. */
function wordsOf({ headers, text }: ErrorResponse): { code: string; detail: string } {
  const body = objectOf(listOf(parseJson(text))[0]);
  const error = objectOf(body.error);
  const first = (...values: unknown[]) => values.find((it) => typeof it === 'string') ?? '';
  return {
    code: first(error.code, error.status, error.type, headers['x-amzn-errortype']).replace(/:.*/, ''),
    detail: first(error.message, body.error, body.message, body.Message, body.detail),
  };
}

/** Whether an error inside a stream means that the provider rejected the request before starting on it. */
export function isRejection({ code, message }: { code: string; message: string }): boolean {
  const isUnpaid = [OUT_OF_CREDIT, DISABLED].some((it) => it.test(`${code} ${message}`));
  return isUnpaid || RATE_LIMIT.test(code) || /overloaded|^context_length_exceeded$/.test(code);
}

export function failureOfEvent(
  { title, explain }: ProviderInfo,
  error: { code: string; message: string },
): ModelFailure | undefined {
  const message = `${title} broke off its reply: ${truncate(error.message, 300)}`;
  const particular = explain?.({ status: 200, code: error.code, detail: error.message, message });
  if (particular) return particular;
  const words = `${error.code} ${error.message}`;
  if (DISABLED.test(words)) return disabled(title, message);
  if (OUT_OF_CREDIT.test(words)) return outOfQuota(title, message);
  if (RATE_LIMIT.test(error.code)) return { kind: 'rate-limit', message };
  return OUTAGE.test(error.code) ? { kind: 'outage', message } : undefined;
}

export function failureOfError({ title }: ProviderInfo, error: unknown): ModelFailure {
  if (error instanceof ProviderOutage) return { kind: 'outage', message: error.message };
  if (error instanceof RoundpenError)
    return { kind: 'fatal', message: error.message, cure: error.cure ?? '' };
  const message = `The connection to ${title} failed: ${messageOf(error) || codeOf(error)}.`;
  if (!/CERT|SIGNATURE|ERR_SSL_WRONG_VERSION/.test(codeOf(error) ?? '')) return { kind: 'outage', message };
  const cure = 'Check the base URL. If your company has its own CA, name its file in NODE_EXTRA_CA_CERTS.';
  return { kind: 'fatal', message, cure };
}

export function failureOfShortfall(
  { short, spent }: Shortfall,
  needed: Amount,
): Extract<ModelFailure, { kind: 'budget' }> {
  const unit = short.usd !== undefined && spent.usd + needed.usd > short.usd ? 'usd' : 'tokens';
  const show = (value = 0) => (unit === 'usd' ? formatUsd(value) : `${value.toLocaleString('en-US')} tokens`);
  return {
    kind: 'budget',
    account: short.account,
    ...(unit === 'tokens' && { inTokens: true }),
    message:
      `The budget of ${short.account} is spent: ${show(spent[unit])} of ${show(short[unit])} ` +
      `is used, and the next model call could take ${show(needed[unit])}.`,
  };
}

/** A failure that waiting will not cure. `cure` is the sentence before ", then resume". */
export function fatal(message: string, cure: string): Extract<ModelFailure, { kind: 'fatal' }> {
  return { kind: 'fatal', message, cure: `${cure}, then resume.` };
}

function disabled(title: string, message: string): ModelFailure {
  return fatal(message, `The account is disabled. Ask ${title} to restore it, or use another`);
}

function outOfQuota(title: string, message: string): ModelFailure {
  return { ...fatal(message, `Add credit or raise your limit at ${title}`), outOfQuota: true };
}

/** Whether another model might answer. A spent budget and a refused key hold for all of them. */
export function mayFallBack(failure: ModelFailure | undefined): boolean {
  if (failure?.kind === 'fatal') return failure.outOfQuota === true;
  return failure?.kind === 'rate-limit' || failure?.kind === 'outage';
}

/** When a model and its fallback are both out of reach, the one to wait for is whichever is back first. */
export function soonestBack(
  latest: ModelFailure | undefined,
  beforeFallback: ModelFailure | undefined,
): ModelFailure | undefined {
  if (!mayFallBack(latest)) return latest;
  const passing = [beforeFallback, latest].flatMap((it) =>
    it?.kind === 'rate-limit' || it?.kind === 'outage' ? it : [],
  );
  return passing.sort((a, b) => (a.retryAt ?? 0) - (b.retryAt ?? 0))[0] ?? latest;
}

/** When the provider says that its limit ends. If it gives several times, the latest. */
export function retryAt({ headers, text }: Omit<ErrorResponse, 'status'>, now: number): number | undefined {
  const header = (name: string) => String(headers[name] ?? '').trim();
  const parseTime = (value: string) => (/^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value));
  const after = header('retry-after');
  const { resets_at: resetsAt } = objectOf(parseLoosely(text).error);
  const windowOpen = header('anthropic-ratelimit-unified-status').startsWith('allowed');

  const times = [
    /^[\d.]+$/.test(after) ? now + Number(after) * 1000 : Date.parse(after),
    now + Number.parseFloat(header('retry-after-ms')),
    windowOpen ? Number.NaN : parseTime(header('anthropic-ratelimit-unified-reset')),
    parseTime(String(resetsAt ?? '')),
  ].filter(Number.isFinite);
  if (times.length > 0) return Math.max(...times);

  for (const name of Object.keys(headers).filter(
    (it) => /ratelimit.*remaining/.test(it) && header(it) === '0',
  )) {
    const reset = header(name.replace('remaining', 'reset'));
    times.push(now + (parseDuration(reset) ?? parseTime(reset) - now));
  }
  const known = times.filter(Number.isFinite);
  return known.length > 0 ? Math.max(...known) : undefined;
}
