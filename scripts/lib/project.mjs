import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root, run, say } from './shell.mjs';

/** Runs `npm ci`, unless what is installed is what the lockfile names. */
export async function ensureDependencies() {
  // Through a link, `npm ci` would empty a folder that belongs to another checkout.
  const isBorrowed = lstatSync(join(root, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink();
  if (isBorrowed || matchesLockfile()) return;
  say('Installing dependencies');
  await run([
    'npm',
    'ci',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ]);
}

function matchesLockfile() {
  const read = (path) => JSON.parse(readFileSync(join(root, path), 'utf8'));
  return Object.entries(read('package-lock.json').packages).every(([folder, { version, optional }]) => {
    const manifest = join(folder, 'package.json');
    return existsSync(join(root, manifest)) ? !folder || read(manifest).version === version : optional;
  });
}

/** Checks the types, and compiles dist/. */
export async function buildProject() {
  say('Checking types and building');
  await run([process.execPath, 'scripts/build.mjs']);
}

/** A module of the product, by its path under dist/. */
export function built(path) {
  return import(pathToFileURL(join(root, 'dist', path)).href);
}
