import { type Json, objectOf } from '../../util/json.js';
import type { ParsedEvent } from '../definition.js';
import { objectsOf, pathOf, said, textIn, textOf } from '../event-fields.js';
import { AGENT_LIMITS } from '../limits.js';
import { summarize, ToolCalls } from '../tool-calls.js';
import type { Activity } from '../types.js';

const EDITING_KINDS = ['edit', 'delete', 'move'];
const MAX_ANNOUNCED_CALLS = 100;

/** Reads the `session/update`s of one agent, in order. */
export class Updates {
  readonly #calls = new ToolCalls();
  /** Calls whose input is still on its way. Each update holds only what has changed. */
  readonly #announced = new Map<string, { kind: string; title: string }>();
  #said = '';

  read(update: Json): ParsedEvent {
    if (update.sessionUpdate === 'agent_message_chunk') {
      this.#said = (this.#said + textOf(objectOf(update.content).text)).slice(-AGENT_LIMITS.resultChars);
      return {};
    }
    if (update.sessionUpdate !== 'tool_call' && update.sessionUpdate !== 'tool_call_update') return {};
    const { activities = [], message } = this.endMessage();
    return { activities: [...activities, ...this.#readCall(update)], message };
  }

  /** A message comes in pieces, and ends with a tool call or with the turn. */
  endMessage(): ParsedEvent {
    const text = this.#said;
    this.#said = '';
    return said(text);
  }

  #readCall(update: Json): Activity[] {
    const hasEnded = update.status === 'completed' || update.status === 'failed';
    const begun = this.#calls.has(update.toolCallId) ? [] : this.#begin(update, hasEnded);
    if (!hasEnded) return begun;
    const text = textIn(objectsOf(update.content).map((it) => it.content)) || textOf(update.rawOutput);
    return [...begun, ...this.#calls.end(update.toolCallId, { text, failed: update.status === 'failed' })];
  }

  #begin(update: Json, hasEnded: boolean): Activity[] {
    const id = textOf(update.toolCallId).slice(0, 200);
    const latest = (name: 'kind' | 'title') =>
      textOf(update[name]).slice(0, AGENT_LIMITS.activityChars) || this.#announced.get(id)?.[name] || '';
    const known = { kind: latest('kind'), title: latest('title') };
    const input = summarize(objectOf(update.rawInput));
    const path = pathOf(objectsOf(update.locations)[0]?.path);
    const edits = EDITING_KINDS.includes(known.kind);
    const summary = edits ? path || input : input;
    const isUnderWay = update.status === 'in_progress' && !edits;
    if (this.#announced.size >= MAX_ANNOUNCED_CALLS) this.#announced.clear();
    if (!hasEnded && !isUnderWay && !(edits && path)) {
      this.#announced.set(id, { ...known, title: summary || known.title });
      return [];
    }
    this.#announced.delete(id);
    return this.#calls.begin(id, {
      tool: known.kind || 'tool',
      summary: summary || known.title || path,
      edits,
    });
  }
}
