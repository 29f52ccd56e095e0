import { text } from 'node:stream/consumers';
import { connectDocker } from '../../src/sandbox/docker/connect.js';
import { resolveBase } from '../../src/sandbox/docker/image/base.js';

/** Has Python, Go, Rust, Java, PostgreSQL and their tools. `npm test` builds it from scripts/tools.Dockerfile. */
export const TOOLS_IMAGE = 'roundpen-test-tools';

/** A loop's `env` that finds Jest, Vitest and Mocha in that image. It is quicker than a `setup`, which is run twice. */
export const RUNNERS_ON_PATH = { PATH: '/opt/test-tools/node_modules/.bin:$PATH' };

/** The engine under test, and the name of its default base image for a Dockerfile's `FROM`. */
export async function engineAndBase() {
  const { docker, endpoint } = await connectDocker(process.env);
  const builder = { docker, env: {}, progress: () => {} };
  return { docker, endpoint, base: (await resolveBase(builder, { packages: [], agents: [] })).name };
}

/** What a shell script prints in a plain container of `image`, which has no network. */
export async function outputOf(docker, image, script, hostConfig = {}) {
  const container = await docker.createContainer({
    Image: image,
    Entrypoint: ['sh', '-c', script],
    Env: ['NO_COLOR=1'],
    Tty: true,
    HostConfig: { NetworkMode: 'none', ...hostConfig },
  });
  try {
    const output = await container.attach({ stream: true, stdout: true, stderr: true });
    await container.start();
    return await text(output);
  } finally {
    await container.remove({ force: true, v: true });
  }
}
