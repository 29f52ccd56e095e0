import type { Agent } from '../config/loop-schema.js';
import type { ProviderName } from '../gateway/types.js';
import type { Files } from '../sandbox/types.js';
import type { Activity, AgentJob, AgentOutcome } from './types.js';

export type BuiltInAgent = Extract<Agent, { name: string }>;

/** All that roundpen knows about one agent's CLI. Every function is pure. */
export interface Adapter {
  provider: ProviderName;
  /** The loop settings that this agent has no way to honour. */
  lacks: (keyof BuiltInAgent)[];
  /** Where the CLI keeps its conversations, each in a file named `*<id>.jsonl`. */
  sessionsDir: string;
  /** Whether `launch` installs the gate as a hook. If not, roundpen runs the gate and resumes the agent. */
  hooksGate: boolean;
  launch(agent: BuiltInAgent, job: AgentJob, resume: string | undefined): Launch;
  /** What one line of the CLI's JSON output means. */
  read(event: unknown): Reading;
}

export interface Launch {
  argv: string[];
  env: Record<string, string>;
  sealed: Files;
}

export interface Reading {
  activities?: Activity[];
  sessionId?: string;
  /** Something that the agent said; the last is its result. */
  message?: string;
  /** The agent has begun more work, so an earlier `report` no longer stands. */
  working?: boolean;
  /** The agent's own account of how it ended. */
  report?: Report;
}

export interface Report extends Pick<AgentOutcome, 'ending' | 'detail' | 'reportedUsd'> {}
