import type { Status } from '../journal/events.js';
import type { RunSummary } from '../journal/record.js';
import { keptIterations } from '../journal/state.js';
import { type Content, type Html, html } from '../review/web/html.js';
import { lineCounts, pill, statusPill, time } from '../review/web/parts.js';
import { runPath } from '../review/web/source.js';
import { deliveredPill } from '../review/web/summary.js';
import { formatUsd, plural, truncate } from '../util/format.js';
import type { Site } from './site.js';
import type { Weight } from './weights.js';

const COLUMNS = ['Proof', 'Risk', 'Size', 'Cost'];

/** Each cell also names its column, for a screen reader and for a narrow screen. */
export const RUN_HEADINGS = html`<div class="run headings" aria-hidden="true">${['Run', ...COLUMNS].map((name) => html`<span>${name}</span>`)}</div>`;

const PROOFS: Partial<Record<Status, string>> = {
  complete: 'by your checks',
  tested: "by the agent's tests",
  unverified: 'not proved',
};

export function runRow(
  run: RunSummary,
  weight: Weight | 'unreadable' | undefined,
  repository: string,
  { link }: Site,
): Html {
  const { id, title, status, needs, delivered, loop, parent, reason = '' } = run;
  const known = typeof weight === 'object' ? weight : undefined;
  const unknown = html`<span class="dim">${weight ? 'unknown' : '…'}</span>`;
  const kept = keptIterations(run).length;
  const cells = [
    [statusPill(status), below(PROOFS[status] ?? (known && checksIn(known)))],
    known ? riskOf(known) : unknown,
    known ? sizeOf(known) : unknown,
    [formatUsd(run.costUsd), below(run.iterations.length > 0 && `${kept} of ${run.iterations.length} kept`)],
  ];
  const tone = needs && ['security', 'error'].includes(needs.kind) ? 'bad' : 'warn';
  const need =
    needs &&
    needs.kind !== 'review' &&
    html`<p><b data-tone="${tone}">${needs.text}</b> ${truncate(reason, 160)}</p>`;
  const words = [title, id, status, repository, loop, delivered && 'delivered'].filter(Boolean).join(' ');
  return html`<li class="run" id="run-${id}" data-filter="${words}">
    <div>
      <a href="${link(runPath(id))}" data-stop>${title}</a> ${deliveredPill(delivered)}${need}
      <p class="dim"><b title="${run.repository}">${repository}</b> · ${loop} · ${id}${parent && `, a stage of ${parent}`} · ${time(run.startedAt)}</p>
    </div>
    ${cells.map((cell, at) => html`<div><span class="label">${COLUMNS[at]}</span>${cell}</div>`)}
  </li>`;
}

function below(content: Content): Content {
  return content && html`<p class="dim">${content}</p>`;
}

function checksIn({ checks: { passed, all } }: Weight): Content {
  return all > 0 && `${passed} of ${plural(all, 'check')} met`;
}

function riskOf({ worst, files }: Weight): Content {
  if (worst) return pill(worst.risk, `${worst.count} ${worst.risk}`);
  return html`<span class="dim">${files > 0 ? 'none found' : '–'}</span>`;
}

function sizeOf(weight: Weight): Content {
  return weight.files > 0
    ? [plural(weight.files, 'file'), below(lineCounts(weight))]
    : html`<span class="dim">none</span>`;
}
