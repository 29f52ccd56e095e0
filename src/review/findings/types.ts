export const RISKS = ['high', 'medium', 'low'] as const;

/** `high` holds a push until a person has acknowledged it. */
export type Risk = (typeof RISKS)[number];

/** Something in a run that deserves a look. */
export interface Finding {
  /** A stable code, such as `ci` or `test-skipped`. An open set. */
  kind: string;
  risk: Risk;
  /** In roundpen's own words. Whatever an agent could have chosen is in `file` and `evidence`. */
  message: string;
  file?: string;
  /** In the file as it is now. */
  line?: number;
  iteration?: number;
  /** The line, name or question that the finding is about. */
  evidence?: string;
}

/** `src/a.ts:12`, `iteration 3`, both, or nothing. */
export function placeOf({ file, line, iteration }: Finding): string {
  const at = file && line ? `${file}:${line}` : file;
  return [at, iteration && `iteration ${iteration}`].filter(Boolean).join(', ');
}
