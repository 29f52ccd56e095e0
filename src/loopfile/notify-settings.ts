import { z } from 'zod';
import { httpAddress, text } from '../util/schemas.js';
import { duration } from '../util/units.js';

const NOTICE_KINDS = ['ended', 'blocked', 'budget', 'question', 'denied'] as const;

export type NoticeKind = (typeof NOTICE_KINDS)[number];

/** A webhook's address is a secret, so it may come from a variable instead. */
const source = z.union([
  httpAddress,
  z.strictObject({ env: z.string().min(1).describe('The variable that holds the address') }),
]);

export type UrlSource = z.output<typeof source>;

/** The `notify` section of the operator's config. */
export const notifySettingsSchema = z.strictObject({
  on: z
    .array(z.enum(NOTICE_KINDS))
    .default([...NOTICE_KINDS])
    .describe('The events that you are told of'),
  webhooks: z
    .array(
      z.strictObject({
        url: source.describe("The webhook's address"),
        format: z.enum(['slack', 'ntfy']).default('slack').describe('The form that the receiver expects'),
        token: z
          .strictObject({ env: z.string().min(1).describe('The variable that holds the token') })
          .optional()
          .describe('A bearer token for the webhook'),
      }),
    )
    .default([])
    .describe('The addresses that each notice is posted to'),
  command: text.optional().describe('A command that runs on this machine for each notice'),
  heartbeat: z
    .strictObject({
      url: source.describe("The monitor's address"),
      every: duration.prefault('1m').describe('How often to tell it'),
    })
    .optional()
    .describe('A monitor that is told regularly that the run is alive'),
});

export type NotifySettings = z.output<typeof notifySettingsSchema>;
