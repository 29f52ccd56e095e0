// `npm run test:kubernetes`: starts a real one-node cluster, runs the *.cluster.test.ts files on it, and stops it.
// Arguments go to vitest. It needs root on Debian or Ubuntu, and micromamba.
import { withCluster } from './kubernetes/cluster.mjs';
import { pushImages } from './kubernetes/images.mjs';
import { withEngine } from './lib/engine.mjs';
import { buildProject, ensureDependencies } from './lib/project.mjs';
import { Failure, isDebianRoot, say, script } from './lib/shell.mjs';
import { conclude, vitest } from './lib/vitest.mjs';

const ARGS = ['--config', 'scripts/kubernetes/vitest.config.mjs', ...process.argv.slice(2)];

await script(async () => {
  if (!isDebianRoot())
    throw new Failure('This starts a cluster of its own, which needs root on Debian or Ubuntu.');
  await ensureDependencies();
  await buildProject();

  const stop = new AbortController();
  const interrupted = new Promise((_, reject) =>
    stop.signal.addEventListener('abort', () => reject(stop.signal.reason)),
  );
  interrupted.catch(() => {});
  const results = await withEngine((engine) => {
    for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort(new Failure('Interrupted.')));
    return withCluster(stop.signal, async ({ enter, env }) => {
      await Promise.race([pushImages(engine, env.ROUNDPEN_TEST_REPOSITORY), interrupted]);
      say('Testing');
      return vitest(ARGS, { ...engine.env, ...env }, enter);
    });
  });
  return conclude(results);
});
