import { type Ask, type InitOptions, initialise } from '../../init/index.js';
import { shellQuote } from '../../util/shell.js';
import { visible, visibleLine } from '../../util/visible.js';
import { alignColumns, print, progress, warn } from '../view/output.js';

export async function init(options: InitOptions & { yes?: boolean; run?: boolean }): Promise<void> {
  const interactive = !options.yes && process.stdin.isTTY && process.stderr.isTTY;
  const ask: Ask = interactive ? askAtTerminal : async (_question, suggestion) => suggestion;
  const { kind, isNew, written, adopted, uncommitted, plan, warnings } = await initialise(
    process.cwd(),
    process.env,
    options,
    ask,
  );

  for (const warning of warnings) warn(warning);
  const list = (names: string[]) => new Intl.ListFormat('en-GB').format(names);
  const using = adopted.length > 0 ? `, using your ${visibleLine(list(adopted))}` : '';
  const project = isNew ? `a new ${kind} project` : kind;
  print(`Wrote ${list(written)}${kind && ` for ${project}`}${using}.`);

  const toCommit = [...written, ...uncommitted];
  const withoutPlan = plan !== undefined && uncommitted.includes(plan);
  // A project with no code has no checks to try yet.
  const trial =
    options.run && !isNew
      ? await (await import('./init-trial.js')).tryLoop(toCommit, withoutPlan)
      : undefined;
  print(
    ...(trial ? ['', ...trial.lines.map(visible)] : []),
    '',
    'A run starts from your last commit. Read the loop file, and then:',
    `  git add ${isNew ? '.' : visibleLine(toCommit.map(shellQuote).join(' '))} && git commit -m "Add a loop"`,
    ...alignColumns([
      ['  roundpen doctor', 'check this machine'],
      ...(trial?.passed ? [] : [['  roundpen run --dry-run', 'run setup and the checks, spending nothing']]),
      ['  roundpen run', 'start the loop'],
    ]),
  );
}

const askAtTerminal: Ask = async (message, initialValue, choices) => {
  const { isCancel, select, text } = await import('@clack/prompts');
  const question = { message, initialValue, output: process.stderr };
  const answer = choices
    ? await select({ ...question, options: choices.map((value) => ({ value })) })
    : await text({ ...question, validate: (value) => (value?.trim() ? undefined : 'This needs an answer.') });
  if (!isCancel(answer)) return answer;
  progress('Nothing was written.');
  process.exit(130);
};
