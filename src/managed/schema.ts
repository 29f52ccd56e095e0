import { z } from 'zod';
import { priceSettingsSchema } from '../models/prices.js';
import { hostSchema } from '../policy/file-schema.js';
import { cap, httpAddress, listOf, text } from '../util/schemas.js';
import { dollars, duration, formatVersion } from '../util/units.js';

/** An organisation's rules. A key that is left out restricts nothing, and an empty list allows nothing. */

const telemetry = z.strictObject({
  endpoint: httpAddress.describe("The collector's OTLP/HTTP address, to which /v1/traces is added"),
  protocol: z.enum(['http/protobuf', 'http/json']).default('http/protobuf').describe('How spans are encoded'),
  proxy: httpAddress
    .optional()
    .describe("The proxy through which to reach it; a user's HTTPS_PROXY is not used"),
  headers: z
    .record(
      z.string().regex(/^[\w-]+$/, "is not a header's name"),
      text.regex(/^[ -~]+$/, 'needs plain ASCII'),
    )
    .default({})
    .describe('Headers for the collector, such as a token that can only write'),
  attributes: z.record(text, text).default({}).describe('Resource attributes to add to every span'),
  content: z
    .boolean()
    .default(false)
    .describe("Whether to send prompts, tool calls' arguments and output, and request paths too"),
});

export const managedSchema = z.strictObject({
  // It is required, so that a file which was cut down to nothing does not read as "no rules".
  version: formatVersion.unwrap().describe('The version of this format, which must be stated'),
  contact: text.optional().describe('Whom a refusal tells people to ask'),
  providers: z
    .record(text, listOf(hostSchema))
    .optional()
    .describe('The model providers that may be used, each with the hosts at which it may be reached'),
  models: listOf(text).optional().describe('The model ids that may be called, where * stands for any text'),
  hosts: z
    .strictObject({
      allow: listOf(hostSchema).optional().describe('The only hosts that a policy can open'),
      deny: listOf(hostSchema).default([]).describe('Hosts that no policy can open'),
    })
    .optional()
    .describe('The bounds on what sandboxes may reach'),
  images: listOf(text)
    .optional()
    .describe(
      "The images that sandboxes and services may start from; `default` is roundpen's own, and `dockerfile` allows builds",
    ),
  runtime: z
    .strictObject({
      docker: text.optional().describe('The OCI runtime on Docker, such as runsc'),
      kubernetes: text.optional().describe('The runtime class on Kubernetes, such as gvisor'),
    })
    .optional()
    .describe('The runtime that every sandbox gets; an engine that is left out may not be used'),
  limits: z
    .strictObject({
      usd: dollars.optional().describe('The most dollars that one run may be given'),
      time: duration.optional().describe('The most time that one run may be given'),
    })
    .default({})
    .describe('The ceilings on the limits of one run'),
  caps: z
    .strictObject({
      daily: cap.optional().describe('The cap for each day, by UTC'),
      monthly: cap.optional().describe('The cap for each month, by UTC'),
    })
    .default({})
    .describe("The caps on all of one user's runs on a machine"),
  prices: priceSettingsSchema.describe(
    "Prices by model id, which replace a user's own wherever dollars are limited",
  ),
  telemetry: telemetry
    .optional()
    .describe('Where every run sends its traces, whatever the OTEL_* variables say'),
});

/** `file` is absent on a machine with no managed config. */
export type Managed = z.output<typeof managedSchema> & { file?: string };
