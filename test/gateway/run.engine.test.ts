import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { project } from '../support/cli.js';
import { containersOf, docker, until } from '../support/engine.js';
import { TOOLS_IMAGE } from '../support/images.js';
import { tempDir, writeFiles } from '../support/temp.js';
import { npmPackage, serving } from './registries.js';
import { mockProxy, mockServer } from './support.js';

const canary = (name) => `canary-${name}-${crypto.randomUUID()}`;

function everythingUnder(dir) {
  const paths = readdirSync(dir, { recursive: true }).map((path) => join(dir, path));
  return paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, 'latin1'));
}

it('uses credentials from a variable, a file, a command and an npmrc, and leaves no trace of any', async () => {
  const secrets = Object.fromEntries(['env', 'file', 'command', 'npmrc'].map((it) => [it, canary(it)]));
  const packages = {};
  const registry = await mockServer(serving(packages, 'http'), { tls: false });
  const address = `127.0.0.1:${registry.port}`;
  Object.assign(packages, npmPackage(`http://${address}`));
  const { promise: released, resolve: release } = withResolvers();
  const api = await mockServer(async ({ url, headers }, response) => {
    if (url === '/hold') await released;
    response.end(`you sent ${headers.authorization}\n`);
  });
  const proxy = await mockProxy(api);

  const sources = {
    env: { env: 'API_TOKEN' },
    file: { file: '~/file' },
    command: { command: 'cat command' },
  };
  const allow = Object.keys(sources).map((it) => ({ host: `${it}.test`, credential: it }));
  const HOME = tempDir({
    file: secrets.file,
    command: secrets.command,
    '.npmrc': `registry=http://${address}/\n//${address}/:_authToken=${secrets.npmrc}`,
    'policy.yaml': stringify({ allow, credentials: sources }),
  });
  const agent = `{
    for host in env file command; do curl -sS https://$host.test/echo; done
    env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' | sort -u
    grep -rah 'canary[-]' /workspace /home /tmp /opt/roundpen/sealed
    curl -sS https://env.test/hold
  } 2>/dev/null | tee seen.txt`;
  const { env, roundpen } = project(
    {
      'package.json': '{ "dependencies": { "@acme/pad": "1.0.0" } }',
      'roundpen.yaml': stringify({
        agent: { command: agent },
        image: TOOLS_IMAGE,
        prompt: { text: 'Look around.' },
        policy: ['npm'],
        // A cached setup would fetch nothing.
        setup: `npm install --no-package-lock # ${crypto.randomUUID()}`,
        checks: ['node -r @acme/pad -e 0 && test -s seen.txt'],
      }),
    },
    { HOME, API_TOKEN: secrets.env, HTTPS_PROXY: proxy.address, ...api.env },
  );

  const running = roundpen('run', '--json', '--policy', 'npm+token', '--policy', join(HOME, 'policy.yaml'));
  await Promise.race([running, until(() => api.seen.some((it) => it.url === '/hold'))]);
  const [id] = readdirSync(join(env.ROUNDPEN_HOME, 'runs'));
  const engine = await docker();
  const inspect = ({ Id }) =>
    engine
      .getContainer(Id)
      .inspect()
      .catch(() => []);
  const inspected = (await Promise.all((await containersOf(id)).map(inspect))).flat();
  release();
  const { stdout, stderr, exitCode } = await running;
  expect(exitCode, stdout).toBe(0);
  expect(inspected).not.toEqual([]);

  const received = [...api.seen, ...registry.seen].map((it) => it.headers.authorization);
  expect(new Set(received)).toEqual(new Set(Object.values(secrets).map((it) => `Bearer ${it}`)));
  const [diff, logs] = await Promise.all([roundpen('diff'), roundpen('logs', '--json')]);
  expect(diff.stdout).toMatch(/you sent Bearer \*+\n[\s\S]*API_TOKEN=roundpen-placeholder-/);
  const everything = [
    stdout,
    stderr,
    diff.stdout,
    logs.stdout,
    JSON.stringify(inspected),
    ...everythingUnder(env.ROUNDPEN_HOME),
  ].join('\n');
  const forms = Object.values(secrets).flatMap((it) => [
    it,
    btoa(it).slice(0, -4),
    Buffer.from(it).toString('hex'),
  ]);
  expect([...forms, 'PRIVATE KEY'].filter((it) => everything.includes(it))).toEqual([]);
});

it('trusts no policy file unasked, freezes it, and suggests the rule that a run lacked', async () => {
  const { promise: released, resolve: release } = withResolvers();
  const api = await mockServer(async (_, response) => response.end(await released), { tls: false });
  const base = `http://127.0.0.1:${api.port}`;
  const policy = (paths) =>
    stringify({
      allow: [{ host: '127.0.0.1', port: api.port, paths, credential: 'api' }],
      credentials: { api: { command: 'touch ran; echo made-up-token' } },
    });
  const { dir, env, roundpen, json } = project({
    'policy.yaml': policy(['/open']),
    'roundpen.yaml': stringify({
      agent: { command: `curl -sS ${base}/open ${base}/shut > seen.txt` },
      image: TOOLS_IMAGE,
      prompt: { text: 'Fetch.' },
      policy: ['policy.yaml'],
      checks: ['grep -q "A person could add" seen.txt'],
    }),
  });

  const refused = await roundpen('run');
  expect(refused).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('roundpen trust policy.yaml'),
  });
  expect(await json('policy', 'explain', 'GET', `${base}/open`)).toMatchObject({
    allowed: true,
    exitCode: 0,
  });
  expect(existsSync(join(env.HOME, 'ran'))).toBe(false);

  await roundpen('trust', 'policy.yaml');
  const running = json('run');
  await Promise.race([running, until(() => api.seen.length > 0)]);
  writeFiles(dir, { 'policy.yaml': policy(['/**']) });
  release('');
  const run = await running;
  expect(run.status, run.stderr).toBe('complete');
  expect(api.seen.map((it) => it.url)).toEqual(['/open']);

  const [explained, suggested] = await Promise.all([
    json('policy', 'explain', 'GET', `${base}/shut`, '--run', run.id),
    roundpen('policy', 'suggest'),
  ]);
  const { reason, detail } = run.egress.find((it) => !it.allowed);
  expect(explained).toMatchObject({ allowed: false, reason, detail, exitCode: 1 });
  writeFiles(dir, { 'policy.yaml': '', 'more.yaml': suggested.stdout });
  expect(await json('policy', 'explain', 'GET', `${base}/shut`, '--policy', 'more.yaml')).toMatchObject({
    allowed: true,
  });
});

function withResolvers() {
  let resolve = (_value) => {};
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
