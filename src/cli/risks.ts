import type { Finding } from '../review/findings/index.js';
import { findingLines } from '../review/terminal/findings.js';
import { styleFor } from '../text/style.js';
import { progress } from './output.js';

/** Whether there is a person at the terminal. */
export function isAttended(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY) && !process.env.CI;
}

export function showRisks(risks: Finding[]): void {
  progress('High-risk findings:', ...findingLines(risks, styleFor(process.stderr, process.env)), '');
}
