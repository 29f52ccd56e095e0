import type Dockerode from 'dockerode';
import { EnvironmentError, messageOf, RoundpenError, UsageError } from '../../../util/errors.js';
import type { ImageSpec } from '../../types.js';
import { build } from './build.js';
import { stagesOf } from './dockerfile.js';
import { follow, StepFailed } from './follow.js';
import { loginFor } from './registry.js';
import { type Builder, findImage, tagFor } from './store.js';

/** The default where the engine has it: see `buildBaseFromPackages`. */
export const LOCAL_BASE = 'roundpen-base';
const OFFICIAL_BASE = 'node:24-bookworm';

const REFERENCE = /^[a-z0-9][\w.-]*(:\d+)?(\/[a-z0-9][\w.-]*)*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$/i;

/** The image under roundpen's layers. */
export interface BaseImage {
  name: string;
  info: Dockerode.ImageInspectInfo;
}

export class DefaultBaseUnavailable extends EnvironmentError {}

export async function resolveBase(builder: Builder, spec: ImageSpec): Promise<BaseImage> {
  if (spec.dockerfile !== undefined) return fromDockerfile(builder, spec.dockerfile, spec);
  if (spec.from !== undefined) return fromName(builder, spec.from);
  const info = await findImage(builder.docker, LOCAL_BASE);
  return info ? { name: LOCAL_BASE, info } : fromName(builder, OFFICIAL_BASE, true);
}

async function fromName(builder: Builder, name: string, isDefault = false): Promise<BaseImage> {
  if (!REFERENCE.test(name) || name.length > 400) {
    throw new UsageError(
      `"${name}" is not the name of an image.`,
      'Write it as in `docker pull`: python:3.12.',
    );
  }
  const local = await findImage(builder.docker, name);
  if (local) return { name, info: local };
  try {
    await pull(builder, name);
  } catch (error) {
    if (error instanceof RoundpenError) throw error;
    const message = `The engine does not have the image ${name}, and could not pull it: ${engineMessage(error)}`;
    if (!isDefault) {
      throw new EnvironmentError(message, `Check the name, and that \`docker pull ${name}\` works.`);
    }
    throw new DefaultBaseUnavailable(
      message,
      'With no registry in reach, `roundpen image build --from-packages` makes one from Debian or Ubuntu packages.',
    );
  }
  return { name, info: await builder.docker.getImage(name).inspect() };
}

async function pull({ docker, env, progress }: Builder, name: string): Promise<void> {
  progress(`Pulling ${name}`);
  // With no tag, an engine pulls every tag of the repository.
  const fromImage = /[:@][^/]*$/.test(name) ? name : `${name}:latest`;
  const authconfig = await loginFor(name, env);
  const layers = new Set<string | undefined>();
  let done = 0;
  await follow(await docker.pull(fromImage, authconfig ? { authconfig } : {}), ({ status, id }) => {
    if (status === 'Pulling fs layer') layers.add(id);
    if (status === 'Pull complete') progress(`Pulling ${name}: layer ${++done} of ${layers.size}`);
  });
}

/** Everything that decides what a project's Dockerfile makes. */
export function buildInputs({ dockerfile, target, args, context }: ImageSpec): unknown {
  return target || args || context ? [dockerfile, target, args, context?.id] : dockerfile;
}

async function fromDockerfile(builder: Builder, text: string, spec: ImageSpec): Promise<BaseImage> {
  const { docker, env, progress } = builder;
  const name = "the project's Dockerfile";
  const tag = tagFor('layer', 'project', buildInputs(spec));
  const cached = await findImage(docker, tag);
  if (cached) return { name, info: cached };

  const logins = await Promise.all(stagesOf(text).map(({ from }) => loginFor(from, env)));
  try {
    await build(builder, {
      tag,
      files: { Dockerfile: text },
      copied: spec.context?.files(),
      target: spec.target,
      args: spec.args,
      registryconfig: Object.fromEntries(logins.flatMap((it) => (it ? [[it.serveraddress, it]] : []))),
      onEvent: ({ stream }) => /^step \d/i.test(stream ?? '') && progress(`Dockerfile: ${stream?.trim()}`),
    });
  } catch (error) {
    if (error instanceof RoundpenError) throw error;
    throw new EnvironmentError(
      `The project's Dockerfile did not build: ${engineMessage(error)}`,
      "Correct it. It can COPY only files of your last commit, and it is built without BuildKit's --mount, --chmod and here-documents.",
    );
  }
  return { name, info: await docker.getImage(tag).inspect() };
}

/** What the engine said, without the client's wrapping, and with the output that led to it. */
export function engineMessage(error: unknown): string {
  const message = messageOf(error)
    .replace(/^\(HTTP code \d+\) .*? - /, '')
    .trim();
  return error instanceof StepFailed && error.output ? `${message}\n${error.output}` : message;
}
