import { isWithin } from '../../snapshot/committed.js';
import { orUndefined, UsageError } from '../../util/errors.js';
import { listSome } from '../../util/format.js';
import { parseWith } from '../../util/parse.js';
import { loopSchema } from '../loop-schema.js';
import type { ComposeService } from './compose-file.js';
import { insideRepository, toService, usualPortOf } from './compose-service.js';
import type { ServiceKey, Sources } from './types.js';

/** The services that stand beside the project in `dir`: not the project itself, nor what is built around it. */
export function companionsOf(services: ComposeService[], dir: string): ComposeService[] {
  return services.filter(
    (it) => !isTheProject(it, dir) && !it.keys.profiles && it.keys.depends_on.length === 0,
  );
}

/** Tests are likely to need these. Any other may be a proxy, a dashboard, or the project's own published image. */
export function databasesOf(sources: Sources, services: ComposeService[], dir: string): ComposeService[] {
  return companionsOf(services, dir).filter((it) => orUndefined(() => usualPortOf(sources, it)));
}

/** The names of the services that are neither chosen nor the project in `dir`, for a warning. */
export function leftOut(services: ComposeService[], chosen: ComposeService[], dir: string): string {
  const left = services.filter((it) => !chosen.includes(it) && !isTheProject(it, dir)).map((it) => it.name);
  return listSome(left, 8);
}

/** Whether a service is built from the project's folder, or mounts it. */
export function isTheProject({ keys: { build, volumes } }: ComposeService, dir: string): boolean {
  // A database's Dockerfile often has the whole repository as its context, too.
  const isDatabase = /postgres|mysql|maria|mongo|redis|db\b/i.test(`${build?.dockerfile}`);
  const places = [isDatabase ? undefined : build?.context, ...volumes.map(({ source }) => source)];
  return places.map(insideRepository).some((path) => path !== undefined && isWithin(path, dir));
}

export function serviceNamed(services: ComposeService[], name: string, where: string): ComposeService {
  const found = services.find((it) => it.name === name);
  if (found) return found;
  const names = services.map((it) => it.name).join(', ');
  throw new UsageError(`${where} has no service "${name}".`, `Its services are ${names}.`);
}

/** The loop's `services` for these. `project` is the service in which the commands would run, if there is one. */
export function toServices(
  sources: Sources,
  chosen: ComposeService[],
  project?: ComposeService,
): Record<string, ServiceKey> {
  const networkOf = ({ name, keys }: ComposeService) => keys.network_mode ?? `service:${name}`;
  const translated = chosen.flatMap((service) => {
    const { name, file } = service;
    const onLocalhost = project !== undefined && networkOf(project) === networkOf(service);
    const keys = toService(sources, service, onLocalhost);
    const needs = service.keys.depends_on;
    if (needs.length > 0)
      sources.note(
        `${file}: ${name} cannot reach ${needs.join(', ')}, since a service cannot open connections of its own.`,
      );
    if (keys.ports.length === 0 || !keys.image) {
      const lacking = keys.image ? 'port. List one under "expose"' : 'image';
      sources.note(`${file}: ${name} is not started, since it has no ${lacking}.`);
      return [];
    }
    const services = { [name.toLowerCase()]: keys };
    return Object.entries(parseWith(loopSchema.pick({ services: true }), { services }, file).services);
  });
  return Object.fromEntries(translated);
}
