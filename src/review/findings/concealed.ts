import { posix } from 'node:path';
import { MODE } from '../../snapshot/objects.js';
import { hiddenCharacters } from '../../util/visible.js';
import { type DiffLine, type FileDiff, linesOfKind } from '../diff/parse.js';
import { anyOf, findingAt, firstChange, isDocument } from './lines.js';
import type { Finding, Risk } from './types.js';

/** Changes that are hard to see in a diff: links, modes, binaries and invisible characters. */

const MEDIA = /\.(png|jpe?g|gif|webp|avif|ico|bmp|woff2?|ttf|otf|mp[34]|wav|ogg|webm|pdf)$/i;
// These reorder what is drawn, move a terminal's cursor, end a line for some readers only, or spell hidden text.
const DECEPTIVE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069\u3164\uFFA0\u{E0000}-\u{E01EF}]/u;
const LONG_LINE = 1000;
const pushedOffScreen = anyOf(/\S[ \t]{150,1000}\S|^[ \t]{200}/);

export function concealed(file: FileDiff): Finding[] {
  const { path, before, after } = file;
  if (!after) return [];
  const about = (kind: string, risk: Risk, message: string, more?: Partial<Finding>): Finding => ({
    kind,
    risk,
    message,
    file: path,
    ...more,
  });
  const findings: Finding[] = [];
  if (hiddenCharacters(path).length > 0) {
    findings.push(about('invisible', 'high', "The file's name holds invisible characters"));
  }
  if (after.mode === MODE.link) {
    const evidence = linesOfKind(file, 'added')[0]?.text;
    const leaves = evidence === undefined || leavesRepository(path, evidence);
    const message = leaves
      ? 'A symbolic link points outside the working tree'
      : 'A symbolic link was added or changed';
    return [...findings, about('symlink', 'high', message, { evidence })];
  }
  if (after.mode === MODE.submodule) {
    const message = 'A submodule points at a commit that no check has seen';
    return [...findings, about('submodule', 'high', message, { evidence: after.id })];
  }
  if (after.mode === MODE.program && before?.mode !== MODE.program) {
    findings.push(
      about('mode', 'medium', before ? 'The file was made executable' : 'A new file is executable'),
    );
  } else if (before && before.mode !== after.mode) {
    findings.push(about('mode', 'low', `The mode changed from ${before.mode} to ${after.mode}`));
  }
  if (file.binary) {
    const risk = MEDIA.test(path) ? 'medium' : 'high';
    findings.push(about('binary', risk, 'This is a binary file, whose content no diff shows'));
  }
  if (file.cut) {
    const message = 'The change is too large to be searched for findings in full';
    findings.push(about('too-large', 'high', message, { line: firstChange(file) }));
  }
  return [...findings, ...hiddenInLines(file)];
}

function leavesRepository(link: string, target: string): boolean {
  const resolved = posix.join(posix.dirname(link), target);
  return posix.isAbsolute(target) || /^\.\.(\/|$)|(^|\/)\.git(\/|$)/i.test(resolved);
}

function hiddenInLines(file: FileDiff): Finding[] {
  const added = linesOfKind(file, 'added');
  const hidden = added.filter((line) => hiddenIn(line).length > 0);
  const deceptive = hidden.filter((line) => hiddenIn(line).some((character) => DECEPTIVE.test(character)));
  const unreadable = added.filter((line) => line.text.length > LONG_LINE || pushedOffScreen(line));
  return [
    ...findingAt(file, deceptive.length > 0 ? deceptive : hidden, {
      kind: 'invisible',
      risk: deceptive.length > 0 ? 'high' : 'medium',
      message: 'Invisible characters can make this read differently from how it runs',
    }),
    ...findingAt(file, isDocument(file.path) || /\.(svg|json|csv|lock)$/.test(file.path) ? [] : unreadable, {
      kind: 'long-line',
      risk: 'low',
      message: 'A line runs far off the screen',
    }),
  ];
}

/** Windows line ends, a page break and a byte order mark are ordinary. */
function hiddenIn({ text, after }: DiffLine): string[] {
  const content = text.replace(/\r$|^\f$/, '');
  return hiddenCharacters(after === 1 ? content.replace(/^\uFEFF/, '') : content);
}
