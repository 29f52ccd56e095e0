import { posix } from 'node:path';
import { checkSize } from '../../host/repo-file.js';
import type { Committed } from '../../snapshot/committed.js';
import { decodeText } from '../../util/text.js';
import type { Variables } from './types.js';

/** What projects add to the name of `.env` for the copy that they commit. */
export const EXAMPLE_ENDINGS = ['.example', '.sample', '.template', '.dist'];

const ASSIGNMENT =
  /^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=[ \t]*(?:'([^']*)'|"((?:\\.|[^"\\])*)"|(.*))/gm;

/** Node's own parser is not used, since it sorts the names, and a value may refer to an earlier one. */
export function parseEnvFile(text: string): Variables {
  const variables: Variables = {};
  // A name that the file does not set stays as it is written, since it may be part of a password.
  const expand = (value: string) => interpolate(value, variables, (_name, written) => written);
  for (const [, name = '', single, double, bare = ''] of text.replace(/\r\n?/g, '\n').matchAll(ASSIGNMENT)) {
    const unescaped = double?.replace(/\\(["\\n])/g, (_, char) => (char === 'n' ? '\n' : char));
    variables[name] = single ?? expand(unescaped ?? bare.replace(/(^|\s)#.*/, '').trim());
    checkSize(`The variable ${name}`, variables[name].length);
  }
  return variables;
}

/** Those that a shell can hold. A service's may have dots too, as Elasticsearch's do. */
export function shellVariables(variables: Variables): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => /^[A-Za-z_]\w*$/.test(name)));
}

/** A file of variables as it was committed, or else its committed example. One's own copy holds one's secrets. */
export function committedVariables(committed: Committed, path: string): Variables | undefined {
  for (const name of ['', ...EXAMPLE_ENDINGS].map((ending) => posix.normalize(path + ending))) {
    const content = committed.read(name);
    if (content) return parseEnvFile(decodeText(content, name).text);
  }
  return undefined;
}

const REFERENCE = /\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:(:?)([-+?])((?:[^{}]|\{[^{}]*\})*))?\})/g;

/** Compose's `${NAME:-default}` and its kin. This machine's variables play no part. */
export function interpolate(
  text: string,
  known: Variables,
  ifUnset: (name: string, written: string) => string,
): string {
  return text.replace(REFERENCE, (written, bare, braced, colon, operator, other = '') => {
    if (written === '$$') return '$';
    const name = bare ?? braced;
    const value = Object.hasOwn(known, name) ? known[name] : undefined;
    const isSet = colon ? Boolean(value) : value !== undefined;
    if (operator === '+') return isSet ? interpolate(other, known, ifUnset) : '';
    if (isSet) return value ?? '';
    return operator === '-' ? interpolate(other, known, ifUnset) : ifUnset(name, written);
  });
}
