import { StringDecoder } from 'node:string_decoder';

const MAX_LINE_LENGTH = 65_536;
const TAIL_LENGTH = 16_384;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours start with ESC
const COLOUR = /\x1b\[[\d;?]{0,32}[A-Za-z]/g;

/** Cuts output into lines without colours. A line past the limit comes in pieces. */
export class Lines {
  private readonly decoder = new StringDecoder();
  private rest = '';

  constructor(private readonly onLine: (line: string) => void) {}

  write(chunk: Buffer): void {
    const lines = this.decoder.write(chunk).split('\n');
    lines[0] = this.rest + lines[0];
    const last = lines.pop() ?? '';
    for (const line of lines) this.emit(this.shorten(line));
    this.rest = this.shorten(last);
  }

  end(): void {
    if (this.rest) this.emit(this.rest);
    this.rest = '';
  }

  private shorten(line: string): string {
    let start = 0;
    for (; line.length - start > MAX_LINE_LENGTH; start += MAX_LINE_LENGTH) {
      this.emit(line.slice(start, start + MAX_LINE_LENGTH));
    }
    return line.slice(start);
  }

  private emit(line: string): void {
    this.onLine((line.endsWith('\r') ? line.slice(0, -1) : line).replace(COLOUR, ''));
  }
}

/** The end of the output. */
export class Tail {
  private kept = '';

  add(line: string): void {
    this.kept += `${line}\n`;
    if (this.kept.length > 4 * TAIL_LENGTH) this.kept = this.text;
  }

  get text(): string {
    return this.kept.slice(-TAIL_LENGTH);
  }
}
