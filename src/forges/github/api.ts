import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Octokit } from '@octokit/core';
import { paginateRest } from '@octokit/plugin-paginate-rest';
import { retry } from '@octokit/plugin-retry';
import { throttling } from '@octokit/plugin-throttling';
import { fetch, type RequestInit } from 'undici';
import { z } from 'zod';
import type { HostEnv } from '../../host/paths.js';
import { childEnv, runProcess } from '../../host/process.js';
import { createUpstream } from '../../host/upstream.js';
import { EnvironmentError, messageOf } from '../../util/errors.js';
import { formatDuration } from '../../util/format.js';
import { ForgeError } from '../error.js';
import { isSafeAddress } from '../settings.js';

const RETRIES = 2;
const TIMEOUT_MS = 60_000;
/** GitHub asks for this wait after a secondary rate limit that names no time. A longer one is an error. */
const MAX_WAIT_SECONDS = 60;
const CLIENT_ERRORS = Array.from({ length: 100 }, (_, index) => 400 + index);

export type Api = Awaited<ReturnType<typeof openApi>>;

/** GitHub's REST API for the repository `owner/name`. A route such as `GET /pulls` starts at that repository. */
export async function openApi(project: string, env: HostEnv, signal?: AbortSignal) {
  const baseUrl = apiUrl(env);
  const host = new URL(baseUrl).host.replace(/^api\./, '');
  const token = await findToken(env, host);
  const dispatcher = createUpstream(env);

  const send = (url: string, init: RequestInit) => {
    // The address of a next page comes from the server, and must not take the token to another.
    const { pathname, search } = new URL(url);
    const signals = [AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])];
    const target = new URL(baseUrl).origin + pathname + search;
    return fetch(target, { ...init, dispatcher, signal: AbortSignal.any(signals) });
  };
  let rateLimitSeconds: number | undefined;
  const onRateLimit = (seconds: number, _request: unknown, _octokit: unknown, retries: number) => {
    if (seconds <= MAX_WAIT_SECONDS && retries < RETRIES)
      return sleep(seconds * 1000, true, { signal }).catch(() => false);
    rateLimitSeconds = seconds;
    return false;
  };
  const octokit = new (Octokit.plugin(throttling, retry, paginateRest))({
    baseUrl,
    auth: token,
    userAgent: 'roundpen',
    request: { fetch: send },
    retry: { retries: RETRIES, doNotRetry: CLIENT_ERRORS },
    // `onRateLimit` does the waiting, since the plugin's own wait cannot be interrupted.
    throttle: { id: randomUUID(), retryAfterBaseValue: 0, onRateLimit, onSecondaryRateLimit: onRateLimit },
  });

  const fullRoute = (route: string) => route.replace(/^(\w+) ?/, `$1 /repos/${project}`);
  const fail = (error: unknown): never => {
    throw explain(error, baseUrl, rateLimitSeconds);
  };
  const parse = <T>(schema: z.ZodType<T>, data: unknown): T => {
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new ForgeError(`${baseUrl} does not answer as GitHub does.`, 'Check GITHUB_API_URL.');
  };

  async function call<T>(route: string, schema: z.ZodType<T>, parameters: object = {}): Promise<T> {
    // A write that failed on the server may still have taken effect, so only reads are repeated.
    const request = route.startsWith('GET') ? {} : { retries: 0 };
    const { data } = await octokit.request(fullRoute(route), { ...parameters, request }).catch(fail);
    return parse(schema, data);
  }

  return {
    /** The site that the API belongs to, such as `github.com`. */
    host,
    token,
    close: () => dispatcher.destroy(),
    call,
    write: async (route: string, body: object) => void (await call(route, z.unknown(), body)),

    /** Asks the GraphQL API, where `$owner` and `$name` are the repository's. */
    async query<T>(query: string, variables: object, schema: z.ZodType<T>): Promise<T> {
      const [owner, name] = project.split('/');
      const request = { retries: 0 };
      return parse(schema, await octokit.graphql(query, { owner, name, ...variables, request }).catch(fail));
    },

    /** The items on up to `maxPages` pages. Some routes wrap their list in an object, under `key`. */
    async list<T>(route: string, item: z.ZodType<T>, { key = '', maxPages = 10 } = {}): Promise<T[]> {
      const pages: unknown[] = [];
      try {
        for await (const { data } of octokit.paginate.iterator(fullRoute(route), { per_page: 100 })) {
          if (pages.push(Array.isArray(data) ? data : data[key]) === maxPages) break;
        }
      } catch (error) {
        fail(error);
      }
      return parse(z.array(z.array(item)), pages).flat();
    },
  };
}

/** Only the operator names another GitHub. A remote's address never decides where the token goes. */
function apiUrl({ GITHUB_API_URL, GH_HOST }: HostEnv): string {
  const enterprise = GH_HOST && GH_HOST !== 'github.com' && `https://${GH_HOST}/api/v3`;
  const url = (GITHUB_API_URL || enterprise || 'https://api.github.com').replace(/\/+$/, '');
  if (isSafeAddress(url)) return url;
  throw new EnvironmentError(
    `GitHub's API cannot be at "${url}".`,
    'Set GITHUB_API_URL to an https address, such as https://github.example.com/api/v3.',
  );
}

async function findToken(env: HostEnv, host: string): Promise<string> {
  const given = (env.GH_TOKEN || env.GITHUB_TOKEN)?.trim();
  if (given) return given;
  const options = { env: childEnv('remoteLogin', env), timeout: TIMEOUT_MS };
  const { failed, stdout } = await runProcess('gh', ['auth', 'token', '--hostname', host], options);
  if (!failed && stdout) return stdout.trim();
  throw new EnvironmentError(
    `There is no token for ${host}.`,
    'Set GH_TOKEN, or log in with `gh auth login`.',
  );
}

const errorResponse = z.object({
  status: z.number(),
  data: z
    .object({
      message: z.string(),
      errors: z.array(z.union([z.string(), z.record(z.string(), z.unknown())])).default([]),
    })
    .catch({ message: 'no reason given', errors: [] }),
});

const CURES: Record<number, string> = {
  401: 'Renew the token in GH_TOKEN or GITHUB_TOKEN, or log in again with `gh auth login`.',
  403: "Give the token write access to the repository's contents, pull requests and commit statuses.",
  404: "Check the repository's name, and that the token can see it.",
  429: 'Its rate limit is reached: try again later.',
};

function explain(error: unknown, baseUrl: string, rateLimitSeconds: number | undefined): ForgeError {
  const response = errorResponse.safeParse(Object(error).response).data;
  if (!response) {
    const cure = 'Check the network, HTTPS_PROXY and GITHUB_API_URL.';
    return new ForgeError(`Cannot reach ${baseUrl}: ${messageOf(error)}`, cure);
  }
  const { status, data } = response;
  const details = data.errors.map((it) =>
    typeof it === 'string' ? it : (it.message ?? `${it.field} is ${it.code}`),
  );
  const cure =
    rateLimitSeconds === undefined
      ? CURES[status]
      : `Its rate limit is reached: try again in ${formatDuration(rateLimitSeconds * 1000)}.`;
  return new ForgeError(`GitHub answered ${status}: ${[data.message, ...details].join('; ')}`, cure, status);
}
