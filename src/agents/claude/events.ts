import { type Json, objectOf } from '../../util/json.js';
import {
  type ExitReport,
  FINISHED,
  failure,
  INTERRUPTED,
  OUT_OF_TURNS,
  type ParsedEvent,
} from '../definition.js';
import { notice, objectsOf, textIn, textOf } from '../event-fields.js';
import { GATE_COMPLAINT, GATE_NOTICE } from '../gate.js';
import { summarize, ToolCalls } from '../tool-calls.js';
import type { Activity } from '../types.js';

const EDITING_TOOLS = ['Edit', 'MultiEdit', 'Write', 'NotebookEdit'];

/** Reads the events of one `claude --output-format stream-json`, in order. */
export function createClaudeParser(): (event: Json) => ParsedEvent {
  const calls = new ToolCalls();
  return (event) => {
    if (event.type === 'system') return readSystem(event);
    if (event.type === 'assistant') return readAssistant(event, calls);
    if (event.type === 'user') return readUser(event, calls);
    if (event.type === 'result') return readResult(event);
    return {};
  };
}

function readSystem(event: Json): ParsedEvent {
  switch (event.subtype) {
    case 'init':
      return { sessionId: textOf(event.session_id), working: true };
    case 'api_retry':
      return notice(
        `The model call failed (${textOf(event.error_status) || textOf(event.error)}); trying again.`,
      );
    case 'model_fallback':
      return notice(
        `Claude Code fell back from ${textOf(event.original_model)} to ${textOf(event.fallback_model)}.`,
      );
    case 'compact_boundary':
      return notice('Claude Code compacted the conversation.');
    case 'hook_started':
      return event.hook_event === 'Stop' ? { stopHooks: 1 } : {};
    case 'hook_response':
      if (event.hook_event !== 'Stop') return {};
      return { stopHooks: -1, ...(textOf(event.stderr).startsWith(GATE_COMPLAINT) && notice(GATE_NOTICE)) };
    default:
      return {};
  }
}

function readAssistant(event: Json, calls: ToolCalls): ParsedEvent {
  const { model, content } = objectOf(event.message);
  // The CLI reports API errors as messages of this model; the result event repeats them.
  if (model === '<synthetic>') return {};
  const activities = objectsOf(content).flatMap((block): Activity[] => {
    if (block.type === 'tool_use') {
      const tool = textOf(block.name);
      const summary = summarize(objectOf(block.input));
      return calls.begin(block.id, { tool, summary, edits: EDITING_TOOLS.includes(tool) });
    }
    return block.type === 'text' && textOf(block.text).trim()
      ? [{ kind: 'text', text: textOf(block.text) }]
      : [];
  });
  const said = activities.findLast((activity) => activity.kind === 'text');
  return { activities, working: true, message: event.parent_tool_use_id ? undefined : said?.text };
}

function readUser(event: Json, calls: ToolCalls): ParsedEvent {
  const results = objectsOf(objectOf(event.message).content).filter((block) => block.type === 'tool_result');
  const notes = new Map(objectsOf(event.tool_result_meta).map((note) => [note.id, note]));
  const activities = results.flatMap(({ tool_use_id: id, content, is_error }) => {
    const { permission_decision: permission, call_ended: ending } = notes.get(id) ?? {};
    if (objectOf(permission).decision === 'reject' || ending === 'target_unavailable') return calls.deny(id);
    return calls.end(id, { text: textOf(content) || textIn(content), failed: is_error === true });
  });
  return { activities };
}

function readResult(event: Json): ParsedEvent {
  const { total_cost_usd: reportedUsd } = event;
  const report = { ...reportOf(event), ...(typeof reportedUsd === 'number' && { reportedUsd }) };
  return { report, message: report.ending === 'finished' ? textOf(event.result) : undefined };
}

/** An API error arrives with the subtype `success`, and an interruption with exit code 0. */
function reportOf(event: Json): ExitReport {
  if (event.subtype === 'success' && !event.is_error) return FINISHED;
  if (event.subtype === 'error_max_turns') return OUT_OF_TURNS;
  if (textOf(event.terminal_reason).startsWith('aborted')) return INTERRUPTED;
  const errors = Array.isArray(event.errors) ? event.errors.map(textOf).join('; ') : '';
  const why = textOf(event.result) || errors || textOf(event.api_error_status) || textOf(event.subtype);
  return failure(why);
}
