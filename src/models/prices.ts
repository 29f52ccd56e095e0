import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { packageFile } from '../host/paths.js';
import { INDIRECT_MODEL, makersName, undated } from './model-names.js';
import { cataloguePrice } from './price-catalogue.js';
import type { Usage } from './types.js';

const rate = z.number().nonnegative();

/** Dollars for a million tokens. Cache rates that are left out follow the protocol's `cacheRates`. */
const rates = {
  input: rate.describe('The dollars for a million input tokens'),
  output: rate.describe('The dollars for a million output tokens'),
  cacheRead: rate.optional().describe('The dollars for a million tokens that are read from the cache'),
  cacheWrite: rate.optional().describe('The dollars for a million tokens that are written to the cache'),
  cacheWrite1h: rate.optional().describe('The dollars for a million tokens that are cached for an hour'),
};

const priceSchema = z.strictObject({
  ...rates,
  long: z
    .strictObject({
      above: z
        .number()
        .int()
        .positive()
        .describe('How many input tokens a request may have at the ordinary rates'),
      ...rates,
    })
    .optional()
    .describe('The rates for a whole request whose input is above so many tokens'),
  fast: z.number().min(1).optional().describe('What fast or priority service multiplies the rates by'),
  flex: z.number().positive().max(1).optional().describe('What flex service multiplies the rates by'),
});

/** The operator's own prices. A name stands for the price of that model, as for an ARN or a deployment. */
export const priceSettingsSchema = z
  .record(z.string(), z.union([z.string().min(1), priceSchema]))
  .default({});

export type Price = z.output<typeof priceSchema>;

/** Usage as it is priced, with the writes to the one-hour cache apart from the others. */
export interface Tokens extends Usage {
  cacheWrite1h: number;
}

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0 };

/** Cache rates as multiples of the input rate, for prices that leave them out. */
export type CacheRates = Omit<Tokens, 'input' | 'output'>;

/** The clouds charge more for a regional endpoint from the 4.5 models on. */
const SAME_IN_EVERY_REGION = /^claude-(\d|(opus|sonnet)-4(-[01])?$)/;

/** data/prices.json: what the catalogue lacks. */
interface Overlay {
  models: Record<string, Price>;
  /** The multiple for fast service, for models that the catalogue has without one. */
  fast: Record<string, number>;
  aliases: Record<string, string>;
  /** Dollars for one search by the provider. */
  webSearch: number;
  /** What Anthropic multiplies its rates by for inference that stays in the United States. */
  usOnly: number;
  /** What a cloud multiplies Claude's rates by at an endpoint that is not global. */
  regional: number;
  /** A cautious multiplier for an unpriced tier that the provider used without being asked. */
  unknownTier: number;
  unknownModel: Price;
}

/** Where a model is bought. */
export interface Sale {
  /** The catalogue's name for a seller with prices of its own, such as `openrouter`. */
  seller?: string;
  /** Whether it is served by a cloud's regional endpoint. */
  regional?: boolean;
  /** Whether no list has this seller's prices, so that only the operator's rates hold. */
  unlisted?: boolean;
}

export interface PriceList extends Pick<Overlay, 'webSearch' | 'usOnly' | 'unknownTier'> {
  /** The operator's price, or else the overlay's, or else the catalogue's. */
  find(model: string, sale?: Sale): Price | undefined;
  /** The maker's name for what `model` stands for, such as `claude-opus-5-6` for a Bedrock id. */
  nameOf(model: string): string;
  /** Charged for an unpriced model that the provider used without being asked. */
  mostExpensive: Price;
}

let shipped: Overlay | undefined;

export function loadPrices(settings: Record<string, Price | string>): PriceList {
  shipped ??= JSON.parse(readFileSync(packageFile('data/prices.json'), 'utf8')) as Overlay;
  const overlay = shipped;
  const given = Object.values(settings).filter((it) => typeof it !== 'string');
  const operators = (model: string) => entry(settings, model) ?? entry(settings, undated(model));
  const meant = (model: string) => {
    const own = operators(model);
    return typeof own === 'string' ? own : model;
  };
  const nameOf = (model: string) => {
    const name = makersName(meant(model));
    return entry(overlay.aliases, name) ?? name;
  };
  return {
    webSearch: overlay.webSearch,
    usOnly: overlay.usOnly,
    unknownTier: overlay.unknownTier,
    mostExpensive: given.reduce((most, it) => (it.output > most.output ? it : most), overlay.unknownModel),
    nameOf: (model) => undated(nameOf(model)),
    find(model, { seller, regional, unlisted } = {}) {
      const name = nameOf(model);
      const own = [model, meant(model), name].map(operators).find((it) => typeof it === 'object');
      if (own || unlisted) return own;
      // The catalogue matches by how a name begins, and would overlook that the rest asks for more.
      if (INDIRECT_MODEL.test(model) || model.includes(':online')) return undefined;
      // A router knows a model by its own spelling. Where the catalogue lacks that, the maker's price holds.
      const resold = seller === 'openrouter' ? cataloguePrice(meant(model), seller) : undefined;
      const price = resold ?? listPrice(overlay, name, seller);
      const costsMore = regional && name.startsWith('claude-') && !SAME_IN_EVERY_REGION.test(undated(name));
      return price && costsMore ? scaled(price, overlay.regional) : price;
    },
  };
}

function listPrice({ models, fast }: Overlay, name: string, seller?: string): Price | undefined {
  const family = undated(name);
  const price: Price | undefined =
    entry(models, family) ??
    (seller ? cataloguePrice(name, seller) : undefined) ??
    cataloguePrice(name) ??
    cataloguePrice(family);
  return price && { ...price, fast: price.fast ?? entry(fast, family) };
}

/** A model's name comes from a sandbox, so it may be `constructor`. */
function entry<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

export function scaled(price: Price, by: number): Price {
  const times = <T extends object>(tier: T): T => {
    const known = Object.entries(tier).filter(([name, value]) => name in rates && value !== undefined);
    return { ...tier, ...Object.fromEntries(known.map(([name, value]) => [name, value * by])) };
  };
  return { ...times(price), long: price.long && times(price.long) };
}

/** Dollars for one token of each class, in a request with `input` tokens of input. */
export function ratesOf(cacheRates: CacheRates, price: Price, input: number): Tokens {
  const tier = price.long && input > price.long.above ? price.long : price;
  const cache = (kind: keyof CacheRates) => tier[kind] ?? tier.input * cacheRates[kind];
  return {
    input: tier.input / 1e6,
    output: tier.output / 1e6,
    cacheRead: cache('cacheRead') / 1e6,
    cacheWrite: cache('cacheWrite') / 1e6,
    cacheWrite1h: cache('cacheWrite1h') / 1e6,
  };
}

export function inputOf({ input, cacheRead, cacheWrite, cacheWrite1h }: Tokens): number {
  return input + cacheRead + cacheWrite + cacheWrite1h;
}

export function usdFor(cacheRates: CacheRates, price: Price, tokens: Tokens): number {
  const rates = ratesOf(cacheRates, price, inputOf(tokens));
  return (Object.keys(rates) as (keyof Tokens)[]).reduce((usd, kind) => usd + tokens[kind] * rates[kind], 0);
}
