// The job that may push. It starts no sandbox, runs nothing of the run's, and takes the artifact as untrusted.
import { resolve } from 'node:path';
import { cloneAt } from '../lib/clone.mjs';
import { targetBranch } from '../lib/event.mjs';
import { input, readEvent, roundpen, scratchDir, setOutputs, step } from '../lib/job.mjs';

await step(async () => {
  const branch = targetBranch(readEvent(), process.env);
  // The clone has this branch alone, so `import` refuses work that began anywhere else.
  const { dir: cwd } = await cloneAt(`refs/heads/${branch}`, { history: true });
  const env = { ROUNDPEN_HOME: scratchDir() };
  await roundpen(['import', resolve(input('dir'), 'run.roundpen')], { cwd, env });

  const where = ['--remote=origin', `--repo=${process.env.GITHUB_REPOSITORY}`, `--base=${branch}`];
  const { stdout } = await roundpen(['pr', ...where, '--json'], {
    cwd,
    env: { ...env, GH_TOKEN: input('token') },
  });
  const { url } = JSON.parse(stdout);
  console.log(`The draft pull request is at ${url}`);
  setOutputs({ url });
});
