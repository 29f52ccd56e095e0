import { UsageError } from '../util/errors.js';
import { type FoundPlan, findPlan, openPlan } from './existing.js';
import type { Spec } from './new-project.js';
import type { Project } from './project.js';
import { DEFAULT_TASK } from './prompt.js';
import { recognise, STACKS, type Stack, stackNamedIn } from './stacks/index.js';
import type { Recipe, Starter } from './stacks/recipe.js';

/** What `init` decides: each from a flag, or else from a question whose suggestion comes from the project. */

/** Puts a question to a person. With nobody to ask, the answer is the suggestion. */
export type Ask = (question: string, suggestion: string, choices?: string[]) => Promise<string>;

export type Warn = (text: string) => void;

export async function chooseRecipe(
  project: Project,
  flag: Stack | undefined,
  ask: Ask,
  warn: Warn,
): Promise<Recipe> {
  const recipes = recognise(project, flag);
  if (recipes.length === 1) return recipes[0];
  const kinds = recipes.map(({ name }) => name);
  const kind = await ask('Which kind of project is this?', recipes[0].name, kinds);
  warn(`This could be ${kinds.join(' or ')}, and only ${kind} is set up. Use --stack to choose.`);
  return recipes.find(({ name }) => name === kind) ?? recipes[0];
}

/** Node is the default, because the default image has it. */
export async function chooseStarter(
  flag: Stack | undefined,
  description: string,
  ask: Ask,
  warn: Warn,
): Promise<Starter> {
  if (flag) return STACKS[flag].starter;
  const named = stackNamedIn(description);
  const stack = (await ask('What should it be built with?', named ?? 'node', Object.keys(STACKS))) as Stack;
  if (!named && stack === 'node')
    warn('Nothing here names a language, so this sets up Node. Use --stack to choose another.');
  return STACKS[stack].starter;
}

export function choosePlan(
  project: Project,
  flag: string | false | undefined,
  spec: Spec | undefined,
  warn: Warn,
): FoundPlan | undefined {
  if (flag !== undefined) return flag ? openPlan(project, flag) : undefined;
  const found = findPlan(project, warn);
  // A PRD with no tasks to tick is the spec, and need not be the plan too.
  return found?.freeForm && found.path === spec?.path ? undefined : found;
}

export async function askForTask(isNew: boolean, spec: Spec | undefined, ask: Ask): Promise<string> {
  if (!isNew) return ask('What should it do?', DEFAULT_TASK);
  const task = await ask(
    'What should it build?',
    spec ? `Build the project that \`${spec.path}\` describes.` : '',
  );
  if (task.trim()) return task;
  throw new UsageError(
    'There is no code here, and no spec that says what to build.',
    'Describe the project in SPEC.md, or in a flag: roundpen init --task "Build a ..."',
  );
}

/** The first check is the one that runs the tests, and so the one worth a question. */
export async function confirmChecks<Check extends string | { run: string }>(found: Check[], ask: Ask) {
  const [first = '', ...others] = found;
  const suggestion = typeof first === 'string' ? first : first.run;
  const answer = (await ask('Which command shows that the work is right?', suggestion)).trim();
  if (answer) return answer === suggestion ? found : [answer, ...others];
  throw new UsageError(
    'No test command was found here, and a loop needs a check to know what to keep.',
    'Name one: roundpen init --check "make test"',
  );
}
