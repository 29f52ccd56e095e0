// How quickly the commands that people type all day answer.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, median, report, timed } from './harness.mjs';

export default async function (bench) {
  const env = { ROUNDPEN_HOME: join(bench.dir, 'many-runs') };
  const { cwd, roundpen } = await bench.project({ a: '' });
  const { stdout } = await roundpen(
    ['run', '--command', 'echo >> a', '--check', 'false', '--iterations=5', '--json'],
    { env },
  );
  const { id } = JSON.parse(stdout);
  const journal = readFileSync(join(env.ROUNDPEN_HOME, 'runs', id, 'journal.jsonl'), 'utf8');
  for (let copy = 1; copy < 1000; copy++) {
    const dir = join(env.ROUNDPEN_HOME, 'runs', `${id}-${copy}`);
    mkdirSync(dir);
    writeFileSync(join(dir, 'journal.jsonl'), journal.replaceAll(id, `${id}-${copy}`));
  }
  // A run that ends caches its summary. The copies get theirs from this first listing.
  await roundpen(['ls'], { env });

  const commands = { node: ['-e', '0'], help: [CLI, '--help'], ls: [CLI, 'ls'] };
  const times = { node: [], help: [], ls: [] };
  for (let round = 0; round < 21; round++) {
    for (const [name, args] of Object.entries(commands))
      times[name].push(await timed(() => bench.exec(process.execPath, args, { cwd, env })));
  }
  for (const [name, what, target] of [
    ['help', '--help', 1.5],
    ['ls', 'ls over 1,000 runs', 4],
  ]) {
    const ratio = median(times[name]) / median(times.node);
    report(
      `${what}, against node -e 0`,
      `${ratio.toFixed(2)} times (${median(times[name]).toFixed(0)} ms)`,
      `${target} times`,
      ratio <= target,
    );
  }
}
