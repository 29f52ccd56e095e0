import { closeSync, openSync, readSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { orUndefined, UsageError } from '../util/errors.js';
import type { RunEvent, RunStarted } from './events.js';
import { JOURNAL_FORMAT } from './format.js';
import { applyEvent, initialState, type RunState, totalTokens } from './state.js';

/** Where an event's line is in the journal. */
export interface Span {
  offset: number;
  bytes: number;
}

const READ_BYTES = 1024 ** 2;
const LINE_FEED = 0x0a;
/** Transcripts are nearly all of a long journal, and only a few of their entries are ever shown. */
const SKIM = {
  fromBytes: 512,
  head: /^\{"type":"activity","step":"([\w-]+)","activity":\{"kind":"(?!tool-denied")/,
  tail: /\},"at":"([\dTZ:.-]+)"\}$/,
};

/** Reads a journal in bounded memory, and picks up where it left off when asked again. */
export class JournalReader {
  /** Bytes read so far, up to the end of the last whole line. */
  offset = 0;
  private eventOffset = 0;

  constructor(private readonly file: string) {}

  /**
   * The events written since the last call. A last line with no end is torn or still being written.
   * With `skim`, a long activity is not parsed and comes as empty output, unless it is a denial.
   */
  async *events({ skim = false } = {}): AsyncGenerator<RunEvent> {
    const file = await open(this.file);
    try {
      for (let buffer = Buffer.allocUnsafe(READ_BYTES); ; ) {
        const { bytesRead } = await file.read(buffer, 0, buffer.length, this.offset);
        const chunk = buffer.subarray(0, bytesRead);
        let start = 0;
        for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
          this.eventOffset = this.offset;
          const event = (skim && skimmed(chunk, start, end)) || parsed(chunk, start, end);
          this.check(event);
          this.offset += end + 1 - start;
          start = end + 1;
          yield event;
        }
        if (bytesRead < buffer.length) return;
        if (start === 0) buffer = Buffer.allocUnsafe(buffer.length * 2);
      }
    } finally {
      await file.close();
    }
  }

  /** Where the latest event is. */
  get span(): Span {
    return { offset: this.eventOffset, bytes: this.offset - this.eventOffset };
  }

  /** Reads earlier events again, in full. */
  eventsAt(spans: Span[]): RunEvent[] {
    const file = openSync(this.file, 'r');
    try {
      return spans.map(({ offset, bytes }) => {
        const line = Buffer.allocUnsafe(bytes);
        const event = parsed(line, 0, readSync(file, line, 0, bytes, offset));
        this.eventOffset = offset;
        this.check(event);
        return event;
      });
    } finally {
      closeSync(file);
    }
  }

  /** The error for a latest event that makes no sense. */
  damage(): UsageError {
    return new UsageError(
      `${this.file} is damaged at byte ${this.eventOffset}.`,
      'Restore it from a backup, or cut the file off there to keep what came before.',
    );
  }

  private check(event: RunEvent | undefined): asserts event is RunEvent {
    if (typeof event?.type !== 'string' || (this.eventOffset === 0) !== (event.type === 'run.started'))
      throw this.damage();
    if (event.type === 'run.started' && event.format > JOURNAL_FORMAT) {
      throw new UsageError(
        `${this.file} was written by roundpen ${event.version}.`,
        'Upgrade roundpen to read it.',
      );
    }
  }
}

/** How a run began, without reading the rest of its journal. */
export async function startedIn(journal: string): Promise<RunStarted | undefined> {
  for await (const event of new JournalReader(journal).events())
    if (event.type === 'run.started') return event;
  return undefined;
}

function parsed(chunk: Buffer, start: number, end: number): RunEvent | undefined {
  return orUndefined(() => JSON.parse(chunk.toString('utf8', start, end)));
}

function skimmed(chunk: Buffer, start: number, end: number): RunEvent | undefined {
  if (end - start < SKIM.fromBytes) return undefined;
  const step = SKIM.head.exec(chunk.toString('latin1', start, start + 128))?.[1];
  const at = step && SKIM.tail.exec(chunk.toString('latin1', end - 40, end))?.[1];
  return step && at ? { type: 'activity', step, activity: { kind: 'output', text: '' }, at } : undefined;
}

/** Folds the reader's new events into `state`, or into a new one. `activities` gets the place of each, by iteration. */
export async function foldJournal(
  reader: JournalReader,
  from?: RunState,
  activities?: Map<number, Span[]>,
): Promise<RunState> {
  let state = from;
  for await (const event of reader.events({ skim: true })) {
    if (event.type === 'run.started') state = initialState(event);
    else if (state && !applies(state, event)) throw reader.damage();
    const n = event.type === 'activity' ? state?.openSteps[event.step] : undefined;
    if (!activities || n === undefined) continue;
    if (!activities.has(n)) activities.set(n, []);
    activities.get(n)?.push(reader.span);
  }
  if (!state)
    throw new UsageError('The run has an empty journal: it never started.', 'Discard it, and run again.');
  return state;
}

/** A total that is no number would pass every limit. */
function applies(state: RunState, event: RunEvent): boolean {
  try {
    applyEvent(state, event);
    return [state.costUsd, state.activeMs, totalTokens(state)].every(Number.isFinite);
  } catch {
    return false;
  }
}
