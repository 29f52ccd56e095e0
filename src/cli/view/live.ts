import type { Activity } from '../../agents/types.js';
import type { CheckResult } from '../../checks/types.js';
import type { EventOf, RunEvent } from '../../journal/events.js';
import type { Listener } from '../../journal/journal.js';
import type { RunState } from '../../journal/state.js';
import { isTaskCheck } from '../../loop/checks.js';
import { checkLine, failureLines, verdictLine } from '../../review/terminal/marks.js';
import { steeringLines } from '../../review/terminal/story.js';
import { formatDuration, formatUsd, plural, truncate } from '../../util/format.js';
import { type Style, styleFor } from '../../util/style.js';
import { visible, visibleLine } from '../../util/visible.js';
import { headerLines } from './header.js';
import { Heartbeat } from './heartbeat.js';
import { progress } from './output.js';

export function printedHeartbeat(): Heartbeat {
  const style = styleFor(process.stderr, process.env);
  return new Heartbeat((text) => progress(style.dim(`  ${visibleLine(text)}`)));
}

/** A dry run is not kept, so its id is not shown. */
export function liveListener({ dryRun = false } = {}): Listener {
  const style = styleFor(process.stderr, process.env);
  const heartbeat = printedHeartbeat();
  return (event, state) => {
    const lines =
      dryRun && event.type === 'run.started'
        ? headerLines(state, style, 'Dry run')
        : eventLines(event, state, style);
    if (lines.length > 0) progress(...lines);
    heartbeat.observe(event, lines.length > 0);
  };
}

/** An event as a person reads it, live or later. `state` already includes the event. */
export function eventLines(event: RunEvent, state: RunState, style: Style): string[] {
  // With parallel agents, each line starts with its iteration's number.
  const iteration =
    'step' in event ? state.openSteps[event.step] : event.type === 'iteration.ended' ? event.n : undefined;
  const indent =
    state.loop.parallel > 1 && iteration !== undefined
      ? `${style.dim(String(iteration).padStart(3))} `
      : '  ';
  const indented = (...lines: string[]) => lines.map((line) => indent + line);
  // A task's check is expected to fail until the task is done, so that failure needs no explanation.
  const explained = (check: CheckResult) => [
    checkLine(check, style),
    ...(isTaskCheck(state.loop, check.name) ? [] : failureLines(check, style)),
  ];

  switch (event.type) {
    case 'run.started':
      return headerLines(state, style);
    case 'run.resumed':
      return [
        ...headerLines(state, style),
        `Resuming after ${plural(state.iterations.length, 'iteration')} and ${formatUsd(state.costUsd)}.`,
      ];
    case 'run.prepared':
      return [
        `  ${style.dim('sandbox ')} ${visibleLine(`${state.loop.image.from ?? (state.loop.image.dockerfile ? 'a Dockerfile' : 'the default image')} on ${event.engine}`)}`,
      ];
    case 'notice':
      return [
        event.level === 'warning'
          ? `${style.yellow('warning:')} ${visibleLine(event.text)}`
          : style.dim(visibleLine(event.text)),
      ];
    case 'base.measured':
      return event.checks.length === 0
        ? []
        : ['', style.bold('At the base'), ...indented(...event.checks.flatMap(explained))];
    case 'iteration.started':
      return [
        '',
        style.bold(
          `Iteration ${event.n}${event.task ? `: ${visibleLine(truncate(event.task.title, 100))}` : ''}`,
        ),
      ];
    case 'stage.started':
      return event.signOff
        ? []
        : ['', style.bold(`Stage: ${visibleLine(event.name)}${event.run ? ` (${event.run})` : ''}`)];
    case 'step.started':
      return event.role === 'judge' ? ['', style.bold(`The judge, at ${event.snapshot.slice(0, 7)}`)] : [];
    case 'activity':
      // The bar sets the agent's words apart, so that they cannot pass for roundpen's.
      return indented(...activityLines(event.activity, style).map((line) => `${style.dim('│')} ${line}`));
    case 'egress':
      return isFirstDenial(event, state)
        ? indented(`${style.red('denied')} ${visibleLine(denialText(event))}`)
        : [];
    case 'model':
      return isTimeToShowSpend(state, event.usd)
        ? indented(style.dim(`${formatUsd(state.costUsd)} of ${formatUsd(state.loop.limits.usd)} spent`))
        : [];
    case 'iteration.ended':
      return indented(
        ...event.checks
          .filter(({ name }) => !isTaskCheck(state.loop, name))
          .flatMap((check) => (event.verdict === 'rejected' ? explained(check) : checkLine(check, style))),
        verdictLine(event, style) +
          (state.costUsd > 0 ? style.dim(` (${formatUsd(state.costUsd)} so far)`) : ''),
      );
    case 'task.ended': {
      const title = visibleLine(state.tasks.find(({ id }) => id === event.id)?.title ?? event.id);
      return indented(
        event.state === 'done'
          ? `${style.green('already done')}: ${title}`
          : `${style.red('task failed')}: ${title}`,
      );
    }
    case 'waiting':
      return indented(
        `${style.yellow(`waiting ${formatDuration(Date.parse(event.until) - Date.parse(event.at))}`)}: ${visibleLine(event.reason)}`,
      );
    case 'judge.ruled':
      return indented(
        `${(event.ruling === 'met' ? style.green : style.red)(`ruling: ${event.ruling}`)}: ${visibleLine(truncate(event.reason, 500))}`,
      );
    case 'head.confirmed':
      return ['', style.bold('Final checks'), ...indented(...event.checks.flatMap(explained))];
    case 'operator.said':
    case 'host.allowed':
    case 'run.rewound':
    case 'task.reopened':
    case 'run.rebased':
      return steeringLines(event, state, style);
    case 'test.requested':
      return ['', 'No test fails without this change, so the agent is asked to write one.'];
    case 'spend.recovered':
      return [style.dim(`Charged ${formatUsd(event.usd)} for model calls that were cut off.`)];
    default:
      return [];
  }
}

function activityLines(activity: Activity, style: Style): string[] {
  const linesOf = (text: string) => visible(text.trimEnd()).split('\n');
  switch (activity.kind) {
    case 'text':
    case 'output':
      return linesOf(activity.text);
    case 'tool':
      return [`${style.cyan(visibleLine(activity.tool))} ${visibleLine(truncate(activity.summary, 160))}`];
    case 'edit':
      return [`${style.cyan('edited')} ${visibleLine(activity.path)}`];
    case 'tool-result':
      return activity.failed
        ? linesOf(truncate(activity.text, 300))
            .slice(0, 3)
            .map((line) => style.dim(`  ${line}`))
        : [];
    case 'tool-denied':
      return [
        `${style.red('tool denied')} ${visibleLine(`${activity.tool} ${truncate(activity.summary, 160)}`)}`,
      ];
    default:
      return linesOf(activity.text ?? '').map(style.dim);
  }
}

/** A denial is shown the first time, since a client may retry it without end. */
function isFirstDenial(event: EventOf<'egress'>, { egress }: RunState): boolean {
  return (
    !event.allowed &&
    egress.some((it) => !it.allowed && it.count === 1 && it.host === event.host && it.path === event.path)
  );
}

function denialText({ method, host, path = '', reason }: EventOf<'egress'>): string {
  return `${method === 'CONNECT' ? '' : `${method} `}${host}${path}: ${reason === 'no-rule' ? 'no rule allows it' : reason}`;
}

/** Spend is shown with each verdict, and in between at every 2% of the budget. */
function isTimeToShowSpend({ costUsd, loop }: RunState, added: number): boolean {
  const fiftieths = (usd: number) => Math.floor((usd / loop.limits.usd) * 50);
  return fiftieths(costUsd) !== fiftieths(costUsd - added);
}
