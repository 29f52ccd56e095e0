import { z } from 'zod';
import { askAgent } from '../loop/agent.js';
import { inputSections, TASK_FILE } from '../loop/brief.js';
import { paragraphs } from '../loop/markdown.js';
import type { Context } from '../loop/ports.js';
import { withRetries } from '../loop/retries.js';
import { lastJson } from '../loop/words.js';
import { EnvironmentError } from '../util/errors.js';

export interface Question {
  name: string;
  prompt: string;
  snapshot: string;
  model?: string;
  schema?: z.ZodType;
  /** Called as each agent starts. Throws at the workflow's limit on agents. */
  countAgent(): void;
}

const MAX_TRIES = 3;

/** One agent's answer: its text, or JSON that fits the schema. An answer that does not fit is retried, with the reason. */
export async function ask(context: Context, question: Question): Promise<unknown> {
  const { name, schema } = question;
  const format =
    schema && `End your answer with JSON that fits this schema: ${JSON.stringify(jsonSchemaOf(schema))}`;
  let problem: string | undefined;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    question.countAgent();
    const outcome = await askOnce(
      context,
      question,
      paragraphs(question.prompt, format, problem && `An earlier try failed: ${problem}`),
    );
    if (outcome.ending !== 'finished') {
      problem = `the agent ${outcome.detail}`;
      continue;
    }
    if (!schema) return outcome.result.trim();
    const value = lastJson(outcome.result);
    const { error } = schema.safeParse(value);
    if (!error) return value;
    problem = value === undefined ? 'the answer did not end with JSON' : z.prettifyError(error);
  }
  throw new EnvironmentError(`The stage "${name}" failed ${MAX_TRIES} times: ${problem}`);
}

export function jsonSchemaOf(schema: z.ZodType): unknown {
  return z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
}

function askOnce(context: Context, { snapshot, model }: Question, prompt: string) {
  const { state, stopNow: signal } = context;
  const { agent } = state.loop;
  return withRetries(context, () =>
    context.step({ role: 'stage', snapshot, signal }, async (sandbox) => {
      await sandbox.shell.writeFiles({ [TASK_FILE]: paragraphs(...inputSections(state)) });
      return askAgent(context, sandbox, {
        // Another agent may have written the instructions and hooks of any snapshot but the base.
        agent:
          'name' in agent
            ? { ...agent, model: model ?? agent.model, bare: agent.bare || snapshot !== state.base }
            : agent,
        prompt,
        briefing: paragraphs(
          'You are one stage of an unattended workflow, in a sandbox with no one to ask. Only your answer is kept.',
          state.inputs.length > 0 && `The input for this run is in ${TASK_FILE}.`,
        ),
        env: { ROUNDPEN_TASK_FILE: TASK_FILE },
      });
    }),
  );
}
