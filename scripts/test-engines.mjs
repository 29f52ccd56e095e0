// Runs the sandbox's engine tests on the other ways to reach or run an engine, each private and on loopback.
// `node scripts/test-engines.mjs podman ssh` picks some. It needs root on Debian or Ubuntu.
import { mkdtempSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { docker, podman, ssh } from './engines/daemons.mjs';
import { ensureBaseImage, ensureSandboxImage } from './lib/images.mjs';
import { buildProject, built, ensureDependencies } from './lib/project.mjs';
import { exitCodeOf, Failure, isDebianRoot, say, script } from './lib/shell.mjs';

const START_TIMEOUT_MS = 120_000;

/** Each starts what it needs in a site, and gives the variables that select it. */
const ENGINES = {
  podman,
  tls: async (site) => (await docker(site)).overTls,
  ssh: async (site) => ssh(site, (await docker(site)).local),
  runsc: async (site) => ({ ...(await docker(site)).local, ROUNDPEN_TEST_RUNTIME: 'runsc' }),
};

// The PostgreSQL test needs the large image of test tools. The other tests of services cover the same ground.
const VITEST = ['run', '--project=engine', '--maxWorkers=1', '-t', '^(?!.*PostgreSQL)'];
const FILES = ['test/sandbox/docker/cont', 'test/sandbox/services'];

await script(async () => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ENGINES);
  const unknown = names.find((name) => !Object.hasOwn(ENGINES, name));
  if (unknown)
    throw new Failure(`There is no engine ${unknown}. Choose from ${Object.keys(ENGINES).join(', ')}.`);
  if (!isDebianRoot())
    throw new Failure('This starts engines of its own, which needs root on Debian or Ubuntu.');
  await ensureDependencies();
  await buildProject();

  const failed = [];
  for (const name of names) if ((await testOn(name)) !== 0) failed.push(name);
  for (const name of names) console.log(`${name}: ${failed.includes(name) ? 'failed' : 'passed'}`);
  return failed.length > 0 ? 1 : 0;
});

async function testOn(name) {
  // Under /run, because a socket's path may have only about 100 bytes.
  const site = { dir: mkdtempSync('/run/roundpen-engines-'), daemons: [] };
  try {
    const inherited = Object.entries(process.env).filter(([variable]) => !variable.startsWith('DOCKER_'));
    const env = { ...Object.fromEntries(inherited), ...(await ENGINES[name](site)) };
    const connection = await connect(site, env);
    say(`Testing ${name}: ${connection.description} at ${connection.endpoint}`);
    const engine = { docker: connection.docker, env, isPrivate: true };
    await ensureBaseImage(engine);
    await ensureSandboxImage(engine);
    return await exitCodeOf([process.execPath, 'node_modules/vitest/vitest.mjs', ...VITEST, ...FILES], {
      env,
    });
  } finally {
    for (const daemon of site.daemons.reverse()) await daemon.stop();
    rmSync(site.dir, { recursive: true, force: true });
  }
}

async function connect({ daemons }, env) {
  const { connectDocker } = await built('sandbox/docker/connect.js');
  const deadline = Date.now() + START_TIMEOUT_MS;
  for (;;) {
    try {
      return await connectDocker(env);
    } catch (error) {
      if (Date.now() > deadline || daemons.some((daemon) => daemon.hasEnded())) {
        throw new Failure([error.message, ...daemons.map((daemon) => daemon.endOfLog())].join('\n'));
      }
      await sleep(300);
    }
  }
}
