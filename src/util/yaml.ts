import { type Document, parseDocument, visit } from 'yaml';
import { messageOf, UsageError } from './errors.js';
import { withinTime } from './interruptible.js';
import { decodeText } from './text.js';

const TIMEOUT_MS = 30_000;
// The parser's own limit of 100 refuses large Compose files. A long text gets fewer, since each may repeat most of it.
const MAX_ALIASES = 10_000;
const MAX_EXPANDED_CHARS = 100 * 2 ** 20;

/** Parses a YAML (or JSON) file, however it was saved. `name` is for messages. */
export function readYaml(bytes: Uint8Array, name: string): unknown {
  return withinTime(TIMEOUT_MS, () => parseYaml(bytes, name), name);
}

function parseYaml(bytes: Uint8Array, name: string): unknown {
  const text = decodeText(bytes, name)
    .text.replace(/\r\n?/g, '\n')
    // Spaces pasted from a web page.
    .replace(/(?<=^|:|^[ \u00a0]*-)[ \u00a0]+/gm, (gap) => ' '.repeat(gap.length));
  const parse = (source: string) => parseDocument(source, { merge: true, logLevel: 'silent' });
  const asWritten = parse(text);
  // YAML forbids tabs as indentation, but they are unambiguous where no line uses spaces.
  const tabbed = asWritten.errors.length > 0 && !/^\t* +\S/m.test(text);
  const document = tabbed ? parse(text.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))) : asWritten;
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const line = error.linePos?.[0].line ?? 1;
    const source = text.split('\n')[line - 1] ?? '';
    const cause = error.message.replace(/ at line \d+, column \d+[\s\S]*/, '');
    throw new UsageError(`${name}, line ${line}: ${cause}.\n  ${source.trim()}`, cureFor(error.code, source));
  }
  refuseCycles(document, name);
  try {
    return document.toJS({ maxAliasCount: Math.min(MAX_ALIASES, MAX_EXPANDED_CHARS / text.length) });
  } catch (error) {
    throw new UsageError(
      `${name}: ${messageOf(error)}.`,
      'Put quotes around a value that starts with * or &.',
    );
  }
}

/** An alias can make a YAML value contain itself, and code that walks such a value would never end. */
function refuseCycles(document: Document, name: string): void {
  visit(document, {
    Alias(_, { source }, above) {
      if (!above.some((node) => 'anchor' in node && node.anchor === source)) return;
      throw new UsageError(`${name}: &${source} holds itself.`, `Remove the *${source} that is inside it.`);
    },
  });
}

function cureFor(code: string, source: string): string {
  if (/^ *\t/.test(source)) return 'Indent with spaces alone: mixed with them, a tab has no certain width.';
  if (source.startsWith('```')) return 'Remove the ``` lines around it.';
  if (code === 'DUPLICATE_KEY') return 'Keep one of the two.';
  if (code === 'MULTIPLE_DOCS') return 'Remove the --- line, or put the text above it in a comment.';
  return 'Check the indentation, start a title or remark with #, and put quotes around a value that holds ": " or starts with a symbol.';
}
