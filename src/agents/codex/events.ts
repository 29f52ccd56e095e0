import { type Json, objectOf } from '../../util/json.js';
import { FINISHED, failure, type ParsedEvent } from '../definition.js';
import { notice, objectsOf, pathOf, textOf } from '../event-fields.js';

/** Reads one event of `codex exec --json`. */
export function parseCodexEvent(event: Json): ParsedEvent {
  switch (event.type) {
    case 'thread.started':
      return { sessionId: textOf(event.thread_id) };
    case 'turn.started':
      return { working: true };
    case 'item.started':
      return readStarted(objectOf(event.item));
    case 'item.completed':
      return readCompleted(objectOf(event.item));
    case 'error':
      // This often only announces a retry. A real failure arrives as `turn.failed`.
      return notice(textOf(event.message));
    case 'turn.completed':
      return { report: FINISHED };
    case 'turn.failed':
      return { report: failure(textOf(objectOf(event.error).message)) };
    default:
      return {};
  }
}

function readStarted(item: Json): ParsedEvent {
  if (item.type === 'command_execution') {
    return { activities: [{ kind: 'tool', tool: 'Shell', summary: unwrap(textOf(item.command)) }] };
  }
  if (item.type === 'mcp_tool_call') {
    return { activities: [{ kind: 'tool', tool: textOf(item.server), summary: textOf(item.tool) }] };
  }
  return {};
}

function readCompleted(item: Json): ParsedEvent {
  switch (item.type) {
    case 'agent_message':
      return { activities: [{ kind: 'text', text: textOf(item.text) }], message: textOf(item.text) };
    case 'command_execution':
      return {
        activities: [
          { kind: 'tool-result', text: textOf(item.aggregated_output), failed: item.exit_code !== 0 },
        ],
      };
    case 'file_change':
      return {
        activities: objectsOf(item.changes).map(({ path }) => ({ kind: 'edit', path: pathOf(path) })),
      };
    case 'error':
      // Codex warns of this flag at every start, and the user can do nothing about it.
      if (textOf(item.message).includes('--dangerously-bypass-hook-trust')) return {};
      return notice(textOf(item.message));
    default:
      return {};
  }
}

/** Codex reports `npm test` as `/bin/bash -lc 'npm test'`. */
function unwrap(command: string): string {
  const [, quoted, word] = /^\S*sh -l?c (?:'([^']*)'|([^\s'"]+))$/.exec(command) ?? [];
  return quoted ?? word ?? command;
}
