import { withMaxTokens } from '../protocols/chat.js';
import { apiKeyProvider } from './api-key.js';
import { placeholderFor, rewriting } from './openai-style.js';

/** Some of these refuse the output limit under its older name. */
const OWN_MODEL = /(^|\/)(gpt-(?!oss)|chatgpt-|o\d|ft:)/;

export const openai = apiKeyProvider({
  name: 'openai',
  title: 'OpenAI',
  protocols: ['responses', 'chat'],
  defaultUrl: 'https://api.openai.com/v1',
  urlVariable: 'OPENAI_BASE_URL',
  headersVariable: 'OPENAI_CUSTOM_HEADERS',
  keys: [
    { setting: 'apiKey', variable: 'OPENAI_API_KEY', prefix: 'sk-proj-', header: 'authorization' },
    { setting: 'bearerToken', variable: 'OPENAI_API_KEY', prefix: 'sk-proj-', header: 'authorization' },
  ],
  particular: () => ({
    placeholder: placeholderFor('openai'),
    // The base URL may be another maker's, which would ignore the newer name and so pass the limit.
    prepare: rewriting((body) => (OWN_MODEL.test(String(body.model)) ? body : withMaxTokens(body))),
    // Left to choose, a project's settings can make a call fast, at twice what was reserved for it.
    holdTo: ({ fast }, body) =>
      fast && (body.service_tier || 'auto') === 'auto' ? { ...body, service_tier: 'default' } : body,
  }),
});
