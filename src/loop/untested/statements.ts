import { IN_STRING, isPython, withoutComments } from './source.js';

/**
 * Finds statements by their indentation, which works for formatted code in any language. A wrong guess
 * costs one run of the tests that shows nothing.
 */

/** Lines `start` up to but not including `end`, counted from 0. */
export interface Range {
  start: number;
  end: number;
}

export interface Statement extends Range {
  /** The statements in its blocks. */
  inner: Statement[];
}

const CONTINUES = /^([)\]}{.]|(else|elif|elsif|except|catch|finally|rescue|ensure|end|case|default)\b)/;
const DECORATES = /^(@|#\[)/;
const OPENS_BLOCK = /[{:]$|\bdo( \|[^|]*\|)?$|^def /;
const WITHOUT_BEHAVIOUR = [
  /^(import[ {]|from \S+ import |package |(pub )?(use|mod) [^{]*(;|::\{)|#include\b|__all__\b)/,
  /^(export )?(type|interface|declare) [\w{(]|^export [*{]/,
  /^(export )?(async )?function [^{]*\): [^{]*[^{(,]$/,
  /^(#\[cfg\(test\)\]|if (\w+\.)?TYPE_CHECKING:|@(\w+\.)?overload\b)/,
];

/** `code` has each line of the file, empty where it has no behaviour that a test could notice. */
export function outlineOf(path: string, text: string): { code: string[]; statements: Statement[] } {
  const code = withoutComments(path, text);
  const indentOf = (at: number) =>
    code[at]?.startsWith(IN_STRING) ? Infinity : (code[at] ?? '').search(/\S/);
  const trimmed = (at: number) => code[at]?.trimStart() ?? '';
  const opensBlock = (at: number) => (isPython(path) ? /:$/ : OPENS_BLOCK).test(trimmed(at));

  /** `lines` are the numbers of a block's lines that are not blank. */
  function parse(lines: number[]): Statement[] {
    const depth = indentOf(lines[0] ?? 0);
    const found: (Range & { blocks: number[][] })[] = [];
    let header = -1;
    let block: number[] | undefined;
    for (const at of lines) {
      const last = found.at(-1);
      const isInner = indentOf(at) > depth;
      if (last && (isInner || CONTINUES.test(trimmed(at)) || DECORATES.test(trimmed(header))))
        last.end = at + 1;
      else found.push({ start: at, end: at + 1, blocks: [] });
      if (isInner) {
        block?.push(at);
      } else {
        header = at;
        block = opensBlock(at) && indentOf(at + 1) !== Infinity ? [] : undefined;
        if (block) found.at(-1)?.blocks.push(block);
      }
    }
    return found.flatMap(({ start, end, blocks }) => {
      if (!WITHOUT_BEHAVIOUR.some((pattern) => pattern.test(trimmed(start))))
        return [{ start, end, inner: blocks.flatMap(parse) }];
      code.fill('', start, end);
      return [];
    });
  }

  return { code, statements: parse([...code.keys()].filter((at) => code[at] !== '')) };
}

/** The outermost statements that lie wholly inside `range`. */
export function statementsIn(statements: Statement[], range: Range): Statement[] {
  return statements
    .filter(({ start, end }) => start < range.end && end > range.start)
    .flatMap((it) => (it.start >= range.start && it.end <= range.end ? [it] : statementsIn(it.inner, range)));
}
