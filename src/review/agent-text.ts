import type { Iteration, RunState } from '../journal/state.js';

/** Whether the iteration was rejected for a secret. Reviews get shared, so they show nothing that it wrote or said. */
export function containedSecret({ vetoes }: Pick<Iteration, 'vetoes'>): boolean {
  return vetoes.some(({ kind }) => kind === 'secret');
}

/** The latest thing that the agent said, or nothing. */
export function lastWords({ iterations }: RunState): string {
  const said = iterations
    .filter((it) => !containedSecret(it) && !it.undone)
    .map(({ result, notes }) => result.trim() || notes.trim());
  return said.findLast(Boolean) ?? '';
}

/** A report-only loop's answer as text. */
export function answerOf({ ending }: RunState): string | undefined {
  return typeof ending?.result === 'string' ? ending.result : JSON.stringify(ending?.result, null, 2);
}
