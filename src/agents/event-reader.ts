import { formatSize } from '../util/format.js';
import { isObject, type Json, parseJson } from '../util/json.js';
import { type Line, LineSplitter } from '../util/lines.js';
import type { ActivityLog } from './activity-log.js';
import type { ExitReport, ParsedEvent } from './definition.js';
import { AGENT_LIMITS } from './limits.js';
import { isSessionId } from './session.js';

/** Follows a built-in agent's stdout, one JSON event a line, and keeps only what the outcome needs. */
export class EventReader {
  report: ExitReport | undefined;
  sessionId: string | undefined;
  result = '';
  /** Whether the agent got as far as starting on its prompt. */
  worked = false;
  stopHooks = 0;
  readonly #lines = new LineSplitter(AGENT_LIMITS.lineBytes);
  #oversized = false;

  constructor(
    private readonly read: (event: Json) => ParsedEvent,
    private readonly log: ActivityLog,
  ) {}

  write(chunk: Buffer): void {
    for (const line of this.#lines.push(chunk)) this.#take(line);
  }

  end(): void {
    for (const line of this.#lines.end()) this.#take(line);
  }

  #take({ text: line, continues }: Line): void {
    if (continues && !this.#oversized) {
      const text = `Skipped an event larger than ${formatSize(AGENT_LIMITS.lineBytes)}.`;
      this.log.add({ kind: 'notice', text });
    }
    const skip = continues || this.#oversized || line === '';
    this.#oversized = continues;
    if (skip) return;
    const event = line.startsWith('{') && parseJson(line);
    if (!isObject(event)) {
      this.log.output(`${line}\n`);
      return;
    }
    const { activities = [], sessionId, message, working, stopHooks = 0, report } = this.read(event);
    for (const activity of activities) this.log.add(activity);
    if (sessionId && isSessionId(sessionId)) this.sessionId = sessionId;
    if (message) this.result = message.slice(-AGENT_LIMITS.resultChars);
    this.stopHooks += stopHooks;
    if (working) this.worked = true;
    if (working || report) this.report = report;
  }
}
