// `npm test`: everything that CI checks, from a fresh clone. Arguments go to vitest: `npm test -- test/gateway`.
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withEngine } from './lib/engine.mjs';
import { ensureBaseImage, ensureSandboxImage } from './lib/images.mjs';
import { buildProject, ensureDependencies } from './lib/project.mjs';
import { ensurePrograms, exitCodeOf, run, say, script } from './lib/shell.mjs';
import { ensureToolsImage, TOOLS_IMAGE } from './lib/tools-image.mjs';

/** What the tests run on the host, and the Debian package of each. */
const PROGRAMS = { chromium: 'chromium', openssl: 'openssl', zsh: 'zsh', fish: 'fish' };

await script(async () => {
  await ensureDependencies();
  say('Linting');
  await run([process.execPath, 'node_modules/@biomejs/biome/bin/biome', 'check', '--error-on-warnings', '.']);
  await buildProject();
  await ensurePrograms(PROGRAMS);

  const { code, passed, failed, skipped } = await withEngine(async (engine) => {
    await buildImages(engine);
    say('Testing');
    return vitest(process.argv.slice(2), engine.env);
  });
  console.log(`${passed} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ''}`);
  return code;
});

/** Tests start from an environment with no npm settings, so whatever needs a download is built here. */
async function buildImages(engine) {
  await ensureToolsImage(engine, await ensureBaseImage(engine));
  for (const agents of [[], ['claude'], ['codex']]) await ensureSandboxImage(engine, { agents });
  await ensureSandboxImage(engine, { from: TOOLS_IMAGE });
}

async function vitest(args, env) {
  const dir = mkdtempSync(join(tmpdir(), 'roundpen-results-'));
  const file = join(dir, 'results.json');
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${file}`];
  const code = await exitCodeOf(
    [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...reporters, ...args],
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
