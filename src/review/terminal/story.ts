import type { Digest } from '../../journal/digest.js';
import type { Direction } from '../../journal/directions.js';
import type { RunEvent } from '../../journal/events.js';
import { openDenials, openQuestions } from '../../journal/standing.js';
import type { RunState } from '../../journal/state.js';
import { TASK_PROMPT } from '../../loopfile/prompts.js';
import { formatAuthority } from '../../policy/hostname.js';
import { listSome, plural, truncate } from '../../util/format.js';
import type { Style } from '../../util/style.js';
import { oneLine, quoteLines } from './marks.js';
import { claimText } from './proof.js';

/** The parts of a review that tell the run's story: what was asked, what waits for an answer, and what is claimed. */

const MAX_PROMPT_LINES = 6;
const MAX_DIRECTIONS = 10;
const MAX_WAITING = 5;
const SPOKEN: Partial<Record<Direction['kind'], string>> = {
  feedback: 'Feedback',
  note: 'Note',
  answer: 'Answer',
};

export function askedLines({ asked: { prompt, goal, plan }, directions }: Digest, style: Style): string[] {
  // The prompt that roundpen supplies only points to the plan or the goal.
  const isSupplied = prompt === TASK_PROMPT.trim() && (plan ?? goal) !== undefined;
  const lines = isSupplied ? [] : prompt.split(/\r?\n/).filter((line) => line.trim());
  const more = (count: number, noun: string) =>
    count > 0 ? [style.dim(`  … and ${plural(count, noun)} (--json has all)`)] : [];
  return [
    ...lines.slice(0, MAX_PROMPT_LINES).flatMap((line) => quoteLines(truncate(line, 200), style)),
    ...more(lines.length - MAX_PROMPT_LINES, 'more line'),
    ...(goal === undefined ? [] : [`  Goal: ${oneLine(goal, 400)}`]),
    ...(plan === undefined ? [] : [`  Plan: ${oneLine(plan)}`]),
    ...more(directions.length - MAX_DIRECTIONS, 'earlier direction'),
    ...directions.slice(-MAX_DIRECTIONS).map((it) => `  ${directionLine(it, style)}`),
  ];
}

/** What the live view says when the operator steers the run. `state` already includes the event. */
export function steeringLines(
  { type }: RunEvent,
  { directions, carrying }: RunState,
  style: Style,
): string[] {
  const { kind = 'note', text = '' } = directions.at(-1) ?? {};
  const said = `${style.bold(`${SPOKEN[kind] ?? 'You'}:`)} ${oneLine(text, 600)}`;
  if (type !== 'run.rebased' || !carrying) return [said];
  const { conflicts } = carrying;
  return [
    said,
    conflicts.length > 0
      ? `The agent will settle the conflicts in ${oneLine(listSome(conflicts))}.`
      : 'The work merged cleanly, and will be verified again.',
  ];
}

function directionLine({ kind, text, after, readIn }: Direction, style: Style): string {
  const label = SPOKEN[kind];
  const when = after === 0 ? 'before any iteration ended' : `after ${plural(after, 'iteration')}`;
  const unread = label && readIn === undefined ? ', not read yet' : '';
  return `${label ? `${label}: ` : ''}${oneLine(text, 400)}  ${style.dim(`(${when}${unread})`)}`;
}

/** Each open question and denied host, with the command that settles it. */
export function waitingLines(state: RunState, style: Style): string[] {
  const command = (words: string) => `    ${style.cyan(oneLine(`roundpen ${words}`, 400))}`;
  return [
    ...openQuestions(state)
      .slice(0, MAX_WAITING)
      .flatMap(({ n, text, task }) => [
        `  Iteration ${n} is blocked${task ? ` on "${oneLine(task, 100)}"` : ''}: ${oneLine(text, 600)}`,
        command(`say ${state.id} --answer ${n} "…"`),
      ]),
    ...openDenials(state)
      .slice(0, MAX_WAITING)
      .flatMap((denial) => [
        `  ${oneLine(formatAuthority(denial, 443), 300)} was denied ${denial.count === 1 ? 'once' : `${denial.count} times`}`,
        command(`allow ${state.id} ${formatAuthority(denial, 443)}`),
      ]),
  ];
}

export function measuredLines({ measured }: Digest, style: Style): string[] {
  return measured.map((claim) => `  ${claimText(claim, style)}`);
}

export function claimLines({ claims }: Digest, style: Style): string[] {
  const width = Math.max(0, ...claims.map(({ n }) => String(n).length));
  return claims.flatMap(({ n, text }) => quoteLines(`${String(n).padStart(width)}  ${oneLine(text)}`, style));
}
