import { readFileSync, renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/host/paths.js';
import { changesAnythingElse, manifestFindings } from '../../src/review/findings/dependencies.js';
import { findingsOf } from '../../src/review/findings/index.js';
import { lockedChanges } from '../../src/review/findings/locked.js';
import { FINDING_KINDS, placeOf } from '../../src/review/findings/types.js';
import { recordedRun } from '../support/recorded-run.js';

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const said = (findings) => findings.map(({ risk, kind, evidence }) => `${risk} ${kind}: ${evidence}`);
const npm = (dependencies, more) => json({ dependencies, ...more });
const pom = (version) =>
  `<dependency>\n<artifactId>guava</artifactId>\n<version>${version}</version>\n</dependency>\n`;

test.each([
  [
    'package.json',
    npm({ express: '^4.19' }),
    npm({ express: '^5.1' }),
    'medium dependency-updated: express 4.19 → 5.1',
  ],
  ['package.json', npm({ a: '^1.2.0' }), npm({ a: '~1.10.1' }), 'low dependency-updated: a 1.2.0 → 1.10.1'],
  ['package.json', npm({ a: '0.2.0' }), npm({ a: '0.3.0' }), 'medium dependency-updated: a 0.2.0 → 0.3.0'],
  ['package.json', npm({ a: '1.2.0' }), npm({ a: '1.1.9' }), 'medium dependency-updated: a 1.2.0 → 1.1.9'],
  ['package.json', npm({ a: '1.2.0' }), npm({ a: '*' }), 'medium dependency-updated: a 1.2.0 → *'],
  ['package.json', npm({ a: '1.2.0' }), npm({}), 'low dependency-removed: a 1.2.0'],
  ['package.json', npm({}), npm({ a: '^1.2.0' }), 'high dependency: a 1.2.0'],
  ['requirements.txt', 'flask==2.0\r\n', 'flask==2.1\r\n', 'low dependency-updated: flask 2.0 → 2.1'],
  [
    'pyproject.toml',
    '[project]\ndependencies = ["a>=1", "b"]\n',
    '[project]\ndependencies = ["a>=2", "b"]\n',
    'medium dependency-updated: a 1 → 2',
  ],
  [
    'Cargo.toml',
    '[dependencies]\nserde = { version = "1.0.1" }\n',
    '[dependencies]\nserde = { version = "1.0.9" }\n',
    'low dependency-updated: serde 1.0.1 → 1.0.9',
  ],
  [
    'go.mod',
    'require (\n\ta.test/x v1.0.0 // indirect\n)\n',
    'require (\n\ta.test/x v1.2.0 // indirect\n)\n',
    'low dependency-updated: a.test/x v1.0.0 → v1.2.0',
  ],
  [
    'Gemfile',
    "gem 'rails', '~> 7.0'\n",
    "gem 'rails', '~> 8.0'\n",
    'medium dependency-updated: rails 7.0 → 8.0',
  ],
  ['pom.xml', pom('32.0'), pom('32.1'), 'low dependency-updated: guava 32.0 → 32.1'],
])('%s: %j to %j is only "%s"', (path, before, after, finding) => {
  expect(said(manifestFindings({ path, before, after }))).toEqual([finding]);
  expect(changesAnythingElse({ path, before, after }, false)).toBe(false);
});

test.each([
  ['package.json', npm({ a: '1' }), npm({ a: '1.1' }, { scripts: { build: 'sh x' } })],
  ['package.json', npm({ a: '1' }), npm({ a: '1.1' }, { overrides: { b: '2' } })],
  ['package.json', npm({ a: '1' }), '{ "dependencies": { "a": "1.1" }, "dependencies": { "b": "1" } }'],
  ['requirements.txt', 'a==1\n', '--extra-index-url https://b.test\na==1.1\n'],
  ['Gemfile', "gem 'a', '1'\n", "gem 'a', '1.1'; system('x')\n"],
  ['build.gradle', "api 'a:b:1'\n", "api 'a:b:1.1'; exec('x')\n"],
])('an update in %s does not hide another change', (path, before, after) => {
  expect(changesAnythingElse({ path, before, after }, true)).toBe(true);
});

const entry = (name, version, more) => ({
  [`node_modules/${name}`]: { version, resolved: `https://r.test/${name}/-/${name}-${version}.tgz`, ...more },
});
const lock = (...entries) => json({ packages: Object.assign({ '': {} }, ...entries) });
const yarn = (version, name = 'a') =>
  `a@^1:\n  version "${version}"\n  resolved "https://r.test/${name}/-/${name}-${version}.tgz#abc${version.length}"\n`;
const crate = (name, version) =>
  `[[package]]\nname = "${name}"\nversion = "${version}"\nsource = "registry+https://r.test/index"\n`;

test.each([
  [
    'package-lock.json',
    lock(entry('a', '1.0.0'), entry('b', '1.0.0')),
    lock(entry('a', '1.1.0'), entry('c', '2.0.0')),
    ['high dependency: c 2.0.0 added', 'medium lockfile: a 1.0.0 → 1.1.0, c 2.0.0 added, b 1.0.0 removed'],
  ],
  [
    'package-lock.json',
    lock(entry('a', '1.0.0', { hasInstallScript: true })),
    lock(entry('a', '1.1.0', { hasInstallScript: true })),
    'high lockfile: a 1.0.0 → 1.1.0 (install script)',
  ],
  [
    'package-lock.json',
    lock(entry('a', '1.0.0')),
    lock(entry('a', '1.1.0', { resolved: 'https://r.test/x.tgz' })),
    'high lockfile: a 1.0.0 → 1.1.0',
  ],
  ['yarn.lock', yarn('1.0.0'), yarn('1.10.0'), 'medium lockfile: a 1.0.0 → 1.10.0'],
  ['yarn.lock', yarn('1.0.0'), yarn('1.10.0', 'other'), 'high lockfile: a 1.0.0 → 1.10.0'],
  [
    'pnpm-lock.yaml',
    "packages:\n  '@s/a@1.0.0':\n",
    "packages:\n  '@s/a@1.1.0':\n",
    'medium lockfile: @s/a 1.0.0 → 1.1.0',
  ],
  ['Cargo.lock', crate('a', '1.0.0'), crate('a', '1.0.1'), 'medium lockfile: a 1.0.0 → 1.0.1'],
  [
    'Cargo.lock',
    crate('a', '1.0.0'),
    crate('a', '1.0.0') + crate('b', '1.0.0'),
    ['high dependency: b 1.0.0 added', 'medium lockfile: b 1.0.0 added'],
  ],
])('%s, case %#', (path, before, after, finding) => {
  expect(said(lockedChanges({ hunks: [] }, { path, before, after }))).toEqual([finding].flat());
});

const sum = (digit) => digit.repeat(64);
/** One package of each kind of lockfile, with a checksum made of `digit`. */
const PACKAGES = {
  'package-lock.json': (name, version, digit) => entry(name, version, { integrity: `sha512-${sum(digit)}` }),
  'yarn.lock': (name, version, digit) =>
    `"${name}@npm:^${version}":\n  version: ${version}\n  resolution: "${name}@npm:${version}"\n  checksum: ${sum(digit)}\n`,
  'pnpm-lock.yaml': (name, version, digit) =>
    `  ${name}@${version}:\n    resolution: {integrity: sha512-${sum(digit)}}\n`,
  'Cargo.lock': (name, version, digit) => `${crate(name, version)}checksum = "${sum(digit)}"\n`,
  'uv.lock': (name, version, digit) =>
    `${crate(name, version)}sdist = { url = "https://r.test/packages/${digit}0/${digit}1/${sum(digit)}/${name}-${version}.tar.gz", hash = "sha256:${sum(digit)}", size = ${digit} }\n`,
  'go.sum': (name, version, digit) =>
    `${name} v${version} h1:${sum(digit)}=\n${name} v${version}/go.mod h1:${sum(digit)}=\n`,
  'Gemfile.lock': (name, version, digit) => `  ${name} (${version}) sha256=${sum(digit)}\n`,
};

/** The risk of a lockfile in which `a` has a routine update, `b` has the checksum `digit`, and `edit` does the rest. */
function riskOf(path, digit, edit = (text) => text) {
  const whole = (...packages) => {
    const entries = packages.map((it) => PACKAGES[path](...it));
    return path.endsWith('.json') ? lock(...entries) : entries.join('');
  };
  const before = whole(['a', '1.0.0', '1'], ['b', '2.0.0', '2']);
  const after = edit(whole(['a', '1.1.0', '3'], ['b', '2.0.0', digit]));
  return lockedChanges({ hunks: [] }, { path, before, after })[0].risk;
}

test.each(Object.keys(PACKAGES))(
  'a routine update in %s does not hide a changed or lost checksum',
  (path) => {
    expect(riskOf(path, '2')).toBe('medium');
    expect(riskOf(path, '4')).toBe('high');
    const lost = (text) => text.replace(/(sha\d+[-:=]|h1:)?3{64}/g, '');
    expect(riskOf(path, '2', lost)).toBe('high');
  },
);

test.each([
  ['package-lock.json', 'a/-/a-1.1.0', 'a/-/a-0.0.1'],
  ['package-lock.json', 'a/-/a-1.1.0', '@other/a/-/a-1.1.0'],
  ['package-lock.json', '"version": "1.1.0"', '"name": "other", "version": "1.1.0"'],
  ['package-lock.json', '"version": "2.0.0"', '"version": "2.0.0", "hasInstallScript":1'],
  ['package-lock.json', /"version": "1.1.0",\s+"resolved": "[^"]+"/, '"version": "github:other/a"'],
  ['yarn.lock', '"a@npm:1.1.0"', '"b@npm:1.1.0"'],
  ['pnpm-lock.yaml', '{integrity', '{tarball: a.tgz, integrity'],
  ['pnpm-lock.yaml', /^/, 'overrides:\n  b: link:vendor/b\n'],
  ['Cargo.lock', 'registry+https://r.test/index', `git+https://r.test/a#${sum('5')}`],
  ['Gemfile.lock', /^/, `GIT\n  revision: ${sum('5')}\n`],
])('a routine update in %s does not hide that %s became %s', (path, from, to) => {
  expect(riskOf(path, '2', (text) => text.replace(from, to))).toBe('high');
});

test("a version that npm reads as a file's name is no update", () => {
  const versions = { path: 'package.json', before: npm({ a: '1.0.0' }), after: npm({ a: '1.0.1.tgz' }) };
  expect(said(manifestFindings(versions))).toEqual(['high download-address: a: 1.0.1.tgz']);
});

test('a renamed test is a rename, and a CI file and a veto are named at the line that matters', async () => {
  const checks = (name) => Array.from({ length: 8 }, (_, n) => `verify(${name}(${n}));\n`).join('');
  const ci = (name, step) => `name: ${name}\non: push\njobs:\n  a:\n    steps:\n      - run: make\n${step}`;
  const run = await recordedRun({
    'test/a.test.js': checks('a'),
    'test/b.test.js': checks('b'),
    '.github/workflows/ci.yml': ci('CI', ''),
    'src/api.js': '1\n2\n3\n',
  });
  const vetoes = [{ kind: 'protected', path: 'src/api.js', message: 'edited it' }];
  await run.iterate({ 'src/api.js': '1\n2\nthree\n' }, { verdict: 'rejected', vetoes });
  await run.iterate((dir) => {
    renameSync(`${dir}/test/a.test.js`, `${dir}/test/sum.test.js`);
    renameSync(`${dir}/test/b.test.js`, `${dir}/test/b.test.js.bak`);
  });
  await run.iterate({
    '.github/workflows/ci.yml': ci('Checks', '      # Publish\n      - run: make publish\n'),
  });
  const findings = await findingsOf(run.state, run.store);
  expect(findings.map((it) => `${it.kind} ${placeOf(it)}`)).toEqual([
    'ci .github/workflows/ci.yml:8',
    'test-deleted test/b.test.js',
    'veto src/api.js:3, iteration 1',
  ]);
});

test('a byte-order mark changes no finding about a manifest or a lockfile', async () => {
  const files = (mark, version, script) => ({
    'package.json': mark + json({ scripts: { test: script } }),
    'lib/package.json': mark + npm({ a: version }),
    'package-lock.json': mark + lock(entry('a', version)),
  });
  for (const mark of ['', '\uFEFF']) {
    const run = await recordedRun(files(mark, '1.0.0', 'jest'), { loop: { tests: ['test'] } });
    await run.iterate(files(mark, '1.1.0', 'jest --ci'));
    expect(said(await findingsOf(run.state, run.store))).toEqual([
      'medium lockfile: a 1.0.0 → 1.1.0',
      'low dependency-updated: a 1.0.0 → 1.1.0',
    ]);
  }
});

test('the manual lists exactly the kinds that there are', () => {
  const [, section] = readFileSync(packageFile('docs/review.md'), 'utf8')
    .split(/^## /m)
    .filter((it, at) => at === 0 || it.startsWith('Findings'));
  const cells = section.match(/^\| `[^|]*/gm).join();
  expect(new Set(cells.match(/[a-z-]+/g))).toEqual(new Set(FINDING_KINDS));
});
