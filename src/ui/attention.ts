import { openDenials, openQuestions } from '../journal/standing.js';
import type { RunState } from '../journal/state.js';
import { formatAuthority } from '../policy/hostname.js';
import { type Content, html } from '../review/web/html.js';
import { shortHash } from '../review/web/marks.js';
import { callout, time } from '../review/web/parts.js';
import { plural } from '../util/format.js';
import { questionsOf } from '../workflow/sign-off.js';
import { hidden, PROBLEM, textArea } from './forms.js';
import type { Phase } from './phase.js';

/** At the top of a live page: what the run is doing now, and what it is waiting to hear. */
export function attention(state: RunState, phases: Phase[]): Content {
  // A run that was ended for security may have been hijacked, so the page does not invite its requests.
  const asks = state.status !== 'security' && [questions(state), signOffs(state), denials(state)];
  return [phases.length > 0 && callout('live', phases.map(phaseView), 'phase'), asks];
}

function phaseView({ text, iteration, until }: Phase): Content {
  return html`<p class="phase"><b>${text}</b>
    ${iteration && html`<a href="#iteration-${iteration}">Watch iteration ${iteration}</a>`}
    ${until && html`<span class="dim">until ${time(until)}</span>`}</p>`;
}

function questions(state: RunState): Content {
  return openQuestions(state).map(({ n, text, task }) =>
    callout(
      'warn',
      html`<form data-action="answer">
        <p><b>The agent asks</b> <span class="dim">in iteration ${n}${task && `, about "${task}"`}</span></p>
        <blockquote class="words">${text}</blockquote>
        ${hidden('question', n)}${textArea('Your answer', { required: true, rows: 2 })}${PROBLEM}
        <div class="buttons"><button class="primary">Answer</button></div>
      </form>`,
      `question-${n}`,
    ),
  );
}

function signOffs(state: RunState): Content {
  return (state.status === 'blocked' ? questionsOf(state) : []).map(({ name, text }) =>
    callout(
      'warn',
      html`<form data-action="approve">
        <p><b>The workflow waits for your sign-off</b></p><blockquote class="words">${text}</blockquote>
        ${hidden('name', name)}${PROBLEM}
        <div class="buttons"><button class="primary">Sign off and resume</button></div>
      </form>`,
      `sign-off-${shortHash(name)}`,
    ),
  );
}

function denials(state: RunState): Content {
  const rows = openDenials(state).map(({ host, port, count, phases }) => {
    const name = formatAuthority({ host, port }, 443);
    return html`<form class="host" id="host-${shortHash(name)}" data-action="allow">${hidden('host', name)}
      <span class="grow"><code>${name}</code> <span class="dim">· ${plural(count, 'request')} (${phases.join(', ')})</span></span>
      <button aria-label="Allow for this run: ${name}">Allow for this run</button>${PROBLEM}
    </form>`;
  });
  const heading = html`<p><b>The run was denied ${plural(rows.length, 'host')}</b></p>
    <p class="dim">If you allow a host, this run can read from it, with no credential. The agent could send your code out in a URL, so allow only a host that you trust.</p>`;
  return rows.length > 0 && callout('warn', [heading, rows], 'denials');
}
