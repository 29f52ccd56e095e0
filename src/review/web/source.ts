import type { CheckLogs } from '../../journal/check-logs.js';
import { plural } from '../../util/format.js';
import { type Content, type Html, html } from './html.js';

/** Where a run's page gets what is not in the journal. */
export interface Source {
  /** The run's id. */
  id: string;
  logs?: CheckLogs;
  /** A path of the server as an address that carries the token. A saved report has no server. */
  link?(path: string): string;
}

export function runPath(id: string, ...rest: (string | number)[]): string {
  return ['/runs', encodeURIComponent(id), ...rest].join('/');
}

/**
 * The attributes of a part that a live page fetches when it comes into sight, unless it is `loaded` already.
 * `path` must change whenever the part's content would.
 */
export function lazily({ link }: Source, path: string, loaded: boolean): Content {
  return link && html`data-src="${path}" ${loaded && 'data-loaded'}`;
}

export const LOADING = html`<p class="omitted">Loading…</p>`;

/** Says that something is left out. A live page can fetch it into the lazy part around it; a report names a command. */
export function leftOut({ link }: Source, what: string, command: string): Html {
  return link
    ? html`<p class="omitted">${what}. <button type="button" class="link" data-show-all>Show all of it</button></p>`
    : omissionNote(what, command);
}

/** Says that something is left out, and where all of it is. */
export function omissionNote(what: string, command: string): Html {
  return html`<p class="omitted">${what}. To see all of it, run <code>roundpen ${command}</code></p>`;
}

/** The same for the `count` things that a list has no room for, if there are any. */
export function restNote(count: number, noun: string, command: string): Content {
  return count > 0 && omissionNote(`This page leaves out ${plural(count, `more ${noun}`)}`, command);
}
