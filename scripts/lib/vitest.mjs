import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { exitCodeOf } from './shell.mjs';

/** Prints the closing line for what `vitest` gave, and gives its exit code. */
export function conclude({ code, passed, failed, skipped }) {
  console.log(`${passed} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ''}`);
  return code;
}

/** `launcher` is a command that goes before Node's. */
export async function vitest(args, env, launcher = []) {
  const dir = mkdtempSync(join(tmpdir(), 'roundpen-results-'));
  const file = join(dir, 'results.json');
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${file}`];
  const code = await exitCodeOf(
    [...launcher, process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...reporters, ...args],
    { env },
  );
  const files = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).testResults : [];
  rmSync(dir, { recursive: true });

  const statuses = files.flatMap((it) => it.assertionResults.map(({ status }) => status));
  const count = (wanted) => statuses.filter((status) => status === wanted).length;
  const [passed, failed] = [count('passed'), count('failed')];
  // A file that does not load, or an error outside any test, fails the run with no failed test to show for it.
  return { code, passed, failed: failed || (code === 0 ? 0 : 1), skipped: statuses.length - passed - failed };
}
