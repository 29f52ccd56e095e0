import type { ModelSecretVariable } from '../../host/keys.js';
import { fatal } from '../failure.js';
import { scaled } from '../prices.js';
import { withMaxTokens } from '../protocols/chat.js';
import { apiKeyProvider } from './api-key.js';
import { placeholderFor, rewriting } from './openai-style.js';
import type { ProviderConfig } from './provider.js';

/** Services that pass a call on to one of many makers. */

/** OpenRouter's sellers of one model differ in price. Calls reserve this many times the list's, and pay no more. */
const DEAREST_SELLER = 2;

interface Router {
  name: string;
  title: string;
  defaultUrl: string;
  urlVariable: string;
  keyVariable: ModelSecretVariable;
}

function router({ keyVariable: variable, ...options }: Router, particular: Partial<ProviderConfig>) {
  return apiKeyProvider({
    ...options,
    protocols: ['chat'],
    byNameOnly: true,
    keys: [{ setting: 'apiKey', variable, prefix: 'sk-', header: 'authorization' }],
    particular: ({ credentialSource, url }) => ({
      // For an operator with no key, it is a host like any other.
      hosts: credentialSource ? [url.host] : [],
      placeholder: placeholderFor(options.name),
      prepare: rewriting(withMaxTokens),
      ...particular,
    }),
  });
}

export const openrouter = router(
  {
    name: 'openrouter',
    title: 'OpenRouter',
    defaultUrl: 'https://openrouter.ai/api/v1',
    urlVariable: 'OPENROUTER_BASE_URL',
    keyVariable: 'OPENROUTER_API_KEY',
  },
  {
    price(model, prices) {
      const listed = prices.find(model, { seller: 'openrouter' });
      return listed && scaled(listed, DEAREST_SELLER);
    },
    holdTo: ({ input, output }, body) => ({
      ...body,
      provider: { max_price: { prompt: input, completion: output } },
    }),
    explain: ({ status, detail, message }) =>
      status === 404 && /max.price/i.test(detail)
        ? fatal(message, `Give today's price under "models.prices" in your config`)
        : undefined,
  },
);

export const litellm = router(
  {
    name: 'litellm',
    title: 'LiteLLM',
    defaultUrl: 'http://localhost:4000',
    urlVariable: 'LITELLM_PROXY_API_BASE',
    keyVariable: 'LITELLM_PROXY_API_KEY',
  },
  {
    // It reports a key's spent budget as a bad request, or as a rate limit.
    explain: ({ detail, message }) =>
      /budget has been exceeded|ExceededBudget/i.test(detail)
        ? fatal(message, "Have your key's budget raised in LiteLLM")
        : undefined,
  },
);
