import { posix } from 'node:path';
import { DEFAULT_AGENT } from '../agents/registry.js';
import { checkSize, readRepoFile, repoPath, requireYamlName } from '../host/repo-file.js';
import { renderCommand } from '../plan/template.js';
import { GATEWAY_PORT } from '../sandbox/layout.js';
import { portOf } from '../sandbox/services.js';
import type { Repository } from '../snapshot/types.js';
import { UsageError } from '../util/errors.js';
import { truncate } from '../util/format.js';
import { globFromRoot, globOfPath } from '../util/globs.js';
import { omit } from '../util/objects.js';
import { closest, parseWith, respell } from '../util/parse.js';
import { decodeText } from '../util/text.js';
import { readYaml } from '../util/yaml.js';
import { type LoadedEnvironment, loadEnvironment } from './environment.js';
import { findLoopFile, type LoopFile } from './find-loop.js';
import { type Loop, limitsSchema, loopSchema, type ParsedLoop } from './loop-schema.js';
import { MAINTENANCE_PROMPT, PACING_PROMPT, planningPrompt, TASK_PROMPT } from './prompts.js';
import { readRalphPackage } from './ralph-package.js';

type Keys = Record<string, unknown>;

export interface LoopRequest {
  /** A name or a path. With none, the nearest roundpen.yaml; with `false`, no file at all. */
  loop?: string | false;
  /** Keys from flags or from a program. They are the operator's, and win over the file's. */
  overrides?: Keys;
  planOnly?: boolean;
  /** The loop repeats: at a fixed interval, or after a delay that the agent chooses. */
  recurring?: 'fixed' | 'auto';
}

export interface LoadedLoop {
  loop: Loop;
  file?: LoopFile;
  environment?: LoadedEnvironment;
  workflow?: { path: string; content: Buffer };
  /** The files that the loop file names for the agent to read. */
  shown?: string[];
  warnings: string[];
}

/** Reads a loop and the files that it names from the working tree. */
export function loadLoop(repository: Repository, request: LoopRequest): LoadedLoop {
  const { root } = repository;
  const file = request.loop === false ? undefined : findLoopFile(repository, request.loop);
  const dir = file?.dir ?? repository.prefix;
  const { keys, warnings } = file ? keysIn(file) : { keys: {}, warnings: [] };
  const given = override(keys, withRelativePaths(request.overrides ?? {}, root, dir), file);
  const merged = given.workflow === undefined ? given : forWorkflow(given);
  const where = file?.path ?? 'The loop';
  const filled = request.planOnly
    ? forPlanning(merged)
    : { ...merged, prompt: merged.prompt ?? defaultPrompt(root, dir, merged, request) };
  const { on: _, ...parsed } = parseLoop(filled, where, file !== undefined);

  const read = (path: string, what: string, cure: string) => {
    const content = readRepoFile(root, repoPath(dir, path));
    if (!content) throw new UsageError(`The ${what} ${repoPath(dir, path)} does not exist.`, cure);
    return { path: repoPath(dir, path), content, text: decodeText(content, path).text };
  };
  const { prompt, output } = parsed;
  const promptFile =
    typeof prompt === 'string'
      ? read(prompt, 'prompt file', 'Create it, or give the text itself: prompt: { text: "…" }')
      : undefined;
  const promptText = typeof prompt === 'string' ? (promptFile?.text ?? '') : prompt.text;
  if (promptText.trim() === '')
    throw new UsageError(`${promptFile?.path} is empty.`, 'Write what the agent should do in it.');
  checkSize('The prompt', Buffer.byteLength(promptText));
  const schemaFile =
    typeof output === 'string' ? read(output, 'output schema', 'Check its path.') : undefined;

  const script = parsed.workflow && {
    ...read(parsed.workflow.file, 'workflow', 'Check its path.'),
    ...parsed.workflow,
  };
  const args = requiredArgs(parsed.args);
  const withArgs = <T extends { run: string }>(it: T): T => ({ ...it, run: renderCommand(it.run, args) });
  const globs = (list: string[]) => list.map((glob) => globFromRoot(dir, glob));
  const ownFile = file?.inRepository ? [file.path] : [];
  // The loop file contains the held-out checks' commands, so it is hidden from the agent too.
  const revealing = parsed.checks.some((check) => check.heldOut) ? ownFile.map(globOfPath) : [];
  const heldOut = [...globs(parsed.heldOut), ...revealing];
  const environment = loadEnvironment(repository, parsed, { dir, heldOut });
  const { compose: _compose, devcontainer: _devcontainer, ...own } = parsed;
  const { setup } = environment.keys;
  const loop: Loop = {
    ...own,
    ...environment.keys,
    name: file?.name ?? 'default',
    dir,
    prompt: request.recurring === 'auto' ? `${promptText.trimEnd()}\n\n${PACING_PROMPT}` : promptText,
    args,
    workflow: script && { path: script.path, source: script.text, args: script.args },
    commands: parsed.commands.map(withArgs),
    checks: parsed.checks.map(withArgs),
    plan: parsed.plan && repoPath(dir, parsed.plan),
    files: parsed.files?.map((path) => repoPath(dir, path)),
    output:
      typeof output === 'string'
        ? Object(schemaFile && readYaml(schemaFile.content, requireYamlName(schemaFile.path)))
        : output,
    setup: setup && { ...setup, inputs: setup.inputs && globs(setup.inputs) },
    tests: parsed.tests?.length ? globs(parsed.tests) : undefined,
    protect: globs(parsed.protect),
    allowEdit: globs(parsed.allowEdit),
    heldOut,
    ownFiles: [
      ...ownFile,
      ...[promptFile, ...environment.builds, schemaFile, script].flatMap((it) => it?.path ?? []),
    ],
    planOnly: request.planOnly,
  };
  checkKeysAgree(loop, where);
  const shown = [request.overrides?.prompt ? undefined : promptFile, schemaFile].flatMap(
    (it) => it?.path ?? [],
  );
  return { loop, file, environment, workflow: script, shown, warnings: [...warnings, ...environment.notes] };
}

/** Loads a loop for a look at its environment, which no value of its arguments changes. */
export function loadWithoutArgs(repository: Repository, name: string | undefined): LoadedLoop | undefined {
  const file = findLoopFile(repository, name);
  if (!file) return undefined;
  const args = Object.fromEntries(Object.keys(Object(keysIn(file).keys.args)).map((arg) => [arg, '']));
  return loadLoop(repository, { loop: name, overrides: { args } });
}

/** A loop file's keys as written, before any is checked. */
export function keysIn({ path, dir, content }: LoopFile): { keys: Keys; warnings: string[] } {
  if (/\.md$/i.test(path)) {
    const folder = posix.relative(`/${dir}`, posix.resolve('/', posix.dirname(path)));
    const { definition, warnings } = readRalphPackage(decodeText(content, path).text, folder || '.');
    return { keys: definition, warnings };
  }
  const keys = readYaml(Buffer.from(withoutTitle(decodeText(content, path).text, path)), path) ?? {};
  if (typeof keys === 'object' && !Array.isArray(keys))
    return { keys: respell(loopSchema, keys) as Keys, warnings: [] };
  throw new UsageError(
    `${path} is not a loop: it has no "key: value" lines.`,
    '`roundpen init` writes one to start from.',
  );
}

/** A first line of plain words is a title, unless it could be a setting that has lost its colon. */
function withoutTitle(text: string, path: string): string {
  const firstLine = /^(\s*)((\p{L}[^\s:]{0,80})[^:\r\n]*)(?=[\r\n])([\r\n]+[=-]{4,})?/u;
  return text.replace(firstLine, (whole, blank, line, word) => {
    if (closest(word, Object.keys(loopSchema.shape))) return whole;
    const isSetting = [...Object.keys(limitsSchema.shape), 'model', 'maxTurns'].includes(word);
    if (/^[\w.-]+\s*[=：]\s*[^=\s]/.test(line) || (isSetting && line.trim().split(/\s+/).length === 2)) {
      throw new UsageError(
        `${path}, line ${blank.split(/\r\n?|\n/).length}: "${truncate(line.trim(), 60)}" is not a YAML setting.`,
        'Write it as "key: value", with a limit under "limits:". If it is a title, start it with #.',
      );
    }
    return blank + whole.slice(blank.length).replace(/[^\r\n]/g, '');
  });
}

/** The operator may name a file in the repository by its absolute path. */
function withRelativePaths(overrides: Keys, root: string, dir: string): Keys {
  const inside = ['prompt', 'plan'].flatMap((key) => {
    const path = overrides[key];
    const isInside = typeof path === 'string' && path.startsWith(`${root}/`);
    return isInside ? [[key, posix.relative(posix.join(root, dir), path)]] : [];
  });
  return { ...overrides, ...Object.fromEntries(inside) };
}

function override(keys: Keys, given: Keys, file: LoopFile | undefined): Keys {
  const overrides = respell(loopSchema, given) as Keys;
  const merged = { ...keys, ...overrides };
  const both = (key: string) => keys[key] !== undefined && overrides[key] !== undefined;
  for (const key of ['limits', 'env', 'args'].filter(both))
    merged[key] = { ...Object(keys[key]), ...Object(overrides[key]) };
  // A flag adds to these lists rather than replacing them, so that it cannot remove a protection by accident.
  for (const key of ['tests', 'protect', 'allowEdit'].filter(both))
    merged[key] = [keys[key], overrides[key]].flat();

  const settings = overrides.agent;
  if (settings && typeof settings === 'object' && !('name' in settings || 'command' in settings)) {
    const agent = keys.agent ?? DEFAULT_AGENT;
    merged.agent = { ...(typeof agent === 'string' ? { name: agent } : agent), ...settings };
  }
  const declared = Object.keys(Object(keys.args));
  const stray = Object.keys(Object(overrides.args)).find((name) => !declared.includes(name));
  if (file && stray) {
    const cure = declared.length > 0 ? `Its arguments are ${declared.join(', ')}.` : 'Declare it under args.';
    throw new UsageError(`${file.path} has no argument "${stray}".`, cure);
  }
  return merged;
}

function defaultPrompt(
  root: string,
  dir: string,
  { plan, goal, agent }: Keys,
  { recurring }: LoopRequest,
): unknown {
  if (recurring && readRepoFile(root, posix.join(dir, '.claude/loop.md'))) return '.claude/loop.md';
  if (readRepoFile(root, posix.join(dir, 'PROMPT.md'))) return 'PROMPT.md';
  if (recurring && !plan && !goal) return { text: MAINTENANCE_PROMPT };
  return plan || goal || 'command' in Object(agent) ? { text: TASK_PROMPT } : undefined;
}

/** A workflow uses a loop's agent, sandbox, checks and limits. Its script decides what to do and when it is done. */
function forWorkflow(keys: Keys): Keys {
  const own = ['plan', 'pick', 'goal', 'judge', 'promise', 'output', 'commands', 'parallel', 'repeat'];
  return { checks: 'none', ...omit(keys, ...own), prompt: { text: TASK_PROMPT } };
}

function forPlanning({ goal: _g, promise: _p, pick: _k, output: _o, build: _b, ...keys }: Keys): Keys {
  const plan = keys.plan ?? 'plan.md';
  return {
    ...keys,
    plan,
    prompt: { text: planningPrompt(String(plan)) },
    checks: 'none',
    gate: false,
    repeat: false,
    parallel: 1,
  };
}

function parseLoop(keys: Keys, where: string, fromFile: boolean): ParsedLoop {
  const misspelt = Object.keys(keys).some((key) => !(key in loopSchema.shape));
  const lacksChecks = [keys.checks ?? []].flat().every((check) => check === '');
  if (!misspelt && keys.prompt === undefined) {
    throw fromFile
      ? new UsageError(`${where} has no prompt.`, 'Add "prompt: PROMPT.md", or give -p "…".')
      : new UsageError(
          'There is no roundpen.yaml here, and no prompt was given.',
          'Run `roundpen init`, or try: roundpen run -p "fix the tests" --check "npm test"',
        );
  }
  if (!misspelt && lacksChecks) {
    throw new UsageError(
      `${where} has no checks, so nothing could show that the work is done.`,
      `${fromFile ? 'Add "checks: [npm test]"' : 'Add --check "npm test"'}, or "none" for a loop that only reports.`,
    );
  }
  return parseWith(loopSchema, keys, where);
}

function requiredArgs(args: ParsedLoop['args']): Record<string, string> {
  return Object.fromEntries(
    Object.entries(args).map(([name, value]) => {
      if (value === null)
        throw new UsageError(`The loop needs the argument "${name}".`, `Add --arg ${name}=VALUE.`);
      return [name, value];
    }),
  );
}

function checkKeysAgree(loop: Loop, where: string): void {
  const refuse = (problem: string, cure: string) => {
    throw new UsageError(`${where}: ${problem}.`, cure);
  };
  const names = loop.checks.map(({ name }) => name);
  const twice = names.find((name, at) => names.indexOf(name) !== at);
  if (twice) refuse(`two checks are called "${twice}"`, 'Give each a name of its own.');
  for (const { cwd } of loop.checks) if (cwd) repoPath(loop.dir, cwd);
  const onLocalhost = new Set([GATEWAY_PORT]);
  for (const [name, { image, command, args, ports }] of Object.entries(loop.services)) {
    if (!image && !command)
      refuse(`the service ${name} has nothing to run`, 'Give it an image or a command.');
    if (command && args) refuse(`the service ${name} has both command and args`, 'Keep one.');
    for (const { local } of ports.map(portOf)) {
      if (local && onLocalhost.has(local))
        refuse(`the service ${name} wants localhost:${local}, which is taken`, 'Give it another port.');
      if (local) onLocalhost.add(local);
    }
  }
  if (loop.parallel > 1 && !loop.plan)
    refuse('parallel needs a plan to take tasks from', 'Add plan, or leave parallel out.');
  if (loop.parallel > 1 && loop.context === 'continue')
    refuse('parallel agents cannot share one conversation', 'Use context: fresh.');
  if (loop.judge && !loop.goal && !loop.planOnly)
    refuse('it has a judge but no goal to rule on', 'Add goal, or leave judge out.');
}
