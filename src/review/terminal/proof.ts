import { type ProofLine, proofLists } from '../../journal/proved.js';
import type { RunState } from '../../journal/state.js';
import type { Style } from '../../util/style.js';
import { oneLine } from './marks.js';

/** What was proved and what was not. Each list starts with a blank line. */
export function proofLines(state: RunState, style: Style): string[] {
  return proofLists(state).flatMap(({ title, holds, claims }) => [
    '',
    style.bold(title),
    ...claims.map((claim) => `  ${holds ? style.green('✓') : style.yellow('?')} ${claimText(claim, style)}`),
  ]);
}

export function claimText({ text, names }: ProofLine, style: Style): string {
  return names ? `${text}  ${style.cyan(oneLine(names, 300))}` : text;
}
