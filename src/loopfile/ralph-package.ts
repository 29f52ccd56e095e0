import { posix } from 'node:path';
import { z } from 'zod';
import { FLAG_SETTINGS } from '../agents/definition.js';
import { UsageError } from '../util/errors.js';
import { pick } from '../util/objects.js';
import { closest, parseWith } from '../util/parse.js';
import { shellQuote } from '../util/shell.js';
import { readYaml } from '../util/yaml.js';
import { type LoopDefinition, loopSchema } from './loop-schema.js';

const words = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const seconds = z.union([
  z
    .number()
    .positive()
    .transform((value) => `${value}s`),
  z.string(),
]);

/** The keys of the format and of its Pi dialect. Those that roundpen shares are checked with the loop. */
const frontMatter = z.looseObject({
  agent: z.union([z.string(), z.record(z.string(), z.unknown())]).optional(),
  commands: z.array(z.looseObject({ name: words, run: words, timeout: seconds.optional() })).nullish(),
  args: z.union([z.array(words), z.record(z.string(), z.unknown())]).nullish(),
  guardrails: z.looseObject({ protected_files: z.array(z.string()).optional() }).nullish(),
  max_iterations: z.number().int().nonnegative().optional(),
  completion_promise: words.nullish(),
  timeout: seconds.optional(),
  protect: z.union([z.array(z.string()), z.string()]).optional(),
  limits: z.record(z.string(), z.unknown()).optional(),
});

/** They describe the package, or concern commits, which are roundpen's to write. */
const HARMLESS_KEYS = ['name', 'description', 'credit'];
/** What it takes to run an agent unattended, which the built-in agents do anyway. */
const UNATTENDED =
  /^(?:-p?|--print|exec|--verbose|--json|--full-auto|--yolo|--dangerously-[\w-]+|--skip-git-repo-check)$/;
const UNATTENDED_WITH_VALUE = ['--output-format', '--permission-mode', '--sandbox', '-s'];

/** Turns a RALPH.md into a loop. `dir` is the package's folder, from where commands start. */
export function readRalphPackage(
  text: string,
  dir: string,
): { definition: LoopDefinition; warnings: string[] } {
  const name = posix.join(dir, 'RALPH.md');
  const { yaml, body } = splitFrontMatter(text, name);
  const {
    agent,
    commands,
    args,
    guardrails,
    max_iterations,
    completion_promise,
    timeout,
    protect,
    limits,
    ...rest
  } = parseWith(frontMatter, readYaml(Buffer.from(yaml), name) ?? {}, name);
  const { protected_files = [], ...otherGuardrails } = guardrails ?? {};

  const ownKeys = Object.keys(loopSchema.shape).filter((key) => key !== 'prompt');
  const unsupported = [
    ...Object.keys(rest).filter((key) => !ownKeys.includes(key) && !HARMLESS_KEYS.includes(key)),
    ...Object.keys(otherGuardrails).map((key) => `guardrails.${key}`),
  ];
  const warnings = unsupported.map((key) => {
    const meant = closest(key, ownKeys);
    return `${name}: "${key}" is not supported, and is ignored.${meant ? ` Did you mean "${meant}"?` : ''}`;
  });
  const warn = (text: string) => warnings.push(`${name}: ${text}`);

  const definition = {
    checks: 'none',
    repeat: true,
    ...(completion_promise && { promise: completion_promise }),
    ...pick(rest, ...ownKeys),
    agent: typeof agent === 'string' ? agentFrom(splitWords(agent, name), warn) : agent,
    prompt: { text: withoutComments(body) },
    args: Array.isArray(args) ? Object.fromEntries(args.map((arg) => [arg, null])) : (args ?? {}),
    commands: (commands ?? []).map((command) => ({
      name: command.name,
      run: commandFrom(splitWords(command.run, name), dir),
      timeout: command.timeout,
    })),
    protect: [protect ?? [], protected_files].flat(),
    limits: {
      ...(max_iterations && { iterations: max_iterations }),
      ...(timeout && { iterationTime: timeout }),
      ...limits,
    },
  };
  if (!definition.prompt.text.trim())
    throw new UsageError(`${name} has no prompt.`, 'Write one below the front matter.');
  parseWith(loopSchema, definition, name);
  return { definition: definition as LoopDefinition, warnings };
}

function splitFrontMatter(text: string, name: string): { yaml: string; body: string } {
  const lines = text.split(/\r\n?|\n/);
  const isRule = (line: string) => line.trim() === '---';
  const start = lines.findIndex(isRule);
  const end = lines.findIndex((line, at) => at > start && isRule(line));
  const above = lines.slice(0, Math.max(start, 0));
  const keys = lines.slice(start + 1, end < 0 ? undefined : end);
  // Under a title, a rule starts front matter only if it plainly is that.
  if (start < 0 || (above.some((line) => line.trim()) && !keys.some((line) => /^\s*agent:/i.test(line)))) {
    throw new UsageError(
      `${name} has no front matter.`,
      'Start it with three lines: ---, agent: claude, and ---.',
    );
  }
  if (end < 0) {
    throw new UsageError(
      `${name}, line ${start + 1}: the front matter never ends.`,
      'End it with a line of ---.',
    );
  }
  // Empty lines keep the line numbers in messages true.
  const yaml = '\n'.repeat(start + 1) + keys.join('\n');
  return { yaml, body: [...above, ...lines.slice(end + 1)].join('\n') };
}

function withoutComments(body: string): string {
  const kept = body.replace(/```[\s\S]*?(?:```|$)|<!--[\s\S]*?(?:-->|$)/g, (found) =>
    found.startsWith('<!--') && found.endsWith('-->') ? '' : found,
  );
  return `${kept.trim()}\n`;
}

function agentFrom(argv: string[], warn: (text: string) => void): object {
  const [program = '', ...flags] = argv;
  const name = posix.basename(program);
  // Other agents' flags and model names do not carry over to the built-in ones.
  if (name !== 'claude' && name !== 'codex') return { command: argv.map(quote).join(' ') };
  const agent: Record<string, string | undefined> = { name };
  const left = flags.flatMap((flag) => /^(--[\w-]+)=(.*)$/s.exec(flag)?.slice(1) ?? flag);
  const ignored: string[] = [];
  for (let flag = left.shift(); flag !== undefined; flag = left.shift()) {
    const setting = flag === '-m' ? 'model' : FLAG_SETTINGS.find((it) => flagFor(it) === flag);
    if (setting) agent[setting] = left.shift();
    else if (UNATTENDED_WITH_VALUE.includes(flag)) left.shift();
    else if (!UNATTENDED.test(flag)) ignored.push(flag);
  }
  if (ignored.length > 0) warn(`the built-in ${name} agent runs without "${ignored.join(' ')}".`);
  return agent;
}

function flagFor(setting: string): string {
  return `--${setting.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
}

/** The same words for sh. `./x` is one of the package's own programs, and runs in its folder. */
function commandFrom(argv: string[], dir: string): string {
  const command = argv.map(quote).join(' ');
  const moves = argv[0]?.startsWith('./') && posix.normalize(dir) !== '.';
  return moves ? `cd ${shellQuote(dir.startsWith('-') ? `./${dir}` : dir)} && ${command}` : command;
}

const ARGUMENT = /(\{\{ *args\.[\w-]+ *\}\})/;

/** An argument's placeholder stays outside the quotes, since its value gets its own. */
function quote(word: string): string {
  const pieces = word.split(ARGUMENT).map((piece, at) => (at % 2 || !piece ? piece : shellQuote(piece)));
  return pieces.join('') || "''";
}

/** Splits at spaces, minding quotes and backslashes. No other character is special. */
function splitWords(command: string, name: string): string[] {
  const found: string[] = [];
  let word: string | undefined;
  const pieces = /(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|(\{\{ *args\.[\w-]+ *\}\}|.)/gs;
  for (const [, space, single, double, escaped, plain] of `${command} `.matchAll(pieces)) {
    if (plain === '"' || plain === "'") {
      throw new UsageError(
        `${name}: a ${plain} is never closed in: ${command}`,
        'Close it, or put \\ before it.',
      );
    }
    if (space && word !== undefined) found.push(word);
    word = space
      ? undefined
      : (word ?? '') + (single ?? double?.replace(/\\(["\\])/g, '$1') ?? escaped ?? plain);
  }
  return found;
}
