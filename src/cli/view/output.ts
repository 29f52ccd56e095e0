import { visibleLine } from '../../util/visible.js';

/** Results go to stdout, and progress to stderr. */

export function print(...lines: string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}

export function progress(...lines: string[]): void {
  process.stderr.write(`${lines.join('\n')}\n`);
}

export function warn(text: string): void {
  progress(`warning: ${visibleLine(text)}`);
}

// JSON leaves these as they are, and a terminal or a CI log would act on them.
const UNSAFE = /[\u007f-\u009f\u2028\u2029\p{Cf}]|#(?=#[a-z]{0,16}\[)/giu;

/** One line of JSON that is safe to show, and parses to the same value. */
export function safeJson(value: unknown, indent?: number): string {
  const escapeUnit = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(UNSAFE, (char) =>
    char.split('').map(escapeUnit).join(''),
  );
}

export function printJson(value: unknown): void {
  print(safeJson(value, 2));
}

/** Rows as aligned columns. */
export function alignColumns(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
