import { isContainer, partsOf } from '../checks/ids/index.js';
import type { CheckResult } from '../checks/types.js';
import { named } from './compare.js';

const WILDCARD = '…';
const VARIABLE = /\d+|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b/g;

/** An id's shape is the id with each number, weekday and month replaced by 0. */
function shapeOf(id: string): string {
  return id.replace(VARIABLE, '0');
}

/** Whether some test is gone, and another has appeared whose name differs only in numbers or dates. */
export function differOnlyInNumbers(
  { tests: before = {} }: CheckResult,
  { tests: after = {} }: CheckResult,
): boolean {
  const fresh = new Set(
    Object.keys(after)
      .filter((id) => !before[id])
      .map(shapeOf),
  );
  return Object.keys(before).some((id) => !after[id] && fresh.has(shapeOf(id)));
}

/**
 * Some tests have the time or a random value in their name, which shows when two runs of one snapshot disagree.
 * Such tests are renamed after the words that stay the same, and numbered, so they are compared by count.
 */
export class UnstableNames {
  /** Each pattern's name, and its place in the order in which they were learnt. */
  private readonly patterns = new Map<string, number>();
  private readonly prefixes = new Set<string>();
  private readonly stable = new Set<string>();

  learn(first: CheckResult, second: CheckResult): void {
    const onlyIn = (run: CheckResult, other: CheckResult) =>
      Object.keys(this.apply(run).tests ?? {}).filter(
        (id) => !(id in (other.tests ?? {})) && !this.isRenamed(id),
      );
    const [gone, appeared] = [onlyIn(first, second), onlyIn(second, first)];
    // With different counts, tests were lost or gained and not renamed.
    if (gone.length === 0 || gone.length !== appeared.length) return;
    // The ids also differ without a rename if a file crashed in one run, or each run stopped at a different failure.
    const isSameTest = (id: string, other = '') =>
      shapeOf(id) === shapeOf(other) ||
      (first.tests?.[id] === 'passed' &&
        second.tests?.[other] === 'passed' &&
        (isContainer(id) || partsOf(id).file === partsOf(other).file));
    if (!gone.every((id, at) => isSameTest(id, appeared[at]))) return;
    for (const id of Object.keys(first.tests ?? {})) if (id in (second.tests ?? {})) this.stable.add(id);
    for (const [at, id] of gone.entries()) {
      const { prefix, suffix } = commonWords(shapeOf(id), shapeOf(appeared[at] ?? ''));
      const name = `${prefix}${WILDCARD}${suffix}`;
      if (!this.patterns.has(name)) this.patterns.set(name, this.patterns.size);
      this.prefixes.add(prefix);
    }
  }

  apply(result: CheckResult): CheckResult {
    if (this.patterns.size === 0 || !result.tests) return result;
    const seen = new Map<string, number>();
    const rename = (id: string) => {
      if (this.stable.has(id) || this.isRenamed(id)) return id;
      const name = this.patternOf(shapeOf(id));
      if (name === undefined) return id;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return `${name} #${seen.get(name)}`;
    };
    const names = new Map(Object.keys(result.tests).map((id) => [id, rename(id)]));
    const renamed = <T>(byId: Record<string, T>) =>
      Object.fromEntries(Object.entries(byId).map(([id, value]) => [names.get(id) ?? id, value]));
    return { ...result, tests: renamed(result.tests), failures: result.failures && renamed(result.failures) };
  }

  /** One check's result, with its unstable names replaced. */
  resultIn(results: CheckResult[] | undefined, check: string): CheckResult | undefined {
    const result = named(results, check);
    return result && this.apply(result);
  }

  /** The earliest pattern that fits. It is looked up by the shape's own words, since there can be one for each test. */
  private patternOf(shape: string): string | undefined {
    const spaces = [...shape.matchAll(/ /g)].map(({ index }) => index);
    const prefixes = ['', ...spaces.map((at) => shape.slice(0, at + 1))].filter((it) =>
      this.prefixes.has(it),
    );
    const suffixes = ['', ...spaces.map((at) => shape.slice(at))];
    const order = (name: string) => this.patterns.get(name) ?? 0;
    return prefixes
      .flatMap((prefix) => suffixes.map((suffix) => `${prefix}${WILDCARD}${suffix}`))
      .filter((name) => this.patterns.has(name))
      .sort((a, b) => order(a) - order(b))[0];
  }

  private isRenamed(id: string): boolean {
    return this.patterns.has(id.replace(/ #\d+$/, ''));
  }
}

/** The whole words with which two shapes both start, and those with which they both end. */
function commonWords(a: string, b: string): { prefix: string; suffix: string } {
  const [words, others] = [a.split(' '), b.split(' ')];
  let first = words.findIndex((word, at) => word !== others[at]);
  let last = words.findLastIndex((word, at) => word !== others.at(at - words.length));
  // Equal shapes come from ids that differ only in numbers, so the last number is taken for the part that changes.
  if (a === b) first = last = words.findLastIndex((word) => word.includes('0'));
  first = Math.max(0, first);
  const [head, tail] = [words.slice(0, first), words.slice(Math.max(first, last) + 1)];
  return { prefix: head.map((word) => `${word} `).join(''), suffix: tail.map((word) => ` ${word}`).join('') };
}
