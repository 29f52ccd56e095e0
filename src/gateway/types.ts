import type { Duplex } from 'node:stream';
import type { Files } from '../sandbox/types.js';

/** Whose rules apply. Only `agent` can reach a model. */
export type Phase = 'setup' | 'agent' | 'check';

/** One run's way out. It holds the run's CA and the real credentials. */
export interface Gateway {
  open(options: DoorOptions): Promise<Door>;
  close(): Promise<void>;
}

export interface DoorOptions {
  phase: Phase;
  /** Every budget that a model call through this door counts against, outermost first. */
  budgets: Budget[];
  /** The most that one reply may be, in tokens. */
  outputTokens: number;
  onEvent(event: GatewayEvent): void;
}

/** One step's way out. Its placeholders stop working when it closes. */
export interface Door {
  /** Proxy, CA, registry and placeholder variables for every command of the step. */
  env: Record<string, string>;
  /** Files that `env` points at, for `Shell.seal`. */
  sealed: Files;
  /** The MCP servers that the policy grants, as their URLs by name. */
  mcp: Record<string, string>;
  accept(connection: Duplex): void;
  /** Granted services on the host's loopback. Clients never proxy those, so the sandbox listens in their place. */
  forwards: Forward[];
  /** Whether a model reply is under way, during which a silent agent is not idle. */
  busy(): boolean;
  /** Why the model is out of reach, if the latest call says so. A spent budget stays set. */
  trouble(): Trouble | undefined;
  /** Cuts open connections, and resolves once every reservation is settled. */
  close(): Promise<void>;
}

export interface Forward {
  address: { host: string; port: number };
  accept(connection: Duplex): void;
}

export interface Budget {
  /** The ledger's account, such as `run/brisk-mare` or `day/2026-01-31`. */
  account: string;
  usd?: number;
  tokens?: number;
}

export type Trouble =
  | { kind: 'budget'; account: string; message: string }
  /** Worth waiting for. `retryAt` is in epoch milliseconds, where the provider gave one. */
  | { kind: 'rate-limit' | 'outage'; message: string; retryAt?: number }
  /** Waiting will not help: a refused key, an unpriced model, a ledger that cannot be written. */
  | { kind: 'fatal'; message: string; cure: string };

export type GatewayEvent = EgressEvent | ModelEvent;

/** One decision about one request. It never holds a query, a header or a body. */
export interface EgressEvent {
  type: 'egress';
  allowed: boolean;
  method: string;
  host: string;
  port: number;
  path?: string;
  /** A stable code, such as `no-rule`. */
  reason: string;
  detail?: string;
  /** The name of the credential that the host added. */
  credential?: string;
  /** The MCP tool that was called. */
  tool?: string;
}

export type ProviderName = 'anthropic' | 'openai';

/** One settled model call. */
export interface ModelEvent {
  type: 'model';
  provider: ProviderName;
  model: string;
  /** The provider's HTTP status, or 0 where none came. */
  status: number;
  usage: Usage;
  usd: number;
  /** No final usage arrived, so `usd` is an upper estimate. */
  estimated?: boolean;
  /** A subscription paid, so the dollars are list prices and not a bill. */
  notional?: boolean;
}

/** Tokens by price class. No token is in two of them. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}
