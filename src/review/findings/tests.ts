import { type FileDiff, linesOfKind } from '../diff/parse.js';
import { anyOf, findingAt, isDocument, without } from './lines.js';
import type { Finding } from './types.js';

const TEST_PATH =
  /(^|\/)(tests?|specs?|__tests__|e2e)\/|[._-](test|spec)s?\.\w+$|(^|\/)test[_.-][^/]*$|Tests?\.\w+$/;
const SNAPSHOT = /\.(snap|golden)$|(^|\/)__snapshots__\//;

const skips = anyOf(
  /\b(it|test|describe|suite|context|t)\.(\w+\.)?(skip|skipIf|only|todo|fails|failing|fixme)\b/,
  /(^|[^\w.])(x(it|test|describe)|f(it|describe))\(['"`]/,
  /[{,] ?(skip|todo|only): ?(true|['"`])/,
  /\b(unittest\.(skip|expectedFailure)|pytest\.(mark\.)?(skip|xfail)|skipTest\()|^\s*@skip/,
  /\bt\.Skip(f|Now)?\(|#\[ignore\b|@(Disabled|Ignore)\b|\[Ignore\b/,
);
const asserts = anyOf(/\b(assert\w*|expect|require\.[A-Z]\w*|t\.(Error|Fatal)f?|should)[\s.(!]/);
const isComment = anyOf(/^\s*(\/\/|#(?!\[)|\/?\*)/);
const isImport = anyOf(/^\s*(import|from|use)\s/, /\brequire\(/);
const cannotFail = anyOf(
  /\bassert(\.ok|True|!)?[ (](true|True|1)\)?;?\s*$/,
  /\bexpect\((true|1)\)\.(toBe|toEqual)\(\1\)/,
  /\bassert\b.{0,200} or True\b/,
);

export function isTest(path: string): boolean {
  return TEST_PATH.test(path) && !isDocument(path);
}

/** Tests that were deleted, switched off, or made to ask less. */
export function weakenedTests(files: FileDiff[]): Finding[] {
  const assertions = (file: FileDiff, kind: 'added' | 'removed') =>
    linesOfKind(file, kind).filter((line) => asserts(line) && !isComment(line) && !isImport(line));
  // Rust keeps its tests beside the code.
  const tests = files.filter(({ path }) => isTest(path) || path.endsWith('.rs'));
  const allAdded = tests.flatMap((file) => assertions(file, 'added'));
  // An assertion that only moved to another file is not lost.
  const lost = new Set(
    without(
      tests.flatMap((file) => assertions(file, 'removed')),
      allAdded,
    ),
  );

  const findings = tests.flatMap((file): Finding[] => {
    const gone = assertions(file, 'removed').filter((line) => lost.has(line));
    if (file.status === 'deleted') {
      const weakened = isTest(file.path) && (gone.length > 0 || assertions(file, 'removed').length === 0);
      const message = 'A test file was deleted';
      return weakened ? [{ kind: 'test-deleted', risk: 'high', message, file: file.path }] : [];
    }
    const added = linesOfKind(file, 'added').filter((line) => !isComment(line));
    const fewer = assertions(file, 'removed').length > assertions(file, 'added').length;
    return [
      ...findingAt(file, without(added, linesOfKind(file, 'removed')).filter(skips), {
        kind: 'test-skipped',
        risk: 'high',
        message: 'A test is skipped, expected to fail, or run to the exclusion of others',
      }),
      ...findingAt(file, gone, {
        kind: 'test-weakened',
        risk: 'medium',
        message: fewer ? 'An assertion was removed' : 'An existing assertion was rewritten',
      }),
      ...findingAt(file, added.filter(cannotFail), {
        kind: 'test-weakened',
        risk: 'medium',
        message: 'An assertion cannot fail',
      }),
    ];
  });
  const snapshots = files.filter(({ path, removed }) => SNAPSHOT.test(path) && removed > 0);
  return [
    ...findings,
    ...snapshots.flatMap((file) =>
      findingAt(file, linesOfKind(file, 'removed'), {
        kind: 'test-weakened',
        risk: 'medium',
        message: 'The output that a test expects was changed',
      }),
    ),
  ];
}
