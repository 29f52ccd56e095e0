import { HOME } from '../../sandbox/layout.js';
import type { Adapter } from '../adapter.js';
import { claudeReader } from './events.js';
import { launchClaude } from './launch.js';
import { parseRules } from './rules.js';

export const claude: Adapter = {
  provider: 'anthropic',
  check: ({ allowedTools = [], disallowedTools = [], deny = [] }) => {
    parseRules([...allowedTools, ...disallowedTools, ...deny]);
  },
  sessionsDir: `${HOME}/.claude/projects`,
  hooksGate: true,
  launch: launchClaude,
  reader: claudeReader,
};
