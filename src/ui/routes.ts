import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { typeOfAttachment } from '../checks/attachment-types.js';
import { readUpToLimit } from '../host/read-stream.js';
import { checkLogsOf } from '../journal/check-logs.js';
import { type RunFiles, runFiles } from '../journal/files.js';
import { type Content, html } from '../review/web/html.js';
import { page } from '../review/web/page.js';
import { callout, scrollingOutput } from '../review/web/parts.js';
import { describeError, UsageError } from '../util/errors.js';
import { parseLoosely } from '../util/json.js';
import { ACTIONS } from './actions.js';
import { indexPage } from './index-page.js';
import { LiveRuns, versionOf } from './live-run.js';
import type { Site } from './site.js';
import { Weights } from './weights.js';

export interface Reply {
  status: number;
  body?: string | Buffer;
  headers?: Record<string, string>;
}

type Query = Record<string, string | undefined>;

/** `/runs/ID`, `/runs/ID/ACTION`, or `/runs/ID/KIND/NAME` for a part of the page. */
const RUN_PATH = /^\/runs\/(\w[\w.-]*)(?:\/([a-z]+)(?:\/(\w[\w.-]*))?)?$/;
const HTML = { 'content-type': 'text/html; charset=utf-8' };
const GONE = 'There is no such run. It may have been discarded or pruned.';

/** Answers the requests that have passed the guard. Only a POST changes anything. */
export function router(site: Site) {
  const runs = new LiveRuns(site);
  const weights = new Weights(site);

  async function route(request: IncomingMessage, path: string, query: Query): Promise<Reply> {
    const [, id, kind, name] = RUN_PATH.exec(path) ?? [];
    const action = name === undefined ? ACTIONS.get(kind) : undefined;
    if (request.method !== (action ? 'POST' : 'GET'))
      return { status: 405, body: `${request.method} is not allowed here.` };
    if (path === '/') return { status: 200, body: await indexPage(site, weights), headers: HTML };
    const files = id ? runFiles(site.env, id) : undefined;
    if (!files || !existsSync(files.journal)) return failure(request, 404, 'This run is gone', GONE);

    if (action) {
      const { token: _, ...given } = query;
      const body = await action({ env: site.env, files, runs }, { ...given, ...(await fieldsOf(request)) });
      return { status: body ? 200 : 204, body };
    }
    if (kind) {
      const found = await part(files, kind, name ?? '', query.whole !== undefined);
      return found ?? failure(request, 404, 'Not found', 'The run has nothing by that name.');
    }
    const version = versionOf(files);
    if (version === query.version) return { status: 204 };
    return {
      status: 200,
      body: await runs.page(files, query.head),
      headers: { ...HTML, 'x-version': version },
    };
  }

  async function part(
    files: RunFiles,
    kind: string,
    name: string,
    whole: boolean,
  ): Promise<Reply | undefined> {
    if (kind === 'iterations' && /^\d{1,9}$/.test(name))
      return fragment(await runs.iteration(files, Number(name), whole));
    if (kind === 'files') return fragment(await runs.file(files, name, whole));
    if (kind === 'attachments') return attachment(files, name);
    const log = kind === 'logs' && /^[0-9a-f]{16}$/.test(name) ? checkLogsOf(files).load(name) : undefined;
    return fragment(log && scrollingOutput(log));
  }

  /** A person who opened the address gets a page with a way back. The page's own script gets only the words. */
  function failure({ headers }: IncomingMessage, status: number, title: string, text: string): Reply {
    if (!headers.accept?.includes('text/html')) return { status, body: text };
    const home = html`<a href="${site.link('/')}">← All runs</a>`;
    const main = html`<h1>${title}</h1>${callout('warn', html`<p class="words">${text}</p><p>${home}</p>`)}`;
    return { status, body: page({ kind: 'live', title, navigation: home, main }), headers: HTML };
  }

  return (request: IncomingMessage, path: string, query: Query) =>
    route(request, path, query).catch((error) => {
      const text = describeError(error, '\n');
      return failure(request, error instanceof UsageError ? 409 : 500, 'This page cannot be shown', text);
    });
}

function fragment(content: Content): Reply | undefined {
  return content === undefined ? undefined : { status: 200, body: html`${content}`.markup, headers: HTML };
}

/** A check made this file, so it is served only as the kind that its first bytes showed, and with no script. */
function attachment(files: RunFiles, name: string): Reply | undefined {
  const body = checkLogsOf(files).loadAttachment(name);
  const { mediaType } = typeOfAttachment(name);
  const disposition = /^(image|video)\//.test(mediaType) ? 'inline' : 'attachment';
  const headers = { 'content-type': mediaType, 'content-disposition': `${disposition}; filename="${name}"` };
  return body && { status: 200, body, headers };
}

async function fieldsOf(request: IncomingMessage) {
  const body = await readUpToLimit(request.iterator({ destroyOnReturn: false }));
  if (!body) throw new UsageError('That is more than 1 MiB of text.', 'Send less at a time.');
  return parseLoosely(body.toString());
}
