import { type Entry, plainKey } from './entry.js';

const FLAGS = ['passes', 'completed', 'done'];
const DONE = ['done', 'closed', 'completed', 'complete', 'finished', 'passed', 'passing', 'resolved'];
const SET_ASIDE = ['deferred', 'cancelled', 'canceled', 'skipped', 'wontfix', 'tombstone'];
const OPEN = ['pending', 'open', 'todo', 'notstarted', 'new', 'ready', 'backlog', 'planned'];
const BEGUN = ['inprogress', 'doing', 'active', 'review', 'inreview', 'blocked', 'failed', 'failing'];

export interface State {
  done: boolean;
  /** Deferred or cancelled: nobody is waiting for it. */
  setAside: boolean;
  /** The key and value that would say the opposite. */
  opposite: [key: string, value: boolean | number | string];
}

/** Reads whether tasks are done. A task's state is written back in the words that its list uses. */
export function stateReader(entries: Entry[], usualKey: string): (entry: Entry) => State {
  const statuses = entries.flatMap((entry) => entry.text('status') ?? []);
  const used = (words: string[]) => statuses.find((status) => words.includes(plainKey(status)));
  const opensAndCloses = used(['open', 'closed']) !== undefined || usualKey === 'status';
  const doneWord = used(DONE) ?? (opensAndCloses ? 'closed' : 'done');
  const openWord = used(OPEN) ?? (opensAndCloses ? 'open' : 'pending');
  const listKey = entries.map((entry) => entry.key(...FLAGS, 'status')).find(Boolean) ?? usualKey;

  return (entry) => {
    const key = entry.key(...FLAGS, 'status') ?? listKey;
    const status = plainKey(entry.text('status') ?? '');
    const setAside = SET_ASIDE.includes(status);
    if (plainKey(key) !== 'status') {
      const done = entry.flag(key) ?? false;
      return { done, setAside, opposite: [key, typeof entry.get(key) === 'number' ? Number(!done) : !done] };
    }
    if (entry.text('status') && ![...DONE, ...SET_ASIDE, ...OPEN, ...BEGUN].includes(status)) {
      throw entry.wrong(['status'], 'a state such as pending, in-progress, done or deferred');
    }
    const done = DONE.includes(status);
    return { done, setAside, opposite: [key, done ? openWord : doneWord] };
  };
}
