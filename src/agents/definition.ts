import type { HostEnv } from '../host/paths.js';
import type { ProtocolName } from '../models/protocols/index.js';
import type { Files, Program } from '../sandbox/types.js';
import type { Json } from '../util/json.js';
import type { AgentHome } from './home/types.js';
import type { Activity, AgentJob, AgentOutcome, AgentSettings } from './types.js';

/** Everything that roundpen knows about one built-in agent. None of it does any I/O. */
export interface AgentDefinition {
  /** Its name in messages. */
  title: string;
  /** The model API that it calls. An agent without one speaks them all, and its model names a provider. */
  protocol?: ProtocolName;
  /** How its CLI gets into a sandbox image. */
  program: Omit<Program, 'name'>;
  /** The settings that it honours. A loop that gives it any other is refused. */
  settings: (keyof AgentSettings)[];
  /** The values that it takes for `effort`. */
  efforts: string[];
  /** Throws a `UsageError` for a setting whose value it cannot use. */
  validate?(settings: AgentSettings): void;
  /** Where the operator's own instructions, skills, subagents and MCP servers are on the host. */
  home(env: HostEnv, userHome: string): AgentHome;
  /** Where the CLI keeps its conversations, each in a file named `*<id>.jsonl`. */
  sessionsDir: string;
  /** For a CLI that keeps them in a database instead: the commands that print one, and that read such a file. */
  sessionDatabase?: Record<'export' | 'import', (idOrFile: string) => Pick<AgentCommand, 'argv' | 'env'>>;
  /** Whether `launch` installs the gate as a hook. If not, roundpen runs the gate and resumes the agent. */
  hooksGate: boolean;
  /** `resume` is the id of a conversation to continue. */
  launch(settings: AgentSettings, job: AgentJob, resume: string | undefined): AgentCommand;
  /** Makes a parser for the JSON events that one process prints, one on each line. */
  createParser(): (event: Json) => ParsedEvent;
}

export interface AgentCommand {
  argv: string[];
  env: Record<string, string>;
  /** Files that the agent can read but not change. */
  sealed: Files;
  /** Files that must be where the agent can write, by their full paths. */
  files?: Files;
}

export interface ParsedEvent {
  activities?: Activity[];
  sessionId?: string;
  /** Something that the agent said. The last message is its result. */
  message?: string;
  /** The agent has begun more work, so an earlier `report` no longer holds. */
  working?: boolean;
  /** A Stop hook began (1) or ended (-1). The gate is such a hook, and prints nothing while it runs. */
  stopHooks?: 1 | -1;
  /** How the agent says that it ended. */
  report?: ExitReport;
}

export type ExitReport = Pick<AgentOutcome, 'ending' | 'detail' | 'reportedUsd'>;

export const FINISHED: ExitReport = { ending: 'finished', detail: 'finished' };
export const OUT_OF_TURNS: ExitReport = { ending: 'max-turns', detail: 'used all of its turns' };
export const INTERRUPTED: ExitReport = { ending: 'failed', detail: 'was interrupted' };
export const CUT_OFF = failure('its reply reached the limit on output');

export function failure(why: string): ExitReport {
  return { ending: 'failed', detail: `failed: ${why}` };
}

/** The settings that every built-in agent honours. */
export const COMMON_SETTINGS: AgentDefinition['settings'] = ['model', 'fallbackModel', 'effort', 'bare'];
/** The settings that are flags too. `roundpen run` spells them as Claude Code does. */
export const FLAG_SETTINGS = ['model', 'fallbackModel', 'effort', 'maxTurns'] as const;
