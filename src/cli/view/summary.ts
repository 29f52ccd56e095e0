import { checksAtHead } from '../../journal/record.js';
import { openDrafts, type RunState, totalTokens } from '../../journal/state.js';
import { isTaskCheck } from '../../loop/checks.js';
import { answerOf } from '../../review/agent-text.js';
import { describeDraft } from '../../review/drafts.js';
import { deliveryOf, endingStep, taskCountsOf, verdictsOf } from '../../review/outcome.js';
import { checkLine, quoteLines, statusWord } from '../../review/terminal/marks.js';
import { proofLines } from '../../review/terminal/proof.js';
import { waitingLines } from '../../review/terminal/story.js';
import { formatDuration, formatUsd, plural } from '../../util/format.js';
import { styleFor } from '../../util/style.js';
import { visible, visibleLine } from '../../util/visible.js';
import { alignColumns } from './output.js';

/** How a run ended, and what to do next. */
export function summaryLines(state: RunState): string[] {
  const style = styleFor(process.stdout, process.env);
  const drafts = openDrafts(state);
  // A run that failed before its first iteration has only its error to show.
  if (state.status === 'error' && state.iterations.length + drafts.length === 0) return endingLines(state);
  const answer = answerOf(state);
  const waiting = waitingLines(state, style);
  const checks = checksAtHead(state).filter(({ name }) => !isTaskCheck(state.loop, name));
  return [
    statusLine(state),
    ...facts(state).map((line) => `  ${line}`),
    ...drafts.map((draft) => `  ${style.yellow(describeDraft(draft))}`),
    ...checks.map((check) => `  ${checkLine(check, style)}`),
    ...proofLines(state, style),
    ...(answer === undefined ? [] : ['', ...quoteLines(answer, style)]),
    ...(waiting.length > 0 ? ['', style.bold('Waiting for you'), ...waiting] : []),
    '',
    style.bold('Next'),
    ...nextCommands(state).map((line) => `  ${line}`),
  ];
}

export function endingLines(state: RunState): string[] {
  const step = endingStep(state);
  const next = step ? `To ${step.why}: ${step.command}` : state.ending?.next;
  return [statusLine(state), ...(next ? [visible(next)] : [])];
}

function statusLine({ status, ending }: RunState): string {
  const style = styleFor(process.stdout, process.env);
  return `${style.bold(statusWord(status, style))}${ending ? `: ${visible(ending.reason).replaceAll('\n', '\n  │ ')}` : ''}`;
}

function facts(state: RunState): string[] {
  const { iterations, tasks } = state;
  const denied = state.egress.reduce((sum, it) => sum + (it.allowed ? 0 : it.count), 0);
  const delivery = deliveryOf(state);
  const cost = `${state.estimated ? 'about ' : ''}${formatUsd(state.costUsd)}${state.notional ? ' (notional)' : ''}`;
  return [
    `${plural(iterations.length, 'iteration')}${iterations.length > 0 ? ` (${visibleLine(verdictsOf(state))})` : ''} in ${formatDuration(state.activeMs)}, for ${cost} and ${totalTokens(state).toLocaleString('en')} tokens`,
    tasks.length > 0 && `Tasks: ${visibleLine(taskCountsOf(state))}`,
    denied > 0 && `${plural(denied, 'request')} denied`,
    delivery !== undefined && visibleLine(delivery),
  ].filter((line) => line !== false);
}

function nextCommands(state: RunState): string[] {
  const { id, status, head, base, ending, egress } = state;
  const drafts = openDrafts(state);
  const changed = head !== base;
  const isDeliverable = changed && status !== 'running' && status !== 'security';
  const commands = [
    status === 'running' && [`roundpen logs -f ${id}`, 'watch it'],
    status === 'running' && [`roundpen stop ${id}`, 'stop it after this iteration'],
    [`roundpen review ${id}`, 'what deserves a look'],
    changed && [`roundpen diff ${id}`, 'the whole change'],
    ...drafts.map(({ n }) => [`roundpen diff ${id} --iteration ${n}`, 'the unverified draft']),
    isDeliverable && [`roundpen apply ${id}`, `put it on the branch roundpen/${id}`],
    egress.some((it) => it.reason === 'no-rule') && [
      `roundpen policy suggest ${id}`,
      'rules for what was denied',
    ],
    !changed && drafts.length === 0 && status !== 'running' && [`roundpen discard ${id}`, 'forget the run'],
  ].filter((row) => row !== false);
  const step = endingStep(state);
  if (!step) return [...alignColumns(commands), ...(ending?.next ? [visibleLine(ending.next)] : [])];
  const isListed = commands.some(([command]) => command === step.command);
  return alignColumns(isListed ? commands : [...commands, [visibleLine(step.command), step.why]]);
}
