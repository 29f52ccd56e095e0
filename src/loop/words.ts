/** Reading what an agent says. None of it ever makes a run `complete`. */

/**
 * Whether the answer gives the promise: on a line of its own, or tagged after a last full sentence.
 * Talking about it, quoting it in a code block and echoing the prompt do not count.
 */
export function givesPromise(answer: string, promise: string, prompt: string): boolean {
  const word = promise.replace(/^<promise>(.*)<\/promise>$/, '$1');
  const tagged = `<promise>${word}</promise>`;
  const lines = linesOf(answer.replace(/^ *```[\s\S]*?^ *```/gm, ''));
  const asked = linesOf(prompt);
  const echoed = (at: number) =>
    asked.some((line, there) => {
      const same = (step: number) =>
        lines[at + step] !== undefined && lines[at + step] === asked[there + step];
      return line === lines[at] && (same(-1) || same(1));
    });
  return lines.some((line, at) => {
    const plain = line
      .replace(/^[*`]+|(?<![*`])[*`]+$/g, '')
      .replace(/(?<=<promise>)\s+|(?<!\s)\s+(?=<\/promise>$)/g, '');
    if (plain === word || plain === tagged) return !echoed(at);
    const closesAnswer = at === lines.length - 1 && plain.endsWith(tagged) && !asked.includes(line);
    return closesAnswer && /[.!]\s+$/.test(plain.slice(0, -tagged.length));
  });
}

function linesOf(text: string): string[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

export interface Claim {
  done: boolean;
  /** Why the agent cannot go on. */
  blocked?: string;
}

/** What the first line of the agent's notes says. */
export function claimOf(notes: string): Claim {
  const [first = '', ...rest] = linesOf(notes.replace(/^[\s#*]+/, ''));
  const blocked = /^blocked\**(?:$|\s*[:–—-]\**\s*(.*))/i.exec(first);
  return {
    done: /^done\**\s*(?:$|[.!:–—-])/i.test(first),
    blocked: blocked ? blocked[1] || rest[0] || 'no reason given' : undefined,
  };
}

/** The JSON that an answer is, or ends with. */
export function lastJson(answer: string): unknown {
  const fenced = [...answer.matchAll(/^ *```\w*\n([\s\S]*?)^ *```/gm)].at(-1)?.[1];
  const starts = [...answer.matchAll(/(?<=^|\s)[[{]/g)].slice(0, 200).map(({ index }) => answer.slice(index));
  for (const candidate of [answer, ...starts, fenced ?? '']) {
    try {
      // What is nested too deep to be written again could never be journalled.
      return JSON.parse(JSON.stringify(JSON.parse(candidate)));
    } catch {}
  }
  return undefined;
}
