import type { Reading } from '../adapter.js';
import { type Fields, fields, list, text } from '../fields.js';
import { workspacePath } from '../paths.js';

/** Reads one event of `codex exec --json`. */
export function readCodexEvent(value: unknown): Reading {
  const event = fields(value);
  switch (event.type) {
    case 'thread.started':
      return { sessionId: text(event.thread_id) };
    case 'turn.started':
      return { working: true };
    case 'item.started':
      return readStarted(fields(event.item));
    case 'item.completed':
      return readCompleted(fields(event.item));
    case 'error':
      // Often only word of a retry. A real failure ends the turn.
      return { activities: [{ kind: 'notice', text: text(event.message) }] };
    case 'turn.completed':
      return { report: { ending: 'finished', detail: 'finished' } };
    case 'turn.failed':
      return { report: { ending: 'failed', detail: `failed: ${text(fields(event.error).message)}` } };
    default:
      return {};
  }
}

function readStarted(item: Fields): Reading {
  if (item.type === 'command_execution') {
    return { activities: [{ kind: 'tool', tool: 'Shell', summary: unwrap(text(item.command)) }] };
  }
  if (item.type === 'mcp_tool_call') {
    return { activities: [{ kind: 'tool', tool: text(item.server), summary: text(item.tool) }] };
  }
  return {};
}

function readCompleted(item: Fields): Reading {
  switch (item.type) {
    case 'agent_message':
      return { activities: [{ kind: 'text', text: text(item.text) }], message: text(item.text) };
    case 'command_execution':
      return {
        activities: [
          { kind: 'tool-result', text: text(item.aggregated_output), failed: item.exit_code !== 0 },
        ],
      };
    case 'file_change':
      return {
        activities: list(item.changes).map(({ path }) => ({ kind: 'edit', path: workspacePath(text(path)) })),
      };
    case 'error':
      // Codex warns of this flag at every start, and the user can do nothing about it.
      if (text(item.message).includes('--dangerously-bypass-hook-trust')) return {};
      return { activities: [{ kind: 'notice', text: text(item.message) }] };
    default:
      return {};
  }
}

/** Codex reports `npm test` as `/bin/bash -lc 'npm test'`. */
function unwrap(command: string): string {
  const [, quoted, word] = /^\S*sh -l?c (?:'([^']*)'|([^\s'"]+))$/.exec(command) ?? [];
  return quoted ?? word ?? command;
}
