import { z } from 'zod';
import type { Budget } from '../ledger/types.js';
import type { EgressEvent, Phase } from '../policy/types.js';

export interface SessionOptions {
  phase: Phase;
  /** Every budget that a model call of this session counts against, outermost first. */
  budgets: Budget[];
  /** The limit on one reply, in tokens. */
  outputTokens: number;
  onEvent(event: EgressEvent | ModelEvent): void;
}

/** Where a call would go. */
export interface ModelUse {
  provider: string;
  url: URL;
  model?: string;
}

/** Why no model can be used right now. */
export type ModelFailure =
  /** `outgrown` means that what is left cannot pay for this long conversation, but can for a new one. */
  | { kind: 'budget'; account: string; message: string; inTokens?: boolean; outgrown?: boolean }
  /** Worth waiting for. `retryAt` is in epoch milliseconds, where the provider gave one. */
  | { kind: 'rate-limit' | 'outage'; message: string; retryAt?: number }
  /** Waiting will not help: a refused key, an unpriced model, a ledger that cannot be written. */
  | { kind: 'fatal'; message: string; cure: string; outOfQuota?: boolean };

const amount = z.number().nonnegative();

/** One settled model call. */
export const modelCallSchema = z.object({
  /** Its key in the registry of providers. */
  provider: z.string(),
  model: z.string(),
  /** The provider's HTTP status, or 0 where none came. */
  status: amount,
  /** Token counts by price. No token is counted twice. */
  usage: z.object({ input: amount, output: amount, cacheRead: amount, cacheWrite: amount }),
  usd: amount,
  /** No final usage arrived, so `usd` is an upper estimate. */
  estimated: z.boolean().optional(),
  /** A subscription paid, so the dollars are list prices and not a bill. */
  notional: z.boolean().optional(),
  /** How long the call took. */
  ms: amount.optional(),
});

export type ModelEvent = { type: 'model' } & z.output<typeof modelCallSchema>;
export type Usage = ModelEvent['usage'];
