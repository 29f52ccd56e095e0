import { createHash } from 'node:crypto';
import { isObject, objectOf } from './json.js';
import type { Inspection } from './providers/provider.js';

/** What the provider puts around any request, in tokens. */
const FRAMING = 100;
/** Enough for an agent and its subagents. */
const MOST_REMEMBERED = 64;

export interface InputBound {
  tokens: number;
  /** Takes the provider's own count of this request, to bound those that continue it. */
  confirm(tokens: number): void;
}

interface Counted {
  tokens: number;
  hidden: number;
  preamble: Set<string>;
}

/**
 * An upper bound on a request's input tokens. No token is shorter than a byte, so size is always one, but it
 * is about four times too high. So where a request continues a conversation that the provider has counted,
 * the bound is that count, plus a token for each byte that is new.
 */
export class InputBounds {
  /** By the digest of the conversation up to its last turn. */
  private readonly counted = new Map<string, Counted>();

  of({ preamble, turns, hidden, openEnded }: Inspection): InputBound {
    const parts = preamble.map((part) => ({ ...measure(part), part }));
    let digest = '';
    let earlier: Counted | undefined;
    let newBytes = 0;
    let allBytes = 0;
    for (const turn of turns) {
      const measured = measure(turn, digest);
      digest = measured.digest;
      allBytes += measured.bytes;
      const match = this.counted.get(digest);
      newBytes = match ? 0 : newBytes + measured.bytes;
      earlier = match ?? earlier;
    }

    const unused = new Set(earlier?.preamble);
    for (const { digest, bytes, part } of parts) {
      allBytes += bytes;
      // A deferred tool is not counted until a later turn calls for it.
      if (!unused.delete(digest) || objectOf(part).defer_loading) newBytes += bytes;
    }
    const continued = earlier ? earlier.tokens + newBytes + Math.max(0, hidden - earlier.hidden) : Infinity;

    return {
      tokens: FRAMING + Math.min(allBytes + hidden, continued),
      confirm: (tokens) => {
        if (openEnded) return;
        this.counted.delete(digest);
        this.counted.set(digest, { tokens, hidden, preamble: new Set(parts.map((it) => it.digest)) });
        const [oldest = ''] = this.counted.keys();
        if (this.counted.size > MOST_REMEMBERED) this.counted.delete(oldest);
      },
    };
  }
}

function measure(part: unknown, before = ''): { digest: string; bytes: number } {
  const text = Buffer.from(JSON.stringify(countable(part)) ?? '');
  return { digest: createHash('sha256').update(before).update(text).digest('base64'), bytes: text.length };
}

/** Leaves out cache marks, which move from turn to turn, and image data, which is counted apart. */
function countable(part: unknown): unknown {
  if (!isObject(part)) return part;
  const { cache_control: _, ...rest } = part;
  if (part.type === 'image' && objectOf(part.source).type === 'base64') rest.source = undefined;
  if (part.type === 'input_image') rest.image_url = undefined;
  for (const key of ['content', 'output']) {
    const blocks = part[key];
    if (Array.isArray(blocks)) rest[key] = blocks.map(countable);
  }
  return rest;
}
