import { createModelAccess, type ModelAccess } from '../models/index.js';
import { loadPrices } from '../models/prices.js';
import type { ModelUse } from '../models/types.js';
import { modelRefusal, refusal } from './rules.js';
import type { Managed } from './schema.js';
import { limitsDollars, withManagedCaps, withManagedPrices } from './spend.js';

/** Access to the providers and models that the organisation allows, at its prices and under its caps. */
export function openManagedModels(
  managed: Managed,
  options: Parameters<typeof createModelAccess>[0],
): ModelAccess {
  const settings = withManagedPrices(managed, options.settings);
  const access: ModelAccess = createModelAccess({
    ...options,
    settings,
    ledger: withManagedCaps(managed, options.ledger),
    forbids(call) {
      const refused = modelRefusal(managed, call) ?? freeRefusal(call);
      return refused && { message: refused.message, cure: refused.cure ?? '' };
    },
  });

  /** A provider that costs nothing could be pointed at a paid server, unless the organisation says where it is. */
  function freeRefusal({ provider, model }: ModelUse) {
    if (managed.providers || !limitsDollars(managed) || model === undefined) return undefined;
    const account = access.accounts.find(({ name }) => name === provider);
    const price = account?.config.price?.(model, loadPrices(settings.prices));
    if (price?.input !== 0 || price.output !== 0) return undefined;
    const cure = 'The managed config limits spend, so it must list a free provider by name and host.';
    return refusal(managed, 'providers', `the provider ${provider}, whose calls count as free`, cure);
  }
  return access;
}
