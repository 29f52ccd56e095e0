import { digestOf } from '../journal/digest.js';
import { type ProofLine, proofLists } from '../journal/proved.js';
import { checkPairs } from '../journal/record.js';
import { openDrafts, type RunState } from '../journal/state.js';
import { formatDuration, truncate } from '../util/format.js';
import { visible, visibleLine } from '../util/visible.js';
import { answerOf, lastWords } from './agent-text.js';
import { DRAFT_CAVEAT, describeDraft } from './drafts.js';
import { type Finding, placeOf, quotesOf } from './findings/types.js';
import {
  costOf,
  outcomeOf,
  riskCountsOf,
  taskCountsOf,
  tokensOf,
  verdictsOf,
  whatIsLeft,
} from './outcome.js';

// Together these keep the summary within the 65,536 characters that GitHub allows a pull request.
const MAX_FINDINGS = 30;
const MAX_WITH_QUOTES = 5;
const MAX_LINES = 25;
const MAX_CLAIMS = 10;
const LINE_LENGTH = 160;
const BLOCK_LENGTH = 3000;

/**
 * For a pull request or a CI job summary. Whatever an agent or a repository could have chosen is inside
 * code, where no image loads, no link is live and nobody is mentioned.
 */
export function markdownSummary(state: RunState, findings: Finding[], allowed: string[] = []): string {
  const { title, claims, measured } = digestOf(state);
  const words = answerOf(state) ?? lastWords(state);
  // One iteration's line would only repeat the start of its words.
  const steps = claims.length > 1 ? claims.map(({ n, text }) => `Iteration ${n}: ${span(text)}`) : [];
  const said = [list(steps, MAX_CLAIMS), words && fence(words)];
  const left = whatIsLeft(state);
  const drafts = list(openDrafts(state).map(describeDraft), MAX_LINES);
  const blocks = [
    `## roundpen ${span(state.id)}: ${span(state.status)}`,
    outcomeOf(state.status).meaning,
    state.ending && fence(state.ending.reason),
    [
      `- **Asked:** ${span(title)}`,
      `- **Commit:** ${span(state.head)}, from ${span(state.base.slice(0, 12))}`,
      `- **Iterations:** ${span(verdictsOf(state))}`,
      ...(state.tasks.length > 0 ? [`- **Tasks:** ${span(taskCountsOf(state))}`] : []),
      `- **Spent:** ${span(costOf(state))}, ${tokensOf(state)} tokens, in ${formatDuration(state.activeMs)}`,
    ].join('\n'),
    ...section('Measured', list(measured.map(claimItem), MAX_CLAIMS)),
    ...proofLists(state).flatMap(({ title, claims }) =>
      section(title, list(claims.map(claimItem), MAX_LINES)),
    ),
    `### Findings: ${riskCountsOf(findings)}`,
    list(
      findings.map((it, index) => markdownFinding(it, allowed, index < MAX_WITH_QUOTES)),
      MAX_FINDINGS,
    ),
    ...section('Checks', list(checkItems(state), MAX_LINES)),
    ...section('What is left', list(left.map(span), MAX_LINES)),
    ...section('Unverified drafts', drafts && `${DRAFT_CAVEAT}\n\n${drafts}`),
    ...section('Iterations', state.iterations.length > 0 && fence(timeline(state))),
    ...section("The agent's own words, unchecked", said.filter(Boolean).join('\n\n')),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** For the reviewers of a pull request to which a run has added nothing. */
export function markdownReply(state: RunState): string {
  const words = answerOf(state) ?? lastWords(state);
  const work = state.head === state.base ? 'made no change that was kept' : 'its work waits for the operator';
  const blocks = [
    `roundpen pushed nothing. Run ${span(state.id)} ended as ${span(state.status)}, and ${work}.`,
    ...section("The agent's own words, unchecked", words && fence(words)),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function section(title: string, body: string | false | undefined): string[] {
  return body ? [`### ${title}`, body] : [];
}

function list(items: string[], max: number): string {
  const rest = items.length > max ? [`and ${items.length - max} more, which \`roundpen review\` lists`] : [];
  return [...items.slice(0, max), ...rest].map((item) => `- ${item}`).join('\n');
}

/** One finding, for the summary's list or as a comment on its line. */
export function markdownFinding(finding: Finding, allowed: string[], withQuotes = true): string {
  const isAllowed = finding.risk === 'high' && allowed.includes(finding.kind);
  const risk = `**${finding.risk}**${isAllowed ? ` (the operator allows ${span(finding.kind)})` : ''}`;
  const place = placeOf(finding);
  const evidence = finding.evidence ? `: ${span(finding.evidence)}` : '';
  const quotes = (withQuotes ? quotesOf(finding) : []).map(
    ({ label, text }) => `\n  - ${label}: ${span(text.replace(/\s+/g, ' '))}`,
  );
  return `${risk} ${place ? `${span(place)} ` : ''}${finding.message}${evidence}${quotes.join('')}`;
}

function claimItem({ text, names }: ProofLine): string {
  return names ? `${text} ${span(names)}` : text;
}

function checkItems(state: RunState): string[] {
  return checkPairs(state).map(({ base, head }) => {
    const before = base ? `; at the base, ${span(base.summary)}` : '';
    return `${head.passed ? 'passes' : '**fails**'}: ${span(head.name)}, ${span(head.summary)}${before}`;
  });
}

function timeline({ iterations }: RunState): string {
  const lines = iterations
    .slice(-MAX_LINES)
    .map(({ n, verdict, undone, reason }) =>
      fit(`${n}. ${undone ? 'undone' : verdict}: ${reason}`, 110, visibleLine),
    );
  const earlier = iterations.length - lines.length;
  return [...(earlier > 0 ? [`(${earlier} earlier)`] : []), ...lines].join('\n');
}

/** A run of backticks that nothing in `text` can close. */
function ticksAround(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((max, run) => Math.max(max, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

/** Escapes and shortens text. Escaping makes it longer, and a cut can split a character, so each is done twice. */
function fit(text: string, max: number, show: (text: string) => string): string {
  return show(truncate(show(truncate(text, max)), max));
}

function span(text: string): string {
  const safe = fit(text, LINE_LENGTH, visibleLine);
  const ticks = ticksAround(safe, 1);
  return /^$|^[` ]|[` ]$/.test(safe) ? `${ticks} ${safe} ${ticks}` : `${ticks}${safe}${ticks}`;
}

export function fence(text: string): string {
  // Some bots obey a slash at the start of any line, even inside a fence.
  const safe = fit(text, BLOCK_LENGTH, visible).replace(/^([^\S\n]*)\/(?=\w)/gm, '$1\\/');
  const ticks = ticksAround(safe, 3);
  return `${ticks}text\n${safe}\n${ticks}`;
}
