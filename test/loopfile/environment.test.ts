import { describe, expect, test } from 'vitest';
import { parseEnvFile } from '../../src/loopfile/borrowed/env-file.js';
import { environmentRequest } from '../../src/loopfile/environment-trust.js';
import { contextFiles, copiedBy } from '../../src/loopfile/image-source.js';
import { loadLoop } from '../../src/loopfile/load-loop.js';
import { trust } from '../../src/loopfile/trust.js';
import { checkRequest } from '../../src/runs/start.js';
import { openRepository } from '../../src/snapshot/repository.js';
import { commitFiles, tempDir, tempRepo, writeFiles } from '../support/temp.js';

const ENV = { PATH: process.env.PATH, FROM_HOST: 'secret' };
const loopWith = (keys) => JSON.stringify({ agent: { command: 'true' }, checks: 'true', ...keys });
const loadIn = async (dir) => loadLoop(await openRepository(dir, ENV), {});

function load(keys, files, untracked = {}) {
  const dir = tempRepo({ 'roundpen.yaml': loopWith(keys), ...files });
  writeFiles(dir, untracked);
  return loadIn(dir);
}
const compose = (text, files = {}, untracked = {}) =>
  load({ compose: 'compose.yaml' }, { 'compose.yaml': text, ...files }, untracked);

describe('a Compose file', () => {
  const SHOP = `x-common: &common { restart: always }
services:
  app: { build: ., depends_on: [db] }
  admin: { image: adminer, ports: ["8080:8080"], depends_on: { db: { condition: service_healthy } } }
  debug: { image: redis, profiles: [debug] }
  cache: { image: "redis:7-alpine3.20", entrypoint: redis-server, command: [--save, ""] }
  db:
    <<: *common
    image: postgres:\${VERSION:-16}
    command: postgres -c "log_line_prefix=$$x y"
    env_file: .env
    environment: [POSTGRES_DB=a=b, "POSTGRES_USER=\${USER_NAME}"]
    ports: ["127.0.0.1:5433:5432", { target: 9187 }, "53:53/udp"]
    healthcheck: { test: [CMD-SHELL, "pg_isready -U $$POSTGRES_USER"] }
    volumes: [data:/data, ./pgdata:/var/lib/postgresql/data, "./db:/docker-entrypoint-initdb.d:ro"]
`;
  const FILES = { '.env.example': 'USER_NAME="shop" # who\n', 'db/1.sql': '' };

  test.each([
    ['UTF-8', (text) => text],
    ['CRLF with a byte-order mark', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ])('gives the services that stand beside the project, saved as %s', async (_name, save) => {
    const files = { ...FILES, '.env.example': save(FILES['.env.example']) };
    const { loop, warnings } = await compose(save(SHOP), files, { '.env': 'USER_NAME=mine\nKEY=secret' });
    expect(loop.services).toEqual({
      cache: {
        ...{ image: 'redis:7', ports: [6379], command: "exec redis-server --save ''" },
        ...{ env: {}, files: {}, writable: [] },
      },
      db: {
        image: 'postgres:16',
        args: ['postgres', '-c', 'log_line_prefix=$x y'],
        env: { USER_NAME: 'shop', POSTGRES_DB: 'a=b', POSTGRES_USER: 'shop' },
        ports: ['5433:5432', 9187],
        ready: 'pg_isready -U $POSTGRES_USER',
        files: { '/docker-entrypoint-initdb.d': 'db' },
        writable: ['/data', '/var/lib/postgresql/data'],
      },
    });
    expect(warnings).toEqual([expect.stringContaining('redis:7 stands in for redis:7-alpine3.20')]);
  });

  test('has what is unsafe named, and none of it passed on', async () => {
    const { loop, warnings } = await compose(
      `services:
  db:
    image: postgres
    privileged: true
    network_mode: host
    cap_add: [SYS_ADMIN]
    env_file: [../outside.env, local.env]
    environment: [FROM_HOST, "A=\${FROM_HOST}"]
    volumes: [/var/run/docker.sock:/var/run/docker.sock, ~/.ssh:/ssh, ../up:/up, { type: bind, source: /, target: /host }]`,
      {},
      { 'local.env': 'KEY=secret' },
    );
    expect(loop.services).toEqual({
      db: { image: 'postgres', ports: [5432], env: { A: '' }, files: {}, writable: [] },
    });
    expect(warnings).toEqual([
      "compose.yaml: db runs without privileged, network_mode, cap_add, the mount of /var/run/docker.sock, the mount of ~/.ssh, the mount of ../up, the mount of /, this machine's $FROM_HOST.",
      'compose.yaml: db runs without ../outside.env, which is not committed.',
      'compose.yaml: db runs without local.env, which is not committed.',
    ]);
  });

  test("is merged with what it extends and with later files, and the loop's own service wins", async () => {
    const { loop } = await load(
      {
        compose: { file: ['a.yml', 'b.yml'], services: ['db', 'cache'] },
        services: { cache: { command: 'serve', ports: 1, packages: 'redis' } },
      },
      {
        'base.yml': 'services: { pg: { image: postgres, environment: { A: 1, B: 1 } } }',
        'a.yml': 'services: { db: { extends: { file: base.yml, service: pg } }, cache: { image: redis } }',
        'b.yml': 'services: { db: { environment: [B=2], ports: !override ["1:5432"] } }',
      },
    );
    expect(loop.services).toMatchObject({
      db: { image: 'postgres', env: { A: '1', B: '2' }, ports: ['1:5432'] },
      cache: { image: undefined, packages: ['redis'] },
    });
  });

  test('keeps the rest of a build or a health check of which a later file changes a part', async () => {
    const { loop, warnings } = await load(
      { compose: ['a.yml', 'b.yml'] },
      {
        'a.yml': 'services: { db: { build: db, command: [a], healthcheck: { test: ready } } }',
        'b.yml': `services:
  db: { build: { target: test, ssh: [default] }, command: [b], healthcheck: { interval: 1s } }`,
        'db/Dockerfile': 'FROM postgres:17 AS test',
      },
    );
    expect(loop.services.db).toMatchObject({
      image: { dockerfile: 'FROM postgres:17 AS test', target: 'test' },
      args: ['b'],
      ready: 'ready',
      ports: [5432],
    });
    expect(warnings).toEqual(['a.yml: db runs without build.ssh.']);
  });

  test('has the paths of an extended file start from that file, and $PWD from its own folder', async () => {
    const { loop, warnings } = await compose(
      'services: { db: { extends: { file: ops/base.yml, service: pg }, volumes: [$PWD/b.sql:/init/b.sql] } }',
      {
        'ops/base.yml':
          'services: { pg: { image: postgres, env_file: db.env, volumes: [./a.sql:/init/a.sql, $PWD/c.sql:/init/c.sql] } }',
        'ops/db.env': 'A=1',
        'ops/a.sql': '',
        'b.sql': '',
        'c.sql': '',
      },
    );
    expect(loop.services.db).toMatchObject({
      env: { A: '1' },
      files: { '/init/a.sql': 'ops/a.sql', '/init/b.sql': 'b.sql', '/init/c.sql': 'c.sql' },
    });
    expect(warnings).toEqual([]);
  });

  test.each(['{ build: ./, ports: [80] }', '{ image: node, ports: [80], volumes: ["./:/app"] }'])(
    'knows the project by a path with a slash at its end: %s',
    async (app) => {
      const { loop } = await compose(`services: { app: ${app}, db: { image: postgres } }`, {
        Dockerfile: 'FROM a',
      });
      expect(Object.keys(loop.services)).toEqual(['db']);
    },
  );

  test.each([
    ['{ image: "mariadb:10", expose: [3306, 33060] }', [3306]],
    ['{ image: postgres, expose: [6000] }', [6000]],
    ['{ image: redis, ports: ["1:6379", 2] }', ['1:6379', 2]],
    ['{ image: mcr.test/mssql/server:2022 }', [1433]],
    ['{ image: postgrest/postgrest }', undefined],
    ['{ image: mongo-express }', undefined],
    ['{ image: "acme/shop:postgresql-latest" }', undefined],
  ])('waits only for ports that will open: %s', async (service, ports) => {
    expect((await compose(`services: { a: ${service} }`)).loop.services.a?.ports).toEqual(ports);
  });

  test.each([
    ['volumes: {}', 'compose.yaml has no services'],
    ['services: { a: { extends: b }, b: { extends: a } }', 'leads back to itself'],
    [
      'services: { a: { image: redis, ports: ["1:2"] }, b: { image: redis, ports: ["1:3"] } }',
      'localhost:1, which is taken',
    ],
    ['services: { a: { build: ../other } }', "outside the repository's files"],
    ['services: [', 'compose.yaml, line 1'],
  ])('is refused with its cause: %s', (text, message) => expect(compose(text)).rejects.toThrow(message));
});

test("a Compose file's variables come from the loop's env too, and a service's may have dots", async () => {
  const { loop } = await load(
    { compose: 'compose.yaml', env: { HEAP: '1g' } },
    { 'compose.yaml': 'services: { search: { image: elasticsearch, environment: [heap.size=$HEAP] } }' },
  );
  expect(loop.services.search.env).toEqual({ 'heap.size': '1g' });
});

test('a file of variables is read in its order, with its quotes, comments and references', () => {
  const text = `Local settings
# OLD=1
USER = me # who
EMPTY=
export URL="db://\${USER}\\n"
HASH=a#b$c
RAW='$USER
TWO=lines'`;
  expect(parseEnvFile(text)).toEqual({
    USER: 'me',
    EMPTY: '',
    URL: 'db://me\n',
    HASH: 'a#b$c',
    RAW: '$USER\nTWO=lines',
  });
});

test('a file of variables cannot double a value without end', () => {
  expect(() => parseEnvFile(`A=a\n${'A=$A$A\n'.repeat(24)}`)).toThrow('The variable A is 2');
});

describe('a dev container', () => {
  const PATH = '.devcontainer/devcontainer.json';

  test('gives its image, variables and create commands, and nothing of this machine', async () => {
    const { loop, warnings } = await load(
      { devcontainer: PATH, setup: 'npm ci', env: { MINE: 'loop' } },
      {
        [PATH]: `// Comments and trailing commas are allowed.
{ "image": "node:22", "initializeCommand": "touch /tmp/x", "runArgs": ["--privileged"], "mounts": [],
  "features": { "ghcr.io/devcontainers/features/docker-in-docker:2": {} },
  "containerEnv": { "MINE": "file", "TOKEN": "\${localEnv:FROM_HOST}", "MODE": "\${localEnv:MODE:test}" },
  "remoteEnv": { "PATH": "\${containerEnv:PATH}:\${containerWorkspaceFolder}/bin" },
  "postCreateCommand": { "a": ["make", "all of it"], "b": "sh tools.sh" }, "onCreateCommand": "make first", }`,
        'tools.sh': 'sudo apt-get install jq',
      },
    );
    expect(loop).toMatchObject({
      image: { from: 'node:22' },
      setup: { run: "npm ci\ncd /workspace\nmake first\ncd /workspace\nmake 'all of it'" },
    });
    expect(loop.env).toEqual({ MINE: 'loop', MODE: 'test', PATH: `\${PATH:-}:/workspace/bin` });
    expect(warnings).toEqual([
      expect.stringContaining('`sh tools.sh` is not run. It uses sudo'),
      `${PATH}: sandboxes run without initializeCommand, runArgs, this machine's $FROM_HOST, the feature docker-in-docker:2.`,
    ]);
  });

  test('may be a service of a Compose file, whose other services start beside it', async () => {
    const { loop, warnings } = await load(
      { devcontainer: { file: PATH, create: false } },
      {
        [PATH]: '{ "dockerComposeFile": "compose.yml", "service": "app", "postCreateCommand": "make" }',
        '.devcontainer/Dockerfile': 'FROM node',
        '.devcontainer/compose.yml': `services:
  app: { build: ., volumes: ["../..:/workspaces:cached"], network_mode: "service:db", environment: { A: b } }
  db: { image: postgres }`,
      },
    );
    expect(loop).toMatchObject({
      image: { dockerfile: 'FROM node' },
      env: { A: 'b' },
      services: { db: { ports: ['5432:5432'] } },
      setup: undefined,
      ownFiles: ['roundpen.yaml', '.devcontainer/Dockerfile'],
    });
    expect(warnings).toEqual([]);
  });

  const composed = (keys, services) =>
    load(
      { devcontainer: PATH },
      {
        [PATH]: JSON.stringify({ dockerComposeFile: 'compose.yml', service: 'app', ...keys }),
        '.devcontainer/compose.yml': `services:\n${services}`,
      },
    );

  test('has on its localhost every service that shares its network', async () => {
    const { loop, warnings } = await composed(
      {},
      `  app: { image: node, network_mode: "service:db", volumes: ["/:/host"] }
  db: { image: postgres, ports: ["5433:5432"] }
  cache: { image: redis, network_mode: "service:db" }`,
    );
    expect(loop.services).toMatchObject({ db: { ports: ['5432:5432'] }, cache: { ports: ['6379:6379'] } });
    expect(warnings).toEqual([expect.stringContaining('app runs without the mount of /.')]);
  });

  test('starts the databases and names the rest, or else its runServices and the databases that it needs', async () => {
    const services = `  app: { image: node, depends_on: [db] }
  db: { image: postgres }
  cache: { image: redis }
  admin: { image: dpage/pgadmin4, ports: [80] }`;
    const usual = await composed({}, services);
    expect(Object.keys(usual.loop.services)).toEqual(['db', 'cache']);
    expect(usual.warnings).toEqual([expect.stringContaining('admin will not start')]);
    const listed = await composed({ runServices: ['app', 'admin'] }, services);
    expect(Object.keys(listed.loop.services)).toEqual(['db', 'admin']);
  });

  test.each([
    [undefined, '/workspaces/shop/bin:/workspaces-old', '/workspace/bin:/workspaces-old'],
    ['/srv/app', '/srv/app/bin:/srv/app-data:/old/srv/app', '/workspace/bin:/srv/app-data:/old/srv/app'],
    ['/srv/app/', 'cd /srv/app&&(ls /srv/app)|cat', 'cd /workspace&&(ls /workspace)|cat'],
    [undefined, '-I/workspaces/a/h file:///workspaces/a/db', '-I/workspace/h file:///workspace/db'],
    [undefined, 'https://a.test/workspaces/a', 'https://a.test/workspaces/a'],
  ])('has the paths in its folder, %s, moved to the workspace', async (workspaceFolder, given, moved) => {
    const file = JSON.stringify({ workspaceFolder, containerEnv: { A: given } });
    expect((await load({ devcontainer: PATH }, { [PATH]: file })).loop.env).toEqual({ A: moved });
  });

  test('in a subfolder has /workspaces/NAME stand for the whole repository', async () => {
    const devcontainer = `api/${PATH}`;
    const file = JSON.stringify({ containerEnv: { A: '/workspaces/shop/api/bin' } });
    expect((await load({ devcontainer }, { [devcontainer]: file })).loop.env).toEqual({
      A: '/workspace/api/bin',
    });
  });

  test.each([`bash \${containerWorkspaceFolder}/tools.sh`, 'script/bootstrap --all'])(
    'skips `%s`, whose script needs root',
    async (command) => {
      const { loop } = await load(
        { devcontainer: PATH },
        {
          [PATH]: JSON.stringify({ onCreateCommand: command, postCreateCommand: 'pip install -r dev.txt' }),
          'tools.sh': 'sudo true',
          'script/bootstrap': '#!/bin/sh\nsudo true',
          'dev.txt': 'pre-commit\n',
        },
      );
      expect(loop.setup.run).toBe('cd /workspace\npip install -r dev.txt');
    },
  );

  test('that does not parse is refused with its line', () =>
    expect(load({ devcontainer: PATH }, { [PATH]: '{\n"image" "node" }' })).rejects.toThrow(
      'line 2: colon expected',
    ));
});

test('a build is given the files that it copies, less those that are ignored or held out', () => {
  const copied = copiedBy(`FROM a
# COPY secret /
COPY --chown=1 package*.json \\
  ./lib/ /app/
copy --from=a /etc /etc
ADD ["with space", "https://a.test/b", "/"]
COPY conf/$NAME.ini /`);
  expect(copied).toEqual(['package*.json', 'lib', 'with space', 'conf']);
  const paths = [
    'secret',
    'package-lock.json',
    'lib/a.js',
    'lib/a.md',
    'lib/keep.md',
    'lib/exam',
    'conf/a.ini',
  ];
  const files = ['package.json', ...paths.map((it) => `app/${it}`)].map((path) => ({ path, mode: '100644' }));
  const choice = { dir: 'app', copied, ignored: ['**/*.md', '!lib/keep.md'], heldOut: ['exam'] };
  expect(contextFiles(files, choice).map(({ path }) => path)).toEqual([
    'package-lock.json',
    'lib/a.js',
    'lib/keep.md',
    'conf/a.ini',
  ]);
});

test('a line in a heredoc is no instruction, whatever the line endings', () => {
  const dockerfile = `FROM a AS dev
RUN python <<EOF && psql <<-'SQL'
from pathlib import Path
EOF
\tFROM users
\tSQL
RUN echo $((1<<2)) <<<word
COPY <<END /etc/note
copy this /there
END
COPY \\
  a.txt /`;
  for (const text of [dockerfile, dockerfile.replaceAll('\n', '\r\n')])
    expect(copiedBy(text, 'dev')).toEqual(['a.txt']);
});

test('a build is not given what only the stages after its target copy', async () => {
  const { environment } = await load(
    { image: { dockerfile: 'Dockerfile', target: 'dev' } },
    {
      Dockerfile: 'FROM a AS Dev\nRUN A=`date`\nCOPY "a.txt" /\nFROM dev AS release\nCOPY . .',
      'a.txt': '',
    },
  );
  expect(environment.builds[0].copies).toEqual(['a.txt']);
});

describe('trust', () => {
  function trusting(files) {
    const [cwd, home] = [tempRepo(files), tempDir()];
    const env = { ...ENV, HOME: home, ROUNDPEN_HOME: home };
    return { cwd, env, check: () => checkRequest({ cwd, env }) };
  }

  test('`files` needs a trusted loop file', async () => {
    const loop = loopWith({ files: '.env' });
    const { cwd, env, check } = trusting({ 'roundpen.yaml': loop });
    writeFiles(cwd, { '.env': 'A=1' });
    await expect(check()).rejects.toThrow('to put the untracked .env in every sandbox');
    trust(env, 'roundpen.yaml', Buffer.from(loop));
    expect((await check()).files).toEqual(['.env']);
  });

  test('a trusted loop file does not vouch for a later build in its Compose file', async () => {
    const loop = loopWith({ compose: 'compose.yaml' });
    const { cwd, env, check } = trusting({
      'roundpen.yaml': loop,
      'compose.yaml': 'services: { db: { image: redis } }',
    });
    trust(env, 'roundpen.yaml', Buffer.from(loop));
    await check();
    commitFiles(cwd, { 'compose.yaml': 'services: { db: { build: db } }', 'db/Dockerfile': 'FROM redis' });
    await expect(check()).rejects.toThrow('db/Dockerfile is not trusted');
  });

  test("a program's own loop does not vouch for what the repository's files add to it", async () => {
    const { cwd, env } = trusting({
      'compose.yaml': 'services: { db: { build: db } }',
      'db/Dockerfile': 'FROM redis\nCOPY run.sh /',
      'db/run.sh': '',
    });
    trust(env, 'db/Dockerfile', Buffer.from('FROM redis\nCOPY run.sh /'));
    const check = (keys) => checkRequest({ cwd, env, loop: false, overrides: JSON.parse(loopWith(keys)) });
    await expect(check({ compose: 'compose.yaml' })).rejects.toMatchObject({
      message: expect.stringContaining('the committed run.sh'),
      cure: expect.stringContaining('loop file'),
    });
    await check({ image: { dockerfile: 'db/Dockerfile', context: 'db' } });
  });

  test('what is borrowed has a hash of its own, which only a change that matters takes back', async () => {
    const text = (image, port) => `services: { db: { image: ${image}, ports: [${port}] } }`;
    const request = async (...args) => environmentRequest(await compose(text(...args)));
    const first = await request('acme/db', 1);
    expect(first.wants).toEqual([expect.stringContaining('the image acme/db')]);
    expect((await request('acme/db', 2)).content).toEqual(first.content);
    expect((await request('acme/other', 1)).content).not.toEqual(first.content);
    expect(await request('redis', 1)).toBeUndefined();
    const untracked = await load({ compose: 'mine.yaml' }, {}, { 'mine.yaml': text('redis', 1) });
    expect(environmentRequest(untracked).wants).toEqual([expect.stringContaining('mine.yaml says')]);
  });
});
