import { z } from 'zod';

/** The kind of step, which decides the rules that apply. Only `agent` can reach a model. */
export type Phase = 'setup' | 'agent' | 'check';

/** One decision about one request. It never holds a query, a header or a body. */
export const egressSchema = z.object({
  allowed: z.boolean(),
  method: z.string(),
  host: z.string(),
  port: z.number().nonnegative(),
  path: z.string().optional(),
  /** A stable code, such as `no-rule`. */
  reason: z.string(),
  detail: z.string().optional(),
  /** The name of the credential that the host added. */
  credential: z.string().optional(),
  /** The MCP tool that was called. */
  tool: z.string().optional(),
});

export type EgressEvent = { type: 'egress' } & z.output<typeof egressSchema>;
