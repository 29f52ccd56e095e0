import { newId } from './ids.mjs';

const ERROR_TYPES = { 401: 'invalid_api_key', 429: 'rate_limit_exceeded' };

/** OpenAI's Responses API. */
export const openai = {
  route: '/responses',

  // Codex puts its thread's id in this.
  conversationId: (body) => body.prompt_cache_key,

  error({
    status,
    message,
    type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error'),
  }) {
    return { error: { message, type, param: null, code: type } };
  },

  reply({ text, shell, tool }, body, usage) {
    const call = shell ? shellCall(shell, body) : tool;
    const input = usage.input + usage.cacheRead + usage.cacheWrite;
    return {
      id: newId('resp'),
      object: 'response',
      status: 'completed',
      model: body.model,
      output: [text && messageItem(text), call && callItem(call)].filter(Boolean),
      usage: {
        input_tokens: input,
        input_tokens_details: { cached_tokens: usage.cacheRead },
        output_tokens: usage.output,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: input + usage.output,
      },
    };
  },

  events(response) {
    return [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
      ...response.output.flatMap((item, output_index) => [
        { type: 'response.output_item.added', output_index, item: { ...item, status: 'in_progress' } },
        { type: 'response.output_item.done', output_index, item },
      ]),
      { type: 'response.completed', response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};

/** Codex gives newer models one tool that runs JavaScript, and others a function for each job. */
function shellCall(cmd, body) {
  if (body.tools?.some(({ name }) => name === 'exec_command'))
    return { name: 'exec_command', input: { cmd } };
  return { name: 'exec', input: `text((await tools.exec_command(${JSON.stringify({ cmd })})).output);` };
}

function messageItem(text) {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return { type: 'message', id: newId('msg'), status: 'completed', role: 'assistant', content };
}

function callItem({ name, input }) {
  const call = { id: newId('fc'), call_id: newId('call'), status: 'completed', name };
  return typeof input === 'string'
    ? { type: 'custom_tool_call', ...call, input }
    : { type: 'function_call', ...call, arguments: JSON.stringify(input) };
}
