import { addNumbered, type Suite, type SuiteReader, type Test } from './suite.js';

/** Reads the totals of Python's unittest, and so of Django's runner. */
export class UnittestReader implements SuiteReader {
  private readonly tests: Test[] = [];
  private total: number | undefined;
  private ran = false;

  line(text: string): void {
    const total = /^Ran (\d+) tests? in [\d.]+s$/.exec(text);
    if (total) this.total = Number(total[1]);
    if (this.total === undefined || !/^(?:OK|FAILED|NO TESTS RAN)(?: \(.*\))?$/.test(text)) return;
    const count = (label: string) => Number(new RegExp(`(?:\\(|, )${label}=(\\d+)`).exec(text)?.[1] ?? 0);
    const skipped = Math.min(this.total, count('skipped') + count('expected failures'));
    // One test can fail many times, through subtests.
    const failures = count('failures') + count('errors') + count('unexpected successes');
    const failed = Math.min(this.total - skipped, failures);
    addNumbered(this.tests, 'unittest', { passed: this.total - failed - skipped, failed, skipped });
    this.total = undefined;
    this.ran = true;
  }

  end(): Suite[] {
    return this.ran ? [{ runner: 'unittest', tests: this.tests }] : [];
  }
}
