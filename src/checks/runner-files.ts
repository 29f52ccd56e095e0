/** The files, and parts of files, from which test runners and linters take their settings. */

/** Runners find these by themselves, and there is no telling which runners a script may start. */
const ALWAYS = [
  /(?:^|\/)node_modules(?:\/|$)/,
  /(?:^|\/)(?:jest|vitest|ava|playwright|cypress|karma|wdio)\.(?:[\w-]+\.)?conf(?:ig)?\.[\w.]+$/,
  /(?:^|\/)vitest\.(?:workspace|projects)\.\w+$/,
  /(?:^|\/)(?:\.(?:mocharc|nycrc|c8rc|taprc)(?:\.\w+)?|mocha\.opts|jasmine\.json|node\.config\.json)$/,
  /(?:^|\/)(?:\.npmrc|\.yarnrc(?:\.yml)?|\.pnpmfile\.[cm]js|bunfig\.toml)$/,
  /(?:^|\/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|\.coveragerc)$/,
  /(?:^|\/)(?:site|user)customize(?:\.pyc?$|\/)/,
  /(?:^|\/)[^/]+\.(?:dist|egg)-info\/entry_points\.txt$/,
  /(?:^|\/)(?:\.cargo\/config(?:\.toml)?|\.config\/nextest\.toml|\.rspec|phpunit\.xml(?:\.dist)?)$/,
];

/** By tool, the names of files that matter only where a check runs that tool. */
const BY_TOOL: Record<string, RegExp> = {
  vitest: /^vite\.config\./,
  jest: /^(?:babel\.config\.|\.babelrc|\.swcrc)/,
  eslint: /^(?:eslint\.config\.|\.eslintrc|\.eslintignore$|eslint-suppressions\.json$)/,
  biome: /^biome\.jsonc?$/,
  prettier: /^(?:prettier\.config\.|\.prettierrc|\.prettierignore$)/,
  turbo: /^turbo\.jsonc?$/,
  tox: /^tox\.(?:ini|toml)$/,
  nox: /^noxfile\.py$/,
  ruff: /^\.?ruff\.toml$/,
  mypy: /^\.?mypy\.ini$/,
  pyright: /^pyrightconfig\.json$/,
  flake8: /^\.flake8$/,
  pylint: /^\.?pylintrc$/,
  cargo: /^(?:rust-toolchain(?:\.toml)?|\.?clippy\.toml)$/,
  'golangci-lint': /^\.golangci\./,
  just: /^\.?justfile$/i,
  task: /^Taskfile\./i,
  rake: /^Rakefile$/,
};

export function isRunnerConfig(path: string, tools: Set<string>): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (ALWAYS.some((pattern) => pattern.test(path))) return true;
  return Object.entries(BY_TOOL).some(([tool, pattern]) => tools.has(tool) && pattern.test(name));
}

export const INSTALL_HOOKS = [
  'preinstall',
  'install',
  'postinstall',
  'prepublish',
  'preprepare',
  'prepare',
  'postprepare',
  'dependencies',
];

/** The keys of a package.json that configure these tools. */
export function manifestKeys(tools: Set<string>): string[] {
  const linters = Object.entries({ eslint: 'eslintConfig', prettier: 'prettier', jest: 'babel' });
  const reached = linters.filter(([tool]) => tools.has(tool)).map(([, key]) => key);
  return ['jest', 'mocha', 'ava', 'tap', 'c8', 'nyc', 'wireit', ...reached];
}

export const SHARED_PYTHON_CONFIG = /(?:^|\/)(?:pyproject\.toml|setup\.cfg|tox\.ini)$/;
const PYTHON_TOOLS = ['ruff', 'mypy', 'pyright', 'flake8', 'pylint', 'tox'];

/** The lines of a TOML or INI file that configure pytest, or a tool that is run. */
export function pythonSettings(text: string, tools: Set<string>): string {
  const { settings } = splitPythonSettings(text, tools);
  return settings
    .map((line) => line.trim())
    .filter((line) => !/^(?:[#;]|$)/.test(line))
    .join('\n');
}

/** `after` with the settings of `before`, unless they are written in a way that cannot be moved between files. */
export function withPythonSettingsOf(before: string, after: string, tools: Set<string>): string | undefined {
  const [old, now] = [splitPythonSettings(before, tools), splitPythonSettings(after, tools)];
  const joined = [...now.others, ...old.settings, ''].join('\n');
  return pythonSettings(joined, tools) === pythonSettings(before, tools) ? joined : undefined;
}

function splitPythonSettings(text: string, tools: Set<string>): { settings: string[]; others: string[] } {
  const linters = PYTHON_TOOLS.filter((tool) => tools.has(tool));
  const names = ['pytest', 'pytest11', 'coverage', ...linters].join('|');
  const parents = /tool[.:]|project\.entry-points\.|tool\.poetry\.plugins\./.source;
  const section = new RegExp(`^(?:${parents})?(?:${names})\\b`);
  // TOML can also reach a table from one above it: `pytest.ini_options.addopts = …` under `[tool]`.
  const above = /^(?:|tool|project|project\.entry-points|options\.entry_points)$/;
  const key = new RegExp(`^(?:tool=|(?:tool\\.|entry-points\\.)?(?:${names})(?:\\.|=))`);
  const [settings, others]: [string[], string[]] = [[], []];
  let table = '';
  let inKey = false;
  for (const line of text.split(/\r\n?|\n/)) {
    const bare = line.replace(/[\s"']/g, '');
    const header = /^\[{1,2}([\w.:*\\-]+)\]{1,2}(?:[#;].*)?$/.exec(bare)?.[1];
    table = header ?? table;
    inKey = header === undefined && (inKey || (above.test(table) && key.test(bare)));
    // An escape could spell any table's name.
    (inKey || section.test(table) || table.includes('\\') ? settings : others).push(line);
  }
  return { settings, others };
}

/**
 * The lines of a .gitattributes by which git would write other bytes than the commit holds. They can change a
 * script with no edit to it: with a carriage return at its end, `! grep TODO a.txt` passes.
 */
export function conversions(attributes = ''): string {
  const converts = (line: string) => /\s(?:eol=crlf|working-tree-encoding=|ident\b)/.test(line);
  return attributes.split('\n').filter(converts).join('\n');
}
