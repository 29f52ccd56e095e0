import { type Json, objectOf } from '../../util/json.js';
import { CUT_OFF, type ExitReport, FINISHED, failure, INTERRUPTED, type ParsedEvent } from '../definition.js';
import { notice, objectsOf, said, textIn, textOf } from '../event-fields.js';
import { summarize, ToolCalls } from '../tool-calls.js';

const EDITING_TOOLS = ['edit', 'write'];

/** Reads the events of one `pi --mode json`, in order. */
export function createPiParser(): (event: Json) => ParsedEvent {
  const calls = new ToolCalls();
  let lastReply: ExitReport | undefined;
  return (event) => {
    switch (event.type) {
      case 'session':
        return { sessionId: textOf(event.id) };
      case 'agent_start':
        return { working: true };
      case 'message_end': {
        const message = objectOf(event.message);
        if (message.role !== 'assistant') return {};
        lastReply = reportOf(message);
        const text = textIn(objectsOf(message.content).filter((part) => part.type === 'text'));
        return message.stopReason === 'error' ? {} : said(text);
      }
      case 'tool_execution_start': {
        const tool = textOf(event.toolName);
        const call = { tool, summary: summarize(objectOf(event.args)), edits: EDITING_TOOLS.includes(tool) };
        return { activities: calls.begin(event.toolCallId, call) };
      }
      case 'tool_execution_end': {
        const result = { text: textIn(objectOf(event.result).content), failed: event.isError === true };
        return { activities: calls.end(event.toolCallId, result) };
      }
      case 'auto_retry_start':
        return notice(`The model call failed (${textOf(event.errorMessage)}); trying again.`);
      case 'compaction_end':
        return event.result ? notice('pi compacted the conversation.') : {};
      case 'agent_settled':
        return { report: lastReply };
      default:
        return {};
    }
  };
}

/** pi exits with code 0 after a failed model call, so only its last reply tells how it ended. */
function reportOf({ stopReason, errorMessage }: Json): ExitReport {
  if (stopReason === 'error') return failure(textOf(errorMessage));
  if (stopReason === 'aborted') return INTERRUPTED;
  return stopReason === 'length' ? CUT_OFF : FINISHED;
}
