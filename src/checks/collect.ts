import { randomUUID } from 'node:crypto';
import { SCRATCH_DIR } from '../sandbox/layout.js';
import { readOutput, sh } from '../sandbox/run.js';
import type { Command, Shell } from '../sandbox/types.js';
import { formatSize } from '../util/format.js';
import type { Suite } from './ids/suite.js';
import { readJUnit } from './reporters/junit.js';
import { TapReader } from './reporters/tap.js';
import type { Reporter } from './reporters/types.js';
import { readHook } from './script.js';

/** How to start a check so that it leaves its tests' results in files, and how to read them after. */
export interface Collector {
  argv: string[];
  collect(): Promise<Suite[]>;
}

type Place = Pick<Command, 'cwd' | 'signal'>;

const MAX_REPORT_BYTES = 64 << 20;
const MAX_GLOB_DEPTH = 8;
const READ_TIMEOUT_MS = 120_000;
const NO_CACHED_RESULTS = 'no-cached-results.sh';

/** For a check that names no report. The reporters make the runners that it starts record their results. */
export async function watchRunners(shell: Shell, command: string, reporters: Reporter[]): Promise<Collector> {
  // Node's coverage counts every file that is loaded, except those in a node_modules folder.
  const dir = `${SCRATCH_DIR}/check-${randomUUID().slice(0, 8)}/node_modules`;
  const script = [
    `here=${dir}`,
    readHook(NO_CACHED_RESULTS),
    ...reporters.flatMap(({ before }) => before ?? []),
    // A process that the check leaves running must not hold a reporter's pipe open.
    'sh -c "$1" 2>&1 9>&-; code=$?',
    ...reporters.flatMap(({ after }) => after ?? []),
    'exit $code',
  ];
  const hooks = reporters
    .flatMap(({ hooks = [] }) => hooks)
    .map((name) => [`${dir}/${name}`, readHook(name)]);
  await shell.writeFiles({ ...Object.fromEntries(hooks), [`${dir}/watch.sh`]: script.join('\n') });
  return {
    argv: ['sh', `${dir}/watch.sh`, command],
    async collect() {
      const suites: Suite[] = [];
      let room = MAX_REPORT_BYTES;
      for (const { file, read } of reporters.flatMap(({ results }) => results ?? [])) {
        const content = await shell.readFile(`${dir}/${file}`, room + 1);
        room -= content?.length ?? 0;
        if (room < 0) return [TOO_LARGE];
        if (content?.length) suites.push(...(await read(content.toString())));
      }
      return suites;
    },
  };
}

/** For a check that writes reports. Reports that exist already are backdated first, so that only new ones are read. */
export function expectReports(shell: Shell, command: string, globs: string[], place: Place): Collector {
  const patterns = globs.flatMap(shellPatterns);
  const forEachReport = (action: string) =>
    `IFS=; for pattern; do for file in $pattern; do [ -f "$file" ] && ${action}; done; done`;
  const backdate = forEachReport('touch -t 200001010000 -- "$file"');
  const print = forEachReport(`[ -n "$(find -L "$file" -mtime -365)" ] && cat -- "$file" && printf '\\0'`);
  return {
    argv: [...sh(`${readHook(NO_CACHED_RESULTS)}${backdate}; exec sh -c "$0" 2>&1`), command, ...patterns],
    async collect() {
      const reading = { ...place, argv: [...sh(print), 'sh', ...patterns], timeoutMs: READ_TIMEOUT_MS };
      const printed = await readOutput(shell, reading, MAX_REPORT_BYTES);
      if (!printed) return [TOO_LARGE];
      const reports = printed
        .toString()
        .split('\0')
        .filter((text) => text.trim());
      if (reports.length === 0) return [unreadable(`it wrote no report at ${globs.join(', ')}`)];
      return (await Promise.all(reports.map(readReport))).flat();
    },
  };
}

/** sh has no `**`, so each depth gets a pattern. */
function shellPatterns(glob: string): string[] {
  const [, head = '', rest] = /^(.*?)\*\*\/(.*)$/.exec(glob) ?? [];
  if (rest === undefined) return [glob];
  const depths = Array.from({ length: MAX_GLOB_DEPTH }, (_, depth) => '*/'.repeat(depth));
  return depths.map((between) => `${head}${between}${rest}`);
}

async function readReport(text: string): Promise<Suite[]> {
  if (text.trimStart().startsWith('<')) return [await readJUnit(text)];
  const tap = new TapReader();
  for (const line of text.split(/\r?\n/)) tap.line(line);
  const suites = tap.end();
  return suites.length > 0 ? suites : [unreadable('the report is neither JUnit XML nor TAP')];
}

const unreadable = (fault: string): Suite => ({ runner: 'report', tests: [], fault });
const TOO_LARGE = unreadable(
  `its test results could not be read in full (the limit is ${formatSize(MAX_REPORT_BYTES)})`,
);
