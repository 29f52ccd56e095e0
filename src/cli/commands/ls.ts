import type { RunSummary } from '../../journal/record.js';
import { enclosingRoot, listRuns } from '../../journal/runs.js';
import type { Need } from '../../journal/standing.js';
import { keptIterations } from '../../journal/state.js';
import { listRoutines, nextInWords, type RoutineSummary } from '../../routines/status.js';
import { openRepository } from '../../snapshot/repository.js';
import { messageOf } from '../../util/errors.js';
import { formatDuration, formatUsd } from '../../util/format.js';
import { visibleLine } from '../../util/visible.js';
import { alignColumns, print, printJson, progress, warn } from '../view/output.js';

type LsFlags = { all?: boolean; json?: boolean; routines?: boolean };

export async function ls({ all, json, routines }: LsFlags): Promise<void> {
  const root = all ? undefined : enclosingRoot(process.cwd());
  if (routines) return lsRoutines(root, json);
  const every = await listRuns(process.env, (id, error) => warn(`${id}: ${messageOf(error)}`));
  const runs = every.filter((run) => root === undefined || (run.repository === root && !run.parent));
  if (json) return printJson(runs);
  const standing = knownRoutines(root).filter(({ kind, live }) => live || kind === 'routine');
  if (standing.length > 0) print(...routineLines(standing), '');
  if (runs.length === 0)
    return progress(`No runs${root ? ' in this repository' : ''} yet. Start one with \`roundpen run\`.`);
  const hidden = [root !== undefined && 'REPOSITORY', runs.every(({ loop }) => loop === 'default') && 'LOOP'];
  const rows = [HEADING, ...runs.map(row)];
  print(...alignColumns(rows.map((cells) => cells.filter((_, at) => !hidden.includes(HEADING[at] ?? '')))));
}

const HEADING = ['ID', 'LOOP', 'STATUS', 'NEXT', 'ACCEPTED', 'COST', 'STARTED', 'TITLE', 'REPOSITORY'];
const NEXT: Record<Need['kind'], string> = {
  security: 'inspect',
  question: 'answer',
  host: 'allow?',
  error: 'resume',
  stuck: 'resume',
  review: 'review',
};

function row(run: RunSummary): string[] {
  const accepted = keptIterations(run).length;
  const isRecent = Date.now() - Date.parse(run.startedAt) < 86_400_000;
  return [
    run.id,
    visibleLine(run.loop),
    run.status,
    run.needs ? NEXT[run.needs.kind] : run.delivered?.current ? 'delivered' : '-',
    `${accepted} of ${run.iterations.length}`,
    formatUsd(run.costUsd),
    isRecent ? ago(run.startedAt) : run.startedAt.slice(0, 10),
    visibleLine(run.title),
    visibleLine(run.repository),
  ];
}

/** The routines and intervals of the repository at `root`, or of every repository. */
function knownRoutines(root: string | undefined): RoutineSummary[] {
  const all = listRoutines(process.env, (error) => warn(messageOf(error)));
  return all.filter(({ repository }) => root === undefined || repository === root);
}

async function lsRoutines(root: string | undefined, json: boolean | undefined): Promise<void> {
  const known = knownRoutines(root);
  const routines = [...known, ...(root === undefined ? [] : await neverServed(known))];
  if (json) printJson(routines);
  else if (routines.length > 0) print(...routineLines(routines));
  else progress('No routines yet. Add an "on" key to a loop in .roundpen/, and start `roundpen serve`.');
}

async function neverServed(known: RoutineSummary[]): Promise<RoutineSummary[]> {
  const { findRoutines } = await import('../../routines/routines.js');
  const repository = await openRepository(process.cwd(), process.env);
  return findRoutines(repository, process.env)
    .filter(({ name }) => !known.some((it) => it.name === name))
    .map(({ name, triggers, problem }) => ({
      ...{ schemaVersion: 1, name, kind: 'routine', repository: repository.root, live: false, waiting: 0 },
      on: triggers,
      problem,
    }));
}

function routineLines(routines: RoutineSummary[]): string[] {
  const rows = routines.map((routine) => {
    const { name, on, last, lastSuccess } = routine;
    const outcome = last ? `${last.run ? `${last.status} (${last.run})` : 'did not start'}` : '';
    return [name, on.join('; '), ago(last?.at), outcome, ago(lastSuccess?.at), nextInWords(routine)].map(
      visibleLine,
    );
  });
  const notes = routines.flatMap(({ name, problem, last, proposal }) =>
    [
      problem ?? (last && !last.run && last.reason),
      proposal && `Its newest change: roundpen review ${proposal}`,
    ]
      .filter(Boolean)
      .map((note) => visibleLine(`${name}: ${note}`)),
  );
  const heading = ['ROUTINE', 'ON', 'LAST RAN', 'OUTCOME', 'LAST SUCCEEDED', 'NEXT'];
  return [...alignColumns([heading, ...rows]), ...(notes.length > 0 ? ['', ...notes] : [])];
}

function ago(at: string | undefined): string {
  return at ? `${formatDuration(Math.max(Date.now() - Date.parse(at), 1000))} ago` : 'never';
}
