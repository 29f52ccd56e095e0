// `npm run bench -- real DIR...`: a real project's checks after a one-line change, against the same in a warm workspace.
import { statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { execa } from 'execa';
import { cacheDir, Failure, say } from '../scripts/lib/shell.mjs';
import { CLI, describeRatios, median, printedBy, report } from './harness.mjs';

const ITERATIONS = 3;
const TARGET = 1.3;
/** Languages in which `//` begins a comment. */
const SOURCES = ['*.ts', '*.go', '*.rs', '*.java', '*.kt'];

/** Each folder is a repository with a loop file, such as `init` writes. It is only read. */
export async function measureProjects(engine, folders) {
  if (folders.length === 0) throw new Failure('Name the projects: npm run bench -- real DIR...');
  // The operator's environment says where the registries are. The state is kept, so that setups stay cached.
  const env = { ...engine.env, ROUNDPEN_HOME: cacheDir('bench-state'), NO_COLOR: '1' };
  for (const folder of folders) {
    // npm starts a script in the package's folder, wherever it was typed.
    const cwd = resolve(process.env.INIT_CWD ?? '', folder);
    const roundpen = (...args) =>
      execa(process.execPath, [CLI, ...args], { cwd, env, stdin: 'ignore', reject: false });
    const file = await largestSource(cwd);
    say(`Changing ${file} in ${cwd}`);
    const flags = ['--promise', 'NEVER GIVEN', `--iterations=${ITERATIONS}`];
    const run = await roundpen('run', '--command', timingAgent(file), ...flags);
    // The agent prints no time if the checks fail.
    const warm = run.stderr.includes('│ warm ') ? printedBy(run, 'warm') : [];
    const checks = checkTimes((await roundpen('logs', '--json')).stdout);
    if (checks.length < ITERATIONS || warm.length < ITERATIONS)
      throw new Failure(`The checks of ${cwd} must pass, and accept a comment:\n${run.stderr.slice(-2000)}`);

    const ratios = checks.map((ms, at) => ms / warm[at]);
    const seconds = (values) => `${(median(values) / 1000).toFixed(2)} s`;
    report(`checks after a one-line change, ${basename(cwd)}`, `${seconds(checks)}; warm ${seconds(warm)}`);
    report('  against a warm workspace', describeRatios(ratios), `${TARGET} times`, median(ratios) <= TARGET);
  }
}

/**
 * The warm side runs in the agent's sandbox, so that both sides have the same toolchain. It runs the checks, changes a
 * line, and times them again. Go runs every test there, as it has to in a check.
 */
function timingAgent(file) {
  return `export GOFLAGS=-count=1; check() { sh /tmp/roundpen/check.sh >/dev/null; }
    check; echo "// Change $ROUNDPEN_ITERATION" >>'${file}'
    began=$(date +%s%3N); check && echo warm $(($(date +%s%3N) - began))`;
}

async function largestSource(cwd) {
  const { stdout } = await execa('git', ['ls-files', '-z', ...SOURCES], { cwd });
  const sources = stdout.split('\0').filter((path) => path && !/test|spec|example|vendor|'/i.test(path));
  const size = (path) => statSync(join(cwd, path)).size;
  const [largest] = sources.sort((a, b) => size(b) - size(a));
  if (!largest) throw new Failure(`${cwd} has no source file that ends in one of ${SOURCES.join(', ')}.`);
  return largest;
}

/** How long the checks' step took in each iteration that was accepted, from a run's events. */
function checkTimes(lines) {
  const events = lines.split('\n').map((line) => JSON.parse(line));
  const find = (type, matches) => events.find((event) => event.type === type && matches(event));
  return events
    .filter(({ type, verdict }) => type === 'iteration.ended' && verdict === 'accepted')
    .map(({ n }) => find('step.started', ({ role, iteration }) => role === 'check' && iteration === n))
    .map(({ step }) => find('step.ended', (event) => event.step === step).ms);
}
