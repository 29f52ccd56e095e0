const NEWLINE = 0x0a;

/** Splits a stream into lines in bounded memory. A line over `maxBytes` is reported as undefined. */
export class LineSplitter {
  #pieces: Buffer[] = [];
  #bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly onLine: (line: string | undefined) => void,
  ) {}

  write(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#hold(chunk.subarray(start, end));
      this.flush();
      start = end + 1;
    }
    this.#hold(chunk.subarray(start));
  }

  flush(): void {
    if (this.#bytes === 0) return;
    const line = this.#bytes > this.maxBytes ? undefined : Buffer.concat(this.#pieces).toString();
    this.#pieces = [];
    this.#bytes = 0;
    this.onLine(line);
  }

  #hold(piece: Buffer): void {
    this.#bytes += piece.length;
    if (this.#bytes > this.maxBytes) this.#pieces = [];
    else if (piece.length > 0) this.#pieces.push(piece);
  }
}
