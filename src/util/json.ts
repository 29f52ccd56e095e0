import { orUndefined } from './errors.js';

export type Json = Record<string, unknown>;

const MAX_DEPTH = 200;
/** Anthropic's own limit on messages. */
const MAX_LIST_LENGTH = 100_000;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export class InvalidJson extends Error {}

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function objectOf(value: unknown): Json {
  return isObject(value) ? value : {};
}

export function listOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value === undefined || value === null ? [] : [value];
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function countOf(value: unknown): number {
  return isCount(value) ? value : 0;
}

/** Undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  return orUndefined(() => JSON.parse(text));
}

/** For what a provider sends: anything but an object reads as an empty one. */
export function parseLoosely(text: string): Json {
  return objectOf(parseJson(text));
}

/** For what a sandbox sends: refuses whatever two parsers could read differently. */
export function parseStrictly(bytes: Uint8Array): Json {
  let text: string;
  let body: unknown;
  try {
    text = utf8.decode(bytes);
    body = JSON.parse(text);
  } catch {
    throw new InvalidJson('The body must be JSON, in UTF-8.');
  }
  if (!isObject(body)) throw new InvalidJson('The body must be a JSON object.');
  if (countParsedKeys(body, 0) !== countWrittenKeys(text))
    throw new InvalidJson('The body has the same key twice.');
  return body;
}

/** Visits every object in `value`, except under the keys that `visit` returns. */
export function walk(value: unknown, visit: (object: Json) => string[] | undefined): void {
  if (Array.isArray(value)) for (const item of value) walk(item, visit);
  if (!isObject(value)) return;
  const skipped = visit(value);
  for (const key in value) if (!skipped?.includes(key)) walk(value[key], visit);
}

function countParsedKeys(value: unknown, depth: number): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (depth > MAX_DEPTH) throw new InvalidJson(`The body is nested more than ${MAX_DEPTH} deep.`);
  const children = Object.values(value);
  if (children.length > MAX_LIST_LENGTH)
    throw new InvalidJson(`The body has a list of over ${MAX_LIST_LENGTH} items.`);
  let keys = Array.isArray(value) ? 0 : children.length;
  for (const child of children) keys += countParsedKeys(child, depth + 1);
  return keys;
}

/** In valid JSON, each colon outside a string follows one key. */
function countWrittenKeys(text: string): number {
  let keys = 0;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === ':') keys++;
    else if (text[at] === '"') {
      do at = text.indexOf('"', at + 1);
      while (isEscaped(text, at));
    }
  }
  return keys;
}

function isEscaped(text: string, at: number): boolean {
  let start = at;
  while (text[start - 1] === '\\') start--;
  return (at - start) % 2 === 1;
}
