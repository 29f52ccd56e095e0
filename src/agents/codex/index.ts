import { HOME } from '../../sandbox/layout.js';
import type { Adapter } from '../adapter.js';
import { readCodexEvent } from './events.js';
import { launchCodex } from './launch.js';

export const codex: Adapter = {
  provider: 'openai',
  lacks: ['maxTurns', 'allowedTools', 'disallowedTools', 'deny'],
  sessionsDir: `${HOME}/.codex/sessions`,
  hooksGate: false,
  launch: launchCodex,
  read: readCodexEvent,
};
