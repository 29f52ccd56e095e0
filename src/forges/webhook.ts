import { createHmac } from 'node:crypto';
import { parseJson } from '../util/json.js';
import { isSameSecret } from '../util/secret.js';
import type { ForgeEvent, Webhook, WebhookRefusal } from './forge.js';

/** What every forge's webhooks need. */

export const UNSIGNED: WebhookRefusal = { status: 401, error: 'The signature is missing or wrong.' };

export function isSigned(signature: unknown, body: Buffer, secret: string, prefix = ''): boolean {
  return isSameSecret(String(signature), prefix + createHmac('sha256', secret).update(body).digest('hex'));
}

/** Reads a body whose signature has been checked. */
export function readDelivery(
  id: string,
  body: Buffer,
  readEvent: (json: unknown) => ForgeEvent | undefined,
): Webhook | WebhookRefusal {
  const json = parseJson(body.toString());
  if (json !== undefined) return { id, event: readEvent(json) };
  return { status: 400, error: "The body is not JSON. Set the webhook's content type to application/json." };
}

export function checksAt(commit: string): string {
  return `checks at ${commit.slice(0, 12)}`;
}
