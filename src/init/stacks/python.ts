import type { Project } from '../project.js';
import type { Recipe } from './recipe.js';

const REQUIREMENTS =
  /^(requirements([-_/](base|dev|tests?|testing))?|(dev|test)[-_]requirements|tests\/requirements)\.txt$/;
/** What projects call the extra, or the dependency group, that holds their test tools. */
const TEST_SETS = ['test', 'tests', 'testing', 'dev'];
/** hatch-vcs and setuptools-scm write this module during the install, and the package then imports it. */
const VERSION_FILE = /^(?:[\w.-]+\.)?(?:version[-_]file|write_to)\s*=\s*["']([\w./-]+\.py)["']/m;

export function python(project: Project): Recipe | undefined {
  const requirements = project.files.filter((path) => REQUIREMENTS.test(path));
  const pyproject = project.read('pyproject.toml');
  if (!project.has('pyproject.toml') && !project.has('setup.py') && requirements.length === 0)
    return undefined;
  const extra = testSet(pyproject, 'project.optional-dependencies');
  const group = testSet(pyproject, 'dependency-groups');
  const usesUv = project.has('uv.lock');
  const installable = project.has('setup.py') || /^\[(project|build-system)\]/m.test(pyproject);

  const uv = [
    'pip install --user --break-system-packages uv',
    words('uv sync --locked', extra && `--extra ${extra}`, group && `--group ${group}`),
    'uv pip install pytest',
  ];
  const pip = [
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
  const run = (usesUv ? uv : pip).join(' && ');
  const generated = VERSION_FILE.exec(pyproject)?.[1];
  return {
    name: `Python (${usesUv ? 'uv' : 'pip'})`,
    image: `python:${versionOf(project, pyproject)}`,
    setup: generated && !project.has(generated) ? { run, keep: [generated] } : run,
    checks: ['.venv/bin/python -m pytest'],
    protect: ['test/', 'tests/', 'test_*.py', '*_test.py', 'conftest.py'],
    policy: ['pypi'],
  };
}

const USUAL_MINOR = 12;

function versionOf(project: Project, pyproject: string): string {
  const pinned = /^3\.\d+/.exec(project.read('.python-version'))?.[0];
  const range = /^requires-python\s*=\s*["'](.*)["']/m.exec(pyproject)?.[1] ?? '';
  const least = Number(/(?:>=|==|~=)\s*3\.(\d+)/.exec(range)?.[1] ?? 0);
  const below = Number(/<\s*3\.(\d+)/.exec(range)?.[1] ?? Number.POSITIVE_INFINITY);
  return pinned ?? `3.${Math.max(least, Math.min(USUAL_MINOR, below - 1))}`;
}

function testSet(pyproject: string, tableName: string): string | undefined {
  const keys = keysOf(pyproject);
  return TEST_SETS.find((name) => keys.includes(`${tableName}.${name}`));
}

/** Each key by its full name, since `[a.b]` with `c = …` may also be written as `[a]` with `b.c = …`. */
function keysOf(toml: string): string[] {
  return toml.split(/^(?=\[)/m).flatMap((part) => {
    const table = /^\[([^\]]*)\]/.exec(part)?.[1];
    const keys = part.match(/^[\w".-]+(?=\s*=)/gm) ?? [];
    return keys.map((key) => (table ? `${table}.${key}` : key).replaceAll('"', ''));
  });
}

function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
