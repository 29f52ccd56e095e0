import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import type { z } from 'zod';
import { readCredential } from '../host/credentials.js';
import type { HostEnv } from '../host/paths.js';
import { createUpstream } from '../host/upstream.js';
import { EnvironmentError, messageOf } from '../util/errors.js';
import { formatDuration, truncate } from '../util/format.js';
import { parseJson, parseLoosely } from '../util/json.js';
import { ForgeError } from './error.js';
import type { Project } from './forge.js';

/** How one forge's REST API differs from another's. */
export interface Dialect {
  /** Where routes start, after the site's address. */
  root: string;
  tokenVariable: string;
  /** Completes "Give the token …". */
  needs: string;
  login(token: string): Record<string, string>;
  /** The query that asks for the largest page, and that page's size. */
  page: [key: string, size: number];
}

export type Rest = Awaited<ReturnType<typeof openRest>>;

const RETRIES = 2;
const TIMEOUT_MS = 60_000;
const MAX_WAIT_SECONDS = 60;
const MAX_ITEMS = 2000;
/** A job's log can be far longer, and only its end is wanted. */
const MAX_BODY_LENGTH = 32 * 2 ** 20;

/** One project's API. It follows no redirect and no link, so the token goes only to the operator's site. */
export async function openRest(
  { forge, site }: Project,
  dialect: Dialect,
  env: HostEnv,
  signal?: AbortSignal,
) {
  if (!site.token && !env[dialect.tokenVariable]?.trim()) {
    throw new EnvironmentError(
      `There is no token for ${site.url}.`,
      `Set ${dialect.tokenVariable} to one with ${dialect.needs}.`,
    );
  }
  const token = await readCredential(site.token ?? { env: dialect.tokenVariable }, env);
  const dispatcher = createUpstream(env);

  async function attempt(method: string, path: string, json?: object) {
    try {
      const { statusCode, headers, body } = await request(site.url + dialect.root + path, {
        method,
        dispatcher,
        headers: { ...dialect.login(token), 'user-agent': 'roundpen', 'content-type': 'application/json' },
        body: json && JSON.stringify(json),
        signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
      });
      return { status: statusCode, headers, text: await endOf(body) };
    } catch (error) {
      return { status: 0, headers: {}, text: messageOf(error) };
    }
  }

  async function send(route: string, json?: object) {
    const [method = '', path = ''] = route.split(' ');
    for (let tries = 0; ; tries++) {
      const reply = await attempt(method, path, json);
      const { status, headers, text } = reply;
      if (status >= 200 && status < 300) return reply;
      const seconds = Number(headers['retry-after']) || tries + 1;
      // A write that failed on the server may still have taken effect, so only reads are repeated.
      const mayPass = status === 429 || (method === 'GET' && (status === 0 || status >= 500));
      const again = mayPass && tries < RETRIES && seconds <= MAX_WAIT_SECONDS;
      if (!again || !(await sleep(seconds * 1000, true, { signal }).catch(() => false)))
        throw explain(status, text, seconds);
    }
  }

  function explain(status: number, text: string, seconds: number): ForgeError {
    if (status === 0)
      return new ForgeError(`Cannot reach ${site.url}: ${text}`, 'Check the network and HTTPS_PROXY.');
    const cures: Record<number, string> = {
      401: `Renew the token for ${site.url}.`,
      403: `Give the token ${dialect.needs}.`,
      404: "Check the repository's name, and that the token can see it.",
      429: `Its rate limit is reached: try again in ${formatDuration(seconds * 1000)}.`,
    };
    const cure =
      status < 400 ? "Check the site's address, and whether the repository has moved." : cures[status];
    return new ForgeError(`${forge.title} answered ${status}: ${reasonIn(text)}`, cure, status);
  }

  function parse<T>(schema: z.ZodType<T>, text: string): T {
    const parsed = schema.safeParse(parseJson(text));
    if (parsed.success) return parsed.data;
    throw new ForgeError(
      `${site.url} does not answer as ${forge.title} does.`,
      'Check its kind and address.',
    );
  }

  return {
    token,
    close: () => dispatcher.destroy(),
    text: async (route: string) => (await send(route)).text,
    write: async (route: string, json: object) => void (await send(route, json)),
    call: async <T>(route: string, schema: z.ZodType<T>, json?: object) =>
      parse(schema, (await send(route, json)).text),

    /** The items of every page. `page` reads one page. */
    async list<T>(route: string, page: z.ZodType<T[]>): Promise<T[]> {
      const [key, size] = dialect.page;
      const items: T[] = [];
      for (let n = 1; items.length < MAX_ITEMS; n++) {
        const { headers, text } = await send(
          `${route}${route.includes('?') ? '&' : '?'}${key}=${size}&page=${n}`,
        );
        const found = parse(page, text);
        items.push(...found);
        // A site may cap pages below the size asked for, and not every route counts its items.
        const hasMore =
          found.length >= size ||
          String(headers.link).includes('rel="next"') ||
          Number(headers['x-total-count']) > items.length;
        if (found.length === 0 || !hasMore) break;
      }
      return items;
    },
  };
}

async function endOf(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    length += chunk.length;
    while (length > MAX_BODY_LENGTH) length -= chunks.shift()?.length ?? 0;
  }
  return Buffer.concat(chunks).toString();
}

function reasonIn(text: string): string {
  const { message, error } = parseLoosely(text);
  const reason = message || error || 'no reason given';
  return truncate(typeof reason === 'string' ? reason : JSON.stringify(reason), 300);
}
