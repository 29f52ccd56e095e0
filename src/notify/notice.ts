import { basename } from 'node:path';
import type { EventOf, RunEvent } from '../journal/events.js';
import { couldBeAllowed } from '../journal/hosts.js';
import { proofLists } from '../journal/proved.js';
import { keptIterations, type RunState } from '../journal/state.js';
import type { NoticeKind } from '../loopfile/notify-settings.js';
import { tokensIn } from '../models/usage.js';
import { formatAuthority } from '../policy/hostname.js';
import { formatDuration, formatUsd, plural, truncate } from '../util/format.js';
import { visibleLine } from '../util/visible.js';

const BUDGET_WARNING_SHARE = 0.8;
/** An agent could otherwise wake the operator once for each name that it makes up. */
const MAX_HOSTS_NOTIFIED = 5;

/** What the operator is told. Only `detail` can hold an agent's words. */
export interface Notice {
  schemaVersion: 1;
  event: NoticeKind;
  id: string;
  loop: string;
  repository: string;
  status: string;
  costUsd: number;
  title: string;
  text: string;
  detail: string;
}

/** The notice that this event calls for, if any. `state` already includes the event. */
export function noticeFor(event: RunEvent, state: RunState): Notice | undefined {
  const { id, loop, status, costUsd, iterations } = state;
  const repository = state.repository.root;
  const notice = (kind: NoticeKind, what: string, detail: string, command: string, rest = ''): Notice => {
    const accepted = keptIterations(state).length;
    const work = `${accepted} of ${plural(iterations.length, 'iteration')} accepted`;
    const spend = `${formatUsd(costUsd)} of ${formatUsd(loop.limits.usd)}`;
    return {
      ...({ schemaVersion: 1, event: kind, id, loop: loop.name, repository, status, costUsd } as const),
      title: visibleLine(`roundpen ${id} in ${basename(repository)}: ${what}`),
      text: `${work}, ${spend}, ${formatDuration(state.activeMs)}. Next: roundpen ${command} ${id}${rest}`,
      detail: visibleLine(truncate(detail, 500)),
    };
  };
  if (event.type === 'run.ended') {
    // A routine may find nothing to do a hundred times in one night.
    if (state.trigger && status === 'nothing-to-do') return undefined;
    const ended = notice(status === 'blocked' ? 'blocked' : 'ended', status, event.reason, 'review');
    return { ...ended, text: [ended.text, ...proofLines(state)].join('\n') };
  }
  // Without a task to set aside, a question ends the run as blocked, which has its own notice.
  if (event.type === 'iteration.ended' && event.question) {
    const hasTask = state.tasks.some(
      (task) => task.id === iterations.at(-1)?.task?.id && task.state === 'open',
    );
    const rest = ` --answer ${event.n} "…"`;
    return hasTask ? notice('question', 'the agent has a question', event.question, 'say', rest) : undefined;
  }
  if (event.type === 'egress') {
    const host = formatAuthority(event, 443);
    return isFirstDenial(event, state)
      ? notice('denied', 'a host was denied', host, 'allow', ' HOST')
      : undefined;
  }
  if (event.type !== 'model') return undefined;
  const near = (usd: number, tokens: number) =>
    usd >= BUDGET_WARNING_SHARE * loop.limits.usd ||
    tokens >= BUDGET_WARNING_SHARE * (loop.limits.tokens ?? Number.POSITIVE_INFINITY);
  // Only the model call that crosses the threshold notifies, so a resumed run does not notify again.
  const tokens = tokensIn(state.usage);
  const crossed = near(costUsd, tokens) && !near(costUsd - event.usd, tokens - tokensIn(event.usage));
  return crossed
    ? notice('budget', `${BUDGET_WARNING_SHARE * 100}% of its budget is spent`, '', 'show')
    : undefined;
}

function isFirstDenial(event: EventOf<'egress'>, { denials }: RunState): boolean {
  const isIt = (it: RunState['denials'][number]) => it.host === event.host && it.port === event.port;
  return couldBeAllowed(event) && denials.slice(0, MAX_HOSTS_NOTIFIED).find(isIt)?.count === 1;
}

/** Without the names of tests and files, which an agent may have chosen. */
function proofLines(state: RunState): string[] {
  return proofLists(state).map(
    ({ title, claims }) => `${title}: ${claims.map(({ text }) => text).join(' ')}`,
  );
}
