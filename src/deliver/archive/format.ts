import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { z } from 'zod';
import { codeOf, messageOf, UsageError } from '../../util/errors.js';
import { formatSize } from '../../util/format.js';
import { parseJson } from '../../util/json.js';
import { LineSplitter } from '../../util/lines.js';

/** An exported run is one gzip stream: a header line, a line for each event, an empty line, and a git pack. */

const NAME = 'roundpen-run';
const VERSION = 1;
const MAX_LINE_BYTES = 32 * 1024 ** 2;
const MAX_JOURNAL_BYTES = 2 * 1024 ** 3;

const header = z.object({ format: z.literal(NAME), version: z.number() });

export async function* encodeArchive(
  events: AsyncIterable<unknown>,
  pack: () => AsyncIterable<Buffer>,
): AsyncGenerator<Buffer | string> {
  yield `${JSON.stringify({ format: NAME, version: VERSION })}\n`;
  for await (const event of events) yield `${JSON.stringify(event)}\n`;
  yield '\n';
  yield* pack();
}

export function damaged(file: string, why: string): UsageError {
  return new UsageError(
    `${file} cannot be imported: ${why}.`,
    'Export the run again with `roundpen export`.',
  );
}

/** Reads an archive once, in bounded memory: first `events`, then `pack`. */
export class ArchiveReader {
  private readonly chunks: AsyncIterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(private readonly file: string) {
    this.chunks = pipeline(createReadStream(file), createGunzip(), () => {})[Symbol.asyncIterator]();
  }

  async *events(): AsyncGenerator<unknown> {
    const lines = this.lines();
    const { data } = header.safeParse(this.parse((await lines.next()).value ?? ''));
    if (!data) throw damaged(this.file, 'it is not an exported run');
    if (data.version > VERSION) {
      throw new UsageError(
        `${this.file} was exported by a newer roundpen.`,
        'Upgrade roundpen to import it.',
      );
    }
    for await (const line of lines) yield this.parse(line);
  }

  async *pack(): AsyncGenerator<Buffer> {
    for (let chunk: Buffer | undefined = this.rest; chunk; chunk = await this.next()) yield chunk;
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }

  private parse(line: string): unknown {
    const value = parseJson(line);
    if (value === undefined) throw damaged(this.file, 'it is not an exported run');
    return value;
  }

  /** The lines before the empty one. What follows it in the same chunk is kept for `pack`. */
  private async *lines(): AsyncGenerator<string, void> {
    const splitter = new LineSplitter(MAX_LINE_BYTES);
    let [received, consumed] = [0, 0];
    for (let chunk = await this.next(); chunk; chunk = await this.next()) {
      for (const { text, bytes, continues } of splitter.push(chunk)) {
        consumed += bytes + 1;
        if (continues) throw damaged(this.file, `an event is larger than ${formatSize(MAX_LINE_BYTES)}`);
        if (consumed > MAX_JOURNAL_BYTES) {
          throw damaged(this.file, `its journal is larger than ${formatSize(MAX_JOURNAL_BYTES)}`);
        }
        if (text === '') {
          this.rest = chunk.subarray(consumed - received);
          return;
        }
        yield text;
      }
      received += chunk.length;
    }
    throw damaged(this.file, 'it ends early');
  }

  private async next(): Promise<Buffer | undefined> {
    try {
      return (await this.chunks.next()).value;
    } catch (error) {
      if (codeOf(error)?.startsWith('Z_'))
        throw damaged(this.file, 'it is cut short, damaged, or not an exported run');
      throw new UsageError(
        `Cannot read ${this.file}: ${messageOf(error)}`,
        'Name a file that `roundpen export` wrote.',
      );
    }
  }
}
