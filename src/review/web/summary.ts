import { basename } from 'node:path';
import { type Digest, digestOf } from '../../journal/digest.js';
import { type ProofLine, proofLists } from '../../journal/proved.js';
import { type Delivered, deliveredOf, openQuestions } from '../../journal/standing.js';
import { openDrafts, type RunState } from '../../journal/state.js';
import { isSuccess } from '../../journal/status.js';
import { formatDuration, listSome, truncate } from '../../util/format.js';
import { shellQuote } from '../../util/shell.js';
import { answerOf } from '../agent-text.js';
import { totalOf } from '../diff/stat.js';
import { DRAFT_CAVEAT, describeDraft } from '../drafts.js';
import { describeMoved, type Moved } from '../moved.js';
import { costOf, endingStep, outcomeOf, tokensOf, verdictsOf } from '../outcome.js';
import type { Review } from '../review.js';
import { type Content, type Html, html } from './html.js';
import { advice, callout, pill, scrollingOutput, statusPill, time } from './parts.js';

const MAX_CLAIMS = 8;
const MAX_TEXT_LENGTH = 200_000;

/** The top of a run's page: enough to decide on an ordinary run without scrolling. */
export function summaryHeader({ state, files, moved }: Review, attention: Content): Html {
  const { id, repository, loop, status } = state;
  const digest = digestOf(state);
  const figure = (name: string, value: Content) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`;
  const place = [basename(repository.root), repository.branch, loop.name, id].filter(Boolean).join(' · ');
  const answer = answerOf(state);
  // A live page has the question with a field for its answer, and need not say it twice.
  const asksItself = attention !== undefined && status === 'blocked' && openQuestions(state).length > 0;
  return html`<header id="summary" data-part>
    <p class="dim">${place} · ${time(state.startedAt)}</p>
    <div class="title"><h1>${digest.title}</h1> ${statusPill(status)} ${deliveredPill(deliveredOf(state))}</div>
    ${!asksItself && endingView(state)}${deliveryView(state)}${attention}
    ${moved && callout('warn', movedView(moved), 'moved')}
    <dl class="card figures" id="figures">
      ${figure('Change', files.length > 0 ? totalOf(files) : 'none')}
      ${figure('Iterations', verdictsOf(state))}
      ${figure('Spent', costOf(state))}
      ${figure('Tokens', tokensOf(state))}
      ${figure('Time', activeTime(state, attention !== undefined))}
    </dl>
    ${askedView(digest)}
    <div class="proof" id="proof">${proofCards(state, digest)}${claimsCard(digest)}${draftsCard(state)}</div>
    ${answer && html`<h2>The agent's answer <small>unchecked</small></h2><blockquote>${scrollingOutput(answer, MAX_TEXT_LENGTH)}</blockquote>`}
  </header>`;
}

export function deliveredPill(delivered: Delivered | undefined): Content {
  return delivered && pill('delivered', delivered.current ? 'delivered' : 'partly delivered');
}

/** A run that fell short says why, and what to do about it, before anything else. */
function endingView(state: RunState): Content {
  const { status, ending } = state;
  if (!ending) return undefined;
  const { tone, meaning } = outcomeOf(status);
  const next =
    ending.next &&
    html`<p><b>Next:</b> ${advice(ending.next)} <span class="dim">${endingStep(state)?.why}</span></p>`;
  if (isSuccess(status))
    return html`<div class="meaning"><p>${meaning} <span class="dim">${ending.reason}</span></p>${next}</div>`;
  return callout(tone, html`<p><b>${meaning}</b></p><p class="words">${ending.reason}</p>${next}`, 'ending');
}

function movedView(moved: Moved): Html {
  return html`<p><b>The base has moved.</b> ${describeMoved(moved)} <code class="dim">${listSome(moved.overlap)}</code></p>`;
}

function deliveryView(state: RunState): Content {
  const delivered = deliveredOf(state);
  if (!delivered) return undefined;
  const { how, where, current } = delivered;
  // An imported journal could hold any address here.
  const pull = /^https?:\/\//.test(where) ? html`<a href="${where}">${where}</a>` : where;
  const words: Record<string, Html> = {
    branch: html`<b>Delivered as a branch.</b> Take it with <code class="command">git merge ${shellQuote(where)}</code>`,
    here: html`<b>Staged in the working tree</b> of <code>${where}</code>`,
    pr: html`<b>Delivered as a pull request:</b> ${pull}`,
  };
  const caveat = !current && html`<p>Some of the work on this page has not been delivered.</p>`;
  return callout('delivered', html`<p>${words[how] ?? where}</p>${caveat}`, 'delivery');
}

/** On a live page the browser counts on from `data-since`, since a quiet step writes no events. */
function activeTime({ status, activeMs, updatedAt }: RunState, live: boolean): Content {
  const text = formatDuration(activeMs);
  return live && status === 'running'
    ? html`<span data-since="${Date.parse(updatedAt) - activeMs}">${text}</span>`
    : text;
}

const DIRECTIONS: Record<string, string> = {
  feedback: 'Feedback',
  note: 'Note',
  answer: 'Answer',
  allow: 'Allowed',
  prompt: 'New prompt',
  plan: 'New plan',
  back: 'Went back',
  reopen: 'Reopened',
  rebase: 'Rebased',
};

/** The prompt, and all that the operator has said since. */
function askedView({ asked, directions }: Digest): Content {
  const row = (id: string, label: string, text: string | undefined, note?: string) =>
    text?.trim() &&
    html`<details id="${id}">
      <summary><b class="verdict">${label}</b> <span class="grow gist">${truncate(text.trim(), 300)}</span> <span class="counts dim">${note}</span></summary>
      ${scrollingOutput(text, MAX_TEXT_LENGTH)}
    </details>`;
  const rows = [
    row('prompt', 'Prompt', asked.prompt, asked.plan),
    row('goal', 'Goal', asked.goal),
    ...directions.map(({ kind, text, after, readIn }, at) =>
      row(`direction-${at}`, DIRECTIONS[kind] ?? kind, text, whenGiven(after, readIn)),
    ),
  ].filter(Boolean);
  return rows.length > 0 && html`<div class="card asked" id="asked">${rows}</div>`;
}

function whenGiven(after: number, readIn: number | undefined): string {
  if (readIn) return `given to iteration ${readIn}`;
  return after > 0 ? `after iteration ${after}` : 'at the start';
}

function proofCards(state: RunState, { measured }: Digest): Content {
  const items = (lines: ProofLine[]) =>
    lines.map(
      ({ text, names }) => html`<li>${text} ${names && html`<code class="dim">${names}</code>`}</li>`,
    );
  const lists = proofLists(state);
  if (lists.length === 0)
    return measured.length > 0 && card('plain', 'Measured by roundpen', items(measured));
  return lists.map(({ title, holds, claims }) => card(holds ? 'good' : 'warn', title, items(claims)));
}

function claimsCard({ claims }: Digest): Content {
  const items = claims
    .slice(-MAX_CLAIMS)
    .map(({ n, text }) => html`<li>${text} <a class="aside" href="#iteration-${n}">iteration ${n}</a></li>`);
  const earlier = claims.length - items.length;
  const note = earlier > 0 && `Open an earlier iteration to see what the agent said there.`;
  return items.length > 0 && card('claimed', 'What the agent says (unchecked)', items, note);
}

function draftsCard(state: RunState): Content {
  const items = openDrafts(state).map(
    (draft) => html`<li><a href="#iteration-${draft.n}">${describeDraft(draft)}</a></li>`,
  );
  return items.length > 0 && card('warn', 'Unverified drafts', items, DRAFT_CAVEAT);
}

function card(tone: string, title: string, items: Content, note?: Content): Html {
  return html`<div class="card" data-tone="${tone}">
    <h2>${title}</h2><ul>${items}</ul>${note && html`<p class="dim">${note}</p>`}
  </div>`;
}
