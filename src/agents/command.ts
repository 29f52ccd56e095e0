import { StringDecoder } from 'node:string_decoder';
import { sh } from '../sandbox/run.js';
import type { Shell } from '../sandbox/types.js';
import type { Feed } from './feed.js';
import { AGENT_LIMITS } from './limits.js';
import { exitDetail, supervise } from './supervise.js';
import type { AgentJob, AgentOutcome } from './types.js';

/** Any program as an agent: the prompt is its stdin, and its stdout is its answer. */
export async function runCommand(
  shell: Shell,
  command: string,
  job: AgentJob,
  feed: Feed,
): Promise<AgentOutcome> {
  const decoder = new StringDecoder();
  let stdout = '';
  const { cutShort, code } = await supervise(shell, job, feed, {
    argv: sh(command),
    input: job.prompt,
    deadline: performance.now() + job.timeoutMs,
    onStdout(chunk) {
      const text = decoder.write(chunk);
      stdout += text;
      if (stdout.length > 2 * AGENT_LIMITS.resultChars) stdout = stdout.slice(-AGENT_LIMITS.resultChars);
      feed.output(text);
    },
  });
  return {
    ...(cutShort ?? { ending: code === 0 ? 'finished' : 'failed', detail: exitDetail(code) }),
    result: stdout.slice(-AGENT_LIMITS.resultChars).trim(),
  };
}
