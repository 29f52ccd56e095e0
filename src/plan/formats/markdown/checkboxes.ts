import { groupBy } from '../../../util/group-by.js';
import type { Item } from './items.js';
import { certainIdOf, idOf, isOptionalBox, kindOf, numberOf } from './labels.js';
import { Outline } from './outline.js';
import type { Line } from './scan.js';

/** Finds the tasks of a list of checkboxes, such as fix_plan.md, PRD.md, or spec-kit's or Kiro's tasks.md. */
export function checkboxesIn(lines: Line[], legacy = false): Item[] {
  const items: Item[] = [];
  const outline = new Outline();
  let current: Item | undefined;
  let afterBlank = false;
  for (const line of lines) {
    const { box, heading } = line;
    const depth = line.indent - (current?.line.indent ?? 0);
    // One extra space is a typo, not nesting. Unindented text directly under a task continues that task.
    const belongs = box
      ? depth >= 2 || (!legacy && current && isNumberedUnder(line, current.line))
      : !line.text || (heading ? depth >= 2 : depth > 0 || !afterBlank);
    afterBlank = !line.text;
    if (current && belongs) {
      current.body.push(line);
      if (box && !isOptionalBox(box)) current.boxes.push(box);
      continue;
    }
    if (heading) outline.enter(heading);
    const text = box?.text.replace(/^\* /, '') ?? '';
    current = box && {
      line,
      id: certainIdOf(text),
      text,
      body: [],
      boxes: [box],
      optional: outline.optional || isOptionalBox(box),
      priority: outline.priority,
      isCriterion: outline.listsCriteria,
    };
    if (current) items.push(current);
  }
  return legacy ? items : withLikelyIds(items);
}

/** `3.1` is a step of `3`, and `T3.1` of `T3`, however they are indented. */
function isNumberedUnder(line: Line, parent: Line): boolean {
  const labelOf = ({ box, text }: Line) => box && (idOf(box.text) ?? numberOf(box.text) ?? numberOf(text));
  return labelOf(line)?.startsWith(`${labelOf(parent)}.`) ?? false;
}

/** `T1` is an id. So is `AUTH-1` or `B2`, if another task starts in the same way with another number. */
function withLikelyIds(items: Item[]): Item[] {
  const candidates = new Set(items.flatMap(({ text }) => idOf(text) ?? []));
  const byKind = groupBy([...candidates], kindOf);
  const taken = new Set(items.map(({ id }) => id));
  return items.map((item) => {
    const id = idOf(item.text);
    if (!id || taken.has(id) || (kindOf(id) !== 'T' && byKind.get(kindOf(id))?.length === 1)) return item;
    taken.add(id);
    return { ...item, id };
  });
}
