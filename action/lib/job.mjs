// What the runner gives a step, and takes from it.
import { appendFileSync, mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { reportFailure } from '../../dist/cli/failure.js';
import { visibleLine } from '../../dist/text/visible.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.cjs', import.meta.url));

export function input(name) {
  return process.env[`INPUT_${name.toUpperCase()}`]?.trim() ?? '';
}

export function inputLines(name) {
  return input(name)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

export function readJson(file) {
  return JSON.parse(readFileSync(file, 'utf8'));
}

export function readEvent() {
  return readJson(process.env.GITHUB_EVENT_PATH);
}

/** Each on one line, so that no value can set another output. */
export function setOutputs(values) {
  const lines = Object.entries(values).map(([name, value]) => `${name}=${visibleLine(String(value))}\n`);
  appendFileSync(process.env.GITHUB_OUTPUT, lines.join(''));
}

export function scratchDir() {
  return mkdtempSync(join(process.env.RUNNER_TEMP, 'roundpen-'));
}

/** Runs the CLI without the Action's inputs, the token among them. Its progress goes to the job's log. */
export function roundpen(args, { env, ...options }) {
  const kept = Object.entries(process.env).filter(([name]) => !name.startsWith('INPUT_'));
  return execa(process.execPath, [CLI, ...args], {
    env: { ...Object.fromEntries(kept), ...env },
    extendEnv: false,
    stdio: ['ignore', 'pipe', 'inherit'],
    ...options,
  });
}

/** Runs a step's work, whose result is the exit code. */
export async function step(work) {
  try {
    process.exitCode = (await work()) ?? 0;
  } catch (error) {
    // The CLI has said why it failed.
    process.exitCode = error.command?.includes(CLI) ? (error.exitCode ?? 3) : reportFailure(error);
  }
}
