import { connectDocker } from '../../src/sandbox/docker/connect.js';
import { resolveBase } from '../../src/sandbox/image/base.js';

/** Has Python, Go, Rust, Java, PostgreSQL and their tools. `npm test` builds it from scripts/tools.Dockerfile. */
export const TOOLS_IMAGE = 'roundpen-test-tools';

/** The engine under test, and the name of its default base image for a Dockerfile's `FROM`. */
export async function engineAndBase() {
  const { docker } = await connectDocker(process.env);
  const builder = { docker, env: {}, progress: () => {} };
  return { docker, base: (await resolveBase(builder, { packages: [], agents: [] })).name };
}
