import type { Attributes } from '@opentelemetry/api';
import type { CheckResult } from '../checks/types.js';
import type { EventOf } from '../journal/events.js';

/**
 * What each event says in a span. Every attribute is picked by name, so a new field of an event stays on this machine.
 * The names are written out, since the package of GenAI constants is deprecated.
 */

export interface Facts {
  attributes: Attributes;
  /** What may hold a prompt, code or output. It is sent only where that was asked for. */
  content?: Attributes;
  /** The value of `error.type`, for a span that failed. */
  error?: string;
}

/** The conventions' names for the providers that roundpen calls something else. */
const PROVIDER_NAMES: Record<string, string> = {
  bedrock: 'aws.bedrock',
  vertex: 'gcp.vertex_ai',
  foundry: 'azure.ai.inference',
  azure: 'azure.ai.openai',
  chatgpt: 'openai',
};

export function providerName(provider: string): string {
  return PROVIDER_NAMES[provider] ?? provider;
}

export function messages(role: 'user' | 'assistant', content: string): string {
  const finish = role === 'assistant' ? { finish_reason: 'stop' } : {};
  return JSON.stringify([{ role, parts: [{ type: 'text', content }], ...finish }]);
}

export function modelFacts({
  provider,
  model,
  status,
  usage,
  usd,
  estimated,
  notional,
}: EventOf<'model'>): Facts {
  return {
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': providerName(provider),
      'gen_ai.request.model': model,
      // The conventions count cached tokens as input too.
      'gen_ai.usage.input_tokens': usage.input + usage.cacheRead + usage.cacheWrite,
      'gen_ai.usage.output_tokens': usage.output,
      'gen_ai.usage.cache_read.input_tokens': usage.cacheRead,
      'gen_ai.usage.cache_write.input_tokens': usage.cacheWrite,
      'roundpen.cost.usd': usd,
      'roundpen.cost.estimated': estimated,
      'roundpen.cost.notional': notional,
    },
    error: status === 0 ? 'no-answer' : status >= 400 ? String(status) : undefined,
  };
}

export function toolFacts(tool: string, summary: string): Facts {
  return {
    attributes: { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': tool },
    content: { 'gen_ai.tool.call.arguments': summary },
  };
}

export function egressFacts(event: EventOf<'egress'>): Facts {
  return {
    attributes: {
      'http.request.method': event.method,
      'server.address': event.host,
      'server.port': event.port,
      'roundpen.egress.allowed': event.allowed,
      'roundpen.egress.reason': event.reason,
      'roundpen.egress.credential': event.credential,
      'roundpen.egress.tool': event.tool,
    },
    // An agent can write anything into a path.
    content: { 'url.path': event.path, 'roundpen.egress.detail': event.detail },
    error: event.allowed ? undefined : event.reason,
  };
}

export function steeringFacts(event: EventOf<'host.allowed' | 'operator.said'>): Facts {
  return event.type === 'host.allowed'
    ? { attributes: { 'server.address': event.host, 'server.port': event.port } }
    : { attributes: {}, content: { 'gen_ai.input.messages': messages('user', event.text) } };
}

export function checkFacts(
  { name, passed, exitCode, ms, counts, score, output }: CheckResult,
  at: string,
): Facts {
  return {
    attributes: {
      'roundpen.check.name': name,
      'roundpen.check.at': at,
      'roundpen.check.passed': passed,
      'roundpen.check.exit_code': exitCode ?? undefined,
      'roundpen.check.duration_ms': ms,
      'roundpen.check.score': score,
      'roundpen.check.tests.passed': counts?.passed,
      'roundpen.check.tests.failed': counts?.failed,
    },
    content: { 'roundpen.check.output': output },
  };
}

export function verdictFacts(event: EventOf<'iteration.ended'>, usd: number | undefined): Facts {
  return {
    attributes: {
      'roundpen.iteration.verdict': event.verdict,
      'roundpen.iteration.commit': event.commit,
      'roundpen.iteration.vetoes': event.vetoes.map(({ kind }) => kind),
      'roundpen.iteration.cost.usd': usd,
    },
    content: {
      'roundpen.reason': event.reason,
      'gen_ai.output.messages': messages('assistant', event.result),
    },
  };
}

export function endingFacts({ status, reason }: EventOf<'run.ended'>, head: string, usd: number): Facts {
  return {
    attributes: {
      'roundpen.run.status': status,
      'vcs.ref.head.revision': head,
      'roundpen.run.cost.usd': usd,
    },
    content: { 'roundpen.reason': reason },
    error: status === 'error' || status === 'security' ? status : undefined,
  };
}
