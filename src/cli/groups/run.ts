import { type Command, Option } from 'commander';
import { listAgents } from '../../agents/registry.js';
import { allowSecretOption, collect, commandOnRun } from './shared.js';
import { addRedirectOptions } from './steer.js';

/** These lead `run --help`, in a group of their own. */
const COMMON_FLAGS = [
  '--prompt',
  '--check',
  '--agent',
  '--model',
  '--plan',
  '--usd',
  '--time',
  '--detach',
  '--dry-run',
];

const EXAMPLES = `
Examples:
  roundpen run                                         Run the loop in roundpen.yaml
  roundpen run -p "Fix the tests" --check "npm test"   Run without a loop file
  roundpen run --plan plan.md --usd 25 --detach        Leave a plan running overnight`;

export function addRunCommands(program: Command): void {
  const run = program
    .command('run')
    .description('Have an agent work in a sandbox until the checks pass')
    .argument(
      '[loop]',
      'Name a loop in .roundpen/, a loop file or a RALPH.md package (default: roundpen.yaml)',
    )
    .optionsGroup('More of the loop (a flag overrides its key in the file):')
    .option('-p, --prompt <text>', 'Tell the agent what to do')
    .option('--prompt-file <file>', 'Read the prompt from this file')
    .option('--check <command>', 'Require this command to pass, or give "none"; repeatable', collect)
    .option('--agent <name>', `Use this agent: ${listAgents()}`)
    .option('--command <text>', 'Run this shell command as the agent')
    .option('--model <id>', 'Have the agent use this model')
    .option('--fallback-model <id>', 'Switch to this model when the first is overloaded or out of quota')
    .option('--effort <level>', 'Set how hard the model thinks, such as low, medium or high')
    .option('--max-turns <n>', 'Give the agent at most this many turns in each iteration')
    .option('--plan <file>', 'Work through the tasks in this file')
    .option('--plan-only', 'Have the agent write the plan from specs/, and nothing else')
    .option('--goal <text>', 'Succeed only once a second agent finds this true')
    .option('--promise <text>', 'Succeed only once the agent says these words')
    .option('--gate', 'Run the checks when the agent tries to stop')
    .option('--context <kind>', 'Start each iteration "fresh", or "continue" one conversation')
    .option('--parallel <n>', 'Work on this many tasks at once')
    .option('--when <command>', 'Run only if this command succeeds')
    .option('--image <name>', 'Start sandboxes from this image')
    .option('--setup <command>', 'Install dependencies with this command, and cache the result')
    .option('--build <command>', 'Run this command before the checks')
    .option('--tests <glob>', 'Treat these files as tests, whose changes are judged; repeatable', collect)
    .option('--protect <glob>', 'Reject any change to these files; repeatable', collect)
    .option('--arg <name=value>', "Give one of the loop's args a value; repeatable", collect)
    .option('--env <name=value>', 'Set a variable in every sandbox, but never a secret; repeatable', collect)
    .optionsGroup('What goes in:')
    .option('--base <ref>', 'Start from this commit in place of HEAD')
    .option('--dirty', 'Include your uncommitted work')
    .option('--file <path>', 'Let this ignored file into the workspace; repeatable', collect)
    .option(
      '--input <file>',
      'Give the agent this file, or - for stdin, as untrusted text; repeatable',
      collect,
    )
    .addOption(
      new Option('--issue <number>', 'Take the task from this issue, as untrusted input').conflicts([
        'pr',
        'every',
      ]),
    )
    .optionsGroup('Repeating, and working with a forge:')
    .option('--every <duration|auto>', 'Run at this interval, or let the agent choose each pause')
    .option('--expires <duration>', 'Stop repeating after this long (default: 7d)')
    .option('--pr <number>', 'Work on this pull request, with its failed CI and review comments')
    .option('--remote <name>', 'Fetch from and push to this remote (default: origin)')
    .option('--draft-pr', 'Open a draft pull request for work that succeeds');
  addDriveOptions(run)
    .option('--dry-run', 'Show the settings and run the checks once, without spending anything')
    .addOption(
      new Option('--out <dir>', 'Write the summary, report, patch and exported run to this folder').conflicts(
        ['detach', 'dryRun', 'every'],
      ),
    )
    .action(async (loop, options) => (await import('../commands/run.js')).runLoopCommand(loop, options));
  run.addHelpText('after', EXAMPLES);
  for (const option of run.options) {
    if (COMMON_FLAGS.includes(option.long ?? '')) option.helpGroup('What most runs need:');
  }

  const resume = commandOnRun(program, 'resume', 'Go on with a run from its last accepted snapshot')
    .option('--feedback <text>', 'Send the work back to the agent with this note')
    .addOption(
      new Option(
        '--sign-off [name]',
        'Approve what a workflow is waiting for, by name if there are several; repeatable',
      )
        .preset('')
        .argParser(collect),
    )
    .option('--reload', 'Adopt your edits to the loop, its prompt, its plan and its policy');
  addDriveOptions(addRedirectOptions(resume)).action(async (id, options) =>
    (await import('../commands/resume.js')).resume(id, options),
  );

  const workflow = program
    .command('workflow')
    .description('Run a trusted script that directs a fleet of agents')
    .argument('<file>', 'Name the script, which is a JavaScript or TypeScript module')
    .argument('[args...]', 'Pass these to the script as its args')
    .option(
      '--loop <name>',
      'Take the agent, sandbox, checks and limits from this loop (default: roundpen.yaml)',
    )
    .option('--base <ref>', 'Start from this commit in place of HEAD')
    .option('--dirty', 'Include your uncommitted work')
    .option(
      '--input <file>',
      'Give the agents this file, or - for stdin, as untrusted text; repeatable',
      collect,
    );
  addDriveOptions(workflow).action(async (file, args, options) =>
    (await import('../commands/run.js')).workflow(file, args, options),
  );

  program
    .command('ls')
    .description("List this repository's runs")
    .option('-a, --all', 'List the runs of every repository, and the stages of workflows')
    .option('--routines', 'List routines and intervals, with their last and next run')
    .option('--json', 'Print the list as JSON')
    .action(async (options) => (await import('../commands/ls.js')).ls(options));

  commandOnRun(program, 'show', 'Show where a run stands')
    .option('--json', "Print the run's full record as JSON")
    .action(async (id, options) => (await import('../commands/show.js')).show(id, options));

  commandOnRun(program, 'logs', 'Show what happened in a run')
    .option('-f, --follow', 'Keep printing until the run ends')
    .option('--json', 'Print each event as a line of JSON')
    .addOption(
      new Option('--check <name>', "Print this check's whole output for the latest accepted work").conflicts([
        'follow',
        'json',
      ]),
    )
    .option('--iteration <n>', "Have --check print this iteration's output; 0 is the base")
    .action(async (id, options) =>
      options.check === undefined && options.iteration === undefined
        ? (await import('../commands/logs.js')).logs(id, options)
        : (await import('../commands/check-log.js')).checkLog(id, options),
    );

  commandOnRun(program, 'stop', 'Stop a run, or a whole interval, after its current iteration')
    .option('--now', 'End the iteration at once, keep its edits as a draft, and wait for the run to stop')
    .action(async (id, options) => (await import('../commands/stop.js')).stop(id, options));

  commandOnRun(program, 'shell', "Try a run's work in a sandbox")
    .option('--iteration <n>', "Use this iteration's snapshot; 0 is the base")
    .option('-c, --command <text>', 'Run this command in place of a shell')
    .action(async (id, options) => (await import('../commands/shell.js')).shell(id, options));

  program
    .command('trust')
    .description('Approve a loop, policy, Dockerfile or workflow as it now stands')
    .argument('[files...]', 'Name the files to approve (default: roundpen.yaml)')
    .option('--revoke', 'Take the approval back')
    .action(async (files, options) => (await import('../commands/trust.js')).trustFiles(files, options));

  program
    .command('drive', { hidden: true })
    .description('What --detach runs')
    .argument('<id>')
    .option('--interval')
    .action(async (id, { interval }) =>
      interval
        ? (await import('../commands/every.js')).driveInterval(id)
        : (await import('../process/detach.js')).driveDetached(id),
    );

  program
    .command('serve')
    .description('Run the loops in .roundpen/ on their schedules and webhooks')
    .option('--host <address>', 'Listen on this address', '127.0.0.1')
    .option('--port <n>', 'Listen on this port, or on any free one if it is 0', '7463')
    .option('--concurrency <n>', 'Have at most this many runs going at once', '2')
    .option('--remote <name>', 'Fetch from and push to this remote (default: origin)')
    .option('--draft-pr', 'Open a draft pull request for work that succeeds')
    .option('--policy <name|file>', 'Let sandboxes reach what this policy allows; repeatable', collect)
    .option(
      '--allow-untrusted-writes',
      'Run although there is untrusted input and a credential that may write',
    )
    .option('--json', 'Print the address as JSON')
    .action(async (options) => (await import('../commands/serve.js')).serve(options));
}

function addDriveOptions(command: Command): Command {
  const resumes = command.name() === 'resume';
  const usual = (value: string) => (resumes ? '' : ` (default: ${value})`);
  return command
    .optionsGroup(
      resumes ? 'Limits, for the whole run (each stays as it was unless you give it):' : 'Limits:',
    )
    .option('--iterations <n>', `Stop after this many iterations${usual('15')}`)
    .option('--usd <dollars>', `Spend at most this many dollars${usual('10')}`)
    .option('--time <duration>', `Stop after this long${usual('8h')}`)
    .option('--until <HH:MM>', 'Stop at this time of day')
    .option('--tokens <n>', 'Use at most this many tokens')
    .option('--stalls <n>', `Stop after this many iterations in a row without progress${usual('2')}`)
    .option('--limit <name=value>', 'Set any other limit, such as memory=8g; repeatable', collect)
    .optionsGroup('What only you can allow:')
    .option('--policy <name|file>', 'Let sandboxes reach what this policy allows; repeatable', collect)
    .option('--allow-edit <glob>', 'Let the agent change these protected files; repeatable', collect)
    .addOption(allowSecretOption())
    .option(
      '--allow-untrusted-writes',
      'Run although there is untrusted input and a credential that may write',
    )
    .optionsGroup('Options:')
    .option('-d, --detach', 'Run in the background, and keep this machine awake')
    .option('--json', "Print the run's record as JSON");
}
