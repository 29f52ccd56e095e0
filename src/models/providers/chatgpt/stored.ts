import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { type HostEnv, stateHome } from '../../../host/paths.js';
import { writeWhole } from '../../../host/write-whole.js';
import { EnvironmentError, unlessMissing } from '../../../util/errors.js';
import { parseLoosely } from '../../../util/json.js';

/** roundpen's own sign-in with ChatGPT, in its state folder. No other tool's is ever read. */

export const SIGN_IN = 'Run `roundpen login chatgpt`.';
const FORMAT = 1;

const grantSchema = z.object({
  /** Where the tokens came from, which is the only place that the refresh token is sent to. */
  issuer: z.string(),
  clientId: z.string(),
  email: z.string().optional(),
  accessToken: z.string(),
  refreshToken: z.string(),
  /** Both are in epoch milliseconds. */
  expiresAt: z.number(),
  earliestRefreshAt: z.number().optional(),
});

/** How OpenAI knows this machine and this installation. It holds no secret, and outlives a sign-out. */
const registrationSchema = z.object({ hostId: z.string(), clientId: z.string().optional() });

export type Grant = z.output<typeof grantSchema>;
export type Registration = z.output<typeof registrationSchema>;

export const loginFile = (env: HostEnv) => join(stateHome(env), 'logins/chatgpt.json');
const registrationFile = (env: HostEnv) => join(stateHome(env), 'logins/chatgpt-host.json');

export const readGrant = (env: HostEnv) => read(loginFile(env), grantSchema);
export const writeGrant = (env: HostEnv, grant: Grant) => write(loginFile(env), grant);
export const readRegistration = (env: HostEnv) => read(registrationFile(env), registrationSchema);
export const writeRegistration = (env: HostEnv, it: Registration) => write(registrationFile(env), it);

function read<T>(file: string, schema: z.ZodType<T>): T | undefined {
  const text = unlessMissing(() => readFileSync(file, 'utf8'));
  if (text === undefined) return undefined;
  const stored = parseLoosely(text);
  if (Number(stored.format) > FORMAT)
    throw new EnvironmentError(`${file} is from a newer roundpen.`, 'Upgrade roundpen.');
  const { data } = schema.safeParse(stored);
  if (data) return data;
  // A parser's message would quote the tokens.
  throw new EnvironmentError(`${file} is damaged.`, `Delete it. ${SIGN_IN}`);
}

/** A refresh token that was replaced is gone for good, so the new one is made durable at once. */
function write(file: string, value: object): void {
  writeWhole(file, JSON.stringify({ format: FORMAT, ...value }), { durable: true });
}
