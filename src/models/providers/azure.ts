import { z } from 'zod';
import { credentialSourceSchema, describeSource, readCredential } from '../../host/credentials.js';
import { EnvironmentError } from '../../util/errors.js';
import { fatal } from '../failure.js';
import { headersSchema, keyLogin, urlOr, withHeaders } from './api-key.js';
import { baseUrlOf, firstGiven, keyIn } from './cloud.js';
import { entraLogin } from './entra.js';
import { placeholderFor, underV1 } from './openai-style.js';
import type { Provider } from './provider.js';

const EXAMPLE = 'https://NAME.openai.azure.com';

const settings = z.strictObject({
  baseUrl: z.string().optional().describe('The endpoint, in place of AZURE_OPENAI_ENDPOINT'),
  apiKey: credentialSourceSchema.optional().describe('Where the key is, in place of AZURE_OPENAI_API_KEY'),
  headers: headersSchema.describe('Extra headers for every call'),
});

/** Azure OpenAI's v1 API, in which `model` is the name of a deployment. With no key, it signs in with Entra ID. */
export const azure: Provider<z.output<typeof settings>> = {
  title: 'Azure OpenAI',
  protocols: ['responses', 'chat'],
  byNameOnly: true,
  settings,
  configure({ baseUrl, apiKey, headers }, env) {
    const address = firstGiven(['models.azure.baseUrl', baseUrl], ['AZURE_OPENAI_ENDPOINT'], env);
    const key = apiKey ?? keyIn('AZURE_OPENAI_API_KEY', env)?.source;
    const url = urlOr(address?.value, EXAMPLE);
    const endpoint = () => {
      if (!address)
        throw new EnvironmentError(
          'There is no Azure OpenAI endpoint.',
          `Set AZURE_OPENAI_ENDPOINT to ${EXAMPLE}.`,
        );
      const given = baseUrlOf(address, EXAMPLE);
      given.pathname = given.pathname.replace(/(\/openai(\/v1)?)?\/*$/, '/openai/v1');
      return given;
    };
    return {
      credentialSource: address && (key ? describeSource(key) : 'your Azure sign-in'),
      subscription: false,
      url,
      hosts: address ? [url.host] : [],
      placeholder: placeholderFor('azure'),
      locate: (route) => underV1(endpoint(), route),
      async readLogin() {
        endpoint();
        const login = key ? keyLogin(await readCredential(key, env), 'api-key') : await entraLogin(env);
        return withHeaders(login, headers, undefined, env);
      },
      price: (model, prices) => prices.find(model, { seller: 'azure' }),
      explain: ({ code, message }) =>
        code === 'DeploymentNotFound' ? fatal(message, "Give the model as its deployment's name") : undefined,
    };
  },
};
