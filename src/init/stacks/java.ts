import type { Project } from '../project.js';
import type { Recipe } from './recipe.js';

// Both tools fetch their test runner only when tests run, so setup runs them, whatever their result.
// Both come from the image, since a wrapper would download its own copy from outside the policy.

const JAVA = { protect: ['**/src/test/'], policy: ['maven'] };

export function maven(project: Project): Recipe | undefined {
  if (!project.has('pom.xml')) return undefined;
  const release = /<(?:maven\.compiler\.(?:release|target)|java\.version|release)>(\d+)</.exec(
    project.read('pom.xml'),
  );
  return {
    ...JAVA,
    name: 'Java (Maven)',
    image: `maven:3-eclipse-temurin-${Math.max(21, Number(release?.[1] ?? 0))}`,
    setup: 'mvn --batch-mode --fail-never -Dmaven.test.failure.ignore test',
    checks: [
      { name: 'tests', run: 'mvn --batch-mode --offline test', report: '**/surefire-reports/TEST-*.xml' },
    ],
  };
}

export function gradle(project: Project): Recipe | undefined {
  if (!project.files.some((path) => /^(build|settings)\.gradle(\.kts)?$/.test(path))) return undefined;
  const wrapped = /gradle-(\d+\.\d+(?:\.\d+)?)-/.exec(
    project.read('gradle/wrapper/gradle-wrapper.properties'),
  );
  return {
    ...JAVA,
    name: 'Java (Gradle)',
    image: `gradle:${wrapped?.[1] ?? 8}`,
    setup: 'gradle --no-daemon --continue test || true',
    checks: [
      {
        name: 'tests',
        run: 'gradle --no-daemon --offline --continue test',
        report: '**/test-results/test/*.xml',
      },
    ],
  };
}
