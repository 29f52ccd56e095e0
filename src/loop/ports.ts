import { posix } from 'node:path';
import type { Brought } from '../agents/home/types.js';
import type { CheckLogs } from '../journal/check-logs.js';
import type { Ending, EventBody, Role } from '../journal/events.js';
import type { RunState } from '../journal/state.js';
import type { Loop } from '../loopfile/loop-schema.js';
import type { ModelFailure } from '../models/types.js';
import { WORKSPACE } from '../sandbox/layout.js';
import type { Shell } from '../sandbox/types.js';
import type { Capture, Store } from '../snapshot/types.js';
import { EnvironmentError } from '../util/errors.js';

/** All that the loop knows of the world. */
export interface Context {
  /** Follows from `record`. The loop keeps nothing else that a resume would need. */
  readonly state: RunState;
  record(event: EventBody): void;
  step: Step;
  store: Store;
  checkLogs: CheckLogs;
  /** Start nothing new. Its reason is a `Halt`. */
  stopSoon: AbortSignal;
  /** End what is under way, keeping only its drafts. It implies `stopSoon`. */
  stopNow: AbortSignal;
  timeLeftMs(): number;
  sleepUntil(time: number): Promise<void>;
  conversation: { load(): Buffer | undefined; save(session: Buffer | undefined): void };
}

/** The one primitive: do some work on a snapshot, in a fresh sandbox, under a policy and a budget. */
export type Step = <T>(request: StepRequest, work: (sandbox: StepSandbox) => Promise<T>) => Promise<T>;

export interface StepRequest {
  role: Role;
  snapshot: string;
  iteration?: number;
  /** Put the held-out files in. */
  heldOut?: boolean;
  /** Run `setup` on this very snapshot, and use no build cache, in case either is stale. It may throw `SetupFailed`. */
  freshSetup?: boolean;
  /** Use no build cache. */
  cold?: boolean;
  signal: AbortSignal;
}

/** A step's sandbox, while it lasts. */
export interface StepSandbox {
  step: string;
  /** Adds `env` to every command. */
  shell: Shell;
  env: Record<string, string>;
  /** The MCP servers that the policy grants, by name. */
  mcp: Record<string, string>;
  /** The operator's own setup for the loop's agent. */
  brought?: Brought;
  /** The hosts that the policy lets this step reach. */
  hosts: string[];
  /** The sandbox started with the build caches of the base. */
  warm?: boolean;
  busy(): boolean;
  modelFailure(): ModelFailure | undefined;
  /** Aborts once the budgets have room for only a few more model calls. */
  budgetLow?: AbortSignal;
  killAll(): Promise<void>;
  /** Reads the workspace. With `live`, the agent is still at work, so nothing in the sandbox may be changed. */
  capture(options?: { live?: boolean }): Promise<Capture>;
}

/** Thrown to end the run from wherever that becomes clear. */
export class Halt extends Error {
  constructor(readonly ending: Ending) {
    super(ending.reason);
  }
}

/** `setup` failed. On the base that ends the run; on an agent's change it only rejects the change. */
export class SetupFailed extends EnvironmentError {}

/** Where the loop's commands start, in a sandbox. */
export function workDir(loop: Loop, below = ''): string {
  return posix.join(WORKSPACE, loop.dir, below).replace(/\/$/, '');
}
