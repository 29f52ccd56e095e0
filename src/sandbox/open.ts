import type { HostEnv } from '../paths.js';
import type { Engine } from './types.js';

export interface EngineOptions {
  env: HostEnv;
  /** An OCI runtime that the engine knows, such as `runsc` for gVisor. */
  runtime?: string;
}

/** Connects to the operator's engine, and refuses one that cannot contain a sandbox. */
export async function openEngine({ env, runtime }: EngineOptions): Promise<Engine> {
  const { openDocker } = await import('./docker/engine.js');
  return openDocker(env, runtime);
}
