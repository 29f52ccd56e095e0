import { run } from '../sandbox/run.js';
import type { Shell } from '../sandbox/types.js';
import { expectAttachments, type SaveAttachment } from './attachments.js';
import { expectReports, watchRunners } from './collect.js';
import { whyItCouldNotRun } from './could-not-run.js';
import { Lines, Log } from './output.js';
import { REPORTERS } from './reporters/index.js';
import { Scorer } from './score.js';
import { failFast } from './script.js';
import type { CheckCommand, CheckResult } from './types.js';
import { interruption, verdict } from './verdict.js';

export interface CheckOptions {
  /** The sandbox's path of the folder to run in, with the check's own `cwd` already applied. */
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
  /** Stores all that the check printed, and gives the log's id. */
  saveLog?(text: string): string | undefined;
  saveAttachment?: SaveAttachment;
}

const TAIL_LENGTH = 16_384;

/** Runs one check once. */
export async function runCheckCommand(
  shell: Shell,
  check: CheckCommand,
  { saveLog, saveAttachment, ...options }: CheckOptions,
): Promise<CheckResult> {
  const command = failFast(check.run);
  const reporters = REPORTERS.filter(({ besideReports }) => Boolean(besideReports) === Boolean(check.report));
  const [collector, keepAttachments] = await Promise.all([
    check.report
      ? expectReports(shell, command, check.report, options)
      : watchRunners(shell, command, reporters),
    saveAttachment && expectAttachments(shell, options, saveAttachment),
  ]);
  const readers = reporters.flatMap((reporter) => reporter.readOutput?.(check) ?? []);
  const scorer = check.score && new Scorer(check.score);
  const log = new Log();
  const lines = new Lines((line) => {
    for (const reader of readers) reader.line(line);
    scorer?.line(line);
    if (!reporters.some((reporter) => reporter.isNoise?.(line))) log.add(line);
  });

  const ran = await run(shell, {
    ...options,
    argv: collector.argv,
    timeoutMs: check.timeout,
    keepBytes: 1,
    onOutput: (chunk) => lines.write(chunk),
  });
  lines.end();
  const printedText = log.text;
  // Copied, since a slice would keep the whole log alive.
  const output = Buffer.from(printedText.slice(-TAIL_LENGTH)).toString();

  const [collected, attached] = await Promise.all([
    ran.stoppedBy ? [] : collector.collect(),
    keepAttachments?.(),
  ]);
  // Recorded results win over printed ones: node:test also prints TAP, but without the names of files.
  const printed = readers
    .flatMap((reader) => reader.end())
    .filter(({ runner }) => !collected.some((suite) => suite.runner === runner));
  const { summary, ...outcome } = verdict(ran, [...collected, ...printed]);
  const score = interruption(ran) ? undefined : scorer?.end(ran.code === 0);
  const couldNotRun =
    outcome.passed || interruption(ran)
      ? undefined
      : whyItCouldNotRun({ ...outcome, exitCode: ran.code, output });
  const logId = saveLog?.(printedText);
  return {
    name: check.name,
    ...outcome,
    summary: scorer?.tooSlow ? `${summary}; the score's pattern is too slow to match` : summary,
    exitCode: ran.code,
    ...(score !== undefined && { score }),
    ...(couldNotRun && { couldNotRun }),
    output,
    ...(logId && { log: logId }),
    ...attached,
    ms: ran.ms,
  };
}
