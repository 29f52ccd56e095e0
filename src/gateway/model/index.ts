import { EnvironmentError } from '../../errors.js';
import type { Ledger } from '../../ledger/types.js';
import type { HostEnv } from '../../paths.js';
import { Account, CONVENTIONS } from './account.js';
import { Door } from './door.js';
import type { ModelGrants } from './grants.js';
import { loadPrices } from './prices.js';
import { unpricedModel } from './quote.js';
import type { ModelSettings } from './settings.js';
import type { ModelDesk } from './types.js';

export type { ModelDesk } from './types.js';

export interface ModelDeskOptions {
  env: HostEnv;
  settings: ModelSettings;
  ledger: Ledger;
  grants: ModelGrants;
}

export function createModelDesk({ env, settings, ledger, grants }: ModelDeskOptions): ModelDesk {
  const accounts = CONVENTIONS.map((it) => new Account(it, settings[it.provider.name], env));
  const prices = loadPrices(settings.prices);
  return {
    hosts: [...new Set(accounts.flatMap((account) => account.hosts()))],

    async require(provider, model) {
      for (const account of accounts.filter((it) => it.provider.name === provider)) {
        account.locate('');
        await account.login();
      }
      if (model === undefined || prices.find(model)) return;
      const { message, cure } = unpricedModel(model);
      throw new EnvironmentError(message, cure);
    },

    open: (options) => new Door({ env, accounts, prices, ledger, grants }, options),
  };
}
