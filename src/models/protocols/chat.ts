import type { ModelGrants } from '../../policy/model-grants.js';
import { countOf, isCount, isObject, type Json, listOf, objectOf, walk } from '../../util/json.js';
import { pick } from '../../util/objects.js';
import { INDIRECT_MODEL } from '../model-names.js';
import { NO_TOKENS } from '../prices.js';
import { forbidden, malformed, quoted, refuseState, requireGrant, requireUrlGrant } from '../refusal.js';
import type { Inspection, Protocol, ReplyState } from './protocol.js';
import { responses, tierOf } from './responses.js';

/**
 * The only fields that are passed on. Each server that speaks this API adds fields of its own, and some of those
 * lift the output limit or send the request elsewhere.
 */
const PASSED = [
  ...[
    'model',
    'messages',
    'tools',
    'tool_choice',
    'parallel_tool_calls',
    'functions',
    'function_call',
    'stream',
  ],
  ...['temperature', 'top_p', 'top_k', 'min_p', 'seed', 'stop', 'logit_bias', 'logprobs', 'top_logprobs'],
  ...['frequency_penalty', 'presence_penalty', 'repetition_penalty', 'response_format', 'verbosity'],
  ...[
    'reasoning_effort',
    'reasoning',
    'thinking',
    'enable_thinking',
    'service_tier',
    'cache_control',
    'user',
  ],
  ...['prompt_cache_key', 'prompt_cache_retention', 'prompt_cache_options', 'safety_identifier'],
];
/** LiteLLM takes any other key of a tool, such as `googleSearch`, for a tool that the maker runs. */
const PASSED_IN_TOOL = ['type', 'function', 'custom', 'cache_control'];
/** These are read or replaced here. */
const HANDLED = ['max_tokens', 'max_completion_tokens', 'stream_options', 'n', 'store', 'usage'];

/** These would only be dropped, but an agent that counts on one should know that it has no effect. */
const PROVIDER_TOOLS = ['web_search_options', 'plugins', 'data_sources', 'search_parameters'];
const REROUTING = [
  'models',
  'route',
  'provider',
  'preset',
  'fallbacks',
  'api_base',
  'extra_body',
  'extra_headers',
];

/** These search the web with no tool in the request. */
const SEARCHING_MODEL = /(^|[-/])(search|deep-?research|sonar|compound)(-|:|$)|:online|^perplexity\//i;
const TEXT_PARTS = ['text', 'refusal', 'thinking', 'redacted_thinking'];

// Generous counts for an image, and for the template that a server puts around the messages and the tools.
const IMAGE_TOKENS = 50_000;
const TEMPLATE_TOKENS = 1000;

const STATUS_CODES = new Map([
  [402, 'insufficient_quota'],
  [429, 'rate_limit_exceeded'],
]);

/** OpenAI's Chat Completions API, which most routers and local servers speak too. */
export const chat: Protocol = {
  ...responses,
  routes: [
    { method: 'POST', path: '/v1/chat/completions', metered: true },
    { method: 'GET', path: '/v1/models', metered: false },
  ],
  // The last is for Claude behind a router. Every model that charges for other writes has a rate for them.
  cacheRates: { cacheRead: 1, cacheWrite: 1, cacheWrite1h: 2 },
  fields: new Set([...PASSED, ...HANDLED]),
  inspect,
  limit: (body, output) => ({
    ...pick(body, ...PASSED),
    ...(body.tools != null && {
      tools: listOf(body.tools).map((it) => pick(objectOf(it), ...PASSED_IN_TOOL)),
    }),
    max_completion_tokens: output,
    ...(body.stream === true && { stream_options: { include_usage: true } }),
  }),
  read,
};

/** For a server that knows the output limit only by its older name. */
export function withMaxTokens({ max_completion_tokens: limit, ...body }: Json): Json {
  return limit === undefined ? body : { ...body, max_tokens: limit };
}

function inspect(body: Json, grants: ModelGrants): Inspection {
  refuseState(body, ['store']);
  refuseDetours(body, grants);
  const maxOutput = body.max_completion_tokens ?? body.max_tokens ?? undefined;
  if (maxOutput !== undefined && !isCount(maxOutput)) throw malformed('The output limit must be a count.');
  if ((body.n ?? 1) !== 1) throw malformed('Ask for one reply: "n" must be 1.');

  const { messages, tools, ...settings } = body;
  const found: Inspection = {
    maxOutput,
    preamble: [...listOf(tools), ...Object.entries(settings)],
    turns: [[body.model], ...listOf(messages).map(countableTurn)],
    hiddenTokens: TEMPLATE_TOKENS,
    openEnded: false,
    longCache: false,
    tier: tierOf(body.service_tier),
  };
  for (const { type } of listOf(tools).map(objectOf)) {
    if (type !== 'function' && type !== 'custom') requireGrant(type, undefined, grants);
  }
  for (const message of listOf(messages).map(objectOf)) {
    refuseState(message, ['audio']);
    for (const part of listOf(message.content).filter(isObject)) inspectPart(part, found);
  }
  walk([{ cache_control: body.cache_control }, tools, messages], (part) => {
    found.longCache ||= objectOf(part.cache_control).ttl === '1h';
    refuseState(part, ['file_id']);
    // Some servers fetch from a part whatever its type says, so every key is looked at.
    for (const [key, value] of Object.entries(part)) {
      if (/(^|_)url$|^file_data$/.test(key) && typeof value === 'string' && !value.startsWith('data:'))
        requireUrlGrant(grants);
    }
    // Skip these keys: they hold the agent's own data, in which any key may appear.
    return ['parameters', 'arguments'];
  });
  return found;
}

function refuseDetours(body: Json, grants: ModelGrants): void {
  const isUsed = (name: string) => listOf(body[name]).length > 0;
  const model = String(body.model);
  const tool = PROVIDER_TOOLS.find(isUsed);
  if (tool) requireGrant(tool, undefined, grants);
  if (SEARCHING_MODEL.test(model))
    throw forbidden('model-tool', `The model ${quoted(model)} searches the web.`);
  const detour = INDIRECT_MODEL.test(model) ? model : REROUTING.find(isUsed);
  if (detour) throw forbidden('model-unpriced', `The cost of ${quoted(detour)} cannot be known beforehand.`);
}

function inspectPart({ type = 'text', image_url: image }: Json, found: Inspection): void {
  if (image != null) found.hiddenTokens += IMAGE_TOKENS;
  if (type === 'file') found.openEnded = true;
  else if (type !== 'image_url' && !TEXT_PARTS.includes(String(type)))
    throw forbidden('model-unpriced', `Content of the type ${quoted(type)} has no price.`);
}

/** A turn as the input's bound reads it: text is always a list of parts, and media is directly in its part. */
function countableTurn(turn: unknown): unknown {
  if (!isObject(turn)) return turn;
  const content = listOf(turn.content).map((part) => {
    if (!isObject(part)) return { type: 'text', text: part };
    if (part.type === 'image_url')
      return { ...part, image_url: objectOf(part.image_url).url ?? part.image_url };
    return part.type === 'file' ? { ...part, file: undefined, ...objectOf(part.file) } : part;
  });
  return { ...turn, content };
}

function read(event: Json, reply: ReplyState): void {
  const choices = listOf(event.choices).map(objectOf);
  const before = reply.streamedBytes;
  for (const { delta } of choices) reply.streamedBytes += bytesIn(objectOf(delta));
  // Some servers count as they go, so a count holds only until more is written.
  const isLast = choices.some((it) => it.finish_reason);
  const isMidway = reply.streamedBytes > before && !isLast;
  reply.outputEnded ||= isLast;
  if (isMidway) reply.usageIsFinal = reply.ended = false;
  if (event.service_tier) reply.tier = tierOf(event.service_tier);
  if (event.error) reply.error = errorOf(event.error);

  const usage = objectOf(event.usage);
  if (!isCount(usage.prompt_tokens) || !isCount(usage.completion_tokens)) return;
  const details = objectOf(usage.prompt_tokens_details);
  const cacheRead = countOf(details.cached_tokens);
  const cacheWrite = countOf(details.cache_write_tokens ?? usage.cache_creation_input_tokens);
  const input = Math.max(0, usage.prompt_tokens - cacheRead - cacheWrite);
  // A few providers count reasoning only in the total.
  const output = Math.max(usage.completion_tokens, countOf(usage.total_tokens) - usage.prompt_tokens);
  reply.passes = [{ tokens: { ...NO_TOKENS, input, cacheRead, cacheWrite, output } }];
  reply.billedUsd = billedFor(usage);
  reply.usageIsFinal = reply.ended = !isMidway;
}

function bytesIn({ content, reasoning, reasoning_content: thought, tool_calls: calls }: Json): number {
  const inputs = listOf(calls).map((call) => objectOf(objectOf(call).function).arguments);
  const texts = [content, reasoning ?? thought, ...inputs].filter((it) => typeof it === 'string');
  return Buffer.byteLength(texts.join(''));
}

/** What a router says that it charged. LiteLLM says 0 for a model that it has no price for, so that is ignored. */
function billedFor({ cost, is_byok: ownKey, cost_details: details }: Json): number | undefined {
  // With the user's own key, OpenRouter's cost is only its fee.
  const parts = ownKey === true ? [cost, objectOf(details).upstream_inference_cost] : [cost];
  const usd = parts.reduce((sum: number, it) => sum + (typeof it === 'number' ? it : Number.NaN), 0);
  return usd > 0 && Number.isFinite(usd) ? usd : undefined;
}

/** Routers and local servers give an HTTP status where OpenAI gives a name. */
function errorOf(error: unknown): ReplyState['error'] {
  const { code, type, message = error } = objectOf(error);
  const named = STATUS_CODES.get(Number(code)) ?? (Number(code) >= 500 ? 'server_error' : (code ?? type));
  return { code: String(named), message: typeof message === 'string' ? message : JSON.stringify(message) };
}
