import type { CheckResult } from '../../checks/types.js';
import { digestOf } from '../../journal/digest.js';
import type { Draft, Verdict } from '../../journal/events.js';
import { checkPairs, checksAtHead, standingWarnings } from '../../journal/record.js';
import { type Iteration, openDrafts, type RunState } from '../../journal/state.js';
import { isTaskCheck } from '../../loop/checks.js';
import { formatDuration, formatUsd, truncate } from '../../util/format.js';
import { shellQuote } from '../../util/shell.js';
import type { Style } from '../../util/style.js';
import { visibleLine } from '../../util/visible.js';
import { answerOf, lastWords } from '../agent-text.js';
import type { FileDiff } from '../diff/parse.js';
import { DRAFT_CAVEAT, describeDraft, heldSecret } from '../drafts.js';
import { describeMoved } from '../moved.js';
import {
  closedBy,
  costOf,
  deliveryOf,
  endingStep,
  furtherSteps,
  outcomeOf,
  riskCountsOf,
  taskCountsOf,
  tokensOf,
  verdictsOf,
  whatIsLeft,
} from '../outcome.js';
import type { Review } from '../review.js';
import { statLines } from './diff.js';
import { findingLines } from './findings.js';
import { checkLine, failureLines, oneLine, quoteLines, statusWord, verdictWord } from './marks.js';
import { proofLines } from './proof.js';
import { askedLines, claimLines, measuredLines, waitingLines } from './story.js';

const MAX_ROWS = 15;
const MAX_FINDINGS = 25;
const MAX_QUOTED = 8;
const MAX_EXPLAINED = 2;

/** What `roundpen review` prints: a screen or two, in the order in which a reviewer needs it. */
export function reviewLines({ state, files, findings, draftFiles, moved }: Review, style: Style): string[] {
  const section = (title: string, note: string, lines: string[]) =>
    lines.length > 0
      ? ['', `${style.bold(title)}${note && `  ${style.dim(visibleLine(note))}`}`, ...lines]
      : [];
  // No high finding is ever left out.
  const shown = findings.filter(({ risk }, index) => risk === 'high' || index < MAX_FINDINGS);
  const advised = endingStep(state);
  const steps = [...(advised ? [advised] : []), ...furtherSteps(state, findings, moved)];
  const digest = digestOf(state);
  const delivery = deliveryOf(state);
  const width = Math.max(...steps.map(({ command }) => command.length));
  const stepLines = steps.map(
    ({ command, why }) => `  ${visibleLine(command.padEnd(width))}  ${style.dim(why)}`,
  );
  const last = state.iterations.at(-1);
  const range = `${state.base.slice(0, 12)}..${state.head.slice(0, 12)}`;

  return [
    style.bold(oneLine(digest.title)),
    `${style.bold(visibleLine(state.id))}  ${statusWord(state.status, style)}  ${outcomeOf(state.status).meaning}`,
    ...(state.ending ? [`  ${oneLine(state.ending.reason, 600)}`] : []),
    style.dim(`  ${costOf(state)} · ${tokensOf(state)} tokens · ${formatDuration(state.activeMs)}`),
    ...(delivery ? [`  ${style.green(oneLine(delivery, 400))}`] : []),
    ...(moved ? [`  ${style.yellow(oneLine(describeMoved(moved), 400))}`] : []),
    ...section('Waiting for you', '', waitingLines(state, style)),
    ...section('Asked', '', askedLines(digest, style)),
    ...section('What the agent says that it did', 'unchecked', firstRows(claimLines(digest, style))),
    ...section('Measured', '', firstRows(measuredLines(digest, style))),
    ...proofLines(state, style),
    ...section('Findings', findings.length > 0 ? riskCountsOf(findings) : '', [
      ...(findings.length > 0 ? findingLines(shown, style) : [`  ${style.green('None.')}`]),
      ...moreLine(findings.length - shown.length),
    ]),
    ...section(
      'Checks',
      '',
      firstRows(checkPairs(state).map(({ base, head }) => `  ${checkLine(head, style, base)}`)),
    ),
    ...section('Why they fail', '', explainFailures(state, checksAtHead(state), style)),
    ...section('Tasks', taskCountsOf(state), firstRows(taskLines(state, style))),
    ...section('Iterations', verdictsOf(state), iterationLines(state.iterations, style)),
    ...section(
      `Why iteration ${last?.n} was rejected`,
      '',
      last?.verdict === 'rejected' ? explainFailures(state, last.checks, style, last.n) : [],
    ),
    ...section('What is left', '', firstRows(whatIsLeft(state).map((text) => `  - ${oneLine(text)}`))),
    ...section('Warnings', '', firstRows(standingWarnings(state).map((text) => `  - ${oneLine(text, 400)}`))),
    ...section("The agent's last message", 'unchecked', quoted(answerOf(state) ?? lastWords(state), style)),
    ...section('Changes', range, files.length > 0 ? statLines(files, style, MAX_ROWS) : ['  None.']),
    ...section(
      'Unverified drafts',
      DRAFT_CAVEAT,
      openDrafts(state).flatMap((draft) => draftLines(draft, draftFiles?.[draft.n] ?? [], style)),
    ),
    ...section('Next', '', [
      ...(state.ending?.next && !advised ? [`  ${oneLine(state.ending.next, 600)}`] : []),
      ...stepLines,
    ]),
  ];
}

/** For the first few checks that failed: why, and the command that prints the whole output. */
function explainFailures(state: RunState, checks: CheckResult[], style: Style, iteration?: number): string[] {
  return checks
    .filter(({ name, passed, output }) => !passed && output.trim() && !isTaskCheck(state.loop, name))
    .slice(0, MAX_EXPLAINED)
    .flatMap((check) => {
      const at = iteration === undefined ? '' : ` --iteration ${iteration}`;
      const command = `roundpen logs ${state.id} --check ${shellQuote(check.name)}${at}`;
      return [`  ${oneLine(check.name)}  ${style.dim(oneLine(command, 400))}`, ...failureLines(check, style)];
    });
}

function draftLines(draft: Draft, files: FileDiff[], style: Style): string[] {
  const { task, notes, leftOut = [] } = draft;
  return [
    `  ${style.yellow(describeDraft(draft))}${task ? `: ${oneLine(task.title, 100)}` : ''}`,
    ...statLines(files, style, MAX_ROWS),
    ...firstRows(leftOut.map(({ message }) => `  Left out: ${oneLine(message)}`)),
    ...(heldSecret(draft) ? [] : quoted(notes, style)),
  ];
}

function moreLine(count: number): string[] {
  return count > 0 ? [`  … and ${count} more (--json has all)`] : [];
}

function firstRows(lines: string[]): string[] {
  return [...lines.slice(0, MAX_ROWS), ...moreLine(lines.length - MAX_ROWS)];
}

function taskLines({ tasks }: RunState, style: Style): string[] {
  const marks = { done: style.green('✓'), failed: style.red('✗'), open: style.dim('·') };
  return tasks.map((task) => {
    const paint = task.by === 'check' || task.by === 'test' ? style.dim : style.yellow;
    return `  ${marks[task.state]} ${oneLine(task.title, 100)}  ${paint(closedBy(task))}`.trimEnd();
  });
}

/** The latest iterations. Consecutive ones with the same verdict and reason share a line. */
function iterationLines(iterations: Iteration[], style: Style): string[] {
  const rows: { first: number; range: string; verdict: Verdict; text: string; usd: number }[] = [];
  for (const { n, verdict, reason, task, costUsd, undone } of iterations) {
    const text = oneLine(
      `${undone ? '(undone) ' : ''}${task ? `${truncate(task.title, 50)}: ` : ''}${reason}`,
    );
    const last = rows.at(-1);
    if (last?.verdict === verdict && last.text === text) {
      Object.assign(last, { range: `${last.first}-${n}`, usd: last.usd + costUsd });
    } else rows.push({ first: n, range: String(n), verdict, text, usd: costUsd });
  }
  const shown = rows.slice(-MAX_ROWS);
  const width = Math.max(...shown.map(({ range }) => range.length));
  return [
    ...(rows.length > shown.length ? ['  … (--json has the earlier ones)'] : []),
    ...shown.map(({ range, verdict, text, usd }) => {
      const cost = usd > 0 ? `  ${style.dim(formatUsd(usd))}` : '';
      return `  ${range.padStart(width)}  ${verdictWord(verdict, style, 9)}  ${text}${cost}`;
    }),
  ];
}

function quoted(words: string, style: Style): string[] {
  const lines = words.split('\n').filter((text) => text.trim());
  const rest = lines.length - MAX_QUOTED;
  return [
    ...lines.slice(0, MAX_QUOTED).flatMap((text) => quoteLines(truncate(text, 400), style)),
    ...(rest > 0 ? [`  … and ${rest} more lines (\`roundpen report\` has all)`] : []),
  ];
}
