import { basename } from 'node:path';
import { NEVER_PUSHED } from '../deliver/allowed.js';
import { branchOf } from '../deliver/delivery.js';
import { workKey } from '../deliver/discard.js';
import { unheeded } from '../journal/directions.js';
import type { StopKind } from '../journal/files.js';
import { deliveredOf } from '../journal/standing.js';
import { openDrafts, type RunState } from '../journal/state.js';
import { isSuccess } from '../journal/status.js';
import { totalOf } from '../review/diff/stat.js';
import { type Finding, placeOf } from '../review/findings/types.js';
import { describeMoved } from '../review/moved.js';
import { costOf, outcomeOf } from '../review/outcome.js';
import type { Review } from '../review/review.js';
import { type Content, type Html, html } from '../review/web/html.js';
import { fileAnchor, type LineComment, shortHash } from '../review/web/marks.js';
import { callout } from '../review/web/parts.js';
import { formatDuration, plural, truncate } from '../util/format.js';
import { COMPOSER, choice, dialog, hidden, textArea, textField } from './forms.js';

export interface Situation {
  review: Review;
  comments: LineComment[];
  stopping: StopKind | undefined;
  /** The remote that the operator's settings name for a push. */
  remote: string | undefined;
}

const MAX_RISKS = 20;
const AT_A_LIMIT = ['iteration-limit', 'budget', 'deadline'];

/** The bar at the foot of a live page, with all that the reader can decide about the run as it now stands. */
export function decisionsBar(situation: Situation): Html {
  const { review, comments } = situation;
  const buttons = review.state.status === 'running' ? whileRunning(situation) : afterwards(situation);
  return html`<div class="bar">
    <div id="told" role="status"><p class="grow words"></p><button type="button" class="link">Dismiss</button></div>
    <span id="viewed-count" class="dim"></span>
    <section id="decide" aria-label="Decide" data-part>
      <span class="grow dim">${comments.length > 0 && `${plural(comments.length, 'comment')} to send`}</span>
      ${buttons}
    </section>
  </div>${COMPOSER}`;
}

/** Names one set of high risks, so that acknowledging them acknowledges no other. */
export function riskKey(risks: Finding[]): string {
  return shortHash(risks.map(({ kind, file, line }) => [kind, file, line]).sort());
}

/** The limits that a resume can change, as its form shows them. */
export function limitFields({ loop: { limits } }: RunState) {
  return {
    iterations: String(limits.iterations),
    usd: String(limits.usd),
    time: formatDuration(limits.time),
  };
}

function whileRunning({ review, comments, stopping }: Situation): Content {
  return [
    stopping !== 'now' &&
      dialog({
        action: 'stop',
        opener: 'Stop now',
        title: 'Stop now?',
        body: html`${hidden('when', 'now')}<p>The iteration under way gets no verdict. Its edits are kept as a draft, and the agent continues from them if you resume the run.</p>`,
        confirm: 'Stop now',
        weight: 'danger',
      }),
    html`<form id="stop-soon" data-action="stop"><button ${stopping && 'disabled'}>${stopping ? 'Stopping…' : 'Stop after this iteration'}</button></form>`,
    !review.state.loop.workflow &&
      dialog({
        action: 'say',
        opener: 'Send a note',
        title: 'Send the agent a note',
        body: [
          textArea('The agent gets this no later than its next iteration.', {
            required: comments.length === 0,
          }),
          commentList(comments),
        ],
        confirm: 'Send',
        weight: 'primary',
      }),
  ];
}

function afterwards(situation: Situation): Content {
  const { state } = situation.review;
  const deliverable = state.head !== state.base && state.status !== 'security';
  const done = isSuccess(state.status);
  // The button that stands out is the likeliest next step, and a delivered run has none.
  const sendsBack = situation.comments.length > 0 || !done;
  const settled = deliveredOf(state)?.current === true;
  return [
    discardDialog(state, settled),
    !(done && state.loop.workflow) && resumeDialog(situation, sendsBack && !settled),
    deliverable && [pullDialog(situation), acceptDialog(situation.review, !sendsBack && !settled)],
  ];
}

function acceptDialog(review: Review, primary: boolean): Html {
  const { state } = review;
  return dialog({
    action: 'accept',
    opener: 'Accept',
    title: 'Accept this work',
    body: [
      whatIsDelivered(review),
      acknowledgement(review, 'risks', riskKey),
      html`<fieldset><legend>Put the work</legend>
        ${choice('radio', 'where', 'branch', html`on the branch <code>${branchOf(state)}</code>`, 'checked')}
        ${choice('radio', 'where', 'here', html`in the working tree of <code>${basename(state.repository.root)}</code>, staged`)}
      </fieldset>`,
      choice('checkbox', 'squash', 'yes', 'Squash it into one commit'),
    ],
    confirm: 'Accept',
    weight: primary ? 'primary' : undefined,
  });
}

function pullDialog({ review, remote = 'origin' }: Situation): Html {
  const opened = review.state.deliveries.some(({ how }) => how === 'pr');
  // A file that missed its git filter may be a secret in the clear, and no tick sends that to a remote.
  const kinds = (risks: Finding[]) =>
    [...new Set(risks.map(({ kind }) => kind))].filter((kind) => kind !== NEVER_PUSHED).join(' ');
  return dialog({
    action: 'pr',
    opener: 'Pull request',
    title: opened ? 'Update the pull request' : 'Open a pull request',
    body: [
      whatIsDelivered(review),
      acknowledgement(review, 'allowed', kinds, 'A push can start CI that holds your secrets.'),
      textField('remote', 'Push it to the remote', remote),
      choice('checkbox', 'squash', 'yes', 'Squash it into one commit'),
    ],
    confirm: opened ? 'Push and update' : 'Push and open a draft',
  });
}

/** The form carries the commit that it names, and the server delivers no other. */
function whatIsDelivered({ state, files, moved }: Review): Html {
  const unfinished = state.status === 'unverified' || !isSuccess(state.status);
  return html`${hidden('commit', state.head)}
    <p>Commit <code>${state.head.slice(0, 12)}</code>: ${totalOf(files)}. Nothing is merged.</p>
    ${unfinished && callout('warn', outcomeOf(state.status).meaning)}
    ${moved && callout('warn', describeMoved(moved))}`;
}

/** The work's high risks, with a box that must be ticked. The box sends `valueFor` them in the field `name`. */
function acknowledgement(
  { state, findings }: Review,
  name: string,
  valueFor: (risks: Finding[]) => string,
  warning?: string,
): Content {
  const risks = findings.filter(({ risk }) => risk === 'high');
  if (risks.length === 0) return undefined;
  const items = risks
    .slice(0, MAX_RISKS)
    .map((it) => html`<li>${it.message} <code>${placeOf(it)}</code></li>`);
  const rest = risks.length - items.length;
  const label = `I have read the change, and I accept ${risks.length > 1 ? `these ${risks.length} risks` : 'this risk'}.`;
  const body = [
    warning && html`<p><b>${warning}</b></p>`,
    html`<ul>${items}${rest > 0 && html`<li>${rest} more, which are under Findings</li>`}</ul>`,
    choice('checkbox', name, valueFor(risks), label, 'required'),
  ];
  // The id makes a refresh replace the box, and so clear its tick, when the work or its risks change.
  return callout('high', body, `${name}-${state.head}-${riskKey(risks)}`);
}

function resumeDialog({ review, comments }: Situation, primary: boolean): Html {
  const { state, moved } = review;
  const done = isSuccess(state.status);
  const required = done && !moved && comments.length === 0 && unheeded(state).length === 0;
  const name = done || comments.length > 0 ? 'Send back' : 'Resume';
  const { iterations, usd, time } = limitFields(state);
  const used = `${plural(state.iterations.length, 'iteration')}, ${costOf(state)} and ${formatDuration(state.activeMs)}`;
  return dialog({
    action: 'resume',
    opener: name,
    title: done ? 'Send this work back' : 'Resume this run',
    body: [
      !state.loop.workflow && [
        textArea(done ? 'What should change?' : 'Feedback for the agent, if you have any', { required }),
        commentList(comments),
        moved &&
          choice(
            'checkbox',
            'rebase',
            'yes',
            `Move the work onto today's ${moved.branch}, and verify it there`,
          ),
      ],
      AT_A_LIMIT.includes(state.status) &&
        callout('warn', `${state.ending?.reason} Raise that limit to go on.`),
      html`<fieldset class="limits"><legend>Limits for the whole run. So far it has used ${used}.</legend>
        ${textField('iterations', 'Iterations', iterations)}${textField('usd', 'Dollars', usd)}${textField('time', 'Time', time)}
      </fieldset>`,
    ],
    confirm: name,
    weight: primary ? 'primary' : undefined,
  });
}

function commentList(comments: LineComment[]): Content {
  const items = comments.map(
    ({ id, path, line, text }) =>
      html`<li><a href="#${fileAnchor(path)}-${id}" data-closes><code>${path}:${line}</code></a> ${truncate(text, 200)}</li>`,
  );
  return (
    items.length > 0 &&
    html`${hidden('comments', comments.map(({ id }) => id).join(' '))}
      <div><p class="dim">With ${plural(items.length, 'comment')} on lines:</p><ul>${items}</ul></div>`
  );
}

function discardDialog(state: RunState, delivered: boolean): Html {
  const hasWork = state.head !== state.base || openDrafts(state).length > 0;
  return dialog({
    action: 'discard',
    opener: 'Discard',
    title: 'Discard this run?',
    version: workKey(state),
    body: [
      hidden('work', workKey(state)),
      html`<p>Its record, transcripts and snapshots are deleted for good. Branches and pull requests stay, and its spend still counts.</p>`,
      hasWork && !delivered && callout('warn', 'This run has work that was never delivered.'),
    ],
    confirm: 'Discard',
    weight: 'danger',
    leadsTo: '/',
  });
}
