import { posix } from 'node:path';
import { matchAny } from '../../util/globs.js';
import { listOf } from '../../util/json.js';
import { nearestText, type Project, pathTo, upFrom } from '../project.js';
import { onceItExists, type Recipe, type StackSupport } from './recipe.js';
import { readToml, textAt, valueAt } from './toml.js';

const REQUIREMENTS =
  /^(requirements([-_/](base|dev|tests?|testing))?|(dev|test)[-_]requirements|tests\/requirements)\.txt$/;
/** What projects call the extra, or the dependency group, that holds their test tools. */
const TEST_SETS = ['test', 'tests', 'testing', 'dev'];
/** These settings name a module that the install writes, and that the package then imports. */
const VERSION_FILE_KEYS = [
  'tool.hatch.build.hooks.vcs.version-file',
  'tool.setuptools_scm.version_file',
  'tool.setuptools_scm.write_to',
  'tool.pdm.version.write_to',
];

const USUAL_MINOR = 12;
const INSTALL_TOOL = 'pip install --user --break-system-packages';

const PYTEST = {
  checks: ['.venv/bin/python -m pytest'],
  tests: ['test_*.py', '*_test.py', 'conftest.py', '/tests/'],
  policy: ['pypi'],
};

export const python: StackSupport = {
  recognise,
  starter: {
    ...PYTEST,
    name: 'Python (pip)',
    image: `python:3.${USUAL_MINOR}`,
    setup: [
      'python3 -m venv .venv',
      '.venv/bin/pip install pytest',
      onceItExists('pyproject.toml', ".venv/bin/pip install -e '.[test]'"),
    ].join(' && '),
    scaffold:
      'a package that pip can install, with `pyproject.toml` in this folder, pytest tests in `tests/`, and any other test tools in an extra named `test`',
  },
  mentions: /\b(python3?|pytest|pyproject|django|flask|fastapi)\b/gi,
};

function recognise(project: Project): Recipe | undefined {
  const requirements = project.files.filter((path) => REQUIREMENTS.test(path));
  if (!project.has('pyproject.toml') && !project.has('setup.py') && requirements.length === 0)
    return undefined;
  const pyproject = readToml(project, 'pyproject.toml');
  const {
    tool,
    steps,
    root = project,
  } = withUv(project, pyproject) ??
  withPoetry(project, pyproject) ??
  withPip(project, pyproject, requirements);
  const run = steps.join(' && ');
  const generated = VERSION_FILE_KEYS.map((key) => textAt(pyproject, key)).find((path) =>
    path?.endsWith('.py'),
  );
  return {
    ...PYTEST,
    name: `Python (${tool})`,
    image: `python:${versionOf(project, [pyproject, readToml(root, 'pyproject.toml')])}`,
    setup: generated && !project.has(generated) ? { run, keep: [generated] } : run,
    checks: [`${pathTo(project, root, '.venv/bin/python')} -m pytest`],
  };
}

interface Installer {
  tool: string;
  steps: string[];
  /** The folder that gets `.venv`, where that is a workspace's root. */
  root?: Project;
}

function withUv(project: Project, pyproject: object): Installer | undefined {
  const workspace = upFrom(project).find((folder) => isUvWorkspaceOf(folder, project));
  const root = workspace ?? project;
  if (!workspace && !project.has('uv.lock')) return undefined;
  const manifests = [pyproject, readToml(root, 'pyproject.toml')];
  const flags = (flag: string, table: string) =>
    [...new Set(manifests.flatMap((it) => testSet(it, table) ?? []))].map((name) => `${flag} ${name}`);
  const sync = words(
    // With the operator's mirror as its index, uv would call the lockfile stale. The gateway sends PyPI's name there.
    root.read('uv.lock').includes('"https://pypi.org/simple"') &&
      'env -u UV_DEFAULT_INDEX -u UV_EXTRA_INDEX_URL',
    'uv sync',
    root.has('uv.lock') && '--locked',
    // Test tools are often the root's, and siblings' code is imported from where it lies.
    workspace && '--all-packages',
    ...flags('--extra', 'project.optional-dependencies'),
    ...flags('--group', 'dependency-groups'),
    // For any patch release but the image's, uv would download a Python.
    /^3\.\d+\./.test(nearestText(project, '.python-version')) && '--python python3',
  );
  return { tool: 'uv', root, steps: [`${INSTALL_TOOL} uv`, sync, 'uv pip install pytest'] };
}

function isUvWorkspaceOf(folder: Project, project: Project): boolean {
  const workspace = valueAt(readToml(folder, 'pyproject.toml'), 'tool.uv.workspace');
  if (!workspace) return false;
  const lists = (key: string) =>
    matchAny(listOf(valueAt(workspace, key)).map((glob) => posix.join(String(glob), '.')))(
      pathTo(folder, project),
    );
  return folder === project || (lists('members') && !lists('exclude'));
}

function withPoetry(project: Project, pyproject: object): Installer | undefined {
  if (!project.has('poetry.lock') && !valueAt(pyproject, 'tool.poetry')) return undefined;
  const extra =
    testSet(pyproject, 'project.optional-dependencies') ?? testSet(pyproject, 'tool.poetry.extras');
  const group = testSet(pyproject, 'tool.poetry.group') ?? testSet(pyproject, 'dependency-groups');
  const install = words(
    'poetry install',
    !hasPoetryPackage(project, pyproject) && '--no-root',
    group && `--with ${group}`,
    extra && `--extras ${extra}`,
  );
  return {
    tool: 'Poetry',
    // Poetry takes over a `.venv` that it finds in the project.
    steps: [`${INSTALL_TOOL} poetry`, 'python3 -m venv .venv', install, '.venv/bin/pip install pytest'],
  };
}

/** Poetry 2 fails to install an application that has no module of its own name, where Poetry 1 only warned. */
function hasPoetryPackage(project: Project, pyproject: object): boolean {
  const name = textAt(pyproject, 'project.name') ?? textAt(pyproject, 'tool.poetry.name') ?? '';
  const module = name.toLowerCase().replace(/[-.]/g, '_');
  const isIt = (path: string) => path.replace(/^src\//, '').split(/\/|\.py$/)[0] === module;
  return Boolean(valueAt(pyproject, 'tool.poetry.packages')) || project.files.some(isIt);
}

function withPip(project: Project, pyproject: object, requirements: string[]): Installer {
  const extra = testSet(pyproject, 'project.optional-dependencies');
  const group = testSet(pyproject, 'dependency-groups');
  const installable = project.has('setup.py') || 'project' in pyproject || 'build-system' in pyproject;
  const steps = [
    'python3 -m venv .venv',
    // --group is newer than the pip in most images.
    ...(group ? ['.venv/bin/pip install --upgrade pip'] : []),
    words(
      '.venv/bin/pip install pytest',
      ...requirements.map((path) => `-r ${path}`),
      installable && (extra ? `-e '.[${extra}]'` : '-e .'),
      group && `--group ${group}`,
    ),
  ];
  return { tool: 'pip', steps };
}

function versionOf(project: Project, manifests: object[]): string {
  const pinned = /^3\.\d+/.exec(nearestText(project, '.python-version'))?.[0];
  const keys = ['project.requires-python', 'tool.poetry.dependencies.python'];
  const range = manifests.flatMap((it) => keys.flatMap((key) => textAt(it, key) ?? []))[0] ?? '';
  const exact = /^(?:==|~)?\s*(3\.\d+)(?:\.[\d*]+)?$/.exec(range)?.[1];
  const least = Number(/(?:>=|==|~=|\^)\s*3\.(\d+)/.exec(range)?.[1] ?? 0);
  const below = Number(/<\s*3\.(\d+)/.exec(range)?.[1] ?? Number.POSITIVE_INFINITY);
  return pinned ?? exact ?? `3.${Math.max(least, Math.min(USUAL_MINOR, below - 1))}`;
}

function testSet(pyproject: object, table: string): string | undefined {
  return TEST_SETS.find((name) => valueAt(pyproject, `${table}.${name}`));
}

function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
