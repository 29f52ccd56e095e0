import type { Task } from './types.js';

/** What a format's reader makes of a file, before its tasks are named, linked and put in order. */
export interface Draft {
  format: string;
  tasks: DraftTask[];
}

export interface DraftTask extends Omit<Task, 'id'> {
  /** Where the plan gives one. */
  id?: string;
  /** Lower comes first. */
  priority: number;
  /** For messages, such as `line 12`. */
  place: string;
  /** What turns it from open to done, or from done to open. */
  toggle(): Edit[];
}

/** Replaces the text from `start` up to `end`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export const MEDIUM = 2;
const PRIORITIES = new Map([
  ['critical', 0],
  ['urgent', 0],
  ['highest', 0],
  ['top', 1],
  ['high', 1],
  ['medium', MEDIUM],
  ['med', MEDIUM],
  ['normal', MEDIUM],
  ['low', 3],
  ['lowest', 4],
]);

/** `high`, `P1` or `1`. */
export function parsePriority(text: string): number | undefined {
  const word = text.trim().toLowerCase();
  return /^p?-?\d+(\.\d+)?$/.test(word) ? Number(word.replace('p', '')) : PRIORITIES.get(word);
}

/** Lower-case words with dashes between, so that case, emphasis and punctuation make no difference. */
export function slug(text: string): string {
  return (
    text
      .normalize('NFKC')
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  ).join('-');
}
