/** Tells code from what a test could never notice: other files, comments and formatting. */

const SLASH_COMMENTS =
  /\.([cm]?[jt]s|[jt]sx|vue|svelte|go|rs|java|kts?|scala|groovy|swift|dart|cs|php|[ch]|cc|[ch]pp|zig)$/;
const HASH_COMMENTS = /\.(py|rb|exs?|sh|bash|pl)$/;
const NOT_THE_PRODUCT =
  /(^|\/)(\.|docs?\/|(setup|conftest|noxfile)\.py$|mix\.exs$)|\.(config\.\w+|d\.[cm]?ts|gradle\.kts)$/;

// Strings are matched too, since a comment's marker inside one starts no comment. Every closing mark is
// optional, which keeps the search linear in a file that never closes one.
const QUOTED = /\\.|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?/.source;
const SLASH_TOKENS = new RegExp(`(//.*|/\\*[^]*?(?:\\*/|$))|\`(?:\\\\[^]|[^\`\\\\])*\`?|${QUOTED}`, 'g');
const HASH_TOKENS = new RegExp(`((?<!\\S)#.*)|r?("""|''')[^]*?(?:\\2|$)|${QUOTED}`, 'g');

/** Starts each line that lies inside a string, where indentation says nothing about the code. */
export const IN_STRING = '\0';

export function isSource(path: string): boolean {
  return (SLASH_COMMENTS.test(path) || HASH_COMMENTS.test(path)) && !NOT_THE_PRODUCT.test(path);
}

export const isPython = (path: string): boolean => path.endsWith('.py');

/** The file's lines, with comments and docstrings emptied out. */
export function withoutComments(path: string, text: string): string[] {
  const tokens = HASH_COMMENTS.test(path) ? HASH_TOKENS : SLASH_TOKENS;
  let code = '';
  let end = 0;
  for (const { 0: token, 1: comment, 2: tripleQuote, index } of text.matchAll(tokens)) {
    const isProse = comment !== undefined || (tripleQuote !== undefined && startsStatement(text, index));
    code += text.slice(end, index);
    code += isProse ? token.replace(/[^\n]/g, '') : token.replaceAll('\n', `\n${IN_STRING}`);
    end = index + token.length;
  }
  return (code + text.slice(end)).split('\n').map((line) => line.trimEnd());
}

function startsStatement(text: string, index: number): boolean {
  const before = text.slice(Math.max(0, index - 200), index);
  return /(^|\n)[ \t]*$/.test(before) && !/[(,=[]$/.test(before.trimEnd());
}

/** Whether two runs of lines differ only in what a formatter changes. */
export function sameCode(path: string, a: string[], b: string[]): boolean {
  const normalise = (lines: string[]) => {
    const indent = isPython(path) ? /^\s*/.exec(lines.find(Boolean) ?? '')?.[0] : '';
    const tokens = lines.join('\n').match(new RegExp(`${QUOTED}|\\w+|[^\\s;]`, 'g')) ?? [];
    const isTrailingComma = (token: string, at: number) =>
      token === ',' && /^[)\]}]/.test(tokens[at + 1] ?? ')');
    return (
      indent +
      tokens
        .filter((token, at) => !isTrailingComma(token, at))
        .join(' ')
        .replaceAll("'", '"')
    );
  };
  return normalise(a) === normalise(b);
}
