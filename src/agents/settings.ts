import { z } from 'zod';
import { flag, listOf, text } from '../util/schemas.js';
import { count } from '../util/units.js';

/** What a loop may say about a built-in agent. Each agent lists those that it honours. */
export const agentSettingsSchema = z.strictObject({
  model: text.optional().describe("The model's id or alias; by default the agent chooses"),
  fallbackModel: text
    .optional()
    .describe('The model that takes over when the first is overloaded or out of quota'),
  effort: text.toLowerCase().optional().describe('How hard the model thinks, such as low, medium or high'),
  maxTurns: count.optional().describe('The most turns that the agent may take in one iteration'),
  allowedTools: listOf(text).optional().describe('The only tools that the agent may use'),
  disallowedTools: listOf(text).optional().describe('The tools that the agent may not use'),
  deny: listOf(text).optional().describe('Permission rules that hold in every mode, such as Bash(rm *)'),
  bare: flag.optional().describe("Whether the agent ignores the repository's instructions, skills and hooks"),
});

export type AgentSettings = z.output<typeof agentSettingsSchema>;
