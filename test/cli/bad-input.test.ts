import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CLI, cleanEnv, project } from '../support/cli.js';
import { git, tempDir, writeFiles } from '../support/temp.js';

const FLAGS = ['-p', 'Fix it', '--check', 'true'];
const NO_ENGINE = { DOCKER_HOST: `unix://${tempDir()}/none.sock` };

function expectRefusal({ exitCode, stdout, stderr }, code, message) {
  expect(stdout + stderr).toMatch(message);
  expect(stdout + stderr).not.toMatch(/\n\s+at /);
  expect(exitCode).toBe(code);
}

test('no repository, and no commit', async () => {
  const cwd = tempDir();
  const run = () =>
    execa(process.execPath, [CLI, 'run', ...FLAGS], {
      cwd,
      env: cleanEnv(),
      extendEnv: false,
      reject: false,
    });
  expectRefusal(await run(), 2, /git repository[\s\S]*git init/);
  git(cwd, 'init', '-q');
  expectRefusal(await run(), 2, /no commit[\s\S]*git commit/);
});

test.each([
  [[], /roundpen init/],
  [['-p', 'Fix it'], /no checks[\s\S]*--check/],
  [[...FLAGS, '--iteration', '3'], /Did you mean --iterations/],
  [[...FLAGS, '--iterations', 'many'], /iterations needs a whole number/],
  [[...FLAGS, '--limit', 'memry=1g'], /Did you mean "memory"/],
  [[...FLAGS, '--plan', 'plan.md'], /plan.md is not in the commit/],
  [[...FLAGS, '--policy', 'nmp'], /nmp/],
  [[...FLAGS, '--agent', 'gemini'], /--command/],
])('run %j leaves no run behind', async (args, message) => {
  const { roundpen } = project({ a: '' }, NO_ENGINE);
  expectRefusal(await roundpen('run', ...args), 2, message);
  expect((await roundpen('ls', '--json')).stdout).toBe('[]');
});

test('no key, and no engine', async () => {
  const { roundpen, json } = project({ a: '' }, NO_ENGINE);
  expectRefusal(await roundpen('run', ...FLAGS), 3, /ANTHROPIC_API_KEY/);
  expectRefusal(await roundpen('run', ...FLAGS, '--command', 'true', '--detach'), 3, /none\.sock/);
  expect(await json('run', ...FLAGS)).toMatchObject({
    status: 'error',
    costUsd: 0,
    iterations: [],
    exitCode: 3,
  });
});

test("a stranger's loop file gains no budget, host or build until each file is trusted as it stands", async () => {
  const loop =
    'agent: { command: "true" }\nchecks: ["true"]\nlimits: { usd: 26 }\npolicy: [open.yaml]\nimage: { dockerfile: Dockerfile }\n';
  const files = {
    'roundpen.yaml': loop,
    'open.yaml': 'allow: [{ host: out.test, methods: [GET] }]',
    Dockerfile: 'FROM scratch',
  };
  const { dir, roundpen } = project(files, NO_ENGINE);
  for (const file of ['open.yaml', 'Dockerfile', 'roundpen.yaml']) {
    expectRefusal(await roundpen('run'), 2, new RegExp(`roundpen trust ${file}`));
    await roundpen('trust', file);
  }
  expectRefusal(await roundpen('run'), 3, /none\.sock/);

  writeFiles(dir, { 'roundpen.yaml': loop.replace('26', '27') });
  expectRefusal(await roundpen('run'), 2, /usd: \$27.00, over the ceiling of \$25.00/);
  expectRefusal(await roundpen('run', '--usd', '99'), 3, /none\.sock/);
});

test("a stranger's loop file reads no untracked file, and starts no crowd of services", async () => {
  const services = Array.from({ length: 9 }, (_, at) => `s${at}: { image: redis, ports: ${at + 1} }`);
  const loops = { a: 'prompt: .env', b: 'policy: .env', c: 'output: .env', d: `services: { ${services} }` };
  const files = Object.entries({ ...loops, e: 'prompt: task.txt', f: 'prompt: mine.md' }).map(
    ([name, line]) => [`.roundpen/${name}.yaml`, `agent: { command: cat }\nchecks: none\n${line}\n`],
  );
  const { dir, roundpen } = project({ ...Object.fromEntries(files), 'task.txt': 'Do it' }, NO_ENGINE);
  writeFiles(dir, { '.env': 'PASSWORD: canary: value', 'mine.md': 'Do it' });
  const refusals = {
    a: /\.env, which git does not track/,
    b: /not named as/,
    c: /not named as/,
    d: /services: 9/,
  };
  for (const [name, message] of Object.entries(refusals)) {
    const ran = await roundpen('run', name);
    expectRefusal(ran, 2, message);
    expect(ran.stderr).not.toContain('canary');
  }
  for (const args of [['e'], ['f'], ['a', '--prompt-file', '.env']]) {
    expectRefusal(await roundpen('run', ...args), 3, /none\.sock/);
  }
});

test('untrusted input does not meet a credential that may write, unless the operator says so', async () => {
  const policy =
    'allow: [{ host: api.test, methods: [POST], credential: api }]\ncredentials: { api: { env: API_TOKEN, header: "Authorization: Bearer {}" } }';
  const { roundpen } = project(
    { 'issue.txt': 'Hello', 'policy.yaml': policy },
    { ...NO_ENGINE, API_TOKEN: 'made-up-token' },
  );
  const args = ['run', ...FLAGS, '--command', 'true', '--policy', 'policy.yaml', '--input', 'issue.txt'];
  expectRefusal(await roundpen(...args), 2, /untrusted input, and a credential that may write/);
  expectRefusal(await roundpen(...args, '--allow-untrusted-writes'), 3, /none\.sock/);
});
