import { changeMapAt } from '../../journal/proved.js';
import { titleOf } from '../../journal/title.js';
import { totalOf } from '../diff/stat.js';
import type { Review } from '../review.js';
import { checksSection, networkSection, recordSection } from './audit.js';
import { type DiffView, diffView, pathsOf } from './diff.js';
import { findingsSection, isInChange } from './findings.js';
import { type Content, type Html, html } from './html.js';
import { iterationsSection } from './iterations.js';
import { type Marks, shortHash } from './marks.js';
import { nextSection, progressSection } from './overview.js';
import { type Page, type PageKind, page } from './page.js';
import { filterField, noMatch, pill, section, sectionLink } from './parts.js';
import { restNote, type Source } from './source.js';
import { summaryHeader } from './summary.js';

const MAX_FILES = 10_000;
const DIFF_LINES = 40_000;
const COLOUR_MS = 4000;

export interface RunPageOptions {
  kind: PageKind;
  iterationBody(n: number): Content;
  source?: Source;
  /** The rest is for a live page: a link back to the list, what needs the reader now, and what they can decide. */
  home?: Content;
  attention?: Content;
  decisions?: Content;
  marks?: Marks;
  /** The browser already shows this version of the diff. */
  withoutChanges?: boolean;
}

export function runPage(review: Review, options: RunPageOptions): string {
  const { state, files, findings } = review;
  const { kind, marks, source = { id: state.id } } = options;
  const denied = state.egress.some(({ allowed }) => !allowed);
  const navigation = [
    options.home,
    sectionLink('summary', 'Summary'),
    sectionLink('findings', 'Findings', findings[0] ? pill(findings[0].risk, String(findings.length)) : 0),
    sectionLink('checks', 'Checks'),
    sectionLink('changes', 'Changes', files.length),
    sectionLink('progress', 'Progress'),
    sectionLink('iterations', 'Iterations', state.iterations.length),
    sectionLink('network', 'Network', denied && pill('warn', 'denials')),
    sectionLink('next', 'Next'),
    sectionLink('record', 'Record'),
  ];
  const keys: Page['keys'] = [
    ['1–9', 'sections'],
    ['n p', 'lines of a file'],
  ];
  if (marks) keys.push(['c', 'comment'], ['v', 'viewed']);
  const main = [
    summaryHeader(review, options.attention),
    findingsSection(review),
    checksSection(state, source),
    !options.withoutChanges && changesSection(review, runDiff(review, source, marks)),
    progressSection(state),
    iterationsSection(state, options.iterationBody),
    networkSection(state),
    nextSection(review),
    recordSection(state, source),
    options.decisions,
  ];
  return page({ kind, title: `${titleOf(state)} (${state.status})`, navigation, keys, main });
}

/** Changes whenever the diff has to be drawn again: at a new head, and when more becomes known of its lines. */
export function diffVersion({ state, findings }: Review): string {
  const { base, head } = state;
  return shortHash([base, head, changeMapAt(state, head)?.untested, findings.filter(isInChange)]);
}

/** How the change from base to head is shown. */
export function runDiff({ state, findings }: Review, source: Source, marks?: Marks): DiffView {
  return {
    source,
    marks,
    lines: DIFF_LINES,
    findings: findings.filter(isInChange),
    untested: changeMapAt(state, state.head)?.untested,
    colourUntil: performance.now() + COLOUR_MS,
  };
}

function changesSection(review: Review, view: DiffView): Html {
  const { state, files } = review;
  const flagged = new Set(view.findings.map(({ file }) => file));
  const shown = files.filter((file, at) => at < MAX_FILES || pathsOf(file).some((path) => flagged.has(path)));
  return section('changes', 'Changes', files.length > 0 && totalOf(files), [
    html`<div class="tools" id="tools" data-head="${diffVersion(review)}" ${files.length < 2 && 'hidden'}>
      ${filterField('Filter files')}
      <button type="button" data-fold="open">Expand all</button>
      <button type="button" data-fold="close">Collapse all</button>
    </div>`,
    noMatch('file'),
    files.length === 0 && html`<p class="dim">The run has no accepted change.</p>`,
    diffView(shown, view),
    restNote(files.length - shown.length, 'file', `diff ${state.id}`),
  ]);
}
