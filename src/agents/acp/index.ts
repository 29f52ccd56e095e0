import { packageVersion } from '../../host/paths.js';
import { sh } from '../../sandbox/run.js';
import type { Shell } from '../../sandbox/types.js';
import { truncate } from '../../util/format.js';
import { type Json, objectOf } from '../../util/json.js';
import type { ActivityLog } from '../activity-log.js';
import { CUT_OFF, type ExitReport, FINISHED, failure, INTERRUPTED, OUT_OF_TURNS } from '../definition.js';
import { objectsOf, textOf } from '../event-fields.js';
import { EventReader } from '../event-reader.js';
import { gateFiles } from '../gate.js';
import { holdAtGate } from '../hold.js';
import { AGENT_LIMITS } from '../limits.js';
import { reportExit, supervise } from '../supervise.js';
import type { AgentJob, AgentOutcome } from '../types.js';
import { AgentError, Peer } from './peer.js';
import { Updates } from './updates.js';

const PROTOCOL_VERSION = 1;

const ENDINGS = new Map<unknown, ExitReport>([
  ['end_turn', FINISHED],
  ['max_tokens', CUT_OFF],
  ['max_turn_requests', OUT_OF_TURNS],
  ['refusal', { ending: 'failed', detail: 'refused the task' }],
  ['cancelled', INTERRUPTED],
]);

/** Runs a program that speaks the Agent Client Protocol on its stdio, for one conversation. */
export async function runAcpAgent(
  shell: Shell,
  command: string,
  job: AgentJob,
  log: ActivityLog,
): Promise<AgentOutcome> {
  const deadline = performance.now() + job.timeoutMs;
  if (job.gate?.length) await shell.seal(gateFiles(job.gate));
  const peer = new Peer(answer);
  const updates = new Updates();
  const events = new EventReader((message) => {
    if (message.method === 'session/update') return updates.read(objectOf(objectOf(message.params).update));
    peer.receive(message);
    return message.method === undefined ? updates.endMessage() : {};
  }, log);

  const done = new AbortController();
  let report: ExitReport | undefined;
  let isPrompted = true;
  let hasEnded = false;
  const talking = (async () => {
    const sessionId = await openSession(peer, job, log);
    const prompt = async (text: string) => {
      if (hasEnded) return failure('it exited before the gate let it go');
      isPrompted = true;
      const { stopReason } = await peer.request('session/prompt', {
        sessionId,
        prompt: [{ type: 'text', text }],
      });
      isPrompted = false;
      return ENDINGS.get(stopReason) ?? failure(`it stopped for the reason "${textOf(stopReason)}"`);
    };
    // The protocol has no system prompt. A slash command must come first.
    const parts = job.prompt.trimStart().startsWith('/')
      ? [job.prompt, job.briefing]
      : [job.briefing, job.prompt];
    return holdAtGate(shell, job, log, { deadline, first: await prompt(parts.join('\n\n')), prompt });
  })().catch((error) => {
    if (error instanceof AgentError) return failure(error.message);
    throw error;
  });
  // Many agents serve until they are ended, whether or not their stdin is closed.
  talking
    .then((it) => (report = it))
    .finally(() => done.abort())
    .catch(() => {});

  const ended = await supervise(shell, { ...job, signal: AbortSignal.any([job.signal, done.signal]) }, log, {
    argv: sh(command),
    input: peer.input,
    deadline,
    onStdout: (chunk) => events.write(chunk),
    waiting: () => !isPrompted,
  });
  hasEnded = true;
  if (done.signal.aborted || !isPrompted) report = await talking;
  const { ending, detail } = report ?? reportExit(ended);
  const { activities = [], message } = updates.endMessage();
  for (const activity of activities) log.add(activity);
  return { ending, detail: truncate(detail, AGENT_LIMITS.detailChars), result: message ?? events.result };
}

async function openSession(peer: Peer, { cwd, mcp = {} }: AgentJob, log: ActivityLog): Promise<string> {
  // The agent is offered no files and no terminal. It has its own, in the sandbox.
  const { protocolVersion, agentCapabilities } = await peer.request('initialize', {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
    clientInfo: { name: 'roundpen', version: packageVersion() },
  });
  if (protocolVersion !== PROTOCOL_VERSION)
    throw new AgentError(
      `it speaks version ${textOf(protocolVersion)} of the protocol, not ${PROTOCOL_VERSION}`,
    );
  const granted = Object.entries(mcp).map(([name, url]) => ({ type: 'http', name, url, headers: [] }));
  const takesThem = objectOf(objectOf(agentCapabilities).mcpCapabilities).http === true;
  if (granted.length > 0 && !takesThem)
    log.add({
      kind: 'notice',
      text: "The agent takes no MCP servers over HTTP, so it has none of the policy's.",
    });
  const { sessionId } = await peer.request('session/new', { cwd, mcpServers: takesThem ? granted : [] });
  return textOf(sessionId);
}

/** Every tool call is allowed, since the sandbox is the boundary. */
function answer(method: string, { options }: Json): object | undefined {
  if (method !== 'session/request_permission') return undefined;
  const [allow] = ['allow_once', 'allow_always'].flatMap((kind) =>
    objectsOf(options).filter((it) => it.kind === kind),
  );
  return {
    outcome: allow ? { outcome: 'selected', optionId: textOf(allow.optionId) } : { outcome: 'cancelled' },
  };
}
