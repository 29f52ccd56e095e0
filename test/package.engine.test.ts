import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { pack } from 'tar-fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cacheDir } from '../scripts/lib/shell.mjs';
import { startScriptedModel } from '../scripts/scripted-model/index.mjs';
import { packageFile } from '../src/host/paths.js';
import { build, proxyVariables } from '../src/sandbox/docker/image/build.js';
import { follow } from '../src/sandbox/docker/image/follow.js';
import { cleanEnv } from './support/cli.js';
import { engineAndBase, outputOf } from './support/images.js';
import { commitFiles, git, tempDir, tempRepo } from './support/temp.js';

// An install may have to download every dependency.
vi.setConfig({ testTimeout: 900_000 });

/** The oldest release that package.json allows, and the newest. */
const [OLDEST_NODE, NEWEST_NODE] = ['20.19.0', '26'];

const npm = (cwd, ...args) => execa('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd });

/** Packing builds dist/ anew, which must not happen under the other tests' feet. */
function copyOfCheckout() {
  const dir = tempDir();
  const files = git(packageFile(''), 'ls-files', '--cached', '--others', '--exclude-standard').split('\n');
  for (const file of files.filter((it) => existsSync(packageFile(it))))
    cpSync(packageFile(file), join(dir, file));
  return dir;
}

async function nodeFolder(version) {
  const dir = cacheDir(`node-${version}`);
  const bin = join(dir, 'node_modules/node/bin');
  if (!existsSync(join(bin, 'node'))) await npm(dir, 'install', '--prefix', dir, `node@${version}`);
  expect((await execa(join(bin, 'node'), ['--version'])).stdout).toMatch(new RegExp(`^v${version}`));
  return bin;
}

const FIX = 'echo 42 > answer';
const brokenProject = () =>
  tempRepo({
    answer: '41\n',
    'roundpen.yaml': JSON.stringify({
      prompt: { text: 'Fix it.' },
      checks: ['grep -x 42 answer'],
      policy: ['npm'],
    }),
  });

/** Both installs go here, since they have the same dependencies. */
const prefix = tempDir();
const bin = join(prefix, 'node_modules/.bin/roundpen');

async function install(source) {
  for (const earlier of [bin, join(prefix, 'node_modules/roundpen')])
    rmSync(earlier, { recursive: true, force: true });
  await npm(prefix, 'install', '--prefix', prefix, `roundpen@${source}`);
}

/** From `run` to `apply`, with the real Claude Code. */
async function expectMainJob(version) {
  const model = await startScriptedModel([[{ shell: FIX }]]);
  onTestFinished(() => model.close());
  const cwd = brokenProject();
  const env = cleanEnv({ PATH: `${await nodeFolder(version)}:${process.env.PATH}`, ...model.env });
  const roundpen = (...args) => execa(bin, args, { cwd, env, extendEnv: false });

  const { stdout, stderr } = await roundpen('run', '--json');
  const { id, status } = JSON.parse(stdout);
  expect(status).toBe('complete');
  expect(stderr).not.toMatch(/\(node:\d+\).*Warning/);
  await roundpen('apply');
  expect(git(cwd, 'show', `roundpen/${id}:answer`)).toBe('42');
}

test('a git URL builds as it installs, and runs a loop on the newest Node', async () => {
  const dir = copyOfCheckout();
  git(dir, 'init', '-q');
  commitFiles(dir, {});
  await install(`git+file://${dir}`);
  await expectMainJob(NEWEST_NODE);
});

test('a packed tarball installs, and runs a loop on the oldest Node', async () => {
  const dir = copyOfCheckout();
  // The Dockerfile shows that packing builds. Here the build is ready, though npm 10 repeats it regardless.
  cpSync(packageFile('dist'), join(dir, 'dist'), { recursive: true });
  symlinkSync(packageFile('node_modules'), join(dir, 'node_modules'));
  const tarball = (await npm(dir, 'pack', '--silent', '--ignore-scripts')).stdout.split('\n').at(-1);
  await install(`file:${join(dir, tarball)}`);
  await expectMainJob(OLDEST_NODE);
});

test('the Dockerfile makes an orchestrator that runs a loop on a checkout of another user', async () => {
  const { docker, base, endpoint } = await engineAndBase();
  const { env } = process;
  const tag = 'roundpen-test-orchestrator';

  // As a company would, give the build a base that knows the host's registry and trusts its proxy.
  const registry = (await execa('npm', ['config', 'get', 'registry'])).stdout;
  const Dockerfile = `FROM ${base}\nCOPY ca.pem /\nENV NODE_EXTRA_CA_CERTS=/ca.pem npm_config_registry=${registry}`;
  const ca = env.NODE_EXTRA_CA_CERTS ? readFileSync(env.NODE_EXTRA_CA_CERTS, 'utf8') : '';
  await build(
    { docker, env, progress: () => {} },
    { tag: `${tag}:base`, files: { Dockerfile, 'ca.pem': ca } },
  );
  const buildargs = { ...proxyVariables(env), BASE: `${tag}:base` };
  await follow(
    await docker.buildImage(pack(copyOfCheckout()), {
      t: tag,
      buildargs,
      networkmode: 'host',
      forcerm: true,
    }),
  );

  const script = `git init -q && echo 41 > answer && git add . && git -c user.name=T -c user.email=t@example.test commit -qm Start
    chown -R 1234 . && roundpen run -p 'Fix it.' --command '${FIX}' --check 'grep -x 42 answer' --out /out &&
    echo /out/* && cat /out/change.patch`;
  const Binds = [`${endpoint.replace('unix://', '')}:/var/run/docker.sock`];
  const output = await outputOf(docker, tag, script, { Binds });
  expect(output).toContain(
    '/out/change.patch /out/report.html /out/run.json /out/run.roundpen /out/summary.md',
  );
  expect(output).toContain('+42');
});
