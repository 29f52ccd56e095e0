import type Dockerode from 'dockerode';
import type { HostEnv } from '../../../host/paths.js';
import { sha256 } from '../../../util/hash.js';
import type { Progress } from '../../types.js';

/** The engine is the only cache: each image that roundpen makes is tagged with a hash of its inputs. */

export interface Builder {
  docker: Dockerode;
  env: HostEnv;
  progress: Progress;
}

export const REPOSITORIES = {
  /** One unpacked npm package, for layers to copy from. */
  part: 'roundpen-part',
  /** A step on the way to a sandbox image. */
  layer: 'roundpen-layer',
  sandbox: 'roundpen-sandbox',
};

export function tagFor(kind: keyof typeof REPOSITORIES, label: string, inputs: unknown): string {
  return `${REPOSITORIES[kind]}:${label}-${sha256(JSON.stringify(inputs)).slice(0, 20)}`;
}

export function splitTag(name: string): { repo: string; tag: string } {
  const [repo = name, tag = 'latest'] = name.split(':');
  return { repo, tag };
}

export function findImage(docker: Dockerode, name: string): Promise<Dockerode.ImageInspectInfo | undefined> {
  const inspecting = docker.getImage(name).inspect();
  return inspecting.catch((error) => (error.statusCode === 404 ? undefined : Promise.reject(error)));
}
