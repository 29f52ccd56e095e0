import { UsageError } from '../../../util/errors.js';
import { parsePriority, slug } from '../../draft.js';
import { BULLET, type Line } from './scan.js';

/** A task's settings, written in brackets after its title or on lines of its own. */
export interface Fields {
  title: string;
  details: string;
  check?: string;
  allowEdit?: string[];
  priority?: number;
  /** As written: `T012, T013`. One in the title may be mere prose. */
  dependencies: { text: string; inTitle: boolean }[];
}

const FIELD = /^[*_]{0,2}(check|depends[ -]?on|priority|allow[ -]?edit)[*_]{0,2} ?:[*_]{0,2}(.*)$/is;
const INLINE_CHECK = /\(check ?: {0,9}(``.{1,2000}?``|`[^`]{1,2000}`) ?\)/i;
const INLINE_PRIORITY = /[([](?:priority: ?(\w{1,10})|(p\d))[)\]]/i;

export function readFields(heading: string, body: Line[], path: string): Fields {
  const inline = INLINE_CHECK.exec(heading);
  const title = heading.replace(INLINE_CHECK, '').replace(/\s+/g, ' ').trim();
  const checks = inline?.[1] ? [commandIn(inline[1])] : [];
  const [, named, numbered] = INLINE_PRIORITY.exec(title) ?? [];
  let priority = parsePriority(named ?? numbered ?? '');
  const dependencies = [...title.matchAll(/\(depends on:?([^()]*)\)/gi)].map(([, text = '']) => ({
    text,
    inTitle: true,
  }));

  const allowEdit: string[] = [];

  for (const line of body.filter(({ code }) => !code)) {
    const [, name = '', value = ''] = FIELD.exec(line.text.replace(/^\*\*/, '__').replace(BULLET, '')) ?? [];
    if (/^depends/i.test(name)) dependencies.push({ text: value, inTitle: false });
    if (/^allow/i.test(name)) allowEdit.push(...(value.match(/(?<=`)[^`,\s][^`]*(?=`)|[^`,\s]+/g) ?? []));
    if (/^priority/i.test(name)) priority = parsePriority(slug(value)) ?? priority;
    if (!/^check/i.test(name)) continue;
    checks.push(commandIn(value));
    if (checks.at(-1)) continue;
    throw new UsageError(
      `${path}, line ${line.number}: this check is not one command in backticks.`,
      'Write it as check: `npm test`. If it is a note for the agent, start it with another word.',
    );
  }
  const check = checks.length > 1 ? checks.map((command) => `(${command})`).join(' && ') : checks[0];
  return {
    title,
    details: dedent(body),
    ...(check && { check }),
    ...(allowEdit.length > 0 && { allowEdit }),
    priority,
    dependencies,
  };
}

function commandIn(text: string): string | undefined {
  const [, double, single] = /^(?:``(.+)``|`([^`]+)`)\.?$/.exec(text.trim()) ?? [];
  return (double ?? single)?.trim();
}

function dedent(lines: Line[]): string {
  const margin = lines.reduce(
    (least, { text, indent }) => (text ? Math.min(least, indent) : least),
    Infinity,
  );
  return lines
    .map(({ text, indent }) => (text ? ' '.repeat(indent - margin) + text : ''))
    .join('\n')
    .trim();
}

const NOTHING = /^(?:none|nothing|n-a|)$/;
const MAX_RANGE = 200;

/**
 * Turns what tasks say they depend on into ids and titles. `idsIn` finds the plan's kind of id in prose.
 * Anything else is passed on, so that linking reports it, unless it is only a remark in the title.
 */
export function dependencyReader(tasks: Fields[], idsIn: (text: string) => string[]) {
  const titles = new Set(tasks.map(({ title }) => slug(title)));
  return ({ dependencies }: Fields): string[] =>
    dependencies.flatMap(({ text, inTitle }) =>
      (titles.has(slug(text)) ? [text] : text.split(/[,;]/)).flatMap((part) => {
        if (titles.has(slug(part))) return [part.trim()];
        const ids = idsIn(spellOutRanges(part));
        return ids.length > 0 || inTitle || NOTHING.test(slug(part)) ? ids : [part.trim()];
      }),
    );
}

/** `T012-T014` is `T012 T013 T014`. */
function spellOutRanges(text: string): string {
  return text.replace(
    /\b(?<!\.)(T?)(\d{1,6}) ?(?:[-–]|to|through) ?\1(\d{1,6})\b/i,
    (whole, prefix, from, to) => {
      const length = Number(to) - Number(from) + 1;
      if (length < 1 || length > MAX_RANGE) return whole;
      return Array.from(
        { length },
        (_, step) => prefix + String(Number(from) + step).padStart(from.length, '0'),
      ).join(' ');
    },
  );
}
