import { type Json, objectOf } from '../../util/json.js';
import { CUT_OFF, FINISHED, failure, type ParsedEvent } from '../definition.js';
import { notice, objectsOf, pathOf, said, textOf } from '../event-fields.js';
import { summarize, ToolCalls } from '../tool-calls.js';
import type { Activity } from '../types.js';

const EDITING_TOOLS = ['edit', 'write', 'apply_patch'];

/** Reads the events of one `opencode run --format json`, and those of roundpen's plugin, in order. */
export function createOpenCodeParser(): (event: Json) => ParsedEvent {
  const calls = new ToolCalls();
  let sessionId = '';
  let summaryId: string | undefined;
  return (event) => {
    const part = objectOf(event.part);
    // A summary is not the agent's word. It may well quote the promise.
    if (summaryId && part.messageID === summaryId) return { working: true };
    switch (event.type) {
      case 'compaction':
        summaryId = textOf(event.messageID);
        return { ...notice('OpenCode compacted the conversation.'), working: true };
      case 'prompted':
      case 'step_start':
        // Subagents are prompted too, in conversations of their own.
        sessionId ||= textOf(event.sessionID);
        return { sessionId, working: true };
      case 'text':
        return part.synthetic ? {} : said(textOf(part.text));
      case 'tool_start':
        return { activities: begin(calls, event, event.args) };
      case 'tool_use':
        return { activities: end(calls, part) };
      case 'retry':
        return notice(`The model call failed (${textOf(event.message)}); trying again.`);
      case 'step_finish':
        // No event closes the run. A reply that calls no tool is the last.
        return part.reason === 'tool-calls' ? {} : { report: part.reason === 'length' ? CUT_OFF : FINISHED };
      case 'error': {
        const { name, data } = objectOf(event.error);
        return { report: failure(textOf(objectOf(data).message) || textOf(name)) };
      }
      default:
        return {};
    }
  };
}

function begin(calls: ToolCalls, { callID, tool: name }: Json, input: unknown): Activity[] {
  const tool = textOf(name);
  return calls.begin(callID, {
    tool,
    summary: summarize(objectOf(input)),
    edits: EDITING_TOOLS.includes(tool),
  });
}

function end(calls: ToolCalls, part: Json): Activity[] {
  const { status, input, output, error, metadata } = objectOf(part.state);
  const { exit = 0, files } = objectOf(metadata);
  const begun = calls.has(part.callID) ? [] : begin(calls, part, input);
  const failed = status === 'error' || exit !== 0;
  const ended = calls.end(part.callID, { text: textOf(output) || textOf(error), failed });
  if (part.tool !== 'apply_patch' || failed) return [...begun, ...ended];
  return objectsOf(files).map((file) => ({ kind: 'edit', path: pathOf(file.movePath ?? file.filePath) }));
}
