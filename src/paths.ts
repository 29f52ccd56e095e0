import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

/** The host's environment. It is passed around, never read from `process`, so that callers control it. */
export type HostEnv = Record<string, string | undefined>;

/** Where runs, snapshots, the ledger and caches live. */
export function stateHome(env: HostEnv): string {
  if (env.ROUNDPEN_HOME) return resolve(env.ROUNDPEN_HOME);
  return join(env.XDG_STATE_HOME || join(env.HOME || homedir(), '.local/state'), 'roundpen');
}

/** The operator's own settings. */
export function configFile(env: HostEnv): string {
  if (env.ROUNDPEN_CONFIG) return resolve(env.ROUNDPEN_CONFIG);
  return join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), '.config'), 'roundpen/config.yaml');
}

let packageRoot: string | undefined;

/** A file that ships with roundpen, by its path from the package's root. */
export function packageFile(path: string): string {
  // Asked of the package itself, since this module's place differs between the library and the bundled CLI.
  packageRoot ??= dirname(createRequire(import.meta.url).resolve('roundpen/package.json'));
  return join(packageRoot, path);
}

export function packageVersion(): string {
  return JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).version;
}
