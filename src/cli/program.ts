import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { packageFile } from '../paths.js';

/** Declares every command. A command's code is imported only when it runs, so that `--help` is quick. */
export function createProgram(): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
  return new Command('roundpen').description(description).version(version).exitOverride();
}

export async function main(argv: string[]): Promise<number> {
  try {
    await createProgram().parseAsync(argv);
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    const { reportFailure } = await import('./failure.js');
    return reportFailure(error);
  }
}
