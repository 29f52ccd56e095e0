import type { Json } from '../../util/json.js';
import { keyVariableOf } from '../variables.js';
import { under } from './api-key.js';
import type { ApiCall, ProviderConfig } from './provider.js';

/** What the providers that speak OpenAI's APIs have in common. */

/** OpenAI's own variables go to whichever such provider comes first, so each also has a variable of its own. */
export function placeholderFor(name: string): ProviderConfig['placeholder'] {
  return (random, gatewayUrl) => {
    const key = `sk-proj-${random}`;
    return {
      key,
      env: { OPENAI_API_KEY: key, OPENAI_BASE_URL: `${gatewayUrl}/v1`, [keyVariableOf(name)]: key },
    };
  };
}

/** The address of a route under a base URL that ends where OpenAI's has `/v1`. */
export function underV1(base: URL, route: string) {
  return under(base, route.slice('/v1'.length));
}

export function rewriting(rewrite: (body: Json) => Json): (call: ApiCall) => ApiCall {
  return (call) => ({ ...call, body: call.body && rewrite(call.body) });
}
