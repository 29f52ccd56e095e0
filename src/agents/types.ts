import type { ModelFailure } from '../models/types.js';
import type { ResourceLimit } from '../sandbox/types.js';
import type { Brought } from './home/types.js';
import type { AgentSettings } from './settings.js';

/** A loop's `agent` key: a built-in agent with its settings, or any command, which may speak ACP. */
export type AgentChoice = ({ name: string } & AgentSettings) | { command: string; acp?: boolean };

export type { AgentSettings };

/** One run of an agent. */
export interface AgentJob {
  agent: AgentChoice;
  /** Goes to stdin unchanged. */
  prompt: string;
  /** What roundpen tells a built-in agent beside the prompt: the task file, what is protected. */
  briefing: string;
  cwd: string;
  env: Record<string, string>;
  timeoutMs: number;
  /** The gateway's limit on one reply. */
  outputTokens: number;
  /** The agent is ended after this much silence, unless `busy()` says that a model reply is under way. */
  idleMs: number;
  busy(): boolean;
  /** Why the latest model call failed, as the gateway saw it. */
  modelFailure?(): ModelFailure | undefined;
  /** Commands that must pass before the agent may stop. Advice only: the host verifies afterwards. */
  gate?: { name: string; run: string; cwd: string; timeoutMs: number }[];
  /** The URLs of the MCP servers that the policy grants, by name. A plain command is not told of them. */
  mcp?: Record<string, string>;
  /** The operator's own setup. A command agent does not get it, nor does one that is `bare`. */
  brought?: Brought;
  /** Set this to continue a conversation. `saved` is an earlier outcome's `session`. */
  conversation?: { saved?: Buffer };
  signal: AbortSignal;
  onActivity(activity: Activity): void;
}

export interface AgentOutcome {
  /** Only `finished` is a normal ending. */
  ending: 'finished' | 'failed' | 'max-turns' | 'timeout' | 'idle' | 'stopped' | ResourceLimit | 'output';
  /** The ending in words, such as `exited with code 2`. */
  detail: string;
  /** The agent's last message; for a command, the end of its stdout. */
  result: string;
  session?: Buffer;
  /** What the agent says it cost. Never trusted. */
  reportedUsd?: number;
  /** Why the agent's own model was given up, if its fallback took over. */
  beforeFallback?: ModelFailure;
}

/** What an agent is seen doing. Every string comes from the agent, and is truncated. */
export type Activity =
  | { kind: 'text'; text: string }
  | { kind: 'tool'; tool: string; summary: string }
  | { kind: 'edit'; path: string }
  | { kind: 'tool-result'; text: string; failed: boolean }
  | { kind: 'tool-denied'; tool: string; summary: string }
  /** A command agent's output, or a built-in agent's stderr. */
  | { kind: 'output'; text: string }
  | { kind: 'notice'; text: string };

/** Whether roundpen holds a conversation with this agent. A plain command only gets its prompt. */
export function converses(agent: AgentChoice): boolean {
  return 'name' in agent || agent.acp === true;
}
