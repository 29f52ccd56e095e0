import { expect, test } from 'vitest';
import { project } from '../support/cli.js';
import { TOOLS_IMAGE } from '../support/images.js';
import { commitFiles } from '../support/temp.js';

const RUST = {
  '.gitignore': 'target\nCargo.lock\n',
  'Cargo.toml': '[package]\nname = "pen"\nversion = "0.1.0"\nedition = "2021"\n',
  'src/lib.rs': 'pub const LEGS: u8 = 3;\n',
  'tests/legs.rs': '#[test]\nfn four() { assert_eq!(pen::LEGS, 4); }\n',
};

test('the loop that init writes runs as it stands', async () => {
  const { dir, roundpen, json } = project(RUST);
  const made = await roundpen('init', '--image', TOOLS_IMAGE);
  expect(made.stdout, made.stderr).toContain('Wrote roundpen.yaml and PROMPT.md for Rust.');
  commitFiles(dir, {}, 'Add a loop');

  const run = await json('run', '--command', 'sed -i s/3/4/ src/lib.rs');
  expect(run, run.stderr).toMatchObject({ status: 'complete', iterations: [{ verdict: 'accepted' }] });
  expect(run.stderr).toContain('0 of 1 test');
});
