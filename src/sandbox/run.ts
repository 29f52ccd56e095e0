import type { Command, Exit, Shell } from './types.js';

export interface RunOptions extends Command {
  input?: string | Uint8Array;
  /** How much of the end of the output to keep. */
  keepBytes?: number;
  /** Sees all output as it comes, for callers that need more than its end. */
  onOutput?: (chunk: Buffer, stream: 'stdout' | 'stderr') => void;
}

export interface Ran extends Exit {
  /** The end of stdout and stderr, interleaved. */
  output: string;
  ms: number;
}

/** Runs a command to its end, in bounded memory however much it prints. */
export async function run(shell: Shell, options: RunOptions): Promise<Ran> {
  const { input, keepBytes = 16_384, onOutput, ...command } = options;
  const started = performance.now();
  const child = shell.spawn(command);
  let tail: Buffer = Buffer.alloc(0);
  const drain = async (stream: 'stdout' | 'stderr') => {
    for await (const chunk of child[stream] as AsyncIterable<Buffer>) {
      onOutput?.(chunk, stream);
      tail = (chunk.length >= keepBytes ? chunk : Buffer.concat([tail, chunk])).subarray(-keepBytes);
    }
  };
  // A command may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const [exit] = await Promise.all([child.exit, drain('stdout'), drain('stderr')]);
  return { ...exit, output: tail.toString(), ms: Math.round(performance.now() - started) };
}

export function sh(script: string): string[] {
  return ['sh', '-c', script];
}
