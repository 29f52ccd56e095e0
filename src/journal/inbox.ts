import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { writeWhole } from '../host/write-whole.js';
import { cureOf, messageOf, orUndefined, UsageError, unlessMissing } from '../util/errors.js';
import type { RunFiles } from './files.js';
import { STEERING_EVENTS } from './steering-events.js';

/**
 * Only the process that drives a run may write its journal, so the operator leaves messages for it in the run's own
 * folder. That folder is theirs alone: no sandbox has a path of the host, and no repository's file is read from it.
 */

const FORMAT = 1;

const messageSchema = z.discriminatedUnion('type', [
  STEERING_EVENTS['operator.said'].extend({ type: z.literal('operator.said') }),
  STEERING_EVENTS['host.allowed'].extend({ type: z.literal('host.allowed') }),
]);
const letterSchema = z.object({ format: z.literal(FORMAT), message: messageSchema });

export type Message = z.output<typeof messageSchema>;

export interface Letter {
  /** Whether the run has taken the message. It throws if the run refused it. */
  wasTaken(): boolean;
}

export function post({ dir }: RunFiles, message: Message): Letter {
  const file = join(dir, 'inbox', `${Date.now()}-${randomBytes(4).toString('hex')}.json`);
  writeWhole(file, JSON.stringify({ format: FORMAT, message }));
  return {
    wasTaken() {
      if (existsSync(file)) return false;
      const refusal = unlessMissing(() => readFileSync(`${file}.refused`, 'utf8'));
      if (refusal === undefined) return true;
      rmSync(`${file}.refused`);
      const { reason, cure } = JSON.parse(refusal);
      throw new UsageError(reason, cure);
    },
  };
}

/**
 * Hands each waiting message to `take`, oldest first, and returns why any were refused. A message is removed only
 * afterwards, so a crash may repeat one and never loses one.
 */
export async function takeMessages({ dir }: RunFiles, take: (message: Message) => Promise<void>) {
  const inbox = join(dir, 'inbox');
  const names = existsSync(inbox) ? readdirSync(inbox).filter((name) => name.endsWith('.json')) : [];
  const refusals: string[] = [];
  for (const file of names.sort().map((name) => join(inbox, name))) {
    try {
      await take(readMessage(file));
    } catch (error) {
      const reason = messageOf(error);
      writeFileSync(`${file}.refused`, JSON.stringify({ reason, cure: cureOf(error) }), { mode: 0o600 });
      refusals.push(reason);
    }
    rmSync(file, { force: true, recursive: true });
  }
  return refusals;
}

function readMessage(file: string): Message {
  const { data } = letterSchema.safeParse(orUndefined(() => JSON.parse(readFileSync(file, 'utf8'))));
  if (data) return data.message;
  throw new UsageError(
    'The run cannot read the message.',
    'Send it with the release of roundpen that drives the run.',
  );
}
