import { isSuccess } from '../../journal/status.js';
import { type Finding, placeOf, quotesOf } from '../findings/types.js';
import { riskCountsOf } from '../outcome.js';
import type { Review } from '../review.js';
import { pathsOf } from './diff.js';
import { type Html, html } from './html.js';
import { fileAnchor } from './marks.js';
import { pill, section } from './parts.js';
import { restNote } from './source.js';

const MAX_FINDINGS = 500;

/** Whether a finding is about a file of the run's diff. What was vetoed or left out never got there. */
export function isInChange({ kind, file }: Finding): boolean {
  return file !== undefined && !['veto', 'secret', 'left-out'].includes(kind);
}

export function findingsSection(review: Review): Html {
  const { state, files, findings } = review;
  const paths = new Set(files.flatMap(pathsOf));
  const rows = findings.slice(0, MAX_FINDINGS).map((finding) => {
    const { risk, message, evidence } = finding;
    const quotes = quotesOf(finding).map(
      ({ label, text }) => html`<span class="quote">${label}:<code class="evidence">${text}</code></span>`,
    );
    return html`<a class="finding" href="#${targetOf(finding, paths)}" data-stop>
      <span class="verdict">${pill(risk, risk)}</span>
      <span class="grow">${message}${evidence && html`<code class="evidence">${evidence}</code>`}${quotes}</span>
      <code class="place">${placeOf(finding)}</code>
    </a>`;
  });
  return section('findings', 'Findings', rows.length > 0 && riskCountsOf(findings), [
    rows.length > 0 ? html`<div class="card">${rows}</div>` : noFindings(review),
    restNote(findings.length - rows.length, 'finding', `review ${state.id} --json`),
  ]);
}

/** If the line or the file is not on the page, a link falls back to what would hold it. */
function targetOf(finding: Finding, changedPaths: Set<string>): string {
  const { kind, file, line, iteration } = finding;
  const atLine = line ? `-${line}` : '';
  if (file && isInChange(finding) && changedPaths.has(file)) return fileAnchor(file) + atLine;
  if (iteration) return file ? fileAnchor(file, iteration) + atLine : `iteration-${iteration}`;
  return /^(denied|foreign)-/.test(kind) ? 'network' : 'checks';
}

/** Finding nothing is good news only in a change that a run has finished. */
function noFindings({ state, files }: Review): Html {
  if (files.length === 0)
    return html`<p class="dim">There are no findings, because the run has no accepted change.</p>`;
  if (state.status === 'running') return html`<p class="dim">There are no findings so far.</p>`;
  if (!isSuccess(state.status))
    return html`<p class="dim">There are no findings in the work that was accepted before the run ended.</p>`;
  return html`<p class="card clean">${pill('good', 'none')} Nothing stands out. You should still read the diff.</p>`;
}
