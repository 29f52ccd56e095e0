// `npm run test:kubernetes`: starts a real one-node cluster, runs the *.cluster.test.ts files on it, and stops it.
// Arguments go to vitest, except that `--measure` takes the manual's figures in place of testing.
import { withCluster } from './kubernetes/cluster.mjs';
import { pushImages } from './kubernetes/images.mjs';
import { withEngine } from './lib/engine.mjs';
import { buildProject, ensureDependencies } from './lib/project.mjs';
import { exitCodeOf, Failure, isDebianRoot, say, script } from './lib/shell.mjs';
import { conclude, vitest } from './lib/vitest.mjs';

const args = process.argv.slice(2);

await script(async () => {
  if (!isDebianRoot())
    throw new Failure('This starts a cluster of its own, which needs root on Debian or Ubuntu.');
  await ensureDependencies();
  await buildProject();

  return withEngine((engine) => {
    const signal = interruption();
    return withCluster(signal, async ({ enter, env }) => {
      await pushImages(engine, env.ROUNDPEN_TEST_REPOSITORY, signal);
      return (args.includes('--measure') ? measure : test)(enter, { ...engine.env, ...env });
    });
  });
});

/** Ctrl-C ends what is under way, and leaves this script alive to stop the cluster. */
function interruption() {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort(new Failure('Interrupted.')));
  return stop.signal;
}

async function test(enter, env) {
  say('Testing');
  const results = await vitest(['--config', 'scripts/kubernetes/vitest.config.mjs', ...args], env, enter);
  return conclude(results);
}

function measure(enter, env) {
  return exitCodeOf([...enter, process.execPath, '--expose-gc', 'scripts/kubernetes/measure.mjs'], { env });
}
