import type { TestState } from '../types.js';
import { addTest, type Suite, type SuiteReader, type Test } from './suite.js';

const STATES: Record<string, TestState> = { PASS: 'passed', FAIL: 'failed', SKIP: 'skipped' };
const RESULT = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/;
const BENCHMARK = /^(Benchmark\S*?)(?:-\d{1,4})? *\t *\d+\t/;
const PACKAGE = /^(ok {2}|FAIL|\? {3})\t(\S+)/;

/** Reads `go test -v` and `go test -json`. A package's name comes after its tests. */
export class GoReader implements SuiteReader {
  private readonly tests: Test[] = [];
  private pending: Test[] = [];
  private ran = false;
  private verbose = false;
  private quiet = false;

  line(text: string): void {
    if (text.startsWith('{"Time":')) this.event(text);
    else this.plain(text);
  }

  private plain(text: string): void {
    if (text === 'PASS' || text.startsWith('=== RUN ')) this.verbose = true;
    // What a test printed last may share the line.
    const [, state = '', name] = RESULT.exec(text.slice(Math.max(0, text.lastIndexOf('--- ')))) ?? [];
    if (name) addTest(this.pending, name, STATES[state] ?? 'failed');
    const [, benchmark] = BENCHMARK.exec(text) ?? [];
    if (benchmark) addTest(this.pending, benchmark, 'passed');
    const [, outcome, pkg] = PACKAGE.exec(text) ?? [];
    if (!pkg) return;
    this.ran = true;
    if (outcome === 'ok  ' && !this.verbose) this.quiet = true;
    for (const test of this.pending) addTest(this.tests, `${pkg} > ${test.id}`, test.state);
    if (outcome === 'FAIL' && !this.pending.some((test) => test.state === 'failed')) {
      addTest(this.tests, pkg, 'failed');
    }
    this.pending = [];
  }

  end(): Suite[] {
    // Without -v, which a command can turn off, passing tests go unnamed.
    return this.ran && !this.quiet ? [{ runner: 'go', tests: this.tests }] : [];
  }

  private event(text: string): void {
    const [, action = '', pkg, name] =
      /"Action":"(pass|fail|skip)","Package":"([^"]+)"(?:,"Test":"((?:[^"\\]|\\.)+)")?/.exec(text) ?? [];
    if (pkg) this.ran = true;
    if (name) addTest(this.tests, `${pkg} > ${name}`, STATES[action.toUpperCase()] ?? 'failed');
  }
}

/** The lines that `-v` adds for tests that did not fail, which would crowd out those that did. */
export function isGoChatter(line: string): boolean {
  return /^(?:=== (?:RUN|PAUSE|CONT|NAME) | *--- PASS: \S+ \([\d.]+s\)$)/.test(line);
}
