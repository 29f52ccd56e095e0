import type { z } from 'zod';
import { credentialSourceSchema } from '../../host/credentials.js';
import { EnvironmentError } from '../../util/errors.js';
import { fatal } from '../failure.js';
import { CLOUDS } from '../sign-in/index.js';
import { under } from './api-key.js';
import {
  baseUrlOf,
  cloudConfig,
  cloudSettings,
  firstGiven,
  foundOr,
  keyIn,
  label,
  requireLabel,
} from './cloud.js';
import { entraLogin } from './entra.js';
import type { Provider, ProviderConfig } from './provider.js';

const title = 'Microsoft Foundry';
const schema = cloudSettings.extend({
  resource: label.optional().describe('The name of the Foundry resource'),
  apiKey: credentialSourceSchema
    .optional()
    .describe("Where to read the resource's API key, in place of signing in to Azure"),
});

const addressOf = (resource: string) => `https://${resource}.services.ai.azure.com/anthropic`;

/** Claude on Azure. It speaks Anthropic's own API, with a deployment's name as the model. */
export const foundry: Provider<z.output<typeof schema>> = {
  title,
  protocols: ['messages'],
  settings: schema,
  configure(settings, env, listed) {
    const urlVariables = settings.resource ? [] : ['ANTHROPIC_FOUNDRY_BASE_URL'];
    const address = firstGiven(['models.foundry.baseUrl', settings.baseUrl], urlVariables, env);
    const resource = firstGiven(
      ['models.foundry.resource', settings.resource],
      ['ANTHROPIC_FOUNDRY_RESOURCE'],
      env,
    );
    const base = () => {
      if (address) return baseUrlOf(address, addressOf('my-resource'));
      if (resource) return new URL(addressOf(requireLabel(resource, 'my-resource')));
      throw new EnvironmentError(
        `${title} needs the name of your resource.`,
        'Set ANTHROPIC_FOUNDRY_RESOURCE.',
      );
    };
    const url = foundOr(base, 'https://services.ai.azure.com');
    return {
      ...cloudConfig({
        ...{ name: 'foundry', title, settings, env, listed },
        switches: ['FOUNDRY'],
        hosts: () => [url.host],
        keys: [
          settings.apiKey && { source: settings.apiKey, header: 'x-api-key' },
          keyIn('ANTHROPIC_FOUNDRY_AUTH_TOKEN', env),
          keyIn('ANTHROPIC_FOUNDRY_API_KEY', env, 'x-api-key'),
        ],
        library: { source: 'your Azure login', login: () => entraLogin(env) },
        variables: (key, gatewayUrl) => ({
          CLAUDE_CODE_USE_FOUNDRY: '1',
          ANTHROPIC_FOUNDRY_BASE_URL: gatewayUrl,
          ANTHROPIC_FOUNDRY_API_KEY: key,
        }),
      }),
      url,
      locate: (route) => under(base(), route),
      explain,
    };
  },
};

const explain: ProviderConfig['explain'] = ({ status, detail, message }) => {
  // Foundry says how long to wait only in words.
  const seconds = /(?:wait|retry after) (\d+) seconds?/i.exec(detail)?.[1];
  if (status === 429 && seconds)
    return { kind: 'rate-limit', message, retryAt: Date.now() + 1000 * Number(seconds) };
  if (status === 401) return fatal(message, CLOUDS.azure.cure);
  if (status === 403)
    return fatal(message, 'Give this identity the role "Cognitive Services User" on the resource');
  if (status !== 404) return undefined;
  return fatal(message, 'Deploy the model in the resource, and give the name of the deployment as the model');
};
