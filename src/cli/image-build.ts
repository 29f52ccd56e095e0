import { UsageError } from '../errors.js';
import { connectDocker } from '../sandbox/docker/connect.js';
import { DefaultBaseUnavailable } from '../sandbox/image/base.js';
import { buildBaseFromPackages, canBuildFromPackages } from '../sandbox/image/from-packages.js';
import { ensureImage } from '../sandbox/image/index.js';
import type { AgentName, ImageSpec } from '../sandbox/types.js';
import { visible } from '../text/visible.js';
import { print, progress as report } from './output.js';

interface Options {
  image?: string;
  agent?: string[];
  fromPackages?: boolean;
}

export async function imageBuild(options: Options): Promise<void> {
  const spec: ImageSpec = {
    from: options.image,
    packages: [],
    agents: agentsOf(options.agent ?? ['claude']),
  };
  const { env } = process;
  const { docker } = await connectDocker(env);
  const progress = (text: string) => report(visible(text));
  const builder = { docker, env, progress };

  if (options.fromPackages) await buildBaseFromPackages(builder);
  const image = await ensureImage(docker, spec, env, progress).catch(async (error) => {
    if (!(error instanceof DefaultBaseUnavailable && canBuildFromPackages())) throw error;
    progress(`${error.message}\nBuilding a base image from this machine's packages instead.`);
    await buildBaseFromPackages(builder);
    return ensureImage(docker, spec, env, progress);
  });
  print(image.name);
}

function agentsOf(names: string[]): AgentName[] {
  return names.flatMap((name) => {
    if (name === 'claude' || name === 'codex') return [name];
    if (name === 'none') return [];
    throw new UsageError(`"${name}" is not an agent that an image can hold.`, 'Use claude, codex or none.');
  });
}
