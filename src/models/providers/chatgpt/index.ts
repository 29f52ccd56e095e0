import { existsSync } from 'node:fs';
import { z } from 'zod';
import { isObject, type Json } from '../../../util/json.js';
import { omit } from '../../../util/objects.js';
import type { ModelFailure } from '../../types.js';
import { keyLogin, parseBaseUrl, urlOr } from '../api-key.js';
import { placeholderFor, rewriting, underV1 } from '../openai-style.js';
import type { Provider, ProviderError } from '../provider.js';
import { loginFile, SIGN_IN } from './stored.js';

const API = 'https://api.openai.com/v1';
const ISSUER = 'https://auth.openai.com';

/** The longest reply of any model on a plan, which takes no limit. */
const LONGEST_REPLY_TOKENS = 128_000;
/** A plan does not say when its limit ends, and that takes hours. */
const ASK_AGAIN_MS = 15 * 60_000;
const REFUSED_FIELDS = [
  ...[
    'max_output_tokens',
    'max_tool_calls',
    'metadata',
    'moderation',
    'multi_agent',
    'prompt_cache_retention',
  ],
  ...['safety_identifier', 'service_tier', 'temperature', 'top_logprobs', 'top_p', 'truncation', 'user'],
];

export const chatGptSettings = z.strictObject({
  baseUrl: z.string().default(API).describe('Where calls on the plan go'),
  issuer: z.string().default(ISSUER).describe('Where `roundpen login` signs in'),
});

/** A ChatGPT plan, by OpenAI's "Sign in with ChatGPT". It has no price, so tokens bound it. */
export const chatgpt: Provider<z.output<typeof chatGptSettings>> = {
  title: 'ChatGPT',
  protocols: ['responses'],
  settings: chatGptSettings,
  configure({ baseUrl }, env) {
    const url = urlOr(baseUrl, API);
    return {
      credentialSource: existsSync(loginFile(env)) ? 'your ChatGPT sign-in' : undefined,
      subscription: true,
      url,
      hosts: [url.host],
      placeholder: placeholderFor('chatgpt'),
      locate: (route) => underV1(parseBaseUrl(baseUrl, 'models.chatgpt.baseUrl', API), route),
      async readLogin(refused) {
        const { currentGrant } = await import('./refresh.js');
        const { accessToken, refreshToken, expiresAt, email } = await currentGrant(env, refused?.secrets[0]);
        return { ...keyLogin(accessToken), secrets: [accessToken, refreshToken], expiresAt, identity: email };
      },
      prepare: rewriting(forPlan),
      price: () => ({ input: 0, output: 0, fast: 1 }),
      fixedOutput: LONGEST_REPLY_TOKENS,
      explain,
    };
  },
};

function forPlan({ input, ...body }: Json): Json {
  const items = Array.isArray(input) ? input : [{ role: 'user', content: input }];
  return {
    ...omit(body, ...REFUSED_FIELDS),
    input: items.map((it) => (isObject(it) && it.role === 'system' ? { ...it, role: 'developer' } : it)),
  };
}

function explain({ status, code, message }: ProviderError): ModelFailure | undefined {
  const fatal = (cure: string): ModelFailure => ({ kind: 'fatal', message, cure });
  if (code.endsWith('usage_limit_exceeded'))
    return { kind: 'rate-limit', message, retryAt: Date.now() + ASK_AGAIN_MS };
  if (/^subscription_sharing_(usage|user)_unavailable$/.test(code)) return { kind: 'outage', message };
  if (status === 401 || code.endsWith('_invalid_user')) return fatal(`${SIGN_IN} Then resume.`);
  if (status !== 403 && !code.startsWith('subscription_sharing_')) return undefined;
  return fatal('Your plan does not allow this. Use another model, or set OPENAI_API_KEY. Then resume.');
}
