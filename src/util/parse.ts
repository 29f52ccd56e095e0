import { distance } from 'fastest-levenshtein';
import type { z } from 'zod';
import { UsageError } from './errors.js';

type Issue = z.core.$ZodIssue;
type Path = PropertyKey[];

/** Validates `value`, or throws one error that says what is wrong with it in the user's terms. */
export function parseWith<T extends z.ZodType>(schema: T, value: unknown, name: string): z.output<T> {
  // A file is parsed once, so compiling a parser for it would take longer than it saves.
  const result = schema.safeParse(respell(schema, value), { reportInput: true, jitless: true });
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap((issue) => narrow(issue, []));
  // A misspelt key also makes the right one missing, so report only the misspelling.
  const unknown = issues.filter((issue) => issue.code === 'unrecognized_keys');
  const problems = (unknown.length > 0 ? unknown : issues).flatMap((issue) => describe(issue, schema));
  const [only] = problems;
  throw new UsageError(
    problems.length === 1 ? `${name}: ${only}` : `${name}:\n  ${problems.slice(0, 10).join('\n  ')}`,
  );
}

/** Corrects the case and separators of keys, such as `max_turns` to `maxTurns`, where that is unambiguous. */
export function respell(schema: z.ZodType, value: unknown, path: Path = []): unknown {
  if (value === null || typeof value !== 'object' || path.length > 8) return value;
  if (Array.isArray(value)) return value.map((item, at) => respell(schema, item, [...path, at]));
  const known = keysAt(schema, path);
  const respelt = new Map<string, unknown>();
  for (const [key, inner] of Object.entries(value)) {
    const meant =
      known.find((it) => normalizeKey(it) === normalizeKey(key) && !(it in value) && !respelt.has(it)) ?? key;
    respelt.set(meant, respell(schema, inner, [...path, meant]));
  }
  return Object.fromEntries(respelt);
}

function normalizeKey(key: string): string {
  return key.toLowerCase().replace(/[-_ ]/g, '');
}

/** Of a union's alternatives, keeps the one that the user evidently meant. */
function narrow(issue: Issue, above: Path): Issue[] {
  const path = [...above, ...issue.path];
  if (issue.code !== 'invalid_union') return [{ ...issue, path }];
  const alternatives = issue.errors.map((issues) => issues.flatMap((inner) => narrow(inner, path)));
  const isWrongType = (inner: Issue) =>
    inner.path.length === path.length &&
    (inner.code === 'invalid_type' ||
      inner.code === 'invalid_union' ||
      (inner.code === 'invalid_value' && typeof inner.input !== typeof inner.values[0]));
  const weight = (issues: Issue[]) =>
    issues.reduce((sum, inner) => sum + (inner.code === 'unrecognized_keys' ? inner.keys.length : 1), 0);
  const [best] = alternatives
    .filter((issues) => !issues.some(isWrongType))
    .sort((a, b) => weight(a) - weight(b));
  return best ?? [{ ...issue, path }];
}

function describe(issue: Issue, schema: z.ZodType): string[] {
  const where = pathText(issue.path) || 'the file';
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(schema, issue.path);
    return issue.keys.map((key) => {
      const meant = closest(key, known);
      const hint = meant ? `Did you mean "${meant}"?` : `The keys here are ${known.join(', ')}.`;
      return `unknown key "${pathText([...issue.path, key])}". ${hint}`;
    });
  }
  if (issue.code === 'invalid_key') return [`${where} ${issue.issues[0]?.message ?? 'is not a valid name'}.`];
  if (issue.input === undefined && issue.code !== 'custom') return [`${where} is missing. Add it.`];
  if (issue.input === null) return [`${where} is empty. Give it a value, or remove it.`];
  const given =
    typeof issue.input === 'object' ? '' : ` (it is ${JSON.stringify(issue.input)?.slice(0, 80)})`;
  return [`${where} ${requirement(issue)}${given}.`];
}

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a set of "key: value" lines',
  record: 'a set of "key: value" lines',
};

function requirement(issue: Issue): string {
  // Our own messages continue a sentence; zod's begin one.
  if (/^[a-z]/.test(issue.message)) return issue.message;
  if (issue.code === 'invalid_type') return `must be ${KINDS[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') return `must be ${issue.values.join(' or ')}`;
  if (issue.code === 'invalid_union') return 'is not in any of the allowed forms';
  return `is wrong: ${issue.message}`;
}

function pathText(path: Path): string {
  return path
    .map((part, at) => (typeof part === 'number' ? `[${part}]` : `${at ? '.' : ''}${String(part)}`))
    .join('');
}

/** The parts of zod's schema definitions through which an object's keys can be reached. */
interface Definition {
  shape?: Record<PropertyKey, z.ZodType>;
  options?: z.ZodType[];
  innerType?: z.ZodType;
  in?: z.ZodType;
  out?: z.ZodType;
  element?: z.ZodType;
  valueType?: z.ZodType;
}

function keysAt(schema: z.ZodType | undefined, path: Path): string[] {
  if (!schema?.def) return [];
  const def = schema.def as Definition;
  const [next, ...rest] = path;
  if (def.shape) return next === undefined ? Object.keys(def.shape) : keysAt(def.shape[next], rest);
  if (def.element ?? def.valueType)
    return next === undefined ? [] : keysAt(def.element ?? def.valueType, rest);
  const inner = def.options ?? [def.innerType, def.in, def.out];
  return [...new Set(inner.flatMap((option) => keysAt(option, path)))];
}

/** The candidate of which `word` is probably a misspelling, if there is one. */
export function closest(word: string, candidates: string[]): string | undefined {
  const key = normalizeKey(word);
  const editsTo = (candidate: string) => distance(key, normalizeKey(candidate));
  const [best] = candidates.toSorted((a, b) => editsTo(a) - editsTo(b));
  if (best !== undefined && editsTo(best) <= Math.min(2, word.length / 2)) return best;
  return candidates.find((candidate) => candidate.length > 2 && key.endsWith(normalizeKey(candidate)));
}
