import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { SetupFailed } from '../loop/ports.js';
import { toImageSpec } from '../loopfile/image-source.js';
import type { Loop } from '../loopfile/loop-schema.js';
import { ServiceFailed, type ServiceSpec, startWithServices } from '../sandbox/services.js';
import type { Engine, Progress, Sandbox, SandboxSpec } from '../sandbox/types.js';
import { isPlainFile, isWithin, withContents } from '../snapshot/committed.js';
import type { Git } from '../snapshot/git.js';
import { MODE } from '../snapshot/objects.js';
import type { Store } from '../snapshot/types.js';
import { globOfPath, matcher } from '../util/globs.js';

type Specs = Record<string, ServiceSpec>;

/** Globs for the repository's files that services are given. Sandboxes that differ in them cannot share services. */
export function serviceInputs({ services }: Loop): string[] {
  const paths = Object.values(services).flatMap(({ files = {} }) => Object.values(files));
  return paths.map((path) => (path ? globOfPath(path) : '**'));
}

interface Parts {
  engine: Engine;
  store: Store;
  /** The user's repository, for the files that a Dockerfile copies. */
  checkout: Git | undefined;
  base: string;
}

/** Makes the services' images. The result starts a sandbox beside services that have their files from `snapshot`. */
export async function prepareServices(
  { engine, store, checkout, base }: Parts,
  loop: Loop,
  progress: Progress,
): Promise<(spec: SandboxSpec, snapshot?: string) => Promise<Sandbox>> {
  const bare: Specs = {};
  for (const [name, { image, packages = [], files: _, ...service }] of Object.entries(loop.services)) {
    const source = typeof image === 'object' ? toImageSpec(image, checkout) : { from: image };
    bare[name] = { ...service, image: await engine.image({ ...source, packages, agents: [] }, progress) };
  }
  const specsAt = async (snapshot: string): Promise<Specs> => {
    const specs: Specs = {};
    for (const [name, spec] of Object.entries(bare)) {
      const { files, folders } = await filesAt(store, snapshot, loop, name);
      specs[name] = { ...spec, files, writable: [...(spec.writable ?? []), ...folders] };
    }
    return specs;
  };

  let last: { snapshot: string; specs: Specs } | undefined;
  return async (spec, snapshot = base) => {
    const specs = last?.snapshot === snapshot ? last.specs : await specsAt(snapshot);
    last = { snapshot, specs };
    try {
      return await startWithServices(engine, spec, specs);
    } catch (error) {
      // An init script that the agent broke is the change's fault, and no outage to wait out.
      const isTheChange = error instanceof ServiceFailed && !isDeepStrictEqual(specs, await specsAt(base));
      throw isTheChange ? new SetupFailed(error.message, error.cure) : error;
    }
  };
}

/** The files that a service is given, and the folders that must be writable to take them. */
async function filesAt(store: Store, snapshot: string, { services, heldOut }: Loop, name: string) {
  const files: NonNullable<ServiceSpec['files']> = [];
  const folders: string[] = [];
  const isHeldOut = matcher(heldOut);
  for (const [target, source] of Object.entries(services[name]?.files ?? {})) {
    const found = (await store.list(snapshot)).filter(
      (it) => isWithin(source, it.path) && isPlainFile(it) && !isHeldOut(it.path),
    );
    if (found.length > 0) folders.push(found[0]?.path === source ? posix.dirname(target) : target);
    for await (const { path, mode, content } of withContents(store.git, found))
      files.push({
        path: posix.join(target, path.slice(source.length)),
        content,
        isProgram: mode === MODE.program,
      });
  }
  return { files, folders };
}
