import { HOME } from '../../sandbox/layout.js';
import { type AgentDefinition, COMMON_SETTINGS } from '../definition.js';
import { createClaudeParser } from './events.js';
import { claudeHome } from './home.js';
import { launchClaude } from './launch.js';
import { parseRules } from './rules.js';

export const claude: AgentDefinition = {
  title: 'Claude Code',
  protocol: 'messages',
  settings: [...COMMON_SETTINGS, 'maxTurns', 'allowedTools', 'disallowedTools', 'deny'],
  efforts: ['low', 'medium', 'high', 'xhigh', 'max'],
  validate({ allowedTools = [], disallowedTools = [], deny = [] }) {
    parseRules([...allowedTools, ...disallowedTools, ...deny]);
  },
  home: claudeHome,
  sessionsDir: `${HOME}/.claude/projects`,
  hooksGate: true,
  launch: launchClaude,
  createParser: createClaudeParser,
  program: {
    pins: {
      amd64: {
        package: '@anthropic-ai/claude-code-linux-x64@2.1.358',
        integrity:
          'sha512-hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA==',
      },
      arm64: {
        package: '@anthropic-ai/claude-code-linux-arm64@2.1.358',
        integrity:
          'sha512-Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg==',
      },
    },
    dockerfile: `# Claude Code is one native program.
ARG BASE
ARG CLAUDE
FROM \${CLAUDE} AS claude
FROM \${BASE}
COPY --from=claude /package/claude /opt/roundpen/bin/claude
`,
  },
};
