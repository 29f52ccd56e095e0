import type { Command } from 'commander';

export function addSetupCommands(program: Command): void {
  program
    .command('image')
    .description('Manage sandbox images')
    .command('build')
    .description('Build the sandbox image now, so that the first run need not wait for it')
    .option('--image <name>', "the image to add roundpen's layers to")
    .option('--agent <names...>', 'the agents to put in it: claude, codex or none')
    .option('--from-packages', "make the default base from this machine's Debian or Ubuntu packages")
    .action(async (options) => (await import('../image-build.js')).imageBuild(options));
}
