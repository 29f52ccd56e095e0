import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Budget } from '../ledger/types.js';
import { ALIAS, type ModelAccess, type Requirement } from '../models/index.js';
import type { ModelEvent } from '../models/types.js';
import { tokensIn } from '../models/usage.js';
import { EnvironmentError } from '../util/errors.js';
import { plural, truncate } from '../util/format.js';

/** The least output that every provider lets a request ask for. */
const OUTPUT_TOKENS = 16;
const CALL_TIMEOUT_MS = 2 * 60_000;

const PIN_THE_MODEL =
  'On a cloud, Claude Code may choose an older model than the one that --call tries. Pin it with ANTHROPIC_MODEL, or an alias with a variable such as ANTHROPIC_DEFAULT_OPUS_MODEL.';

const ASK = [{ role: 'user', content: 'Say OK.' }];

/** The smallest request of each API, and the model that its usual agent calls when a loop names none. */
const SMALLEST = {
  messages: { path: '/v1/messages', model: 'opus', body: { messages: ASK } },
  responses: { path: '/v1/responses', model: 'gpt-6.3-astra', body: { input: ASK } },
  chat: { path: '/v1/chat/completions', model: 'gpt-6.3-astra', body: { messages: ASK } },
};

/** One line for each model: who serves it, where, and as whom the host signs in. */
export async function checkProviders({ required }: ModelAccess) {
  const lines = required.map(async ({ account, model }) => {
    const { identity } = await account.login();
    const where = `${account.title} at ${account.use(model).url.host}`;
    const who = identity ? `as ${identity}` : `with the credential from ${account.config.credentialSource}`;
    return `${model ?? "the agent's default model"} from ${where}, ${who}`;
  });
  const isUnpinned = required.some(
    ({ account, model }) => account.config.modelFor && ALIAS.test(model ?? 'default'),
  );
  return {
    value: required,
    detail: [...new Set(await Promise.all(lines))].join('\n'),
    warning: isUnpinned ? PIN_THE_MODEL : undefined,
  };
}

/** Makes the smallest real call to a model, through the same gateway and under the same caps as a run. */
export async function tryModel(
  models: ModelAccess,
  { account, protocol, model: named }: Requirement,
  budgets: Budget[],
) {
  const { path, body, model: usual } = SMALLEST[protocol];
  const model = models.idOf(account, named ?? account.config.modelFor?.(usual) ?? usual);
  const calls: ModelEvent[] = [];
  const session = models.open({
    phase: 'agent',
    budgets,
    outputTokens: OUTPUT_TOKENS,
    onEvent: (event) => event.type === 'model' && calls.push(event),
  });
  const server = createServer(session.handle);
  let answer: string;
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const outgoing = request({
      host: '127.0.0.1',
      port: (server.address() as AddressInfo).port,
      method: 'POST',
      path,
      headers: {
        authorization: `Bearer ${session.placeholderOf(account)}`,
        ...(protocol === 'messages' && { 'anthropic-version': '2023-06-01' }),
      },
      signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
    });
    const [response] = await once(outgoing.end(JSON.stringify({ ...body, model, stream: true })), 'response');
    answer = await text(response).catch(() => 'the reply was cut off');
  } finally {
    await session.close();
    server.close().closeAllConnections();
  }

  const [call] = calls;
  const failure = session.failure();
  if (failure?.kind === 'rate-limit')
    return {
      value: model,
      detail: `${model}: ${failure.message}`,
      warning: 'A run would wait. If this lasts, check your quota.',
    };
  if (failure || call?.status !== 200) {
    const cause = failure?.message ?? `${account.title} refused the call: ${truncate(answer, 300)}`;
    const cure = failure?.kind === 'fatal' ? failure.cure.replace(/, then resume\.$/, '.') : undefined;
    throw new EnvironmentError(`${model}: ${cause}`, cure);
  }
  return {
    value: model,
    detail: `${model} answered, for ${plural(tokensIn(call.usage), 'token')} and $${call.usd.toFixed(4)}`,
  };
}
