import { z } from 'zod';
import { parseJson } from '../../util/json.js';
import { Excerpts } from '../ids/failure.js';
import { addTest, type Suite, type SuiteReader, type Test } from '../ids/suite.js';
import type { TestState } from '../types.js';
import type { Reporter } from './types.js';

export const go: Reporter = {
  // -count=1 turns off the cache of results, which misses files that a test reads early or through another program.
  before: `export GOFLAGS="-test.v=true -count=1\${GOFLAGS:+ $GOFLAGS}"`,
  readOutput: () => new GoReader(),
  // What `-v` prints about tests that did not fail would crowd out those that did.
  isNoise: (line) => /^(?:=== (?:RUN|PAUSE|CONT|NAME) | *--- PASS: \S+ \([\d.]+s\)$)/.test(line),
};

const STATES: Record<string, TestState> = { PASS: 'passed', FAIL: 'failed', SKIP: 'skipped' };
const RESULT = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/;
const SWITCH = /^=== (?:RUN|PAUSE|CONT|NAME) +(\S*)/;
const BENCHMARK = /^(Benchmark\S*?)(?:-\d{1,4})? *\t *\d+\t/;
const PACKAGE = /^(ok {2}|FAIL|\? {3})\t(\S+)/;
/** The name under which output is kept that belongs to no test, such as a panic. */
const OUTSIDE = '';

const jsonEvent = z.object({
  Action: z.string(),
  Package: z.string().default(''),
  Test: z.string().optional(),
  Output: z.string().optional(),
});

/** Reads `go test -v` and `go test -json`. In plain output, a package's name comes after its tests. */
export class GoReader implements SuiteReader {
  private readonly tests: Test[] = [];
  private pending: Test[] = [];
  private readonly output = new Excerpts();
  private readonly buildErrors = new Excerpts();
  private readonly packagesWithFailures = new Set<string>();
  private running = OUTSIDE;
  private building: string | undefined;
  private ran = false;
  private verbose = false;
  private quiet = false;

  line(text: string): void {
    if (/^\{"(?:Time|ImportPath)":/.test(text)) this.event(text);
    else this.plain(text);
  }

  end(): Suite[] {
    // Without -v, which a command can turn off, passing tests go unnamed.
    return this.ran && !this.quiet ? [{ runner: 'go', tests: this.tests }] : [];
  }

  private plain(text: string): void {
    if (this.isBuildError(text)) return;
    if (text === 'PASS' || text.startsWith('=== RUN ')) this.verbose = true;
    // What a test printed last may share the line.
    const [, state = '', name] = RESULT.exec(text.slice(Math.max(0, text.lastIndexOf('--- ')))) ?? [];
    const [, benchmark] = BENCHMARK.exec(text) ?? [];
    const [, outcome, pkg] = PACKAGE.exec(text) ?? [];
    const [, next] = SWITCH.exec(text) ?? [];
    if (name) {
      addTest(this.pending, name, STATES[state] ?? 'failed');
      if (state !== 'FAIL') this.output.take(name);
      // A panic is printed after its test's result, and so is every message without -v.
      this.running = state === 'FAIL' ? name : OUTSIDE;
    } else if (benchmark) addTest(this.pending, benchmark, 'passed');
    else if (pkg) this.endPackage(pkg, outcome);
    else if (next !== undefined) this.running = next;
    else if (!/^(?:PASS|FAIL|exit status \d+)$/.test(text)) this.output.add(this.running, text);
  }

  /** The compiler's errors follow a line `# package`. */
  private isBuildError(text: string): boolean {
    const [, pkg] = /^# (\S+?)(?:_test)?(?: \[\S+\])?$/.exec(text) ?? [];
    if (pkg) this.building = pkg;
    else if (SWITCH.test(text) || PACKAGE.test(text) || /^(?:--- |PASS$)/.test(text))
      this.building = undefined;
    else if (this.building && !BENCHMARK.test(text)) this.buildErrors.add(this.building, text);
    else return false;
    return this.building !== undefined;
  }

  private endPackage(pkg: string, outcome?: string): void {
    this.ran = true;
    if (outcome === 'ok  ' && !this.verbose) this.quiet = true;
    for (const { id, state } of this.pending)
      addTest(this.tests, `${pkg} > ${id}`, state, this.output.take(id));
    const rest = this.output.takeAll().map(([, text]) => text);
    if (outcome === 'FAIL' && !this.pending.some(({ state }) => state === 'failed'))
      this.failPackage(pkg, rest.join(''));
    this.pending = [];
    this.running = OUTSIDE;
  }

  /** With no error of its own and no output, it is a package that it imports that does not compile. */
  private failPackage(pkg: string, output: string): void {
    const failure = this.buildErrors.get(pkg) ?? (output.trim() || this.buildErrors.all().join(''));
    addTest(this.tests, pkg, 'failed', failure);
  }

  private event(text: string): void {
    const event = jsonEvent.safeParse(parseJson(text)).data;
    if (!event) return;
    const { Action: action, Package: pkg, Test: name, Output: output } = event;
    const id = name ? `${pkg} > ${name}` : pkg;
    const line = output?.trimEnd() ?? '';
    if (action === 'build-output') this.isBuildError(line);
    if (action === 'output' && !/^ *(?:=== |--- |FAIL\b)/.test(line)) this.output.add(id, line);
    const state = STATES[action.toUpperCase()];
    if (!state || !pkg) return;
    this.ran = true;
    const printed = this.output.take(id);
    if (name) addTest(this.tests, id, state, printed);
    if (state !== 'failed') return;
    if (name) this.packagesWithFailures.add(pkg);
    else if (!this.packagesWithFailures.delete(pkg)) this.failPackage(pkg, printed ?? '');
  }
}
