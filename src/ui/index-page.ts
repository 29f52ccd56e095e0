import type { RunSummary } from '../journal/record.js';
import { listRuns } from '../journal/runs.js';
import { NEEDS } from '../journal/standing.js';
import { type Html, html } from '../review/web/html.js';
import { page } from '../review/web/page.js';
import { filterField, noMatch, pill, sectionLink } from '../review/web/parts.js';
import { restNote } from '../review/web/source.js';
import { listRoutines } from '../routines/status.js';
import { messageOf } from '../util/errors.js';
import { plural } from '../util/format.js';
import { repositoryNames } from './repository-names.js';
import { routinesSection } from './routines-section.js';
import { RUN_HEADINGS, runRow } from './run-row.js';
import type { Site } from './site.js';
import type { Weights } from './weights.js';

const MAX_RUNS = 500;

/** Every run, with those that need a person first, and every routine. */
export async function indexPage(site: Site, weights: Weights): Promise<string> {
  const problems: string[] = [];
  const all = await listRuns(site.env, (id, error) =>
    problems.push(`${id} cannot be read: ${messageOf(error)}`),
  );
  const routines = listRoutines(site.env, (error) => problems.push(messageOf(error)));
  const nameOf = repositoryNames([...all, ...routines].map(({ repository }) => repository));

  // The sort is stable, so among equals the newest stays first.
  const runs = all.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, MAX_RUNS);
  const weightOf = await weights.of(runs);
  const row = (run: RunSummary) => runRow(run, weightOf(run.id), nameOf(run.repository), site);
  const waiting = runs.filter(({ needs }) => needs);
  const running = runs.filter(({ needs, status }) => !needs && status === 'running');
  const settled = runs.filter(({ needs, status }) => !needs && status !== 'running');
  const groups: [id: string, title: string, RunSummary[]][] = [
    ['waiting', 'Needs you', waiting],
    ['running', 'Running', running],
    ['settled', 'Settled', settled],
  ];

  const present = groups.filter(([, , some]) => some.length > 0);
  const navigation = [
    present.map(([id, title, some]) =>
      sectionLink(id, title, some === waiting ? pill('warn', String(some.length)) : some.length),
    ),
    sectionLink('routines', 'Routines', routines.length),
  ];
  const live = all.filter(({ status }) => status === 'running').length;
  const main = html`<div id="runs" data-part>
    <h1>Runs <small>${plural(all.length, 'run')}, ${live} running</small></h1>
    <div class="tools" id="tools" ${all.length === 0 && 'hidden'}>${filterField('Filter runs')}</div>
    ${noMatch('run')}
    ${all.length === 0 && html`<p class="card empty">No runs yet. Start one with <code>roundpen run</code></p>`}
    ${present.map(([id, title, some]) => group(id, title, some.map(row)))}
    ${restNote(all.length - MAX_RUNS, 'run', 'ls --all')}
    ${problems.map((text) => html`<p class="omitted">${text}</p>`)}
  </div>${routinesSection(routines, nameOf, site)}`;
  const title = waiting.length > 0 ? `(${waiting.length}) Runs` : 'Runs';
  return page({ kind: 'live', title, navigation, main });
}

function urgency({ needs, status }: RunSummary): number {
  return needs ? NEEDS.indexOf(needs.kind) : NEEDS.length + Number(status !== 'running');
}

function group(id: string, title: string, rows: Html[]): Html {
  return html`<section id="${id}" data-group>
    <h2>${title}</h2><div class="card">${RUN_HEADINGS}<ul class="runs">${rows}</ul></div>
  </section>`;
}
