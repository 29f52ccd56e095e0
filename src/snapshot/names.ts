import { isUtf8 } from 'node:buffer';

/**
 * Git's file names are bytes. Where one is not UTF-8, each of its high bytes becomes a lone surrogate,
 * which no valid name holds, so that every name survives the trip through a string.
 */

const STRAY_BYTE = /[\udc80-\udcff]/gu;

export function decodeFields(output: Buffer): string[] {
  const fields = isUtf8(output)
    ? output.toString().split('\0')
    : output.toString('latin1').split('\0').map(decodeName);
  return fields.slice(0, -1);
}

function decodeName(latin1: string): string {
  const bytes = Buffer.from(latin1, 'latin1');
  if (isUtf8(bytes)) return bytes.toString();
  return latin1.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
}

export function isUtf8Name(name: string): boolean {
  return name.search(STRAY_BYTE) === -1;
}

function encodeName(name: string): Buffer {
  // Latin-1 keeps the low byte of each code unit.
  return Buffer.from(name, isUtf8Name(name) ? 'utf8' : 'latin1');
}

/** Input for a command's `-z --stdin`. */
export function encodeFields(names: string[]): Buffer {
  return Buffer.concat(names.map((name) => encodeName(`${name}\0`)));
}

/** A name in git's C-style quotes. */
export function quoteName(name: string): string {
  const octal = (byte: string) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`;
  const bytes = encodeName(name).toString('latin1');
  return `"${bytes.replace(/[^ -~]|["\\]/g, octal)}"`;
}

/** `a` and `a/b` for `a/b/c`. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
