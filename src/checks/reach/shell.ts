/** One command of a shell script, as far as can be told without running it. */
export interface SimpleCommand {
  words: string[];
  /** Its output goes to another command or a file, so something else passes judgement on it. */
  observed: boolean;
  /** How many brackets are around it. A `cd` lasts until its own bracket closes. */
  depth: number;
}

const TOKEN =
  /(?<space>[ \t\r]+|\\\r?\n)|(?<open>\$\(|[<>]?\()|(?<close>\))|(?<redirect>\d?(?:>>?|<<?-?)&?|&>)|(?<end>&&|\|\||[;&|\n`])|'(?<single>[^']*)'?|"(?<double>(?:[^"\\]+|\\[\s\S])*)"?|\\(?<escaped>[\s\S])|(?<plain>[^\s()<>;&|`'"\\$]+|[\s\S])/gy;

/** Splits a script into its commands. Variables and globs stay as they are written. */
export function splitCommands(script: string, captured = false): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  const brackets: boolean[] = [];
  let words: string[] = [];
  let word: string | undefined;
  let observed = false;
  let isTarget = false;
  let inComment = false;

  const endWord = () => {
    if (word === undefined) return;
    if (!isTarget) words.push(word);
    else if (/^(?:\/dev\/null|[\d-])$/.test(word)) observed = false;
    word = undefined;
    isTarget = false;
  };
  const endCommand = (piped: boolean) => {
    endWord();
    observed ||= piped || captured || brackets.at(-1) === true;
    if (words.length > 0) commands.push({ words, observed, depth: brackets.length });
    words = [];
    observed = false;
  };

  for (const { groups = {} } of script.replace(/^[ \t]*#.*/gm, '').matchAll(TOKEN)) {
    const { space, open, close, redirect, end, single, double, escaped, plain } = groups;
    inComment = end !== '\n' && (inComment || (word === undefined && plain?.startsWith('#') === true));
    if (inComment) continue;
    if (space || redirect) endWord();
    else if (open || close || end) endCommand(end === '|' || end === '&');
    else word = (word ?? '') + (single ?? double?.replace(/\\([$`"\\])/g, '$1') ?? escaped ?? plain);
    if (redirect) isTarget = true;
    if (redirect && /^1?>/.test(redirect)) observed = true;
    if (open) brackets.push(open !== '(');
    if (close) brackets.pop();
    for (const [, inner = ''] of double?.matchAll(/\$\(([^()]*)\)/g) ?? []) {
      for (const command of splitCommands(inner, true))
        commands.push({ ...command, depth: brackets.length + 1 });
    }
  }
  endCommand(false);
  return commands;
}

/** The values of these options: `-p x`, `--project x` or `--project=x`. */
export function optionValues(args: string[], ...names: string[]): string[] {
  return args.flatMap((arg, at) => {
    if (names.includes(arg)) return args[at + 1] ?? [];
    const name = names.find((candidate) => arg.startsWith(`${candidate}=`));
    return name ? arg.slice(name.length + 1) : [];
  });
}

/** The arguments from the first that is no option. Those that `valued` matches take the next word too. */
export function afterOptions(args: string[], valued?: RegExp): string[] {
  const first = args.findIndex((arg, at) => !arg.startsWith('-') && !valued?.test(args[at - 1] ?? ''));
  return first < 0 ? [] : args.slice(first);
}

const KEYWORDS = /^(?:[A-Za-z_]\w*=.*|if|then|elif|else|while|until|do|!|\{)$/s;
const WRAPPERS =
  /^(?:env|exec|command|time|nice|nohup|timeout|xvfb-run|cross-env|dotenv|npx|pnpx|bunx|uvx|c8|nyc)$/;
const RUNS_A_TOOL = /^(?:(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|npm|pnpm|yarn) (?:exec|dlx))$/;
const MAX_WRAPPERS = 64;

/** Takes off assignments, keywords, and programs that only start another. */
export function unwrap(words: string[]): { wrappers: string[]; command: string[] } {
  const wrappers: string[] = [];
  let command = words;
  for (let round = 0; round < MAX_WRAPPERS; round++) {
    const [first = '', second] = command;
    if (KEYWORDS.test(first)) {
      command = command.slice(1);
      continue;
    }
    const length = RUNS_A_TOOL.test(`${first} ${second}`) ? 2 : WRAPPERS.test(first) ? 1 : 0;
    if (length === 0) break;
    wrappers.push(first);
    command = afterOptions(command.slice(length), /^(?:-[uskep]|--(?:package|with|reporter|group|extra))$/);
    // The duration that `timeout` takes.
    if (/^\d/.test(command[0] ?? '')) command = command.slice(1);
  }
  return { wrappers, command };
}
