import type { Usage } from '../models/types.js';
import type { EgressEvent } from '../policy/types.js';
import type { EngineChoice } from '../sandbox/backends.js';
import type { Direction } from './directions.js';
import type {
  ChangeMap,
  Draft,
  Ending,
  IterationOutcome,
  Ruling,
  RunStarted,
  Status,
  TestProof,
} from './events.js';
import type { RecordedCheck } from './fields.js';
import type { Hosts } from './hosts.js';
import type { TaskState } from './task-state.js';

/** All that is known of a run, folded from its journal. Transcripts stay in the journal. */
export interface RunState extends Omit<RunStarted, 'type'>, Hosts {
  status: Status;
  ending?: Ending;
  startedAt: string;
  updatedAt: string;
  /** Time spent running, without the gaps before resumes. */
  activeMs: number;
  /** Where its sandboxes run, and that engine's own description. */
  choice?: EngineChoice;
  engine?: string;
  image?: { id: string; name: string };
  head: string;
  /** Absent until the base is measured. */
  baseChecks?: RecordedCheck[];
  /** The base's failing checks have had a second run. */
  baseConfirmed?: boolean;
  headChecks: RecordedCheck[];
  confirmation?: { commit: string; checks: RecordedCheck[] };
  /** The latest that was measured on an accepted commit. It speaks for the head only if `proofAtHead` gives it. */
  proof?: TestProof;
  /** The latest search for changed lines that no test holds. It names the commit that it speaks for. */
  changeMap?: ChangeMap;
  /** How many iterations there were when the agent was asked for a test. */
  testRequestedAfter?: number;
  iterations: Iteration[];
  /** Iterations that have started and have no verdict yet. */
  underWay: Record<number, { startedAt: string; costUsd: number; task?: { id: string; title: string } }>;
  /** The latest saved edits of those iterations. */
  drafts: Record<number, Draft & { savedAt: string }>;
  /** The iteration that each step under way belongs to. */
  openSteps: Record<string, number | undefined>;
  /** How many iterations there were at the last resume. Stalls and repeats count from there. */
  resumedAfter: number;
  /** The same for the last reload. Earlier scores may be on another scale. */
  reloadedAfter: number;
  /** How many iterations there were when the promise last changed. Earlier ones gave another promise. */
  promiseSetAfter: number;
  /** A reviewer's note, until an iteration is accepted after it. */
  feedback?: string;
  /** The same note for the rest of the run, since acting on it can take several iterations. */
  lastFeedback?: string;
  tasks: TaskState[];
  rulings: Ruling[];
  /** A workflow's stages, by key, and how many agents they have started. */
  stages: Record<string, { run?: string; question?: string; done?: boolean; value?: unknown }>;
  agentsStarted: number;
  costUsd: number;
  usage: Usage;
  estimated: boolean;
  notional: boolean;
  egress: EgressTotal[];
  deniedTools: { tool: string; summary: string; iteration?: number }[];
  warnings: string[];
  /** It came from another machine, and has not been bound to this one's policy yet. */
  imported?: boolean;
  deliveries: { how: string; commit: string; verified?: string; where: string }[];
  directions: Direction[];
  /** After a rebase, until the run's earlier work has been accepted on the new base. */
  carrying?: Carrying;
  /** The snapshot with the plan as the operator last wrote it, if that is not the base. */
  planSource?: string;
  /** What the run had on each base that it has left, for when the operator goes back there. */
  leftBases?: Record<string, { branch?: string; tasks: TaskState[] }>;
}

interface Carrying {
  /** The iteration that is to carry the work over. */
  n: number;
  /** The work, merged with the new base. */
  commit: string;
  conflicts: string[];
  /** The work as it was accepted on the old base. */
  before: { base: string; head: string };
}

/** Where an iteration stands in the run's history. */
export interface Lineage {
  /** The run's base at the time. */
  base: string;
  /** The accepted iteration that it builds on. */
  follows?: number;
  /** It was accepted, and the operator has since gone back past it. */
  undone?: boolean;
  /** Its job was to put the earlier work on a new base. */
  carried?: boolean;
}

export interface Iteration extends IterationOutcome, Lineage {
  task?: { id: string; title: string };
  startedAt: string;
  endedAt: string;
  costUsd: number;
}

/** Requests by host and outcome. Denials are also told apart by method, path and reason. */
export interface EgressTotal extends Omit<EgressEvent, 'type'> {
  count: number;
}
