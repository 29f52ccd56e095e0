import type { Run } from '../../journal/runs.js';
import { openDrafts, type RunState } from '../../journal/state.js';
import type { Range } from '../../snapshot/diff.js';
import type { Veto } from '../../snapshot/types.js';
import { containedSecret } from '../agent-text.js';
import type { FileDiff } from '../diff/parse.js';
import { totalOf } from '../diff/stat.js';
import { DRAFT_CAVEAT, heldSecret } from '../drafts.js';
import type { Finding } from '../findings/types.js';
import { checkView } from './checks.js';
import { type DiffView, diffView, pathsOf } from './diff.js';
import { type Content, type Html, html } from './html.js';
import { output, scrollingOutput } from './parts.js';
import { omissionNote, restNote, type Source } from './source.js';
import { transcriptView } from './transcript-view.js';
import { readTranscript } from './transcripts.js';

/** How much of one iteration is shown. */
export interface IterationView {
  source: Source;
  lines: number;
  characters: number;
  transcript: number;
  colourUntil: number;
}

/** The snapshots between which an iteration's change or draft lies, unless it has none that may be shown. */
export function changeOf(state: RunState, n: number): Range | undefined {
  const iteration = state.iterations.find((it) => it.n === n);
  if (iteration?.commit && !containedSecret(iteration))
    return { from: iteration.parent, to: iteration.commit };
  const draft = openDrafts(state).find((it) => it.n === n);
  return draft && { from: draft.from, to: draft.commit };
}

/** An iteration's diff has its vetoes as notes, each at its place. */
export function iterationDiff(state: RunState, n: number, view: IterationView): DiffView {
  const vetoes = state.iterations.find((it) => it.n === n)?.vetoes ?? [];
  const findings = vetoes.map(
    ({ path, line, message }): Finding => ({
      kind: 'veto',
      risk: 'medium',
      message: `Rejected: ${message}`,
      file: path,
      line,
    }),
  );
  return { ...view, iteration: n, findings };
}

/** One iteration in full: why it got its verdict, what the agent said and did, and its change. */
export function iterationBody(run: Run, n: number, files: FileDiff[], view: IterationView): Html {
  const { state } = run;
  const { source, characters } = view;
  const iteration = state.iterations.find((it) => it.n === n);
  if (iteration && containedSecret(iteration)) {
    const what = 'This iteration held a secret, so its change and transcript are left out';
    return omissionNote(what, `diff ${state.id} --iteration ${n}`);
  }
  const draft = openDrafts(state).find((it) => it.n === n);
  const isPrivate = draft && heldSecret(draft);
  const { reason = '', vetoes = [], checks = [], result = '' } = iteration ?? {};
  const { notes = '', leftOut = [] } = iteration ?? draft ?? {};
  const part = (name: string, title: string, body: Content) =>
    html`<div id="${name}-of-${n}"><h3>${title}</h3>${body}</div>`;
  const words = (name: string, title: string, text: string) =>
    text.trim() && part(name, title, html`<blockquote>${scrollingOutput(text, characters)}</blockquote>`);
  const list = (some: Veto[]) => html`<ul>${some.map(({ message }) => html`<li>${message}</li>`)}</ul>`;
  const checkRows = checks.map((check, index) =>
    checkView(check, {
      source,
      id: `check-${n}-${index}`,
      max: Math.ceil(characters / checks.length),
      iteration: n,
    }),
  );
  return html`<div class="body">
    ${reason.length > 240 && part('reason', 'Reason', output(reason, characters))}
    ${vetoes.length > 1 && part('vetoes', 'Vetoes', list(vetoes))}
    ${leftOut.length > 0 && part('left-out', 'Left out', list(leftOut))}
    ${words('message', "The agent's last message", result)}
    ${!isPrivate && words('notes', "The agent's notes", notes)}
    ${checks.length > 0 && part('checks', 'Checks', html`<div class="card">${checkRows}</div>`)}
    ${
      files.length > 0 &&
      part('change', `${draft ? 'Unverified draft' : 'Change'}: ${totalOf(files)}`, [
        draft && html`<p class="dim">${DRAFT_CAVEAT}</p>`,
        changeView(files, iterationDiff(state, n, view)),
      ])
    }
    ${
      isPrivate
        ? omissionNote(
            'This draft held a secret, so its notes and transcript are left out',
            `logs ${state.id}`,
          )
        : part('transcript', 'Transcript', transcriptOf(run, n, view))
    }
  </div>`;
}

function changeView(files: FileDiff[], view: DiffView): Content {
  const vetoed = new Set(view.findings.map(({ file }) => file));
  const shown = files.filter(
    (file, at) => at < view.lines / 10 || pathsOf(file).some((it) => vetoed.has(it)),
  );
  const command = `diff ${view.source.id} --iteration ${view.iteration}`;
  return [diffView(shown, view), restNote(files.length - shown.length, 'file', command)];
}

function transcriptOf(run: Run, n: number, { source, transcript: size }: IterationView): Html {
  const transcript = readTranscript(run, n, size);
  const live = run.state.status === 'running' && n in run.state.underWay;
  return transcript
    ? transcriptView(transcript, { source, n, live })
    : html`<p class="dim">${live ? 'The agent has said nothing yet.' : 'The transcript is empty.'}</p>`;
}
