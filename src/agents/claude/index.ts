import { HOME } from '../../sandbox/layout.js';
import type { Adapter } from '../adapter.js';
import { readClaudeEvent } from './events.js';
import { launchClaude } from './launch.js';

export const claude: Adapter = {
  provider: 'anthropic',
  lacks: [],
  sessionsDir: `${HOME}/.claude/projects`,
  hooksGate: true,
  launch: launchClaude,
  read: readClaudeEvent,
};
