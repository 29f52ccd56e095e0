import { AGENT_BIN, HOME, SEALED_DIR, WORKSPACE } from '../../sandbox/layout.js';
import { type Json, listOf } from '../../util/json.js';
import type { AgentCommand } from '../definition.js';
import { endpointOf, type ModelPrefix, parseModel } from '../named-model.js';
import type { AgentJob, AgentSettings } from '../types.js';
import { PLUGIN } from './plugin.js';

export const CONFIG_DIR = `${HOME}/.config/opencode`;

export const OFFLINE = {
  OPENCODE_DISABLE_MODELS_FETCH: '1',
  OPENCODE_DISABLE_AUTOUPDATE: '1',
  OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
  OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
};

const BARE = {
  OPENCODE_DISABLE_PROJECT_CONFIG: '1',
  OPENCODE_DISABLE_EXTERNAL_SKILLS: '1',
  OPENCODE_DISABLE_CLAUDE_CODE: '1',
};

/** OpenCode fetches its library for plugins into its config folder, unless the folder seems to have it. */
const NOTHING_TO_INSTALL = {
  [`${CONFIG_DIR}/node_modules/.keep`]: '',
  [`${CONFIG_DIR}/package-lock.json`]: '{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}',
};

/** OpenCode adds `$schema` to a config file that it can write, and that would pass for the agent's change. */
const SCRIPT = `for file in opencode.json* .opencode/opencode.json* ${WORKSPACE}/opencode.json* ${WORKSPACE}/.opencode/opencode.json*; do
  [ ! -f "$file" ] || grep -qF '"$schema"' "$file" || chmod a-w "$file"
done
exec "$@"`;
const START = ['sh', '-c', SCRIPT, 'sh', `${AGENT_BIN}/opencode`];

interface Client {
  /** One of the libraries that OpenCode has built in. */
  npm: string;
  effort(level: string): Json;
}

const COMPATIBLE: Client = {
  npm: '@ai-sdk/openai-compatible',
  effort: (reasoningEffort) => ({ reasoningEffort }),
};
const CLIENTS: Partial<Record<ModelPrefix, Client>> = {
  anthropic: { npm: '@ai-sdk/anthropic', effort: (effort) => ({ effort, thinking: { type: 'adaptive' } }) },
  openai: { ...COMPATIBLE, npm: '@ai-sdk/openai' },
  openrouter: { npm: '@openrouter/ai-sdk-provider', effort: (effort) => ({ reasoning: { effort } }) },
};

export function launchOpenCode(
  agent: AgentSettings,
  job: AgentJob,
  resume: string | undefined,
): AgentCommand {
  const { model, provider } = providerFor(agent, job);
  const brought = Object.entries(job.brought?.servers ?? {}).map(([name, { command, args, ...rest }]) => [
    name,
    command ? { ...rest, type: 'local', command: [command, ...listOf(args)] } : { ...rest, type: 'remote' },
  ]);
  const granted = Object.entries(job.mcp ?? {}).map(([name, url]) => [name, { type: 'remote', url }]);
  const config = {
    provider,
    enabled_providers: Object.keys(provider),
    model,
    small_model: model,
    instructions: [`${SEALED_DIR}/briefing.md`],
    plugin: [`file://${SEALED_DIR}/opencode.js`],
    mcp: Object.fromEntries([...brought, ...granted]),
    // The host takes its own snapshots.
    snapshot: false,
  };
  // Without a title, it pays a model to write one.
  const session = resume ? `--session=${resume}` : '--title=roundpen';
  return {
    argv: [...START, 'run', '--format=json', '--auto', `--model=${model}`, session],
    env: { ...OFFLINE, ...(agent.bare && BARE), OPENCODE_CONFIG_CONTENT: JSON.stringify(config) },
    files: NOTHING_TO_INSTALL,
    sealed: { 'briefing.md': job.briefing, 'opencode.js': PLUGIN },
  };
}

function providerFor({ model: given, effort }: AgentSettings, job: AgentJob) {
  const model = parseModel(given);
  const { origin, keyVariable, contextTokens, outputTokens } = endpointOf(model, job);
  const client = CLIENTS[model.provider];
  // OpenCode treats some names, such as `azure`, in ways that the gateway has no need of.
  const name = client ? model.provider : 'roundpen';
  const { npm, effort: optionsFor } = client ?? COMPATIBLE;
  const described = {
    limit: { context: contextTokens, output: outputTokens },
    ...(model.protocol !== 'chat' && { modalities: { input: ['text', 'image'], output: ['text'] } }),
    ...(effort && { reasoning: true, options: optionsFor(effort) }),
  };
  const options = { baseURL: `${origin}/v1`, apiKey: `{env:${keyVariable}}` };
  return {
    model: `${name}/${model.id}`,
    provider: { [name]: { npm, options, models: { [model.id]: described } } },
  };
}
