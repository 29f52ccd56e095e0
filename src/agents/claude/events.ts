import type { Reading, Report } from '../adapter.js';
import { type Fields, fields, list, text } from '../fields.js';
import { workspacePath } from '../paths.js';
import type { Activity } from '../types.js';

const EDITING_TOOLS = ['Edit', 'MultiEdit', 'Write', 'NotebookEdit'];
/** The inputs that say most about a tool call, best first. */
const SUMMARY_INPUTS = [
  'command',
  'pattern',
  'file_path',
  'notebook_path',
  'url',
  'query',
  'skill',
  'description',
];

/** Reads one event of `claude --output-format stream-json`. */
export function readClaudeEvent(value: unknown): Reading {
  const event = fields(value);
  if (event.type === 'system') return readSystem(event);
  if (event.type === 'assistant') return readAssistant(event);
  if (event.type === 'user')
    return { activities: list(fields(event.message).content).flatMap(readUserBlock) };
  if (event.type === 'result') return readResult(event);
  return {};
}

function readSystem(event: Fields): Reading {
  const notice = (text: string): Reading => ({ activities: [{ kind: 'notice', text }] });
  switch (event.subtype) {
    case 'init':
      return { sessionId: text(event.session_id), working: true };
    case 'api_retry':
      return notice(
        `The model call failed (${text(event.error_status) || text(event.error)}); trying again.`,
      );
    case 'model_fallback':
      return notice(
        `Claude Code fell back from ${text(event.original_model)} to ${text(event.fallback_model)}.`,
      );
    case 'compact_boundary':
      return notice('Claude Code compacted the conversation.');
    case 'notification':
      return notice(text(event.text));
    default:
      return {};
  }
}

function readAssistant(event: Fields): Reading {
  const { model, content } = fields(event.message);
  // The CLI reports API errors as messages of this model; the result event repeats them.
  if (model === '<synthetic>') return {};
  const activities = list(content).flatMap(readAssistantBlock);
  const said = activities.findLast((activity) => activity.kind === 'text');
  return { activities, working: true, message: event.parent_tool_use_id ? undefined : said?.text };
}

function readAssistantBlock(block: Fields): Activity[] {
  if (block.type === 'text' && text(block.text).trim()) return [{ kind: 'text', text: text(block.text) }];
  if (block.type !== 'tool_use') return [];
  const tool = text(block.name);
  const summary = summarize(block.input);
  return [EDITING_TOOLS.includes(tool) ? { kind: 'edit', path: summary } : { kind: 'tool', tool, summary }];
}

function readUserBlock(block: Fields): Activity[] {
  if (block.type !== 'tool_result') return [];
  const parts = list(block.content).map((part) => text(part.text));
  return [
    { kind: 'tool-result', text: text(block.content) || parts.join('\n'), failed: block.is_error === true },
  ];
}

function readResult(event: Fields): Reading {
  const activities = list(event.permission_denials).map(
    (denial): Activity => ({
      kind: 'tool-denied',
      tool: text(denial.tool_name),
      summary: summarize(denial.tool_input),
    }),
  );
  const report = reportOf(event);
  if (typeof event.total_cost_usd === 'number') report.reportedUsd = event.total_cost_usd;
  return { activities, report, message: report.ending === 'finished' ? text(event.result) : undefined };
}

/** An API error arrives with the subtype `success`, and an interruption with exit code 0. */
function reportOf(event: Fields): Report {
  if (event.subtype === 'success' && !event.is_error) return { ending: 'finished', detail: 'finished' };
  if (event.subtype === 'error_max_turns') return { ending: 'max-turns', detail: 'used all of its turns' };
  if (text(event.terminal_reason).startsWith('aborted'))
    return { ending: 'failed', detail: 'was interrupted' };
  const errors = Array.isArray(event.errors) ? event.errors.map(text).join('; ') : '';
  const why = text(event.result) || errors || text(event.api_error_status) || text(event.subtype);
  return { ending: 'failed', detail: `failed: ${why}` };
}

function summarize(value: unknown): string {
  const input = fields(value);
  const name = SUMMARY_INPUTS.find((candidate) => text(input[candidate]));
  if (!name) return Object.keys(input).join(', ');
  return name.endsWith('_path') ? workspacePath(text(input[name])) : text(input[name]);
}
