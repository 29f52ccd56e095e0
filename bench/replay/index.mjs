// `npm run bench -- replay DIR [N]`: would roundpen have kept a project's real commits, had an agent made them?
import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { execa } from 'execa';
import { removePrepared } from '../../scripts/lib/prepared.mjs';
import { Failure, say } from '../../scripts/lib/shell.mjs';
import { CLI } from '../harness.mjs';
import { replayCommit } from './commit.mjs';
import { openHistory } from './history.mjs';
import { lineFor, printSummary } from './summary.mjs';

export function parseReplayArguments(args) {
  const collect = (value, earlier = []) => [...earlier, value];
  const count = (text) => {
    if (/^[1-9]\d*$/.test(text)) return Number(text);
    throw new InvalidArgumentError('Give a whole number above 0.');
  };
  const command = new Command('npm run bench -- replay')
    .description(
      "Replay a repository's last source commits as an agent's work, under the loop that init writes",
    )
    .argument('<dir>', 'a repository, or a package in one; it is only read')
    .argument('[count]', 'how many commits', count, 20)
    .option('--first-parent', 'take each merge as one change, in place of the commits that it merged')
    .option('--commit <id>', 'replay this commit, in place of the last ones; repeatable', collect)
    .option('--image <name>', "the image, where this machine lacks init's choice")
    .option('--init <flag>', 'a flag for init, such as --init=--stack=go; repeatable', collect)
    .option('--run <flag>', 'a flag for run, such as --run=--setup=true; repeatable', collect)
    .option('--keep <dir>', 'keep the clone, the runs, the cached setups and results.jsonl there')
    .parse(args, { from: 'user' });
  const { keep, ...options } = command.opts();
  // npm starts a script in the package's folder, wherever it was typed.
  const typed = (path) => resolve(process.env.INIT_CWD ?? '', path);
  const [source, last] = command.processedArgs;
  return { ...options, source: typed(source), count: last, keep: keep && typed(keep) };
}

export async function replay(engine, options) {
  const dir = options.keep ?? mkdtempSync(join(tmpdir(), 'roundpen-replay-'));
  mkdirSync(dir, { recursive: true });
  const startedAt = Date.now();
  const interrupt = new AbortController();
  const stop = () => interrupt.abort();
  process.on('SIGINT', stop).on('SIGTERM', stop);
  // The operator's environment says where the registries are. No model is called.
  const env = { ...engine.env, ROUNDPEN_HOME: join(dir, 'state'), NO_COLOR: '1' };
  const cli = (cwd, args, more) =>
    execa(process.execPath, [CLI, ...args], { cwd, env, stdin: 'ignore', reject: false, ...more });

  try {
    const history = await openHistory(options.source, join(dir, 'clone'));
    const commits = await (options.commit
      ? history.named(options.commit)
      : history.lastSourceCommits(options.count, options.firstParent));
    if (commits.length === 0)
      throw new Failure(`${options.source} has no commit that has a parent and changes source code.`);
    const tools = {
      history,
      roundpen: (args, more) =>
        cli(history.cwd, args, { cancelSignal: interrupt.signal, forceKillAfterDelay: 30_000, ...more }),
      initFlags: [...(options.image ? ['--image', options.image] : []), ...(options.init ?? [])],
      runFlags: options.run ?? [],
    };

    say(`Replaying ${commits.length} of the commits in ${options.source}`);
    const results = [];
    for (const commit of commits) {
      const started = performance.now();
      const outcome = await replayCommit(commit, tools).catch(({ message }) => ({
        outcome: 'error',
        reason: message,
      }));
      if (interrupt.signal.aborted) break;
      const result = { ...commit, ...outcome, ms: Math.round(performance.now() - started) };
      results.push(result);
      appendFileSync(join(dir, 'results.jsonl'), `${JSON.stringify(result)}\n`);
      console.log(lineFor(result));
    }
    printSummary(results);
    if (interrupt.signal.aborted)
      throw new Failure(`Stopped after ${results.length} of ${commits.length} commits.`);
    if (results.every(({ outcome }) => outcome === 'apart'))
      throw new Failure(
        'No commit could be counted. --image, --init and --run adapt the loop to this machine.',
      );
  } finally {
    process.off('SIGINT', stop).off('SIGTERM', stop);
    if (!options.keep) {
      await removePrepared(engine.docker, [env.ROUNDPEN_HOME], startedAt);
      rmSync(dir, { recursive: true, force: true });
    }
  }
}
