import { z } from 'zod';
import { count, dollars } from './units.js';

/** Values that several of the files that people write have in common. */

export const text = z.string().trim().min(1, 'must not be empty');
export const flag = z.union([z.boolean(), z.stringbool({ error: 'must be true or false' })], {
  error: 'must be true or false',
});
export const httpAddress = z.url({ protocol: /^https?$/, error: 'needs an http or https address' });

export const cap = z.strictObject({
  usd: dollars.optional().describe('The most dollars to spend in that period'),
  tokens: count.optional().describe('The most tokens to use in that period'),
});

/** A list, or its one item alone. */
export function listOf<T extends z.ZodType>(item: T) {
  return z.union([z.array(item), item.transform((one) => [one])]);
}
