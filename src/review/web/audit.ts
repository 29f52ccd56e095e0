import { checkPairs, standingWarnings } from '../../journal/record.js';
import type { EgressTotal, RunState } from '../../journal/state.js';
import { plural } from '../../util/format.js';
import { closedBy, taskCountsOf } from '../outcome.js';
import { checkView } from './checks.js';
import { type Html, html } from './html.js';
import { pill, section, table } from './parts.js';
import type { Source } from './source.js';

/** The report's sections on checks, network requests and the run's identifiers. */

export function checksSection(state: RunState, source: Source): Html {
  const checks = checkPairs(state).map(({ base, head }, index) =>
    checkView(head, { source, id: `check-${index}`, max: source.link ? 50_000 : 500_000, base }),
  );
  const tones = { done: 'good', failed: 'bad', open: 'plain' };
  const tasks = state.tasks.map((task) => [
    pill(tones[task.state], task.state),
    task.title,
    [closedBy(task), task.reason, !task.required && 'optional', task.added && 'added by the agent']
      .filter(Boolean)
      .join('; '),
  ]);
  const rulings = state.rulings.map(({ commit, ruling, reason }) => [
    pill(ruling === 'met' ? 'good' : 'warn', ruling),
    html`<code>${commit.slice(0, 12)}</code>`,
    reason,
  ]);
  return section(
    'checks',
    'Checks',
    checks.length > 0 && 'run on the latest accepted work, in a fresh sandbox',
    [
      checks.length > 0
        ? html`<div class="card">${checks}</div>`
        : html`<p class="dim">No check has run.</p>`,
      tasks.length > 0 &&
        html`<h3>Tasks: ${taskCountsOf(state)}</h3>${table(['State', 'Task', 'Note'], tasks)}`,
      rulings.length > 0 &&
        html`<h3>The judge's rulings on the goal</h3>${table(['Ruling', 'Commit', 'Reason'], rulings)}`,
    ],
  );
}

export function networkSection({ egress, deniedTools }: RunState): Html {
  const count = (allowed: boolean) =>
    egress.reduce((sum, it) => sum + (it.allowed === allowed ? it.count : 0), 0);
  const requestRow = ({
    allowed,
    method,
    host,
    port,
    path,
    reason,
    detail,
    credential,
    tool,
    count,
  }: EgressTotal) => [
    allowed ? pill('good', 'reached') : pill('bad', 'denied'),
    html`<code>${method} ${host}${port !== 443 && `:${port}`}${path} ${tool}</code>`,
    allowed ? credential && `with the credential ${credential}` : (detail ?? reason),
    count,
  ];
  const requests = egress.toSorted((a, b) => Number(a.allowed) - Number(b.allowed)).map(requestRow);
  const tools = deniedTools.map(({ tool, summary, iteration }) => [
    iteration,
    tool,
    html`<code>${summary}</code>`,
  ]);
  return section(
    'network',
    'Network',
    `${plural(count(true), 'request')} allowed, ${count(false)} denied, apart from model calls`,
    [
      requests.length > 0 && table(['Decision', 'Request', 'Why', 'Times'], requests),
      tools.length > 0 && html`<h3>Denied tool calls</h3>${table(['Iteration', 'Tool', 'Call'], tools)}`,
    ],
  );
}

export function recordSection(state: RunState, source: Source): Html {
  const facts: [string, string | undefined][] = [
    ['Run', state.id],
    // A report gets shared, and the path could name its user.
    ['Repository', source.link && state.repository.root],
    ['Head', state.head],
    ['Base', state.base],
    ['Image', state.image && `${state.image.name} ${state.image.id}`],
    ['Engine', state.engine],
    ['Policy', state.policyHash],
    ['roundpen', state.version],
    ...standingWarnings(state).map((text): [string, string] => ['Warning', text]),
    ...state.deliveries.map(({ commit, where }): [string, string] => [
      'Delivered',
      `${commit.slice(0, 12)} to ${where}`,
    ]),
  ];
  const rows = facts.map(([name, value]) => value && html`<dt>${name}</dt><dd><code>${value}</code></dd>`);
  return section('record', 'Record', false, html`<dl class="card facts">${rows}</dl>`);
}
