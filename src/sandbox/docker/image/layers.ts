import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import type Dockerode from 'dockerode';
import { packageFile } from '../../../host/paths.js';
import { EnvironmentError } from '../../../util/errors.js';
import { HOME, WORKSPACE } from '../../layout.js';
import type { ImageSpec, Program } from '../../types.js';
import type { TextFiles } from './archive.js';
import { BROWSER_PACKAGE, browserFiles } from './browser.js';
import { build, imageFile } from './build.js';
import { installPackages } from './install.js';
import { ensurePart, librariesOf, ownPins, type Part, pinnedPart } from './parts.js';
import { type Builder, tagFor } from './store.js';

interface BuildStep {
  name: string;
  /** The progress message while it is built. */
  description: string;
  /** Everything that decides its content, besides the layer below. */
  inputs: unknown;
  make(builder: Builder, parent: string, tag: string): Promise<void>;
}

export interface Layer extends BuildStep {
  tag: string;
}

const TO_ROOT = { Dockerfile: 'ARG BASE\nFROM $BASE\nWORKDIR /\n' };

/** What goes on top of `base`, lowest first: the more often a layer changes, the higher it lies. */
export function planLayers(base: Dockerode.ImageInspectInfo, spec: ImageSpec): Layer[] {
  const node = { ...ownPins('node'), dockerfile: imageFile('node.Dockerfile') };
  const steps = [
    ...(needsFlattening(base) ? [flattenStep(base)] : []),
    ...(startsInOwnFolder(base) ? [dockerfileStep('root', "Leaving the image's WORKDIR", TO_ROOT)] : []),
    dockerfileStep('system', "Adding the sandbox's users and folders", {
      Dockerfile: imageFile('system.Dockerfile'),
      'system.sh': imageFile('system.sh'),
    }),
    ...[node, ...distinctPrograms(spec.agents)].map((program) => programStep(program, base.Architecture)),
    packagesStep([...new Set([...spec.packages, ...spec.agents.flatMap((it) => it.packages ?? [])])].sort()),
    ...(spec.packages.includes(BROWSER_PACKAGE)
      ? [dockerfileStep('browser', 'Setting up Chromium', browserFiles())]
      : []),
    relayStep(base),
  ];
  let below = base.Id;
  return steps.map((step) => {
    below = tagFor(step === steps.at(-1) ? 'sandbox' : 'layer', step.name, [below, step.inputs]);
    return { ...step, tag: below };
  });
}

/** The `Dockerfile` among `files` gets its base and each part as a build argument. */
export function dockerfileStep(
  name: string,
  description: string,
  files: TextFiles,
  parts: Part[] = [],
): BuildStep {
  const args = Object.fromEntries(parts.map((part) => [part.name.toUpperCase(), part.tag]));
  return {
    name,
    description,
    inputs: [files, args],
    async make(builder, parent, tag) {
      for (const part of parts) await ensurePart(builder, part);
      await build(builder, { tag, files, args: { ...args, BASE: parent } });
    },
  };
}

/** Sorted by name, so that the order of a loop's agents does not change its image. */
export function distinctPrograms(programs: Program[]): Program[] {
  return [...new Map(programs.map((it) => [it.name, it])).values()].sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );
}

function programStep(program: Program, architecture: string): BuildStep {
  const part = pinnedPart(program, architecture);
  const parts = [part, ...librariesOf(program)];
  return dockerfileStep(part.name, `Adding ${part.package}`, { Dockerfile: program.dockerfile }, parts);
}

/** A volume would escape the copy-on-write layer. Only flattening removes a volume or an ONBUILD trigger. */
function needsFlattening({ Config }: Dockerode.ImageInspectInfo): boolean {
  return Object.keys(Config.Volumes ?? {}).length > 0 || (Config.OnBuild ?? []).length > 0;
}

/** The engine makes a missing WORKDIR as root, which would leave the agent a folder that it cannot write. */
function startsInOwnFolder({ Config }: Dockerode.ImageInspectInfo): boolean {
  return [WORKSPACE, HOME].some((folder) => Config.WorkingDir?.startsWith(`${folder}/`));
}

function flattenStep({ Id, Config }: Dockerode.ImageInspectInfo): BuildStep {
  const variables = (Config.Env ?? []).map((entry) => {
    const [name, ...value] = entry.split('=');
    return `ENV ${name}=${quoted(value.join('='))}`;
  });
  const files = { Dockerfile: ['FROM scratch', `COPY --from=${Id} / /`, ...variables, ''].join('\n') };
  return {
    name: 'flat',
    description: 'Copying the image without its volumes and triggers',
    inputs: files,
    make: (builder, _parent, tag) => build(builder, { tag, files }),
  };
}

function packagesStep(packages: string[]): BuildStep {
  return {
    name: 'packages',
    description:
      packages.length > 0
        ? `Installing ${packages.join(', ')}`
        : 'Adding git and other tools, if they are missing',
    inputs: [imageFile('install.sh'), packages],
    make: (builder, parent, tag) => installPackages(builder, parent, tag, packages),
  };
}

/** Also restores the image's own command and records its volumes, which a service needs. */
function relayStep(base: Dockerode.ImageInspectInfo): BuildStep {
  const { Config } = base;
  const command = [
    `LABEL roundpen.volumes=${quoted(JSON.stringify(Object.keys(Config.Volumes ?? {})))}`,
    `ENTRYPOINT ${JSON.stringify(Config.Entrypoint ?? [])}`,
    `CMD ${JSON.stringify(Config.Cmd ?? [])}`,
    ...(Config.WorkingDir && !startsInOwnFolder(base) ? [`WORKDIR ${quoted(Config.WorkingDir)}`] : []),
  ].join('\n');
  return dockerfileStep('relay', 'Adding the relay', {
    Dockerfile: `${imageFile('relay.Dockerfile')}${command}`,
    ...relayFiles(),
  });
}

/** Everything that this release puts into an image, apart from agents. */
export function recipe(): unknown {
  return [readdirSync(packageFile('images')).sort().map(imageFile), relayFiles()];
}

function relayFiles(): TextFiles {
  const dir = packageFile('dist/relay');
  if (!existsSync(dir)) {
    throw new EnvironmentError(
      `The relay is missing from ${dir}.`,
      'Run `npm run build`, or reinstall roundpen.',
    );
  }
  const names = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.js'),
  );
  const files = names
    .sort()
    .map((name) => [`relay/${name.replaceAll(sep, '/')}`, readFileSync(join(dir, name), 'utf8')]);
  return { ...Object.fromEntries(files), 'relay/package.json': '{ "type": "module" }\n' };
}

/** Quotes text for a Dockerfile, so that nothing in it is expanded. */
function quoted(text: string): string {
  return `"${text.replace(/["\\$]/g, '\\$&').replace(/[\r\n]/g, ' ')}"`;
}
