import { posix } from 'node:path';
import { parse } from 'jsonc-parser';
import { WORKSPACE } from '../../sandbox/layout.js';
import { orUndefined } from '../../util/errors.js';
import { matchAny } from '../../util/globs.js';
import { parseMakefile } from './makefile.js';
import { afterOptions, optionValues, splitCommands, unwrap } from './shell.js';

const SHELLS = /^(?:sh|bash|dash|zsh|ksh|\.|source)$/;
const INTERPRETERS = /^(?:node|tsx|ts-node|deno|python[\d.]*|coverage|ruby|perl|php)$/;
const PRELOADS = [
  '-r',
  '--require',
  '--import',
  '--loader',
  '--experimental-loader',
  '--test-reporter',
  '--env-file',
];
const VALUED = new RegExp(`^(?:${PRELOADS.join('|')}|-[WXo]|--conditions|--source)$`);
const MANAGER_VALUED = /^(?:--prefix|-C|--dir|--cwd|-w|--workspace|-F|--filter)$/;
const ALL_PACKAGES = /^(?:-ws?|--workspaces?|-r|--recursive|-F|--filter|workspaces?)(?:=|$)/;
const SOUNDS_LIKE_A_CHECK =
  /(?:^|[^a-z])(?:run)?(?:test|spec|check|verif|validat|lint|smoke|e2e|bench|ci\b)/i;
const PRODUCT_FOLDER = /(?:^|\/)(?:src|lib|bin|app|cmd|dist)\//;
const MAX_COMMANDS = 20_000;

/** What some commands lead to, found by following them through the scripts and Makefiles of one snapshot. */
export class Reach {
  /** Files that decide what runs, whether or not they exist yet. */
  readonly files = new Set<string>();
  /** The names of programs. */
  readonly tools = new Set<string>();
  /** By the path of a package.json, the names of its scripts. */
  readonly scripts = new Map<string, Set<string>>();
  /** Scripts that are run in every package of a workspace. */
  readonly workspaceScripts = new Set<string>();
  private readonly followed = new Set<string>();

  constructor(private readonly read: (path: string) => Promise<string | undefined>) {}

  async follow(script: string, cwd: string): Promise<void> {
    const key = `${cwd}\0${script}`;
    if (this.followed.has(key) || this.followed.size >= MAX_COMMANDS) return;
    this.followed.add(key);
    const dirs = [cwd];
    for (const { words, observed, depth } of splitCommands(script)) {
      dirs.length = Math.min(dirs.length, depth + 1);
      const dir = dirs.at(-1) ?? cwd;
      const { wrappers, command } = unwrap(words);
      const [program, ...args] = command;
      for (const wrapper of wrappers) this.tools.add(wrapper);
      if (program === 'cd') dirs[depth] = resolve(dir, args[0] ?? '') ?? dir;
      else if (program) await this.command(program, args, dir, observed);
    }
  }

  /** A package's script, with its hooks. */
  async followScript(name: string, cwd: string): Promise<void> {
    const { path, scripts } = await this.manifestFor(cwd);
    const names = name.includes('*') ? Object.keys(scripts).filter(matchAny([name])) : [name];
    for (const each of names.flatMap((it) => [`pre${it}`, it, `post${it}`])) {
      this.scripts.set(path, (this.scripts.get(path) ?? new Set<string>()).add(each));
      const script = scripts[each];
      if (typeof script === 'string') await this.follow(script, posix.dirname(path));
    }
  }

  private async command(program: string, args: string[], dir: string, observed: boolean): Promise<void> {
    const tool = posix.basename(program);
    this.tools.add(tool);
    for (const config of optionValues(args, '--config', '--config-file', '--rcfile')) this.guard(dir, config);
    if (SHELLS.test(tool)) await this.shell(args, dir, observed);
    else if (INTERPRETERS.test(tool)) await this.interpreter(tool, args, dir, observed);
    else if (/^(?:npm|pnpm|yarn|bun)$/.test(tool)) await this.packageManager(tool, args, dir, observed);
    else if (/^g?make$/.test(tool)) await this.make(args, dir);
    else if (/^(?:tsc|vue-tsc|tsgo)$/.test(tool)) await this.compiler(args, dir);
    else if (/^(?:jest|vitest|pytest|playwright|eslint)$/.test(tool)) {
      for (const config of optionValues(args, '-c')) this.guard(dir, config);
    } else if (/^(?:run-s|run-p|npm-run-all)$/.test(tool)) {
      for (const name of operands(args)) await this.followScript(name, dir);
    } else if (/^(?:turbo|lerna|nx)$/.test(tool)) {
      for (const name of operands(args)) this.workspaceScripts.add(name);
    } else if (tool === 'concurrently') {
      for (const arg of args) await this.follow(arg.replace(/^(p?npm|yarn):/, '$1 run '), dir);
    } else if (program.includes('/')) await this.script(program, dir, observed);
  }

  private async shell(args: string[], dir: string, observed: boolean): Promise<void> {
    const [first] = afterOptions(args, /^-[a-z]*o$/);
    if (!first || args[0] === '-n') return;
    if (/^-[a-z]*c$/.test(args[args.indexOf(first) - 1] ?? '')) await this.follow(first, dir);
    else await this.script(first, dir, observed, true);
  }

  private async interpreter(tool: string, all: string[], dir: string, observed: boolean): Promise<void> {
    const args = all[0] === 'run' ? all.slice(1) : all;
    const [first, ...rest] = afterOptions(args, VALUED);
    const options = first === undefined ? args : args.slice(0, -rest.length - 1);
    const has = (...flags: string[]) => options.some((option) => flags.includes(option));
    const preloads = optionValues(has('--test') ? args : options, ...PRELOADS);
    for (const preload of preloads.filter((path) => /[./]/.test(path))) this.guard(dir, preload);
    if (first === undefined || has('--test', '--check', '-c', '-l', '-e', '--eval', '-p', '--print')) return;
    if (has('--run')) await this.followScript(first, dir);
    else if (has('-m')) {
      // Python looks in the current folder first, so a file there can stand in for the tool.
      if (/^(?:pytest|unittest|mypy|ruff|flake8|pylint|coverage|tox|nox)$/.test(first)) {
        for (const file of ['.py', '/__init__.py', '/__main__.py']) this.guard(dir, first + file);
      }
      await this.command(first, rest, dir, observed);
    } else if (first.includes('node_modules/'))
      await this.command(posix.parse(first).name, rest, dir, observed);
    else {
      const endings = tool === 'node' && !posix.extname(first) ? ['', '.js'] : [''];
      for (const ending of endings) await this.script(first + ending, dir, observed);
    }
  }

  private async packageManager(tool: string, args: string[], cwd: string, observed: boolean): Promise<void> {
    const own = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined);
    const dir = resolve(cwd, optionValues(own, '--prefix', '-C', '--dir', '--cwd')[0] ?? '.') ?? cwd;
    const [verb = 'install', ...rest] = afterOptions(own, MANAGER_VALUED);
    const [named, ...namedArgs] = /^run(?:-script)?$/.test(verb)
      ? afterOptions(rest, MANAGER_VALUED)
      : [verb, ...rest];
    if (named === undefined) return;
    const name = /^(?:t|tst|it|cit)$/.test(named) ? 'test' : named;
    if (own.some((arg) => ALL_PACKAGES.test(arg))) {
      for (const word of [name, ...namedArgs]) this.workspaceScripts.add(word);
    }
    await this.followScript(name, dir);
    // The others run a program or file of that name where there is no such script.
    if (tool !== 'npm' && !(name in (await this.manifestFor(dir)).scripts)) {
      await this.command(/\.[cm]?[jt]s$/.test(name) ? `./${name}` : name, namedArgs, dir, observed);
    }
  }

  private async make(args: string[], cwd: string): Promise<void> {
    const dir = resolve(cwd, optionValues(args, '-C', '--directory')[0] ?? '.') ?? cwd;
    const named = optionValues(args, '-f', '--file');
    const names = new Set(named.length > 0 ? named : ['GNUmakefile', 'makefile', 'Makefile']);
    let text = '';
    for (const name of names) {
      const path = this.guard(dir, name);
      const own = (path && (await this.read(path))) ?? '';
      for (const included of parseMakefile(own).includes) names.add(included);
      text += `${own}\n`;
    }
    const targets = args.filter((arg, at) => !/^-|=|^\d+$/.test(arg) && !/^-[Cf]$/.test(args[at - 1] ?? ''));
    for (const line of parseMakefile(text).recipes(targets)) await this.follow(line, dir);
  }

  private async compiler(args: string[], dir: string): Promise<void> {
    const projects = operands(optionValues(args, '-p', '--project', '-b', '--build'));
    const configOf = (project: string) => (project.endsWith('.json') ? project : `${project}/tsconfig.json`);
    const paths = new Set(
      (projects.length > 0 ? projects : ['.']).map((it) => this.guard(dir, configOf(it))),
    );
    for (const path of paths) {
      if (path === undefined) continue;
      const config = readJson(await this.read(path));
      const bases = [config.extends]
        .flat()
        .filter((base) => typeof base === 'string' && base.startsWith('.'));
      const references = [config.references]
        .flat()
        .flatMap((it) => (it?.path ? configOf(String(it.path)) : []));
      for (const other of [...bases.map((base) => base.replace(/(\.json)?$/, '.json')), ...references]) {
        paths.add(this.guard(posix.dirname(path), other));
      }
    }
  }

  /** A file that is run. The program under test is left out: changing it is the work. */
  private async script(file: string, dir: string, observed: boolean, isShell = false): Promise<void> {
    const path = resolve(dir, file);
    if (path === undefined) return;
    if (!SOUNDS_LIKE_A_CHECK.test(path) && (observed || PRODUCT_FOLDER.test(path))) return;
    this.files.add(path);
    const text = (await this.read(path)) ?? '';
    if (!isShell && !/^#!.*\b(?:ba|da|z)?sh\b/.test(text) && !path.endsWith('.sh')) return;
    const ownFolder = `${WORKSPACE}/${posix.dirname(path)}`;
    await this.follow(
      text.replace(/\$\(dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)|\$\{0%\/\*\}/g, ownFolder),
      dir,
    );
  }

  /** The nearest package.json at or above a folder. One that is added nearer would take its place. */
  private async manifestFor(dir: string): Promise<{ path: string; scripts: Record<string, unknown> }> {
    const path = posix.join(dir, 'package.json');
    const text = await this.read(path);
    if (text !== undefined || path === 'package.json')
      return { path, scripts: { ...readJson(text).scripts } };
    this.files.add(path);
    return this.manifestFor(posix.dirname(dir));
  }

  private guard(dir: string, file: string): string | undefined {
    const path = resolve(dir, file);
    if (path !== undefined) this.files.add(path);
    return path;
  }
}

const operands = (args: string[]) => args.filter((arg) => !arg.startsWith('-'));

/** JSON with comments, as far as it can be read. */
function readJson(text = '') {
  return orUndefined(() => parse(text)) ?? {};
}

/** From the repository's root. Undefined for what lies outside it, or has a variable in it. */
function resolve(dir: string, file: string): string | undefined {
  const path = posix.relative(WORKSPACE, posix.resolve(WORKSPACE, dir, file));
  return path.startsWith('..') || path.includes('$') ? undefined : path || '.';
}
