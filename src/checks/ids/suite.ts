import { posix } from 'node:path';
import type { TestState, Tests } from '../types.js';

/** What one runner, or one report, said. It may hold no test. */
export interface Suite {
  runner: string;
  tests: Test[];
  /** Why it cannot be a pass whatever its tests say, such as `the TAP stream ended early`. */
  fault?: string;
}

export interface Test {
  id: string;
  state: TestState;
}

/** Finds suites in output that it is given a line at a time. */
export interface SuiteReader {
  line(text: string): void;
  end(): Suite[];
}

export const MAX_TESTS = 500_000;
export const MAX_ID_LENGTH = 500;

/** Adds a test, to one past the limit so that the excess shows. */
export function addTest(tests: Test[], id: string, state: TestState): void {
  // The copy lets go of the chunk of output that a slice would keep alive.
  if (tests.length <= MAX_TESTS)
    tests.push({ id: Buffer.from(id.slice(0, MAX_ID_LENGTH)).toString(), state });
}

/** For runners that print only totals. Passes come first, so one pass fewer is a test that stopped passing. */
export function addNumbered(tests: Test[], prefix: string, counts: Record<TestState, number>): void {
  let number = 0;
  for (const state of ['passed', 'failed', 'skipped'] as const) {
    for (let left = Math.min(counts[state], MAX_TESTS + 1 - tests.length); left > 0; left--) {
      addTest(tests, `${prefix} #${++number}`, state);
    }
  }
}

/** Tests of the same name are told apart by their order. */
export function byId(tests: Test[]): Tests {
  const states = new Map<string, TestState>();
  const copies = new Map<string, number>();
  for (const { id, state } of tests) {
    let unique = id;
    while (states.has(unique)) {
      const copy = (copies.get(id) ?? 1) + 1;
      copies.set(id, copy);
      unique = `${id} (${copy})`;
    }
    states.set(unique, state);
  }
  return Object.fromEntries(states);
}

/**
 * A file that cannot load, or a suite whose hook throws, shows as one failed test with its own name.
 * Once that is mended the entry goes, and the tests inside it show instead.
 */
export function gaveWayToTests(id: string, idsNow: string[]): boolean {
  return (
    id === '' || idsNow.some((other) => other.startsWith(id) && /^(?: > |\.)/.test(other.slice(id.length)))
  );
}

/** Whether a test comes from this file, as far as its id tells. Ids start where their runner did. */
export function isFromFile(id: string, path: string): boolean {
  const [first = '', second = ''] = id.split(' > ');
  const endsWith = (whole: string, part: string) => `/${whole}`.endsWith(`/${part}`);
  // Go names only the package, and pytest the module with dots and perhaps a class.
  if (path.endsWith('_test.go')) return !path.includes('/') || endsWith(first, posix.dirname(path));
  if (path.endsWith('.py')) return first.split('.').includes(posix.basename(path, '.py'));
  return endsWith(path, first) || endsWith(path, second);
}
