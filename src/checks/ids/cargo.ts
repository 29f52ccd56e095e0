import type { TestState } from '../types.js';
import { addNumbered, addTest, type Suite, type SuiteReader, type Test } from './suite.js';

const STATES: Record<string, TestState> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };
const BINARY = /^ +Running (?:unittests )?(\S+) \((?:\S*\/)?([\w-]+)-[0-9a-f]{16}\)$/;
const TOTALS = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored;/;

/** Reads `cargo test`: each test binary's name, its tests, then its totals. */
export class CargoReader implements SuiteReader {
  private readonly tests: Test[] = [];
  private binary = 'cargo';
  /** Set from a binary's `running N tests` until its totals. */
  private named: Test[] | undefined;
  private ran = false;
  private cutShort = false;
  private benchmarking = false;

  line(text: string): void {
    // `cargo bench` prints totals too, though it runs no test.
    if (text.startsWith('    Finished ')) this.benchmarking = /^ +Finished `?bench\b/.test(text);
    if (this.benchmarking) return;
    const [, source, crate] = BINARY.exec(text) ?? /^ +(Doc-tests) (\S+)$/.exec(text) ?? [];
    if (crate) this.binary = `${crate} > ${source}`;
    if (/^running \d+ tests?$/.test(text)) {
      this.abandon();
      this.named = [];
    }
    if (!this.named) return;
    const [, name, state = ''] = /^test (.+?) \.\.\. (ok|FAILED|ignored)\b/.exec(text) ?? [];
    const stable = name?.replace(/ \(line \d+\)| - should panic$/, '');
    if (stable) addTest(this.named, `${this.binary} > ${stable}`, STATES[state] ?? 'failed');
    const totals = TOTALS.exec(text);
    if (!totals) return;
    const [passed = 0, failed = 0, skipped = 0] = totals.slice(1).map(Number);
    // --quiet prints dots, and --nocapture mixes the tests' own output into their lines.
    if (this.named.length === passed + failed + skipped) this.keep(this.named);
    else addNumbered(this.tests, this.binary, { passed, failed, skipped });
    this.named = undefined;
    this.ran = true;
  }

  end(): Suite[] {
    this.abandon();
    const fault = this.cutShort ? 'the tests ended early' : undefined;
    return this.ran ? [{ runner: 'cargo', tests: this.tests, fault }] : [];
  }

  /** A binary that exits before its totals has not run all its tests. */
  private abandon(): void {
    if (!this.named || this.binary === 'cargo') return;
    this.keep(this.named);
    this.ran = true;
    this.cutShort = true;
  }

  private keep(tests: Test[]): void {
    // Tests run in parallel, and only the line numbers that were dropped told an item's doc tests apart.
    const sorted = tests.toSorted((a, b) => a.id.localeCompare(b.id) || rank(a) - rank(b));
    for (const { id, state } of sorted) addTest(this.tests, id, state);
  }
}

const rank = ({ state }: Test) => Object.values(STATES).indexOf(state);
