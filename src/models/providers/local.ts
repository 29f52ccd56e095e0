import { z } from 'zod';
import { credentialSourceSchema, describeSource, readCredential } from '../../host/credentials.js';
import { EnvironmentError } from '../../util/errors.js';
import { count } from '../../util/units.js';
import { withMaxTokens } from '../protocols/chat.js';
import { CONTEXT_VARIABLE } from '../variables.js';
import { keyLogin, NO_LOGIN, parseBaseUrl, urlOr } from './api-key.js';
import { placeholderFor, rewriting, underV1 } from './openai-style.js';
import type { Provider } from './provider.js';

const SETTING = 'models.local.baseUrl';
const EXAMPLE = 'http://127.0.0.1:11434/v1';
/** Ollama passes these on to its own paid service, so they are never free. */
const CLOUD_MODEL = /[:-]cloud\s*$/i;

const settings = z.strictObject({
  baseUrl: z.string().trim().optional().describe(`The server's address, such as ${EXAMPLE}`),
  apiKey: credentialSourceSchema.optional().describe('Where its key is, if it takes one'),
  contextTokens: count.default(32_768).describe('How many tokens the server takes in one conversation'),
});

/** The operator's own server, such as Ollama, llama.cpp or vLLM. Its address comes from their config alone. */
export const local: Provider<z.output<typeof settings>> = {
  title: 'The local model server',
  protocols: ['chat', 'responses'],
  byNameOnly: true,
  settings,
  configure({ baseUrl, apiKey, contextTokens }, env) {
    const url = urlOr(baseUrl, EXAMPLE);
    return {
      credentialSource: baseUrl && (apiKey ? describeSource(apiKey) : 'models.local.apiKey, if it needs one'),
      subscription: false,
      url,
      hosts: baseUrl ? [url.host] : [],
      placeholder(random, gatewayUrl) {
        const { key, env } = placeholderFor('local')(random, gatewayUrl);
        return { key, env: { ...env, [CONTEXT_VARIABLE]: String(contextTokens) } };
      },
      locate: (route) => underV1(addressOf(baseUrl, apiKey !== undefined), route),
      readLogin: async () => (apiKey ? keyLogin(await readCredential(apiKey, env)) : NO_LOGIN),
      prepare: rewriting(withMaxTokens),
      price: (model, prices) =>
        CLOUD_MODEL.test(model) ? prices.find(model, { unlisted: true }) : { input: 0, output: 0 },
      explain: ({ status, message }) =>
        status === 404
          ? {
              kind: 'fatal',
              message,
              cure: `Check ${SETTING}, and that the server has the model. Then resume.`,
            }
          : undefined,
    };
  },
};

function addressOf(baseUrl: string | undefined, hasKey: boolean): URL {
  if (!baseUrl) {
    throw new EnvironmentError(
      'No local model server is set up.',
      `Put its address in your roundpen config, as "models: { local: { baseUrl: ${EXAMPLE} } }".`,
    );
  }
  // With no key to protect, a server on the operator's own network may use plain HTTP.
  parseBaseUrl(hasKey ? baseUrl : baseUrl.replace(/^http:/i, 'https:'), SETTING, EXAMPLE);
  const url = new URL(baseUrl);
  return url.pathname === '/' ? new URL('/v1', url) : url;
}
