import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { Heartbeat } from '../../src/cli/view/heartbeat.js';
import { initialise } from '../../src/init/index.js';
import { trialReport } from '../../src/init/trial.js';
import { startRun } from '../../src/runs/start.js';
import { project } from '../support/cli.js';
import { tempDir, tempRepo, writeFiles } from '../support/temp.js';

const json = JSON.stringify;
const containing = (text) => expect.stringContaining(text);
const NODE = { 'package.json': json({ scripts: { test: 'node --test' } }), 'test/a.test.js': '' };

async function initIn(folder, files) {
  const dir = join(tempRepo(files), folder);
  const made = await initialise(dir, { PATH: process.env.PATH }, {}, async (_, suggestion) => suggestion);
  return { ...made, loop: parse(readFileSync(join(dir, 'roundpen.yaml'), 'utf8')) };
}

const MEMBERS = {
  'packages/app/package.json': json({ name: 'app', scripts: { test: 'jest' }, dependencies: { ui: '*' } }),
  'packages/ui/package.json': json({ name: 'ui', scripts: { build: 'tsc' }, devDependencies: { core: '*' } }),
  'packages/core/package.json': json({ name: 'core', scripts: { build: 'tsc', test: 'jest' } }),
  'packages/other/package.json': json({ name: 'other', scripts: { build: 'tsc' } }),
};
const NPM = { ...MEMBERS, 'package.json': json({ workspaces: ['./packages/*'] }), 'package-lock.json': '' };
const UV = {
  'pyproject.toml': '[tool.uv.workspace]\nmembers = ["libs/*"]\n[dependency-groups]\ndev = []',
  'uv.lock': 'source = { registry = "https://pypi.org/simple" }',
  '.python-version': '3.13',
  'libs/a/pyproject.toml': '[project]\noptional-dependencies.test = []',
};
const GO = {
  'go.work': 'use (\n\t./a // first\n\tb\n)\nuse ../far',
  'a/go.mod': '',
  'a/x/x.go': '',
  'b/go.mod': '',
};
const CARGO = { 'Cargo.toml': '[workspace]', 'Cargo.lock': '', 'rust-toolchain': '1.80', 'a/Cargo.toml': '' };

test.each([
  [
    'a pnpm package',
    'packages/app',
    {
      ...MEMBERS,
      'package.json': json({ packageManager: 'pnpm@10.1.0', volta: { node: '20.1.0' } }),
      'pnpm-workspace.yaml': 'packages: [packages/**]',
      'pnpm-lock.yaml': '',
    },
    {
      image: 'node:20.1.0',
      setup:
        '(cd ../.. && npm install --global --prefix ~/.local pnpm@10.1.0 && pnpm install --frozen-lockfile)',
      build: 'pnpm --filter app... run build',
      checks: ['pnpm test'],
    },
  ],
  [
    'an npm package',
    'packages/app',
    NPM,
    { setup: '(cd ../.. && npm ci)', build: '(cd ../core && npm run build) && (cd ../ui && npm run build)' },
  ],
  [
    'an npm root with no scripts',
    '',
    NPM,
    { setup: 'npm ci', checks: [{ name: 'app', run: '(cd packages/app && npm test)' }, { name: 'core' }] },
  ],
  [
    'a Yarn package',
    'packages/core',
    {
      ...MEMBERS,
      'package.json': json({ workspaces: { packages: ['packages/*'] } }),
      'yarn.lock': '',
      '.yarnrc.yml': '',
    },
    { setup: containing('yarn install --immutable)'), build: 'yarn run build' },
  ],
  [
    'a package that the workspace leaves out',
    'packages/app',
    { ...MEMBERS, 'pnpm-workspace.yaml': 'packages: [packages/*, "!packages/app"]', 'pnpm-lock.yaml': '' },
    { setup: 'npm install --no-package-lock', checks: ['npm test'] },
  ],
  [
    'a uv member',
    'libs/a',
    UV,
    {
      image: 'python:3.13',
      setup: containing('UV_EXTRA_INDEX_URL uv sync --locked --all-packages --extra test --group dev'),
      checks: ['../../.venv/bin/python -m pytest'],
    },
  ],
  [
    'a Poetry project',
    '',
    { 'pyproject.toml': '[tool.poetry]\ndependencies.python = "^3.13"\ngroup.test.optional = true' },
    { image: 'python:3.13', setup: containing('poetry install --no-root --with test') },
  ],
  ['a Go workspace', '', GO, { checks: ['go test ./a/... ./b/...'] }],
  ["a Go module's folder", 'a/x', GO, { checks: ['go test ./...'] }],
  ['a Cargo member', 'a', CARGO, { image: 'rust:1.80', setup: 'cargo fetch --locked' }],
  ['a Cargo workspace', '', CARGO, { checks: [containing('--workspace')] }],
  [
    'a Maven project with modules',
    '',
    { 'pom.xml': '<modules><module>a</module></modules>', 'a/pom.xml': '' },
    { checks: [{ run: containing('--fail-at-end') }] },
  ],
  [
    'a Gradle module',
    'a',
    {
      'gradle/wrapper/gradle-wrapper.properties': 'distributionUrl=gradle-9.1-bin.zip',
      'a/build.gradle': '',
    },
    { image: 'gradle:9.1' },
  ],
  [
    'unit tests beside Playwright',
    '',
    {
      'package.json': json({
        scripts: { test: 'jest', ui: 'playwright test --ui', 'test:e2e': 'playwright test' },
      }),
      'package-lock.json': '',
      'playwright.config.ts':
        "use: { video: 'on' }, projects: [{ name: 'webkit' }, { name: 'Desktop Chrome' }]",
    },
    {
      packages: ['chromium', 'chromium-headless-shell', 'fonts-liberation', 'ffmpeg'],
      setup: 'npm ci && roundpen-playwright',
      checks: ['npm test', { name: 'browser', run: "npm run test:e2e -- --project='Desktop Chrome'" }],
    },
  ],
])('sets up %s', async (_name, folder, files, expected) => {
  expect((await initIn(folder, files)).loop).toMatchObject(expected);
});

test("takes the services that tests need from a Compose file, and env from the example and the project's service", async () => {
  const { loop, adopted, warnings } = await initIn('api', {
    'api/package.json': NODE['package.json'],
    'api/test/a.test.js': '',
    'api/.env.example':
      'export URL=localhost\r\nMODE="a b" # why\r\nEMPTY=\r\nNODE_ENV=production\r\nOWN=x\r\n',
    'api/.env.test': 'OWN=y',
    'web/package.json': '{}',
    'docker-compose.yml': `services:
  api: { build: api, environment: { URL: db } }
  web: { build: web, ports: [80] }
  adminer: { image: adminer, ports: [8080] }
  db: { image: postgres }`,
  });
  expect(loop.compose).toEqual({ file: '../docker-compose.yml', services: ['db'] });
  expect(loop.env).toEqual({ URL: 'db', MODE: 'a b' });
  expect(adopted).toEqual(['../docker-compose.yml', '.env.example']);
  expect(warnings).toEqual([containing('web, adminer will not start'), containing('NODE_ENV')]);
});

const DB = 'services: { db: { image: postgres } }';
const MORE = 'services: { db: { ports: ["5432:5432"] } }';

test.each([
  [{ 'compose.yml': DB, 'compose.test.yml': MORE }, ['compose.yml', 'compose.test.yml']],
  [{ 'compose.yml': DB, 'compose.override.yml': MORE }, ['compose.yml', 'compose.override.yml']],
  [{ 'compose.yml': DB, 'compose.test.yml': DB }, 'compose.test.yml'],
  [{ 'compose.yml': 'services: { app: { build: . } }', 'compose.dev.yml': DB }, 'compose.dev.yml'],
  [{ 'compose.yml': 'services: { far: { build: ../far }, db: { image: postgres } }' }, 'compose.yml'],
])('finds the Compose files that together give the database: %#', async (files, file) => {
  expect((await initIn('', { ...NODE, ...files })).loop.compose).toEqual({ file, services: ['db'] });
});

test("starts neither the project's published image nor a proxy, and says so", async () => {
  const { loop, warnings } = await initIn('', {
    ...NODE,
    'compose.yml':
      'services: { shop: { image: acme/shop, ports: [80] }, proxy: { image: traefik, ports: [81] } }',
  });
  expect([loop.compose, warnings]).toEqual([undefined, [containing('shop, proxy will not start')]]);
});

test("takes env from the service that uses the others, and leaves out only the sandbox's own proxy", async () => {
  const { loop } = await initIn('', {
    ...NODE,
    'compose.yml': `services:
  mail: { build: { dockerfile: mail.Dockerfile } }
  api: { build: ., depends_on: [db], environment: { TRUST_PROXY: a, https_proxy: b } }
  db: { image: postgres }`,
  });
  expect(loop.env).toEqual({ TRUST_PROXY: 'a' });
});

test("uses a dev container's image, unless its toolchain is a feature, and passes over a broken file", async () => {
  const withFile = (text) => initIn('', { ...NODE, '.nvmrc': '22', '.devcontainer.json': text });
  const { loop } = await withFile('{ "image": "acme/dev" }');
  expect([loop.devcontainer, loop.image]).toEqual(['.devcontainer.json', undefined]);
  expect((await withFile('{ "image": "debian", "features": { "a/node:1": {} } }')).loop.image).toBe(
    'node:22',
  );
  const broken = await withFile('{');
  expect([broken.loop.devcontainer, broken.warnings]).toEqual([undefined, [containing('is not used')]]);
});

test('warns of committed dependencies, which would replace those that setup installs', async () => {
  const { warnings } = await initIn('', { ...NODE, 'node_modules/.bin/jest': '' });
  expect(warnings).toEqual([containing('git rm -r --cached node_modules')]);
});

test('with no engine, init still writes its files and succeeds, and names what it leaves out', async () => {
  const files = { ...NODE, 'compose.yaml': 'services: { db: { image: redis, privileged: true } }' };
  const { roundpen } = project(files, { DOCKER_HOST: `unix://${tempDir()}/none.sock` });
  expect(await roundpen('init')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^Wrote roundpen.yaml and PROMPT.md .*The loop was not tried.*--dry-run/s),
    stderr: containing('db runs without privileged'),
  });
});

test('says what is wrong when the loop does not pass', () => {
  const report = (state) => trialReport({ egress: [], loop: {}, ...state }).join('\n');
  const failing = (output, exitCode = 1) => ({
    baseChecks: [{ name: 'a', summary: 'exit 1', output, exitCode }],
  });
  expect(report({ baseChecks: [{ passed: true }] })).toBe('Setup and the checks pass in a sandbox.');
  expect(report(failing('sh: 1: jest: not found', 127))).toContain('a: jest was not found');
  expect(report(failing('Error: Snapshot `a 1` mismatched'))).toContain('Check that `image`');
  expect(report(failing('connect ECONNREFUSED 127.0.0.1:5432'))).toContain('under `services` or `compose`');
  expect(report({ ending: { reason: 'It broke.', next: 'roundpen resume a-b' } })).toBe(
    'The loop does not work yet: It broke.',
  );
});

test('a silent step is reported at growing intervals, until it ends', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const said = [];
  const heartbeat = new Heartbeat((text) => said.push(text));
  const observe = (event, wasPrinted) =>
    heartbeat.observe({ ...event, at: new Date().toISOString() }, wasPrinted);
  observe({ type: 'notice', level: 'info', text: 'Installing jq' }, true);
  vi.advanceTimersByTime(20_000);
  observe({ type: 'run.prepared' }, true);
  observe({ type: 'step.started', step: 'a', role: 'setup' }, false);
  vi.advanceTimersByTime(60_000);
  observe({ type: 'step.ended', step: 'a' }, false);
  vi.advanceTimersByTime(600_000);
  expect(said).toEqual([
    'still installing jq (15s)',
    'still running setup (15s)',
    'still running setup (38s)',
  ]);
});

test('a plan that is not committed yet is in the suggested commit, and does not stop the trial', async () => {
  const { dir, env } = project(NODE);
  writeFiles(dir, { 'plan.md': '- [ ] One\n' });
  const made = await initialise(dir, env, { plan: 'plan.md' }, async (_, suggestion) => suggestion);
  expect(made).toMatchObject({ plan: 'plan.md', uncommitted: ['plan.md'] });
  (await startRun({ cwd: dir, env, overrides: { plan: undefined } })).close();
  expect((await initIn('', { ...NODE, 'PROMPT.md': 'Work.' })).uncommitted).toEqual([]);
});

test('the commit that init suggests has the plan in it', async () => {
  const { dir, roundpen } = project(NODE, { DOCKER_HOST: `unix://${tempDir()}/none.sock` });
  writeFiles(dir, { 'my plan.md': '- [ ] One\n' });
  expect((await roundpen('init', '--plan', 'my plan.md')).stdout).toContain(
    "git add roundpen.yaml PROMPT.md 'my plan.md' &&",
  );
});
