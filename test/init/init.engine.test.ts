import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/host/paths.js';
import { npmPackage, serving } from '../gateway/registries.js';
import { mockServer } from '../gateway/support.js';
import { project } from '../support/cli.js';
import { TOOLS_IMAGE } from '../support/images.js';
import { commitFiles, git } from '../support/temp.js';

const RUST = {
  '.gitignore': 'target\nCargo.lock\n',
  'Cargo.toml': '[package]\nname = "pen"\nversion = "0.1.0"\nedition = "2021"\n',
  'src/lib.rs': 'pub const LEGS: u8 = 3;\n',
  'tests/legs.rs': '#[test]\nfn four() { assert_eq!(pen::LEGS, 4); }\n',
};

test('the loop that init writes runs as it stands', async () => {
  const { dir, roundpen, json } = project(RUST);
  const made = await roundpen('init', '--image', TOOLS_IMAGE, '--no-run');
  expect(made.stdout, made.stderr).toContain('Wrote roundpen.yaml and PROMPT.md for Rust.');
  commitFiles(dir, {}, 'Add a loop');

  const run = await json('run', '--command', 'sed -i s/3/4/ src/lib.rs', '--limit=mapTime=off');
  expect(run, run.stderr).toMatchObject({ status: 'complete', iterations: [{ verdict: 'accepted' }] });
  expect(run.stderr).toContain('0 of 1 test');
});

const SCAFFOLD = `set -e
[ "$ROUNDPEN_ITERATION" = 1 ] || exit 0
echo '{ "name": "twice", "scripts": { "test": "node --test" } }' > package.json
echo node_modules > .gitignore
npm install @acme/pad
mkdir src test
echo "require('@acme/pad'); exports.twice = (n) => n * 2;" > src/twice.js
cat > test/twice.test.js <<'END'
require('node:test')('doubles', () => require('node:assert').equal(require('../src/twice.js').twice(2), 4));
END
echo done > "$ROUNDPEN_NOTES_FILE"`;

test('from a spec alone, the agent scaffolds a project with a dependency, and the run ends tested', async () => {
  const packages = {};
  const registry = await mockServer(serving(packages, 'http'), { tls: false });
  const address = `http://127.0.0.1:${registry.port}`;
  Object.assign(packages, npmPackage(address));
  const { dir, roundpen, json } = project(
    { 'SPEC.md': readFileSync(packageFile('examples/new-project/SPEC.md'), 'utf8') },
    { npm_config_registry: `${address}/` },
  );
  rmSync(join(dir, '.git'), { recursive: true });
  git(dir, 'init', '-q');

  const made = await roundpen('init');
  expect(made.stdout, made.stderr).toContain('for a new Node (npm) project, using your SPEC.md');
  expect(made.stdout).toContain('git add . && git commit');
  expect((await roundpen('run', '--command', SCAFFOLD)).stderr).toContain('has no commit yet');
  commitFiles(dir, {}, 'Add a loop');

  // The check passes only if setup ran again, on the agent's manifest.
  const run = await json('run', '--command', SCAFFOLD, '--limit=mapTime=off');
  expect(run, run.stderr).toMatchObject({
    status: 'tested',
    exitCode: 0,
    iterations: [{ verdict: 'accepted' }],
    checks: [{ passed: true, counts: { passed: 1 } }],
  });
});
