import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { HostEnv } from '../host/paths.js';
import { findLoopFile, type LoopFile, namedLoops } from '../loopfile/find-loop.js';
import { keysIn } from '../loopfile/load-loop.js';
import { type On, onSchema } from '../loopfile/loop-schema.js';
import { isTrusted, type TrustRequest } from '../loopfile/trust.js';
import type { Repository } from '../snapshot/types.js';
import { describeError, UsageError } from '../util/errors.js';
import { formatUsd } from '../util/format.js';
import { parseWith } from '../util/parse.js';
import { nextTime } from './schedule.js';

/** A named loop with an `on` key. */
export interface Routine {
  name: string;
  on: On;
  /** `on`, in words. */
  triggers: string[];
  problem?: undefined;
}

/** A routine that is broken, or that waits for the operator to agree to `trustRequest`. */
interface BlockedRoutine extends Pick<Routine, 'name' | 'triggers'> {
  problem: string;
  trustRequest?: TrustRequest;
}

/**
 * Reads the routines from the working tree. A merged file must not start spending by itself, so each
 * needs the operator's trust. A broken or untrusted routine does not stop the others.
 */
export function findRoutines(repository: Repository, env: HostEnv): (Routine | BlockedRoutine)[] {
  const names = new Set(namedLoops(join(repository.root, repository.prefix)));
  return [...names].flatMap((name): Routine | BlockedRoutine | [] => {
    try {
      const file = findLoopFile(repository, pathOfRoutine(repository, name));
      const keys = file && keysIn(file).keys;
      if (!file || keys?.on === undefined) return [];
      if (!/^\w[\w-]*$/.test(name))
        throw new UsageError(`"${name}" cannot be a routine's name.`, 'Use letters, digits and dashes.');
      const { on } = parseWith(z.object({ on: onSchema }), { on: keys.on }, file.path);
      nextTime(on, 0);
      const triggers = describeOn(on);
      if (isTrusted(env, file.content)) return { name, on, triggers };
      const problem = `It is not trusted as it stands. Read it, and if you agree, run: roundpen trust ${file.path}`;
      return { name, triggers, problem, trustRequest: trustRequestFor(file, on) };
    } catch (error) {
      return { name, triggers: [], problem: describeError(error) };
    }
  });
}

/** A routine is loaded by its path, since its bare name could also be that of another file or folder. */
export function pathOfRoutine({ root, prefix }: Repository, name: string): string {
  const path = `.roundpen/${name}.yaml`;
  return existsSync(join(root, prefix, path)) ? path : `.roundpen/${name}.yml`;
}

/** `github` is the key's first name. */
export function filtersOf({ forge, github }: On) {
  return [...forge, ...github];
}

function describeOn(on: On): string[] {
  const { cron, at, timezone, fire } = on;
  const zone = timezone ? ` ${timezone}` : '';
  return [
    ...cron.map((pattern) => `cron ${pattern}${zone}`),
    ...(at ? [`at ${at}${zone}`] : []),
    ...(fire ? ['fire'] : []),
    ...filtersOf(on).map(({ event, outsiders }) => `${event}${outsiders ? ' from anyone' : ''}`),
  ];
}

function trustRequestFor({ path, content }: LoopFile, on: On): TrustRequest {
  const wants = [
    `to run with nobody watching, on: ${describeOn(on).join('; ')}`,
    `up to ${formatUsd(on.dailyUsd)} a day and ${formatUsd(on.monthlyUsd)} a month`,
  ];
  return { file: path, content, wants };
}
